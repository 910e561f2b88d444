"""From a file to a table of named columns."""

import csv
import re
import warnings
import zipfile
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from wplse_sim.arrays import Ints
from wplse_sim.datafile.layout import SAMPLE_ROWS, choose_decimal, choose_header, choose_separator, first_rows
from wplse_sim.datafile.table import MAX_CELLS, DataTable, Source, tidy
from wplse_sim.errors import suggest
from wplse_sim.settings import shorten

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_OTHER_PROGRAMS = (".rds", ".rda", ".rdata", ".sav", ".dta", ".sas7bdat", ".mat", ".json", ".zip", ".feather", ".pkl")
_SAMPLE_CHARACTERS = 4_000_000
_ROW_LABELS = re.compile(r"Unnamed: 0(\.\d+)?|\.\.\.1|row\.?names")


def read_table(source: Source) -> DataTable:
    """Read CSV, TSV, Excel or Parquet, as the file's name says. Empty rows and unnamed empty columns are left out."""
    suffix = source.path.suffix.lower()
    if suffix in _OTHER_PROGRAMS:
        raise source.error(f"{suffix} files cannot be read; save the data as CSV, TSV, Excel or Parquet")
    reader = _workbook if suffix in _WORKBOOKS else _parquet if suffix in (".parquet", ".pq") else _delimited
    try:
        source.check_bytes(source.path.stat().st_size)
        return reader(source)
    except (OSError, pa.ArrowInvalid, csv.Error) as error:
        raise source.error(f"cannot read it: {getattr(error, 'strerror', None) or str(error)[:200]}") from None


def _text(source: Source) -> tuple[str, list[str]]:
    """The file's text, and a note if its encoding is an unusual one."""
    from charset_normalizer import from_bytes

    data = source.path.read_bytes()
    if source.encoding:
        try:
            return data.decode(source.encoding).removeprefix("\ufeff"), []
        except (LookupError, UnicodeError) as error:
            raise source.error(f"cannot read it as {source.encoding}: {error}") from None
    if (match := from_bytes(data).best()) is None:
        raise source.error("it is not a text file in an encoding that can be recognised", "give one with --encoding")
    note = f"Read the text as {match.encoding}; check any accents{source.advice('--encoding names another')}."
    return str(match), [] if match.encoding.startswith(("ascii", "utf")) else [note]


