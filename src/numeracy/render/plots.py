"""A DataFrame as a plot in a notebook, in one colour-blind-safe style and with alt text."""

import base64
import io
import math
import textwrap
from html import escape
from itertools import cycle
from typing import Any

import pandas as pd
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from numeracy.analysis.estimates import LABELS, estimate_of
from numeracy.errors import NumeracyError, unknown
from numeracy.render import markup
from numeracy.render.markup import Html
from numeracy.render.titles import check_is_prepared, in_order, title_of
from numeracy.runs.plan import Plan

# Okabe and Ito's palette.
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#000000")
_MOST_POINTS_IN_ALT_TEXT = 40
_LONGEST_LABEL = 52


def plot(
    table: pd.DataFrame,
    x: str,
    y: str = "value",
    caption: str = "",
    *,
    colour: str | None = None,
    panels: str | None = None,
    lines: bool = False,
    diagonal: bool = False,
    store: Plan | None = None,
) -> Html:
    """A plot of one column against another, for a notebook's output. An empty table says "Not run".

    A `value` is drawn with its interval, if the table has one.

    colour: a column whose values get a colour each, or a colour scale if they are many numbers.
    panels: a column whose values get a panel each.
    lines: join the points of each colour.
    diagonal: draw the line on which x equals y.
    store: what `numeracy.prepare` gave, for the arms' titles.
    """
    check_is_prepared(store)
    if not isinstance(table, pd.DataFrame):
        raise NumeracyError(f"Only a DataFrame can be plotted, not a {type(table).__name__}.")
    if table.empty:
        return markup.not_run(caption)
    for name in {x, y, colour, panels}.difference(table.columns, [None]):
        raise unknown("column", name, map(str, table.columns))
    series_by = [name for name in (colour, panels) if name] or (lambda _: 0)
    for label in table.columns.intersection([*LABELS, "measure"]).difference([x, y]):
        if table.groupby(series_by)[label].nunique().max() > 1:
            raise NumeracyError(f"The points differ in {label!r} too. Give it as colour or panels.")
    parts = _parts(table, panels, store)
    with style.context("seaborn-v0_8-whitegrid"):
        figure = Figure(figsize=(max(2.6 * len(parts), 8), 3.3), layout="constrained")
        axes = list(figure.subplots(1, len(parts), squeeze=False)[0])
    is_scale = bool(colour and table[colour].dtype.kind in "if" and table[colour].nunique() > 10)
    series = _parts(table, None if is_scale else colour, store)
    names = [] if lines or is_scale or table[x].dtype.kind in "iuf" else in_order(table[x])
    for panel, (title, part) in zip(axes, parts.items(), strict=True):
        for nth, (name, shade, marker) in enumerate(zip(series, cycle(_COLOURS), cycle("os^vDx"))):
            own = _parts(part, None if is_scale else colour, store).get(name)
            if own is not None and is_scale:
                panel.plot(
                    own[x], own[y], color="lightgrey", linewidth=0.6 if lines else 0, zorder=1
                )
                dots = panel.scatter(own[x], own[y], c=own[colour], cmap="viridis", s=6, zorder=2)
            elif own is not None:
                if names:  # side by side, so that no interval hides another
                    own = own.assign(
                        **{x: own[x].map(names.index) + 0.15 * (nth - (len(series) - 1) / 2)}
                    )
                _draw(panel, own, x, y, lines, color=shade, marker=marker, label=name)
        panel.set(title=title, xlabel=title_of(x))
        if names:
            panel.set_xticks(
                range(len(names)), [title_of(n, x, store) for n in names], parse_math=False
            )
            panel.set_xlim(-0.5, len(names) - 0.5)
        _guides(panel, part, y, diagonal)
    axes[0].set_ylabel("" if panels == "measure" else _axis_title(table, y))
    if is_scale:
        figure.colorbar(dots, ax=axes, label=title_of(colour))
    elif colour:
        _legend(figure, axes)
    return _embedded(figure, caption, _alt_text(table, x, y, [panels, colour], store))


def forest(
    table: pd.DataFrame,
    caption: str = "",
    *,
    rows: str = "method",
    panels: str | None = None,
    colour: str | None = None,
    within: float = math.inf,
    store: Plan | None = None,
) -> Html:
    """A forest plot of `numeracy.changes`: each change on a line of its own, with its interval.

    rows: the column that names each line.
    within: a change that is further from zero is written at the edge, and not drawn.

    A column `reported` is drawn as crosses. The other arguments are those of `numeracy.plot`.
    """
    check_is_prepared(store)
    if not isinstance(table, pd.DataFrame):
        raise NumeracyError(f"Only a DataFrame can be plotted, not a {type(table).__name__}.")
    if table.empty:
        return markup.not_run(caption)
    figure = forest_figure(table, rows, panels, colour, store, within)
    narrow = forest_figure(table, rows, panels, colour, store, within, is_narrow=True)
    said = (
        f"{', '.join(title_of(row[n], n, store) for n in (panels, rows) if n)}: {estimate_of(row)}"
        for row in table.to_dict("records")
    )
    alt = f"A forest plot of changes in points. {'; '.join(said)}."
    return _embedded(figure, caption, alt, narrow)


