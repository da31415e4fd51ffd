"""Short fine-tuning runs of pretrained models: how short, and what they changed."""

import math
from collections.abc import Callable

from numeracy.data.views import VIEWS
from numeracy.report import markup, plots
from numeracy.report.context import Section
from numeracy.report.markup import Cell, Html, TableRow
from numeracy.report.pairing import Pairs
from numeracy.report.scores import Scores, scores_of
from numeracy.report.stats import resampled_mean
from numeracy.report.talk import short_name
from numeracy.runs.evidence import Evidence
from numeracy.training.recipe import Recipe

_GROUPS = list(dict.fromkeys(view.group for view in VIEWS.values()))


def tuned(evidence: Evidence) -> dict[str, Scores]:
    """The fine-tuned pretrained models that the store holds."""
    asked = (r for r in evidence.profile.larger if not r.trained.recipe.is_miniature)
    return {r.model: Scores(run) for r in asked if (run := evidence.held(r))}


def _of_tuned(show: Callable[[Evidence, dict[str, Scores]], Html]) -> Section:
    def section(evidence: Evidence) -> Html:
        if runs := tuned(evidence):
            return show(evidence, runs)
        return markup.paragraph("Not run: this folder of runs has no fine-tuned pretrained model.")

    return section


def share(scores: Scores) -> str:
    """How much of the talk's training a run had, by the step that was kept."""
    record, talk = scores.run.manifest["training"], Recipe("")
    seen = record["best_step"] * record["settings"]["batch_size"]
    return (
        f"{seen:,} examples seen, or {seen / talk.examples:.1%} of the talk's epoch and "
        f"{seen / (talk.examples * talk.epochs):.2%} of its {talk.epochs} epochs"
    )


def _account(scores: Scores) -> str:
    record = scores.run.manifest["training"]
    counts = record["development"]["combinations"].values()
    right, n = (sum(count[key] for count in counts) for key in ("right", "n"))
    return (
        f"{short_name(scores.model)} took {record['last_step']:,} steps. Step "
        f"{record['best_step']:,} was kept, with {right} of {n:,} development examples right. That "
        f"is {share(scores)}. Decoding: {scores.settings['decoding']}."
    )


@_of_tuned
def curves(_: Evidence, runs: dict[str, Scores]) -> Html:
    lines = map(_account, runs.values())
    found = {short_name(m): scores.run.manifest["training"]["curve"] for m, scores in runs.items()}
    return markup.bullets(lines) + plots.curves(found, ("loss", "dev_loss", "dev_accuracy"))


@_of_tuned
def graded(evidence: Evidence, runs: dict[str, Scores]) -> Html:
    sections: dict[str, list[TableRow]] = {}
    for model, after in runs.items():
        before = scores_of(evidence, evidence.profile.headline(model))
        if before is None or "digit_match" not in before.items:
            sections[short_name(model)] = [("Zero-shot", "Not run, or not rescored.")]
            continue
        pairs = Pairs.of(before, after)
        found = [pairs.change(name) for name in ("correct_strict", "digit_match", "copied")]
        errors = [100 * rows["relative_error"].median() for rows in (pairs.rows, pairs.others)]
        sections[f"{short_name(model)}, n = {len(pairs.rows):,}"] = [
            ("Zero-shot", [*(f"{each.a:.2f}" for each in found), f"{errors[0]:.0f}"]),
            ("Fine-tuned", [*(f"{each.b:.2f}" for each in found), f"{errors[1]:.0f}"]),
            ("Change", [*(markup.change(each.difference) for each in found), ""]),
        ]
    return markup.table(
        "Measured, in percent, on the same FERMAT items before and after. A change has its 95% "
        "interval over problems, and a star if that leaves out zero. The zero-shot runs have the "
        "talk's prompt and 16 tokens, so part of a change comes from learning to answer briefly.",
        "",
        ["Accuracy, strict", "Digit match", "Answer is in the question", "Median relative error"],
        sections,
    )


@_of_tuned
def likelihood(_: Evidence, runs: dict[str, Scores]) -> Html:
    def cells(scores: Scores, column: str, factor: float = 1) -> list[Cell]:
        items = scores.items
        group = items["view"].map(lambda view: VIEWS[view].group)
        parts = [items, *(items[group == name] for name in _GROUPS)]
        found = [resampled_mean(part[column] * factor / 100, part["index"]) for part in parts]
        return [Cell(markup.signed(each.value), markup.interval(each)) for each in found]

    rows: list[TableRow] = [
        (short_name(model), cells(scores, "log_likelihood")) for model, scores in runs.items()
    ]
    first = next(iter(runs.values()))
    rows.append(("Guessing digits", cells(first, "gold_digits", -math.log(10))))
    return markup.table(
        "The measured log-likelihood of the whole right answer, in nats: a mean with its 95% "
        "interval over problems. Zero is certainty. The last row is no model: it is told the "
        f"answer's length and point, and guesses each digit. n = {len(first.items):,} in all.",
        "Model",
        ["All", *_GROUPS],
        rows,
    )
