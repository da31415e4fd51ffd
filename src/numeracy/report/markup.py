"""HTML for notebook outputs. Every string is escaped, so models' and users' text stays text."""

import base64
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from importlib.resources import files
from itertools import groupby

from matplotlib import colormaps
from matplotlib.colors import to_hex

from numeracy.report.downloads import Line, as_csv, as_latex
from numeracy.report.stats import Estimate

# A long table repeats its column names, at the first section after this many rows.
_ROWS_PER_HEAD = 14
# The part that every page with a table has, on where its figures come from.
PROVENANCE = "provenance"


@dataclass(frozen=True)
class Html:
    source: str = ""

    def __add__(self, other: "Html") -> "Html":
        return Html(self.source + other.source)

    def _repr_html_(self) -> str:
        # MathJax, where a viewer has it, would take the text between two prices for a formula.
        return f'<div class="numeracy mathjax_ignore tex2jax_ignore">{self.source}</div>'

    def __repr__(self) -> str:
        return "<an HTML table or text>"


@dataclass(frozen=True)
class Cell:
    """`below` is a second, smaller line. `kind` is a class of tables.css. `link` is a page."""

    text: str
    below: str = ""
    shade: str = ""
    kind: str = ""
    link: str = ""


# A row's label and cells. A string alone runs across the table.
TableRow = tuple[Cell | str, Sequence[Cell | str] | str]


def styles() -> Html:
    return Html(f"<style>{files(__package__).joinpath('tables.css').read_text('utf-8')}</style>")


def paragraph(text: str, kind: str = "") -> Html:
    return Html(f'<p class="{kind}">{escape(text)}</p>')


def bullets(lines: Iterable[str]) -> Html:
    return Html(f"<ul>{''.join(f'<li>{escape(line)}</li>' for line in lines)}</ul>")


def heading(text: str) -> Html:
    return Html(f"<h2>{escape(text)}</h2>")


def percent(value: float, below: str = "", top: float = 30, places: int = 2) -> Cell:
    """Shaded up to `top`, on a scale that is stretched near zero, where most figures lie."""
    return Cell(f"{value:.{places}f}", below, _shade("Greens", 0.55 * min(value / top, 1) ** 0.5))


def estimate(found: Estimate | None, places: int = 1, top: float = 30) -> Cell:
    if found is None:
        return Cell("none")
    if found.value < 0:
        return Cell(signed(found.value), interval(found))
    return percent(found.value, f"{found.low:.{places}f}\N{EN DASH}{found.high:.{places}f}", top)


def difference(points: float, below: str = "", marked: bool = False) -> Cell:
    """Orange below zero and purple above. `marked` adds a star."""
    shade = _shade("PuOr", 0.5 + 0.27 * max(-1, min(points / 4, 1)))
    return Cell(signed(points) + "*" * marked, below, shade, "marked" * marked)


def change(found: Estimate, with_n: bool = False) -> Cell:
    """A paired change, starred if its interval leaves out zero."""
    below = interval(found) + f"\nn = {found.n:,}" * with_n
    return difference(found.value, below, marked=not found.covers(0))


def interval(found: Estimate) -> str:
    return f"{signed(found.low)} to {signed(found.high)}"


def signed(points: float) -> str:
    return f"{points:+.2f}".replace("-", "\N{MINUS SIGN}") if round(points, 2) else "0.00"


def listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))


def table(
    caption: str,
    corner: str,
    columns: Sequence[str],
    rows: Sequence[TableRow] | Mapping[str, Sequence[TableRow]],
    groups: Sequence[str] = (),
    kind: str = "",
) -> Html:
    """`groups` names each column's group. A mapping of rows makes a headed section of each key."""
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
    if groups and len(set(columns)) < len(columns):
        columns = [f"{group}: {name}" for group, name in zip(groups, columns, strict=True)]
    return Html(
        f'<figure class="figures {kind}"><figcaption>{escape(caption)}</figcaption>'
        f'<div class="scroll" tabindex="0"><table><thead class="head">{head}</thead>{body}'
        f"</table></div>{_downloads(caption, corner, columns, sections)}</figure>"
    )


def _downloads(
    caption: str, corner: str, columns: Sequence[str], sections: Mapping[str, Sequence[TableRow]]
) -> str:
    """The files are inside their links, so that a notebook or a report needs none beside it."""
    lines = [
        Line(
            title,
            _as_cell(label).text,
            row if isinstance(row, str) else [(c.text, c.below) for c in map(_as_cell, row)],
        )
        for title, rows in sections.items()
        for label, row in rows
    ]
    stem = "-".join(re.findall("[a-z0-9]+", caption.lower())[:6]) or "table"
    forms = (
        ("CSV", "csv", "text/csv", as_csv(columns, lines)),
        ("LaTeX", "tex", "application/x-tex", as_latex(caption, corner, columns, lines)),
    )
    links = (
        f'<a download="{stem}.{suffix}" href="data:{media};charset=utf-8;base64,'
        f'{base64.b64encode(text.encode(errors="replace")).decode()}">{name}</a>'
        for name, suffix, media, text in forms
    )
    source = f'<a href="#{PROVENANCE}">Provenance</a>'
    return f'<p class="downloads">{source}. Download as {" or ".join(links)}.</p>'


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
    return to_hex(colormaps[palette](float(position)))
