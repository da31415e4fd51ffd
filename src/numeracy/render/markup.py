"""HTML for notebook outputs. Every string is escaped, so models' and users' text stays text."""

import base64
import hashlib
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from html import escape
from importlib.resources import files
from itertools import groupby

import numpy as np

from numeracy.analysis.intervals import Estimate
from numeracy.render.downloads import Entry, Line, Table, as_csv, as_latex
from numeracy.wording import counted

# A long table repeats its column names, at the first section after this many rows.
_ROWS_PER_HEAD = 14
# A table whose cells need more characters than this in a row is set in smaller type.
_WIDEST = 95
# ColorBrewer's Greens and PuOr, by Cynthia Brewer.
_GREENS = "f7fcf5 e5f5e0 c7e9c0 a1d99b 74c476 41ab5d 238b45 006d2c 00441b"
_ORANGE_TO_PURPLE = "7f3b08 b35806 e08214 fdb863 fee0b6 f7f7f7 d8daeb b2abd2 8073ac 542788 2d004b"


@dataclass(frozen=True)
class Html:
    """What a notebook displays as a cell's output."""

    source: str = ""

    def __add__(self, other: "Html") -> "Html":
        return Html(self.source + other.source)

    def _repr_html_(self) -> str:
        # MathJax, where a viewer has it, would take the text between two prices for a formula.
        return f'<div class="numeracy mathjax_ignore tex2jax_ignore">{styles()}{self.source}</div>'

    def __repr__(self) -> str:
        return "<an HTML table or text>"


@dataclass(frozen=True)
class Cell:
    """A cell of a table.

    `below` is a second, smaller line. `kind` is a class of tables.css. `link` is a page.
    """

    text: str
    below: str = ""
    shade: str = ""
    kind: str = ""
    link: str = ""
    interval: tuple[float, float] | None = None  # which the first line below then shows


# A row's label and cells. A string alone runs across the table.
TableRow = tuple[Cell | str, Sequence[Cell | str] | str]


@cache
def styles() -> str:
    return f"<style>{files(__package__).joinpath('tables.css').read_text('utf-8')}</style>"


def not_run(caption: str) -> Html:
    """What stands in place of a table or plot that has no rows."""
    said = "Not run: this page's profile, model or folder of runs has no runs for it."
    inside = f"<figcaption>{escape(caption)}</figcaption>{paragraph(said).source}"
    return Html(f'<figure class="figures">{inside}</figure>')


def paragraph(text: str, kind: str = "") -> Html:
    return Html(f'<p class="{kind}">{escape(text)}</p>')


def bullets(lines: Iterable[str]) -> Html:
    return Html(f"<ul>{''.join(f'<li>{escape(line)}</li>' for line in lines)}</ul>")


def code(text: str) -> Html:
    return Html(f'<div class="highlight"><pre>{escape(text)}</pre></div>')


def folded(summary: str, inside: Html) -> Html:
    return Html(
        f'<details class="about"><summary>{escape(summary)}</summary>{inside.source}</details>'
    )


def heading(text: str) -> Html:
    return Html(f"<h2>{escape(text)}</h2>")


def percent(value: float, below: str = "", top: float = 30, places: int = 2) -> Cell:
    """A cell for a level, shaded up to `top` on a scale that is stretched near zero."""
    return Cell(f"{value:.{places}f}", below, _shade(_GREENS, 0.55 * min(value / top, 1) ** 0.5))


def estimate(found: Estimate | None, places: int = 1, top: float = 30) -> Cell:
    if found is None:
        return Cell("none")
    if found.value < 0:
        return Cell(signed(found.value), interval(found), interval=found[1:3])
    below = f"{found.low:.{places}f}\N{EN DASH}{found.high:.{places}f}"
    return replace(percent(found.value, below, top), interval=found[1:3])


def difference(points: float, below: str = "", marked: bool = False) -> Cell:
    """A cell for a change, orange below zero and purple above. `marked` adds a star."""
    shade = _shade(_ORANGE_TO_PURPLE, 0.5 + 0.27 * max(-1, min(points / 4, 1)))
    if marked:
        return Cell(f"{signed(points)}*", below, shade, "marked")
    return Cell(signed(points), below, shade)


def change(found: Estimate) -> Cell:
    """A paired change, starred if its interval leaves out zero."""
    cell = difference(found.value, interval(found), marked=not found.covers(0))
    return replace(cell, interval=found[1:3])


def interval(found: Estimate) -> str:
    return f"{signed(found.low)} to {signed(found.high)}"


def signed(points: float) -> str:
    return f"{points:+.2f}".replace("-", "\N{MINUS SIGN}") if round(points, 2) else "0.00"


