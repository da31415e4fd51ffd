"""Figures, in one colour-blind-safe style, embedded in the page with alt text."""

import base64
import io
from html import escape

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


def _embed(figure: Figure, caption: str, alt: str) -> Html:
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=150, bbox_inches="tight")
    data = base64.b64encode(image.getvalue()).decode()
    return Html(
        f'<figure class="figures"><figcaption>{escape(caption)}</figcaption>'
        f'<img alt="{escape(alt)}" src="data:image/png;base64,{data}"></figure>'
    )
