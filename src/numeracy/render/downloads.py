"""A table of plain text, as a CSV file and as LaTeX."""

import csv
import io
import math
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

_MINUS = "\N{MINUS SIGN}"
_SIGNED_NUMBER = re.compile(r"[+-]\d+(\.\d+)?")
_FIGURE = re.compile(r"\+?(-?\d{1,3}(?:,\d{3})+(?:\.\d+)?|-?\d+(?:\.\d+)?)\*?")
_LATEX = str.maketrans(
    {
        **{sign: f"\\{sign}" for sign in "&%$#_{}"},
        **{sign: f"{{{sign}}}" for sign in "[*"},  # after \\ they would be its arguments
        **{sign: f"${sign}$" for sign in "<>|"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        _MINUS: "$-$",
    }
)
# All but what LaTeX's default fonts have: ASCII, most accented letters, dashes and quotation marks.
_UNPRINTABLE = re.compile("[^ -~£€À-ÏÑ-Ýß-ïñ-ý\u2013\u2014\u2018\u2019\u201c\u201d\u2026\u2212]")
# What a page of the article class holds in small type: characters across, and lines down.
_PAGE_WIDTH, _PAGE_LINES = 76, 46
_WIDEST_COLUMN, _LONGEST_CELL = 24, 400


class Entry(NamedTuple):
    """A cell: its text, the note beneath that, and the `interval` of its figure if it has one."""

    text: str
    note: str = ""
    interval: tuple[float, float] | None = None


class Line(NamedTuple):
    """One row of a table. A string alone runs across the table."""

    section: str
    label: str
    cells: Sequence[Entry] | str


class Table(NamedTuple):
    """`groups` has the heading above each column, which may be empty."""

    caption: str
    corner: str
    groups: Sequence[str]
    columns: Sequence[str]
    lines: Sequence[Line]


def inert(cell: Any) -> Any:
    """A cell's text made safe for a spreadsheet, which would run =SUM(A1) as a formula."""
    is_risky = isinstance(cell, str) and cell.startswith(tuple("=+-@\t\r"))
    return f"'{cell}" if is_risky and not _SIGNED_NUMBER.fullmatch(cell) else cell


def as_csv(table: Table) -> str:
    """One record for each cell. `value`, `low` and `high` hold nothing but numbers."""
    stream = io.StringIO()
    writer = csv.writer(stream)
    labels = ["section", "row", "group", "column"]
    writer.writerow([*labels, "value", "low", "high", "text", "note", "caption"])
    for record in _records(table):
        writer.writerow(map(inert, (*record, table.caption)))
    return stream.getvalue()


def _records(table: Table) -> Iterator[tuple[str, ...]]:
    for section, label, cells in table.lines:
        if isinstance(cells, str):
            yield section, label, "", "", "", "", "", cells, ""
            continue
        for group, column, cell in zip(table.groups, table.columns, cells, strict=False):
            figure = _FIGURE.fullmatch(cell.text.replace(_MINUS, "-"))
            value, text = (figure[1].replace(",", ""), "") if figure else ("", cell.text)
            ends = [f"{end:.2f}" for end in cell.interval] if cell.interval else ["", ""]
            note = cell.note.partition("\n")[2] if cell.interval else cell.note
            yield section, label, group, column, value, *ends, text, note


def as_latex(table: Table) -> str:
    """LaTeX that needs no package. A table that is too wide or long for a page comes in parts."""
    rows = [line.cells for line in table.lines if not isinstance(line.cells, str)]
    first = _width([table.corner, *(line.label for line in table.lines)])
    widths = [
        _width([*name.split(), *(_longest(row[i]) for row in rows if i < len(row))])
        for i, name in enumerate(table.columns)
    ]
    parts = [
        _tabular(table, first, columns, lines)
        for columns in _across(widths, _PAGE_WIDTH - first)
        for lines in _down(table, first, columns)
    ]
    captions = [table.caption, *["Continued."] * (len(parts) - 1)]
    return "".join(
        f"\\begin{{table}}[htp]\n\\scriptsize\n\\caption{{{_escaped(caption)}}}\n{part}\\end{{table}}\n"
        for caption, part in zip(captions, parts, strict=False)
    )


def _longest(cell: Entry) -> str:
    return max([cell.text, *cell.note.splitlines()], key=len)


def _width(texts: Sequence[str]) -> int:
    """A column's characters, with two for the gap to the next."""
    return min(max(map(len, texts), default=0), _WIDEST_COLUMN) + 2


def _across(widths: Sequence[int], room: int) -> list[dict[int, int]]:
    """The columns, with their widths, in groups that fit beside the labels."""
    groups: list[dict[int, int]] = [{}]
    for i, width in enumerate(widths):
        groups += [{}] * (sum(groups[-1].values()) + width > room)
        groups[-1][i] = width
    return groups


def _down(table: Table, first: int, columns: dict[int, int]) -> list[list[Line]]:
    """The lines, in groups that fit below the caption and the column names."""

    def height(text: str, width: int) -> int:
        return math.ceil(min(len(text), _LONGEST_CELL) / max(width - 5, 1))

    pages, used, section = [list[Line]()], 3 * len(table.caption) // _PAGE_WIDTH + 4, ""
    for line in table.lines:
        cells = {} if isinstance(line.cells, str) else dict(enumerate(line.cells))
        own = (
            height(c.text, columns[i] + 3) + height(c.note, columns[i] + 3)
            for i, c in cells.items()
            if i in columns
        )
        needed = max([2, height(line.label, first), *own]) + 2 * (line.section != section)
        if pages[-1] and used + needed > _PAGE_LINES:
            pages, used = [*pages, []], 6
        pages[-1].append(line)
        used, section = used + needed, line.section
    return pages


def _tabular(table: Table, first: int, columns: dict[int, int], lines: Sequence[Line]) -> str:
    def column(width: int) -> str:
        return rf"p{{\dimexpr {width / _PAGE_WIDTH:.3f}\linewidth-5pt}}"

    def cell(*texts: str) -> str:
        cut = (t if len(t) <= _LONGEST_CELL else t[:_LONGEST_CELL] + "..." for t in texts if t)
        return r"\raggedright " + r"\par ".join(map(_escaped, cut))

    def across(count: int, width: int, text: str) -> str:
        return rf"\multicolumn{{{count}}}{{@{{}}{column(width)}}}{{{cell(text)}}}"

    heads = (cell(table.groups[i], table.columns[i]) for i in columns)
    rows, section = [" & ".join([cell(table.corner), *heads]) + r" \tabularnewline \hline"], ""
    for line in lines:
        if line.section != section:
            rows.append(
                across(len(columns) + 1, first + sum(columns.values()), line.section)
                + r" \tabularnewline"
            )
        if isinstance(line.cells, str):
            shown = [across(max(len(columns), 1), sum(columns.values()), line.cells)]
        else:
            shown = [cell(*line.cells[i][:2]) for i in columns if i < len(line.cells)]
        rows.append(" & ".join([cell(line.label), *shown]) + r" \tabularnewline")
        section = line.section
    layout = "".join(map(column, [first, *columns.values()]))
    opening = [r"\setlength{\tabcolsep}{2pt}", rf"\begin{{tabular}}{{@{{}}{layout}}}"]
    return "\n".join([*opening, *rows, r"\end{tabular}", ""])


def _escaped(text: str) -> str:
    return _UNPRINTABLE.sub("?", " ".join(text.split())).translate(_LATEX)
