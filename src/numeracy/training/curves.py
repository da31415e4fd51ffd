"""The picture of a run's learning curves, which is saved beside its model."""

from pathlib import Path

import seaborn as sns
from matplotlib.figure import Figure


def learning_curves(curve: list[dict[str, float]], best_step: int, file: Path) -> None:
    """Loss and development accuracy against steps, with the step that was kept."""
    with sns.axes_style("whitegrid"):
        figure = Figure(figsize=(8, 3), layout="constrained")
        loss, accuracy = figure.subplots(1, 2)
    lines = (
        (loss, "loss", "Training"),
        (loss, "dev_loss", "Development"),
        (accuracy, "dev_accuracy", None),
    )
    for (axes, key, label), colour in zip(lines, (0, 1, 1), strict=True):
        points = [(row["step"], row[key]) for row in curve if key in row]
        style = {"color": sns.color_palette("colorblind")[colour], "marker": ".", "label": label}
        axes.plot([step for step, _ in points], [value for _, value in points], **style)
    for axes, title in ((loss, "Loss per token"), (accuracy, "Development accuracy (%)")):
        axes.axvline(best_step, color="grey", linestyle=":", label="Kept")
        axes.set(xlabel="Step", ylabel=title, ylim=(0, None))
    loss.legend()
    figure.savefig(file, dpi=150)
