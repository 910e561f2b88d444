"""One column's cells as numbers or as categories."""

import re
import unicodedata
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wplse_sim.arrays import Bools, Floats, Ints
from wplse_sim.datafile.table import DataTable, tidy
from wplse_sim.settings import shorten

MISSING = ("", "na", "n/a", "#n/a", "<na>", "nan", "null", ".", "?")
LARGEST = 1e100
"""Past this, sums of squares overflow."""

_GROUPING = "'’ \u00a0\u202f"
_DATE = r"^(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d\d(\d\d)?|\d\d?:\d\d(:[\d.]+)?)([ T].*)?$"
# A number with a sign, a currency or a unit beside it: 12%, $5, (0.8), <0.1, 3.5kg, EUR 12.50.
_DRESSED = r"^([^\pL\pN]{0,3}\pN[\pN.,' ]*([^\pL\pN]{0,3}| \pL{1,3})|(\pL{1,3} )?-?\d+[.,]\d+ ?[\pL/°]*)$"


@dataclass(frozen=True)
class Categories:
    """A column of text."""

    levels: list[str]  # sorted
    codes: Ints  # positions in `levels`; −1 where missing

    def texts(self) -> np.ndarray:
        """Each row's text; None where missing."""
        return np.array([*self.levels, None], object)[self.codes]


Column = Floats | Categories


def missing(column: Column) -> Bools:
    """Where a column has no value."""
    return column.codes < 0 if isinstance(column, Categories) else np.isnan(column)


def number_pattern(decimal: str) -> str:
    """Numbers with this decimal mark, their thousands grouped or not."""
    group = _GROUPING + ("," if decimal == "." else ".")
    whole = rf"(\d+|[1-9]\d{{0,2}}([{group}]\d{{3}})+)"
    return rf"^[-+−]?({whole}([{decimal}]\d*)?|[{decimal}]\d+)([eE][-+]?\d+)?$"


def loosely(text: str) -> str:
    """What is left of a category without letter case, letter width and a closing full stop."""
    return unicodedata.normalize("NFKC", text).casefold().rstrip(".")


def are_dates(column: Categories) -> bool:
    """Whether most of the categories are dates or times."""
    return 2 * _count(pa.array(column.levels, pa.string()), _DATE) > len(column.levels)


def categories(table: DataTable, name: str) -> Categories:
    """The column as text, whatever it holds."""
    encoded = pc.dictionary_encode(table.columns[name].cast(pa.string()).fill_null("")).combine_chunks()
    texts = [tidy(re.sub(r"\x1b\[[\d;]*m", "", text)) for text in encoded.dictionary.to_pylist()]
    levels = sorted({text for text in texts if text.lower() not in MISSING}, key=_natural)
    position = {level: code for code, level in enumerate(levels)}
    return Categories(levels, np.array([position.get(text, -1) for text in texts])[encoded.indices.to_numpy()])


def numbers(table: DataTable, name: str) -> Floats:
    """The column as finite numbers, NaN where missing. Anything else is an error."""
    values, stray = _parse(table, name)
    if stray.any():
        raise _not_a_number(table, name, stray, "")
    return values


def numbers_or_categories(table: DataTable, name: str) -> Column:
    """Numbers if all cells are, categories if few look like numbers, and an error in between."""
    values, stray = _parse(table, name)
    if not stray.any():
        return values
    if np.isfinite(values).sum() < stray.sum():
        column = categories(table, name)
        if are_dates(column) or 2 * _count(pa.array(column.levels, pa.string()), _DRESSED) < len(column.levels):
            return column
    raise _not_a_number(table, name, stray, "if the column holds categories, name it in --categorical")


def _natural(text: str) -> tuple[list[str], str]:
    """A sort key that puts 2 before 10."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", text.casefold())], text


def _count(cells: pa.Array, pattern: str) -> int:
    return pc.sum(pc.match_substring_regex(cells, pattern)).as_py() or 0


def _not_a_number(table: DataTable, name: str, stray: Bools, flag: str) -> Exception:
    first, others = int(stray.argmax()), int(stray.sum()) - 1
    text = table.columns[name][first].as_py().strip()
    cause = f"{shorten(text)} is not a number"
    if any(re.match(number_pattern(mark), text, re.ASCII) for mark in ".,"):
        cause, flag = f"{cause} where the decimal mark is {table.decimal or '.'!r}", "see --decimal"
    cause += f"; {others:,} more in this column" * bool(others)
    return table.error_at(first, name, f"{cause}. Write a plain number, or NA for a missing one", flag)


def _parse(table: DataTable, name: str) -> tuple[Floats, Bools]:
    """The column's numbers, and where it holds something that is neither a number nor missing."""
    cells, stray = table.columns[name], np.zeros(len(table.rows), np.bool_)
    if pa.types.is_string(cells.type):
        if table.decimal is None:
            _refuse_doubt(table, name)
        try:
            # The quick way, for plain numbers. Under a decimal comma a point becomes a comma, and so fails.
            plain = (
                cells if table.decimal != "," else pc.replace_substring(pc.replace_substring(cells, ".", "_"), ",", ".")
            )
            plain[:20].cast(pa.float64())  # A failing cast is slow, so text should fail early.
            cells = plain.cast(pa.float64())
        except pa.ArrowInvalid:
            cells, stray = _parse_written(cells, table.decimal or ".")
    values = cells.to_numpy()
    if (huge := np.abs(values) > LARGEST).any():
        cause = f"{values[huge][0]:g} cannot be fitted; numbers must be finite and within ±{LARGEST:g}"
        raise table.error_at(int(huge.argmax()), name, cause)
    return values, stray


def _parse_written(cells: pa.ChunkedArray, decimal: str) -> tuple[pa.Array, Bools]:
    """The same for cells with spaces, grouped thousands or words. Each distinct text is looked at once."""
    encoded = pc.dictionary_encode(cells.fill_null("")).combine_chunks()
    texts = pc.utf8_trim_whitespace(encoded.dictionary)
    valid = pc.match_substring_regex(texts, number_pattern(decimal))
    stray = pc.invert(pc.or_(valid, pc.is_in(pc.utf8_lower(texts), pa.array(MISSING))))
    texts = pc.replace_substring_regex(pc.if_else(valid, texts, None), rf"[^-−\deE{decimal}]", "")
    texts = pc.replace_substring(pc.replace_substring(texts, "−", "-"), ",", ".")
    values = pa.chunked_array([texts.cast(pa.float64()).take(encoded.indices)])
    return values, stray.take(encoded.indices).to_numpy(zero_copy_only=False)


def _refuse_doubt(table: DataTable, name: str) -> None:
    doubtful = pc.match_substring_regex(table.columns[name], r"^\s*[-+−]?[1-9]\d{0,2}[.,]\d{3}\s*$")
    if (first := pc.index(doubtful, True).as_py()) >= 0:
        text = table.columns[name][first].as_py().strip()
        readings = f"{text.replace(',', '.')} or {re.sub('[.,]', '', text)}"
        cause = f"{text!r} may mean {readings}, and nothing else in the file shows which"
        raise table.error_at(first, name, cause, "say which mark is the decimal one: --decimal . or --decimal ,")