def table(
    caption: str,
    corner: str,
    columns: Sequence[str],
    rows: Sequence[TableRow] | Mapping[str, Sequence[TableRow]],
    groups: Sequence[str] = (),
    kind: str = "",
    runs: Sequence[str] = (),
) -> Html:
    """A table with its caption and downloads. A mapping of rows makes a section of each key.

    `groups` names each column's group, and `runs` the stored runs that its figures come from.
    """
    head = ""
    if groups:
        spans = ((escape(name), len(list(members))) for name, members in groupby(groups))
        cells = "".join(f'<th scope="colgroup" colspan="{n}">{name}</th>' for name, n in spans)
        head = f'<tr class="groups"><td></td>{cells}</tr>'
    titles = "".join(f'<th scope="col">{escape(title)}</th>' for title in (corner, *columns))
    head += f"<tr>{titles}</tr>"
    body, since_head, sections = "", 0, rows if isinstance(rows, Mapping) else {"": rows}
    for title, section in sections.items():
        heading = (
            f'<tr class="section"><th scope="rowgroup" colspan="{len(columns) + 1}">'
            f"<span>{escape(title)}</span></th></tr>"
        )
        if since_head >= _ROWS_PER_HEAD:
            body, since_head = f'{body}<tbody class="head" aria-hidden="true">{head}</tbody>', 0
        since_head += len(section) + 1
        lines = "".join(_row(row, len(columns)) for row in section)
        body += f"<tbody>{heading if title else ''}{lines}</tbody>"
    if not kind and _width(columns, sections) > _WIDEST:
        kind = "wide"
    plain = Table(caption, corner, groups or [""] * len(columns), columns, _lines(sections))
    foot = _downloads(plain) + _provenance(runs)
    return Html(
        f'<figure class="figures {kind}"><figcaption>{escape(caption)}</figcaption>'
        f'<div class="scroll" tabindex="0"><table><thead class="head">{head}</thead>{body}'
        f"</table></div>{foot}</figure>"
    )


def _width(columns: Sequence[str], sections: Mapping[str, Sequence[TableRow]]) -> int:
    """The characters in a row, if only the columns' names may be broken."""
    widths = [max(map(len, name.split()), default=0) for name in columns]
    for _, cells in (row for rows in sections.values() for row in rows):
        for i, cell in enumerate(() if isinstance(cells, str) else map(_as_cell, cells)):
            widths[i] = max(widths[i], len(cell.text), len(cell.below.partition("\n")[0]) - 2)
    return sum(widths) + 3 * len(widths)


def _provenance(runs: Sequence[str]) -> str:
    if not runs:
        return ""
    summary = f"<summary>Provenance: {counted(len(runs), 'stored run')}</summary>"
    return f'<details class="runs">{summary}{escape(", ".join(runs))}</details>'


def _lines(sections: Mapping[str, Sequence[TableRow]]) -> list[Line]:
    def entries(row: Sequence[Cell | str]) -> list[Entry]:
        return [Entry(cell.text, cell.below, cell.interval) for cell in map(_as_cell, row)]

    return [
        Line(title, _as_cell(label).text, row if isinstance(row, str) else entries(row))
        for title, rows in sections.items()
        for label, row in rows
    ]


def _downloads(plain: Table) -> str:
    """The links to a table's CSV and LaTeX files, whose names end in a hash of the table.

    The files are inside their links, so that a notebook or a report needs none beside it.
    """
    forms = (
        ("CSV", "csv", "text/csv", as_csv(plain)),
        ("LaTeX", "tex", "application/x-tex", as_latex(plain)),
    )
    digest = hashlib.sha256(forms[0][3].encode(errors="replace")).hexdigest()[:6]
    stem = "-".join([*re.findall("[a-z0-9]+", plain.caption.lower())[:6], digest])
    links = (
        f'<a download="{stem}.{suffix}" href="data:{media};charset=utf-8;base64,'
        f'{base64.b64encode(text.encode(errors="replace")).decode()}">{name}</a>'
        for name, suffix, media, text in forms
    )
    return f'<p class="downloads">Download as {" or ".join(links)}.</p>'


def _as_cell(given: Cell | str) -> Cell:
    return Cell(given) if isinstance(given, str) else given


def _row(row: TableRow, width: int) -> str:
    label, cells = row
    if isinstance(cells, str):
        inner = f'<td colspan="{width}" class="across"><span>{escape(cells)}</span></td>'
    else:
        inner = "".join(map(_cell, map(_as_cell, cells)))
    return f'<tr><th scope="row">{_content(_as_cell(label))}</th>{inner}</tr>'


def _cell(cell: Cell) -> str:
    style = f' style="background:{cell.shade};color:#111"' if cell.shade else ""
    kind = f' class="{cell.kind}"' if cell.kind else ""
    return f"<td{kind}{style}>{_content(cell)}</td>"


def _content(cell: Cell) -> str:
    text = escape(cell.text)
    below = f"<small>{escape(cell.below)}</small>" if cell.below else ""
    return (f'<a href="{escape(cell.link)}">{text}</a>' if cell.link else text) + below


def _shade(palette: str, position: float) -> str:
    """The colour at a position from 0 to 1 along a palette."""
    stops = np.array([list(bytes.fromhex(colour)) for colour in palette.split()])
    mixed = (np.interp(position, np.linspace(0, 1, len(stops)), part) for part in stops.T)
    return f"#{bytes(map(round, mixed)).hex()}"
