"""FERMAT's make-up, and what the measured figures say."""

from collections.abc import Iterator, Sequence

import pandas as pd

from numeracy.data.views import OPERATIONS, VIEWS
from numeracy.models.catalogue import TALK_MODELS
from numeracy.report import markup, profile_tables
from numeracy.report.effects import Effect, Scale
from numeracy.report.markup import Html, TableRow
from numeracy.report.scores import Scores, frame, headline_scores
from numeracy.report.stats import Estimate, accuracy, paired_change, resampled_mean, unpaired_change
from numeracy.report.talk import reported_table, short_name
from numeracy.runs.evidence import Evidence
from numeracy.runs.studies import AUDIT

_STRICT = "correct_strict"
_CONTRASTS = ("Fixed 1dp", "Fixed 2dp", "Worded", "Commuted", "2 digit", "3 digit", "1000+ random")


def views() -> Html:
    groups: dict[str, list[str]] = {}
    for view in VIEWS.values():
        groups.setdefault(view.group, []).append(f"{view.name} ({view.example})")
    rows: list[TableRow] = [(group, ["; ".join(members)]) for group, members in groups.items()]
    caption = "The views, with what each makes of a problem whose numbers are 5 and 25."
    return markup.table(caption, "Group", ["Views"], rows, kind="prose")


def operation_counts(evidence: Evidence) -> Html:
    items = frame(evidence.study(AUDIT))
    counted = items[items["view"] == "Original"]["operation"].value_counts()
    reported = reported_table("operation_counts").set_index("operation")["count"]
    rows: list[TableRow] = [
        (label, [*(str(counts[name]) for name in OPERATIONS), f"{counts.sum():,}"])
        for label, counts in (("Reported", reported), ("Counted", counted))
    ]
    caption = "Problems for each operation: as the talk reports, and counted from the equations."
    return markup.table(caption, "Operation", [*OPERATIONS, "All"], rows)


def changes(evidence: Evidence) -> Html:
    rows: list[TableRow] = []
    for model, scores in headline_scores(evidence).items():
        original = scores.view("Original")["correct_fermat"]
        found = [paired_change(original, scores.view(v)["correct_fermat"]) for v in _CONTRASTS]
        rows.append((short_name(model), [markup.change(change, with_n=True) for change in found]))
    return markup.table(
        "Measured change from Original on the same problems, in points, by the authors' scorer, "
        "with its 95% interval. A star marks an interval that leaves out zero.",
        "Model",
        _CONTRASTS,
        rows,
    )


def error_kinds(evidence: Evidence) -> Html:
    runs = headline_scores(evidence)
    return profile_tables.kinds({short_name(model): scores for model, scores in runs.items()})


def lucky_copies(evidence: Evidence) -> Html:
    lines = []
    for model, scores in headline_scores(evidence).items():
        right = scores.items[scores.items["correct_strict"]]
        lines.append(f"{short_name(model)}: {right['copied'].sum():,} of {len(right):,}.")
    text = "Right answers, by the strict scorer, that are also a number in the question:"
    return markup.paragraph(text) + markup.bullets(lines)


def of_views(evidence: Evidence, base: str, views: Sequence[str]) -> Iterator[Effect]:
    """Each of the `views` minus the `base`, for the same model and problem."""
    if runs := _of_the_talk(evidence):
        gains = pd.concat(
            (s.view(view)[_STRICT].astype(float) - s.view(base)[_STRICT].astype(float)).dropna()
            for s in runs
            for view in views
        )
        yield _pooled(resampled_mean(gains, pd.Series(gains.index)), runs)


def of_steps(evidence: Evidence) -> Iterator[Effect]:
    if runs := _of_the_talk(evidence):
        items = pd.concat((scores.common_items for scores in runs), ignore_index=True)
        steps = items["operation"].map(OPERATIONS)
        one, two = (accuracy(rows[_STRICT], rows["index"]) for _, rows in items.groupby(steps))
        yield _pooled(unpaired_change(one, two), runs)


def _of_the_talk(evidence: Evidence) -> list[Scores]:
    return [s for model, s in headline_scores(evidence).items() if model in TALK_MODELS.values()]


def _pooled(found: Estimate, runs: list[Scores]) -> Effect:
    names = markup.listed([short_name(scores.model) for scores in runs])
    return Effect(found, Scale.TALK, f"{names} together, zero-shot on FERMAT")
