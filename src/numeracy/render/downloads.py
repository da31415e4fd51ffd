"""A table of plain text, as a CSV file and as LaTeX."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

_MINUS = "\N{MINUS SIGN}"
_SIGNED_NUMBER = re.compile(r"[+-]\d+(\.\d+)?")
_LATEX = str.maketrans(
    {
        **{sign: f"\\{sign}" for sign in "&%$#_{}"},
        **{sign: f"{{{sign}}}" for sign in "[*"},  # after \\ they would be its arguments
        **{sign: f"${sign}$" for sign in "<>|"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        _MINUS: "$-$",
        "\n": " ",
    }
)


class Line(NamedTuple):
    """One row of a table, as plain text.

    Each cell has its text and its note. A string alone runs across the table.
    """

    section: str
    label: str
    cells: Sequence[tuple[str, str]] | str


def inert(cell: Any) -> Any:
    """A cell's text made safe for a spreadsheet, which would run =SUM(A1) as a formula."""
    is_risky = isinstance(cell, str) and cell.startswith(tuple("=+-@\t\r"))
    return f"'{cell}" if is_risky and not _SIGNED_NUMBER.fullmatch(cell) else cell


def as_csv(columns: Sequence[str], lines: Sequence[Line]) -> str:
    """A table as CSV, with one record for each cell."""
    stream = io.StringIO()
    writer = csv.writer(stream)
    writer.writerow(["section", "row", "column", "value", "note"])
    for record in _records(columns, lines):
        writer.writerow(inert(text.replace(_MINUS, "-")) for text in record)
    return stream.getvalue()


def _records(columns: Sequence[str], lines: Sequence[Line]) -> Iterator[tuple[str, ...]]:
    for section, label, cells in lines:
        if isinstance(cells, str):
            yield section, label, "", "", cells
        else:
            yield from ((section, label, c, *cell) for c, cell in zip(columns, cells, strict=False))


def as_latex(caption: str, corner: str, columns: Sequence[str], lines: Sequence[Line]) -> str:
    """A table as LaTeX that needs no package."""

    def across(width: int, text: str) -> str:
        return rf"\multicolumn{{{width}}}{{l}}{{{text.translate(_LATEX)}}}"

    def stacked(text: str, note: str) -> str:
        text, note = text.translate(_LATEX), note.translate(_LATEX)
        return rf"\shortstack{{{text} \\ \scriptsize {note}}}" if note else text

    rows, last = [" & ".join(t.translate(_LATEX) for t in (corner, *columns)) + r" \\ \hline"], ""
    for section, label, cells in lines:
        if section != last:
            rows.append(across(len(columns) + 1, section) + r" \\")
        shown = (
            [across(len(columns), cells)]
            if isinstance(cells, str)
            else [stacked(*cell) for cell in cells]
        )
        rows.append(" & ".join([label.translate(_LATEX), *shown]) + r" \\")
        last = section
    opening = [
        r"\begin{table}",
        rf"\caption{{{caption.translate(_LATEX)}}}",
        rf"\begin{{tabular}}{{l{'c' * len(columns)}}}",
    ]
    return "\n".join([*opening, *rows, r"\end{tabular}", r"\end{table}", ""])
