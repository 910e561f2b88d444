"""Tables as LaTeX. They need booktabs, and longtable if they run over a page."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache
from itertools import groupby

from wplse_sim.outputs import plain
from wplse_sim.report.render import cell_text, row_labels
from wplse_sim.report.tables import Table

_PAGE_ROWS = 45
_SPECIAL = {
    **{character: "\\" + character for character in "&%$#_{}"},
    **{character: "{" + character + "}" for character in "[]*"},  # After \\ these would be read as its arguments.
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "<": r"\textless{}",
    ">": r"\textgreater{}", "|": r"\textbar{}", '"': "''", "`": r"\textasciigrave{}", "†": r"\dag{}", "–": "--",
    "—": "---", "‘": "`", "’": "'", "“": "``", "”": "''", "…": r"\dots{}", "°": r"\textdegree{}", "ß": r"\ss{}",
    "ø": r"\o{}", "Ø": r"\O{}", "æ": r"\ae{}", "Æ": r"\AE{}", "ł": r"\l{}", "Ł": r"\L{}", "€": r"\texteuro{}",
    **{
        character: rf"\ensuremath{{{command}}}"
        for character, command in {
            "−": "-", "×": r"\times", "±": r"\pm", "≤": r"\le", "≥": r"\ge", "≠": r"\ne", "≈": r"\approx",
            "√": r"\surd", "∞": r"\infty", "·": r"\cdot", "→": r"\to", "ℓ": r"\ell", "∝": r"\propto",
        }.items()
    },
}  # fmt: skip
_ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327", "`'^~=u.\"rHvc", strict=True)
)
_GREEK_CAPITALS = "ΓΔΘΛΞΠΣΥΦΨΩ"


@cache
def _character(character: str) -> str:
    if character in _SPECIAL or character.isascii():
        return _SPECIAL.get(character, character)
    name, (base, *marks) = unicodedata.name(character, ""), list(unicodedata.normalize("NFKD", character))
    if ("α" <= character <= "ω" and character not in "ος") or character in _GREEK_CAPITALS:
        letter = name.split()[-1].lower().replace("lamda", "lambda")
        return rf"\ensuremath{{\{letter.capitalize() if character.isupper() else letter}}}"
    if base != character and all(mark in _ACCENTS for mark in marks):
        text = _character(base)
        for mark in marks:
            text = rf"\{_ACCENTS[mark]}{{{text}}}"
        script = re.search("SUPERSCRIPT|SUBSCRIPT", name)
        return rf"\text{script[0].lower()}{{{text}}}" if script else text
    # pdfLaTeX stops at a character that it has no font for; XeLaTeX and LuaLaTeX, which have \Uchar, take any.
    return rf"\ifdefined\Uchar {character}\else{{[U+{ord(character):04X}]}}\fi{{}}"


def escape(text: str) -> str:
    """Text that typesets as itself."""
    return "".join(map(_character, unicodedata.normalize("NFC", plain(text))))


def _label(text: str) -> str:
    return rf"$\beta_{{{text[1:]}}}$" if re.fullmatch(r"β[0-9]+", text) else escape(text)


def _cell(table: Table, i: int, j: int) -> str:
    text = cell_text(table.cells.get((i, j)), table.show_mcse, r"\textbf{{{}}}".format)
    text = re.sub(r"e([-+]\d+)", lambda power: rf"$\times10^{{{int(power[1])}}}$", text)
    return re.sub(r"(?<!10\^\{)-", "$-$", text).replace("†", r"\dag{}").replace("[", "{[}")


def _heading(table: Table) -> list[str]:
    lines, indent, levels = [], len(table.row_titles), len(table.columns[0]) if table.columns else 1
    for level in range(levels - 1):
        cells, rules, first = [""] * indent, "", indent + 1
        for key, members in groupby(table.columns, key=lambda column: column[: level + 1]):
            span = len(list(members))
            cells.append(rf"\multicolumn{{{span}}}{{c}}{{{_label(key[-1])}}}")
            rules, first = rules + rf"\cmidrule(lr){{{first}-{first + span - 1}}}", first + span
        lines += [" & ".join(cells) + r" \\", rules]
    last = [*map(escape, table.row_titles), *(rf"\multicolumn{{1}}{{c}}{{{_label(c[-1])}}}" for c in table.columns)]
    return [r"\toprule", *lines, " & ".join(last) + r" \\", r"\midrule"]


def to_latex(table: Table) -> str:
    """A table to \\input, labelled tab:NAME."""
    body = []
    for i, labels in enumerate(row_labels(table)):
        if i and len(labels) > 1 and labels[0]:
            body.append(r"\addlinespace")
        body.append(
            " & ".join([*map(_label, labels), *(_cell(table, i, j) for j in range(len(table.columns)))]) + r" \\"
        )
    columns = "l" * len(table.row_titles) + "r" * len(table.columns) or "l"
    label = re.sub(r"[^A-Za-z0-9_-]", lambda other: f"{ord(other[0]):x}", table.name)
    caption = rf"\caption{{{escape(table.caption)}}}\label{{tab:{label}}}"
    notes = rf"\parbox{{0.9\linewidth}}{{\footnotesize {escape(' '.join(table.notes))}}}"
    if len(table.rows) > _PAGE_ROWS:
        head = _heading(table)
        lines = [
            rf"{{\small\begin{{longtable}}{{{columns}}}", caption + r" \\", *head, r"\endfirsthead", *head, r"\endhead",
            *body, r"\bottomrule", r"\end{longtable}}", rf"\begin{{center}}{notes}\end{{center}}",
        ]  # fmt: skip
    else:
        lines = [
            r"\begin{table}[htbp]", r"\centering\small", caption, r"\smallskip", rf"\begin{{tabular}}{{{columns}}}",
            *_heading(table), *body, r"\bottomrule", r"\end{tabular}", r"\par\smallskip", notes, r"\end{table}",
        ]  # fmt: skip
    return "\n".join(lines) + "\n"


def to_document(tables: Sequence[Table]) -> str:
    """A document of all the tables, on paper wide enough for the widest."""
    characters = max(map(_characters, tables), default=0)
    width = min(max(21.0, 0.17 * characters + 4), 500)
    preamble = [
        r"\documentclass{article}",
        rf"\usepackage[paperwidth={width:.0f}cm,paperheight=29.7cm,margin=2cm]{{geometry}}",
        r"\usepackage{booktabs,longtable}",
        r"\begin{document}",
    ]
    body = [to_latex(table) + r"\clearpage" * (i % 6 == 5) for i, table in enumerate(tables)]
    return "\n".join([*preamble, *body, r"\end{document}", ""])


def _characters(table: Table) -> int:
    """Roughly the width of a table."""

    def length(text: str) -> int:
        return len(text) + 8 * escape(text).count("[U+")

    widths = [max(map(length, texts)) for texts in zip(table.row_titles, *table.rows, strict=True)]
    longest = [length(column[-1]) for column in table.columns]
    for (_, j), number in table.cells.items():
        longest[j] = max(longest[j], len(cell_text(number, table.show_mcse)))
    return sum(width + 2 for width in widths + longest)
