"""Figures, in one colour-blind-safe style, embedded in the page with alt text."""

import base64
import io
from html import escape
from itertools import cycle

import seaborn as sns
from matplotlib.figure import Figure

from numeracy.report.markup import Html
from numeracy.report.stats import Estimate


def reported_against_measured(points: dict[str, list[tuple[float, Estimate]]]) -> Html:
    """One panel for each model, and one point for each view."""
    with sns.axes_style("whitegrid"):
        figure = Figure(figsize=(max(2.6 * len(points), 5), 3), layout="constrained")
        panels = figure.subplots(1, len(points), squeeze=False)[0]
    colour = sns.color_palette("colorblind")[0]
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


def curves_over_seeds(curves: dict[int, list[dict[str, float]]]) -> Html:
    with sns.axes_style("whitegrid"):
        figure = Figure(figsize=(8, 3), layout="constrained")
        panels = figure.subplots(1, 2)
    titles = {"loss": "Training loss per token", "dev_accuracy": "Development accuracy (%)"}
    for axes, (key, title) in zip(panels, titles.items(), strict=True):
        for colour, (seed, curve) in zip(cycle(sns.color_palette("colorblind")), curves.items()):
            steps, values = ([row[k] for row in curve if key in row] for k in ("step", key))
            axes.plot(steps, values, color=colour, label=f"Seed {seed}", linewidth=1.2)
        axes.set(xlabel="Step", ylabel=title, ylim=(0, None))
    panels[0].legend()
    return _embed(
        figure,
        "Measured learning curves. Development examples have operand combinations that training "
        "never shows.",
        f"Training loss and development accuracy against steps, for {len(curves)} seeds.",
    )


def bars(found: dict[str, Estimate], caption: str) -> Html:
    with sns.axes_style("whitegrid"):
        figure = Figure(figsize=(8, 2.8), layout="constrained")
        axes = figure.subplots()
    labels = [f"{name}\nn = {each.n:,}" for name, each in found.items()]
    reaches = [[max(e.value - e.low, 0), max(e.high - e.value, 0)] for e in found.values()]
    values, colour = [each.value for each in found.values()], sns.color_palette("colorblind")[0]
    axes.bar(labels, values, yerr=list(zip(*reaches, strict=True)), color=colour, capsize=4)
    axes.set(ylabel="Accuracy (%)")
    alt = "; ".join(f"{name} {each.value:.1f}%" for name, each in found.items())
    return _embed(figure, caption, f"A bar chart of accuracy: {alt}.")


def _embed(figure: Figure, caption: str, alt: str) -> Html:
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=150, bbox_inches="tight")
    data = base64.b64encode(image.getvalue()).decode()
    return Html(
        f'<figure class="figures"><figcaption>{escape(caption)}</figcaption>'
        f'<img alt="{escape(alt)}" src="data:image/png;base64,{data}"></figure>'
    )