def _delimited(source: Source) -> DataTable:
    text, notes = _text(source)
    sample = text[:_SAMPLE_CHARACTERS]
    separator = source.separator or choose_separator(sample)
    top, lines = first_rows(sample, separator, SAMPLE_ROWS + (source.header_row or 0))
    header = choose_header(top, source)
    widths = Counter(len(row) for row in top[header:] if any(row))
    if not widths:
        raise source.error("it has no rows of data")
    names, width = top[header - 1] if header else [], widths.most_common(1)[0][0]
    if header and len(names) < width:
        if not any(any(row[len(names) :]) for row in top[header:]):
            names = names + [""] * (width - len(names))
        elif len(names) == width - 1 and _distinct([row[0] for row in top[header:] if any(row)]):
            names = ["", *names]  # R's write.table gives its row labels no heading.
    while len(names) > width and not names[-1]:
        names.pop()
    width = len(names) or width
    data = text.encode(errors="replace")
    del text
    # A cell takes a byte at least, so only a large file needs counting.
    source.check_size(data.count(separator.encode()) // max(width - 1, 1) if len(data) > MAX_CELLS else 1, width)
    columns, rows = _split(source, data, separator, width, lines[header - 1] if header else 0, header)
    if (separator == "," and b'"' not in data) or not (b"," in data or b"." in data):
        decimal: str | None = source.decimal or "."
    else:
        decimal = choose_decimal(columns, source)
    if decimal is None and separator != ";" and not any(_contains(column, r"^\s*[-+−]?\d+,\d") for column in columns):
        decimal = "."
        if separator != "," and any(_contains(column, r"^\s*[-+−]?\d+\.\d") for column in columns):
            notes.append(f"Read the point in numbers like 1.234 as a decimal point{source.advice('see --decimal')}.")
    return _table(source, names, columns, rows, decimal, notes + _skipped(top, header))


def _split(
    source: Source, data: bytes, separator: str, width: int, lines: int, header: int
) -> tuple[list[pa.ChunkedArray], Ints]:
    """The columns below the header, which is row `header` and ends on line `lines`, and the number of each row."""
    blank: list[int] = []
    ragged: list[Any] = []

    def on_ragged(row: Any) -> str:
        if row.text.strip(f'{separator}"` \t\x1a'):
            ragged.append(row)
            return "error"
        blank.append(row.number - lines - 1)
        return "skip"

    keys, quoted = [str(j) for j in range(width)], data.rfind(b'"') > data.find(b"\n")
    try:
        table = arrow_csv.read_csv(
            pa.BufferReader(data),
            # With threads, the reader cannot number its rows.
            arrow_csv.ReadOptions(column_names=keys, skip_rows=lines, use_threads=False, block_size=1 << 24),
            arrow_csv.ParseOptions(
                delimiter=separator, newlines_in_values=quoted, ignore_empty_lines=False, invalid_row_handler=on_ragged
            ),
            arrow_csv.ConvertOptions(
                column_types=dict.fromkeys(keys, pa.string()), strings_can_be_null=True, null_values=[""]
            ),
        )
    except pa.ArrowInvalid:
        if not ragged:
            raise
        row = ragged[0]
        cause = f"row {row.number - lines + header} has {row.actual_columns} fields, not {width}: {shorten(row.text)}"
        raise source.error(
            cause, f"the separator is taken to be {separator!r}; see --separator, --header-row"
        ) from None
    rows = np.delete(np.arange(len(table) + len(blank)), blank) + header + 1
    if quoted and data.count(b"\n") > len(rows) + len(blank) + lines and width > 1:
        swallowed = rf"\n([^\n]*\x{{{ord(separator):x}}}){{{min(width - 1, 100)}}}"
        for column in table.columns:
            if (first := pc.index(pc.match_substring_regex(column, swallowed), True).as_py()) >= 0:
                raise source.error(f"row {rows[first]} opens a quotation mark that takes in the rows below it")
    return table.columns, rows


def _workbook(source: Source) -> DataTable:
    cells, notes = _sheet(source)
    top = [[_cell_text(cell).strip() for cell in row] for row in cells[: SAMPLE_ROWS + (source.header_row or 0)]]
    header = choose_header(top, source)
    body = list(zip(*cells[header:], strict=True))
    # A cell that is stored as a number has no decimal mark, so only text counts.
    texts = [pa.chunked_array([[cell for cell in column if isinstance(cell, str)]], pa.string()) for column in body]
    decimal = _decimal_in_text(texts, source)
    columns = [
        pa.chunked_array([[None if cell == "" else float(cell) for cell in column]], pa.float64())
        if all(cell == "" or type(cell) in (int, float) for cell in column)
        else pa.chunked_array([[_cell_text(cell, decimal or ".") for cell in column]], pa.string())
        for column in body
    ]
    rows = np.arange(header, len(cells)) + 1
    return _table(source, top[header - 1] if header else [], columns, rows, decimal, notes + _skipped(top, header))


def _decimal_in_text(columns: list[pa.ChunkedArray], source: Source) -> str | None:
    """The decimal mark of numbers that a format with types has stored as text."""
    texts = [column for column in columns if pa.types.is_string(column.type)]
    if source.decimal or any(_contains(column, r"^\s*[-+−]?[\d\s]*[.,]\d") for column in texts):
        return choose_decimal(texts, source)
    return "."


def _cell_text(cell: object, decimal: str = ".") -> str:
    if isinstance(cell, bool):
        return str(cell).upper()
    return repr(cell).removesuffix(".0").replace(".", decimal) if isinstance(cell, float) else str(cell)


def _sheet(source: Source) -> tuple[list[list[Any]], list[str]]:
    """The cells of the sheet asked for, or else of the first that holds a table."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        _check_workbook(source)
        with source.path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        names = book.sheet_names
        if source.sheet is not None and source.sheet not in names:
            raise source.error(f"there is no sheet {source.sheet!r}; {suggest(source.sheet, names)}")
        for name in names if source.sheet is None else [source.sheet]:
            with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # about merged cells, unused
                cells = book.get_sheet_by_name(name).to_python(skip_empty_area=False)
            rows_with_digits = sum(
                sum(cell != "" for cell in row) > 1 and any(re.match(r"-?\d", str(cell)) for cell in row)
                for row in cells[:SAMPLE_ROWS]
            )
            if source.sheet is not None or len(names) == 1:
                return cells, []
            if rows_with_digits > 2:
                return cells, [f"Read the sheet {name!r}, one of {len(names)}{source.advice('--sheet names another')}."]
    except (CalamineError, zipfile.BadZipFile) as error:
        raise source.error(f"cannot read it as a workbook: {error}") from None
    raise source.error("no sheet holds a table of numbers", "name one with --sheet")


def _check_workbook(source: Source) -> None:
    """The reader holds a sheet's whole rectangle in memory, so look at its stated size first."""
    if not zipfile.is_zipfile(source.path):
        return
    with zipfile.ZipFile(source.path) as archive:
        source.check_bytes(sum(member.file_size for member in archive.infolist()))
        for name in filter(re.compile(r"xl/worksheets/[^/]*\.xml").fullmatch, archive.namelist()):
            with archive.open(name) as sheet:
                if corner := re.search(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"', sheet.read(4096)):
                    columns = sum((letter - 64) * 26**k for k, letter in enumerate(corner[1][::-1]))
                    source.check_size(int(corner[2]), columns)


def _parquet(source: Source) -> DataTable:
    from pyarrow import parquet

    with source.path.open("rb") as file:
        reader = parquet.ParquetFile(file)
        source.check_size(reader.metadata.num_rows, reader.metadata.num_columns)
        stored = reader.read()
    names, columns, notes = [], [], []
    for name, column in zip(stored.column_names, stored.columns, strict=True):
        kind = column.type
        numeric = pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)
        try:
            columns.append(column.cast(pa.float64(), safe=False) if numeric else column.cast(pa.string()))
            names.append(name)
        except (pa.ArrowNotImplementedError, pa.ArrowInvalid):
            notes.append(f"Left out the column {name!r}: it holds neither numbers nor text.")
    table = _table(source, names, columns, np.arange(len(stored)) + 1, _decimal_in_text(columns, source), notes)
    table.row_labels += [name for name in table.columns if re.fullmatch(r"__index_level_\d+__", name)]
    table.factors = [tidy(field.name) for field in stored.schema if pa.types.is_dictionary(field.type)]
    return table


def _table(
    source: Source,
    names: Sequence[str],
    columns: list[pa.ChunkedArray],
    rows: Ints,
    decimal: str | None,
    notes: list[str],
) -> DataTable:
    """Name the columns, and leave out the empty rows."""
    empty = np.arange(len(rows))
    for column in columns:
        if len(empty):
            empty = empty[_blank(column.take(empty))]
    if len(empty) == len(rows):
        raise source.error("it has no rows of data")
    if len(empty):
        kept = np.delete(np.arange(len(rows)), empty)
        if inside := int((empty < kept[-1]).sum()):
            notes.append(f"Skipped {inside:,} empty row{'s' * (inside > 1)}.")
        columns, rows = [column.take(kept) for column in columns], rows[kept]
    table = DataTable(source, {}, rows, decimal, notes=notes)
    notes += ["Read numbers with a decimal comma."] * (decimal == "," and not source.decimal)
    for j, column in enumerate(columns):
        name = tidy(names[j]) if names else f"V{j + 1}"
        if not name and _blank(column).all():
            continue
        if not name or _ROW_LABELS.fullmatch(name):
            table.row_labels.append(name := name or f"column {j + 1}")
        if name in table.columns:
            raise source.error(f"two columns are named {name!r}; rename one")
        table.columns[name] = column
    return table


def _blank(column: pa.ChunkedArray) -> np.ndarray:
    if pa.types.is_string(column.type):
        return pc.equal(pc.utf8_trim_whitespace(column), "").fill_null(True).to_numpy()
    return column.is_null().to_numpy()


def _contains(column: pa.ChunkedArray, pattern: str) -> bool:
    return bool(pc.any(pc.match_substring_regex(column, pattern)).as_py())


def _distinct(texts: list[str]) -> bool:
    return len(set(texts)) == len(texts)


def _skipped(top: Sequence[Sequence[str]], header: int) -> list[str]:
    above = any(any(row) for row in top[: max(header - 1, 0)])
    return [f"Took the column names from row {header}, and skipped what is above it."] * above
