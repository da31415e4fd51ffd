"""Figures, in one colour-blind-safe style, embedded in the page with alt text."""

import base64
import io
from collections.abc import Sequence
from html import escape
from itertools import cycle

import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from numeracy.digits.numerals import Floats
from numeracy.report.markup import Html
from numeracy.report.stats import Estimate

_COLOURS = sns.color_palette("colorblind")
_ON_TEMPLATES = "Development examples have operand combinations that training never shows."
_CURVES = {
    "loss": "Training loss",
    "dev_loss": "Development loss per token",
    "dev_accuracy": "Development accuracy (%)",
}


def reported_against_measured(points: dict[str, list[tuple[float, Estimate]]]) -> Html:
    """One panel for each model, and one point for each view."""
    figure, panels = _figure(len(points), 3, width=max(2.6 * len(points), 5))
    colour = _COLOURS[0]
    for axes, (model, cells) in zip(panels, points.items(), strict=True):
        top = 1.05 * max(max(reported, ours.high) for reported, ours in cells)
        axes.axline((0, 0), slope=1, color="grey", linewidth=1)
        for reported, ours in cells:
            axes.plot([reported] * 2, [ours.low, ours.high], color=colour, linewidth=1)
            axes.plot(reported, ours.value, "o", color=colour, markersize=4)
        span = (-0.03 * top, top)
        axes.set(title=model, xlabel="Reported (%)", xlim=span, ylim=span, aspect="equal")
    panels[0].set_ylabel("Measured (%)")
    return _embed(
        figure,
        "Each point is a view, with its 95% interval. On the grey line the two figures are equal.",
        f"Measured against reported accuracy for {', '.join(points)}, as in the table by view.",
    )


def curves(
    runs: dict[str, list[dict[str, float]]], keys: Sequence[str], caption: str = _ON_TEMPLATES
) -> Html:
    """One panel for each key of the runs' curves. An empty curve only holds its colour's place."""
    figure, panels = _figure(len(keys), 3)
    drawn = {name: colour for name, colour in zip(runs, cycle(_COLOURS)) if runs[name]}
    for axes, key in zip(panels, keys, strict=True):
        for name, colour in drawn.items():
            steps, values = ([row[k] for row in runs[name] if key in row] for k in ("step", key))
            (line,) = axes.plot(steps, values, "-" if steps[1:] else "o", color=colour, label=name)
            line.set(linewidth=1.2, clip_on=False, zorder=3)  # or the axis hides a line at zero
        axes.set(xlabel="Step", ylabel=_CURVES[key], ylim=(0, None))
    panels[0].legend()
    return _embed(
        figure,
        f"Measured learning curves. {caption}",
        f"{'; '.join(_CURVES[key] for key in keys)}: against steps, for {', '.join(drawn)}.",
    )


def bars(found: dict[str, Estimate], caption: str) -> Html:
    figure, (axes,) = _figure(1, 2.8)
    labels = [f"{name}\nn = {each.n:,}" for name, each in found.items()]
    reaches = [[max(e.value - e.low, 0), max(e.high - e.value, 0)] for e in found.values()]
    values, colour = [each.value for each in found.values()], _COLOURS[0]
    axes.bar(labels, values, yerr=list(zip(*reaches, strict=True)), color=colour, capsize=4)
    axes.set(ylabel="Accuracy (%)")
    alt = "; ".join(f"{name} {each.value:.1f}%" for name, each in found.items())
    return _embed(figure, caption, f"A bar chart of accuracy: {alt}.")


def gains(panels: dict[str, dict[str, tuple[float, Estimate]]], caption: str) -> Html:
    """One panel for each test set, and for each arm its diversity gain and change in accuracy."""
    figure, found = _figure(len(panels), 3.4)
    said = []
    for axes, (title, arms) in zip(found, panels.items(), strict=True):
        styles = zip(_COLOURS, cycle("os^vD"))
        for (colour, marker), (name, (x, change)) in zip(styles, arms.items(), strict=False):
            axes.plot([x, x], [change.low, change.high], color=colour, linewidth=1)
            axes.plot(x, change.value, marker, color=colour, label=name)
            said.append(f"{title}, {name}: {x:.2f} and {change.value:+.1f} points")
        axes.axhline(0, color="grey", linewidth=1)
        axes.set(title=title, xlabel="Diversity gain", xlim=(0, 1.1 * axes.get_xlim()[1]))
        axes.locator_params(nbins=5)
    found[0].set_ylabel("Change in accuracy (points)")
    figure.legend(*found[0].get_legend_handles_labels(), loc="outside lower center", ncols=5)
    return _embed(figure, caption, f"Diversity gain and change in accuracy. {'; '.join(said)}.")


def f1_lines(panels: dict[str, dict[str, list[float]]], lengths: list[str], caption: str) -> Html:
    """One panel for each model, and one line for each aggregator."""
    figure, found = _figure(len(panels), 3.6, sharey=True)
    for axes, (model, lines) in zip(found, panels.items(), strict=True):
        styles = zip(_COLOURS, cycle("os^vDx"))
        for (colour, marker), (name, values) in zip(styles, lines.items(), strict=False):
            axes.plot(lengths, values, color=colour, marker=marker, markersize=4, label=name)
        axes.set(title=model, xlabel="Digits", ylim=(-0.03, 1.03))
    found[0].set_ylabel("F1")
    figure.legend(*found[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return _embed(figure, caption, "F1 against a number's length, as in the table below.")


def number_lines(panels: dict[str, Floats], numbers: list[int], caption: str) -> Html:
    figure, found = _figure(len(panels), 3.4, style="white")
    for axes, (name, points) in zip(found, panels.items(), strict=True):
        x, y = points.T
        axes.plot(x, y, color="lightgrey", linewidth=0.6, zorder=1)
        dots = axes.scatter(x, y, c=numbers, cmap="viridis", s=6, zorder=2)
        axes.set(title=name, xticks=[], yticks=[])
    figure.colorbar(dots, ax=found, label="Number")
    alt = f"The numbers {numbers[0]} to {numbers[-1]} as points, under {' and '.join(panels)}."
    return _embed(figure, caption, alt)


def neighbours(found: dict[str, tuple[int, list[int]]], caption: str) -> Html:
    """A number line for each entry, with its number and its neighbours."""
    figure, (axes,) = _figure(1, 2.4)
    first, second = _COLOURS[:2]
    for name, (number, nearest) in found.items():
        (others,) = axes.plot(nearest, [name] * len(nearest), "o", color=first, markersize=4)
        (itself,) = axes.plot(number, name, "D", color=second, markersize=5)
    axes.set(xlabel="Value", ylim=(len(found) - 0.5, -0.5))
    figure.legend(
        [itself, others], ["The number", "A neighbour"], loc="outside upper right", ncols=2
    )
    alt = "; ".join(f"{name} has {', '.join(map(str, near))}" for name, (_, near) in found.items())
    return _embed(figure, caption, alt)


def _figure(
    panels: int, height: float, width: float = 8, style: str = "whitegrid", sharey: bool = False
) -> tuple[Figure, list[Axes]]:
    with sns.axes_style(style):
        figure = Figure(figsize=(width, height), layout="constrained")
        return figure, list(figure.subplots(1, panels, sharey=sharey, squeeze=False)[0])


def _embed(figure: Figure, caption: str, alt: str) -> Html:
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=150, bbox_inches="tight")
    data = base64.b64encode(image.getvalue()).decode()
    return Html(
        f'<figure class="figures"><figcaption>{escape(caption)}</figcaption>'
        f'<img alt="{escape(alt)}" src="data:image/png;base64,{data}"></figure>'
    )