def forest_figure(
    table: pd.DataFrame,
    rows: str,
    panels: str | None,
    colour: str | None,
    plan: Plan | None,
    within: float = math.inf,
    is_narrow: bool = False,
) -> Figure:
    """Draws a forest plot. A narrow one, for a phone, wraps its labels and stacks its panels."""
    for name in {rows, panels, colour, "value", "low", "high"}.difference(table.columns, [None]):
        raise unknown("column", name, map(str, table.columns))
    if table.duplicated([name for name in (rows, panels) if name]).any():
        raise NumeracyError(
            f"Two figures would share a line of {rows!r}. Select one, or add panels."
        )
    lines, parts = list(table[rows].unique()), _parts(table, panels, plan)
    longest, width = (_LONGEST_LABEL // 2, 4.2) if is_narrow else (_LONGEST_LABEL, 8)
    labels = [textwrap.fill(title_of(name, rows, plan), longest) for name in lines]
    height = len(lines) * (0.3 + 0.15 * max(label.count("\n") for label in labels))
    down, across = (len(parts), 1) if is_narrow else (1, len(parts))
    with style.context("seaborn-v0_8-whitegrid"):
        figure = Figure(figsize=(width, 0.7 + down * (0.6 + height)), layout="constrained")
        axes = list(figure.subplots(down, across, squeeze=False, sharey=True).flat)
    series = list(_parts(table, colour, plan))
    for panel, (title, part) in zip(axes, parts.items(), strict=True):
        panel.axvline(0, color="grey", linewidth=1)
        for name, own in _parts(part, colour, plan).items():
            far, own = own[own["value"].abs() > within], own[own["value"].abs() <= within]
            for row in far.to_dict("records"):
                _write_at_edge(panel, row["value"], lines.index(row[rows]))
            heights, nth = own[rows].map(lines.index), series.index(name)
            shade, marker = _COLOURS[nth % len(_COLOURS)], "os^v"[nth % 4]
            panel.hlines(heights, own["low"], own["high"], color=shade)
            panel.plot(own["value"], heights, marker, color=shade, markersize=5, label=name)
        if "reported" in part and part["reported"].notna().any():
            near = part["reported"].where(part["reported"].abs() <= within)
            panel.plot(near, part[rows].map(lines.index), "kx", label="Reported")
            for row in part[part["reported"].abs() > within].to_dict("records"):
                _write_at_edge(panel, row["reported"], lines.index(row[rows]) - 0.3, "reported ")
        panel.set(title=title, ylim=(len(lines) - 0.5, -0.5))
        panel.grid(visible=False, axis="y")
    for panel in axes[:down]:
        panel.set_yticks(range(len(lines)), labels, parse_math=False)
    axes[-1 if is_narrow else across // 2].set_xlabel("Measured change in points")
    if colour:
        _legend(figure, axes, 2 if is_narrow else 3)
    return figure


def _write_at_edge(axes: Axes, value: float, height: float, what: str = "") -> None:
    edge, side, text = (
        (1, "right", f"{what}{value:+.1f} \u2192")
        if value > 0
        else (0, "left", f"\u2190 {what}{value:+.1f}")
    )
    axes.text(edge, height, text, ha=side, va="center", transform=axes.get_yaxis_transform())


def _legend(figure: Figure, axes: list[Axes], columns: int = 3) -> None:
    keys = {n: h for a in axes for h, n in zip(*a.get_legend_handles_labels(), strict=True)}
    figure.legend(keys.values(), keys, loc="outside lower center", ncols=min(len(keys), columns))


def _parts(table: pd.DataFrame, by: str | None, plan: Plan | None) -> dict[str, pd.DataFrame]:
    if by is None:
        return {"": table}
    return {
        title_of(value, by, plan): table[table[by] == value]
        for value in in_order(table[by].dropna())
    }


def _draw(axes: Axes, points: pd.DataFrame, x: str, y: str, lines: bool, **look: Any) -> None:
    is_curve = lines and len(points) > 12
    shape: dict[str, Any] = {"linestyle": "-" if lines else "", "markersize": 0 if is_curve else 4}
    axes.plot(points[x], points[y], linewidth=1.2, **shape, **look)
    if y == "value" and "low" in points:
        axes.vlines(points[x], points["low"], points["high"], color=look["color"], linewidth=1)


def _guides(axes: Axes, points: pd.DataFrame, y: str, diagonal: bool) -> None:
    """The lines that a reader compares the points with."""
    if diagonal:
        top = max(axes.get_xlim()[1], axes.get_ylim()[1])
        axes.axline((0, 0), slope=1, color="grey", linewidth=1)
        axes.set(xlim=(-0.03 * top, top), ylim=(-0.03 * top, top), aspect="equal")
    elif y == "value":
        axes.axhline(0, color="grey", linewidth=1, zorder=1)


def _axis_title(table: pd.DataFrame, y: str) -> str:
    if y != "value" or "is_change" not in table:
        return title_of(y)
    return "Measured change (points)" if table["is_change"].all() else "Measured (%)"


def _alt_text(table: pd.DataFrame, x: str, y: str, by: list[str | None], plan: Plan | None) -> str:
    said = f"A plot of {_axis_title(table, y)} against {title_of(x)}, with {len(table):,} points."
    if len(table) > _MOST_POINTS_IN_ALT_TEXT:
        return said
    names = [*filter(None, by), x, y]
    points = (
        ", ".join(
            f"{row[n]:.3g}" if isinstance(row[n], float) else title_of(row[n], n, plan)
            for n in names
        )
        for row in table.to_dict("records")
    )
    return f"{said} {'; '.join(points)}."


def _embedded(figure: Figure, caption: str, alt: str, narrow: Figure | None = None) -> Html:
    image = f'<img alt="{escape(alt)}" src="{_as_url(figure)}">'
    if narrow:
        source = f'<source media="(max-width: 600px)" srcset="{_as_url(narrow)}">'
        image = f"<picture>{source}{image}</picture>"
    return Html(
        f'<figure class="figures"><figcaption>{escape(caption)}</figcaption>'
        f'<div class="plot" tabindex="0">{image}</div></figure>'
    )


def _as_url(figure: Figure) -> str:
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=150, bbox_inches="tight")
    return f"data:image/png;base64,{base64.b64encode(image.getvalue()).decode()}"
