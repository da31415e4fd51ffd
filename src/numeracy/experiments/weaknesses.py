"""The talk's three claims on what a model gets wrong, judged on any model's answers to FERMAT."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from numeracy.analysis.claims import Claim, Effect, Scale, rows_of
from numeracy.analysis.intervals import Estimate, pooled_change, proportion, unpaired_change
from numeracy.data.views import OPERATIONS, VIEWS
from numeracy.models.catalogue import model_title
from numeracy.runs.evaluation import unanswered_views
from numeracy.runs.plan import Plan, Selection
from numeracy.runs.spec import RunSpec
from numeracy.wording import listed

if TYPE_CHECKING:
    import pandas as pd

# For each claim about numbers, its baseline view and then the views that are compared with it.
FORMATTING_VIEWS = ("Original", "Fixed 1dp", "Fixed 2dp", "Worded")
MAGNITUDE_VIEWS = ("2 digit", "1000+ random")
# A model is at the floor if every accuracy that a claim compares is below this percentage.
_FLOOR = 5
_AT_THE_FLOOR = "The model is at the floor, with little to lose."

# A change, and the accuracies behind it, of which the last is the baseline's.
Contrast = tuple[Estimate, Mapping[str, float]]


class Weaknesses(NamedTuple):
    """The three claims."""

    formatting: Claim
    magnitude: Claim
    steps: Claim


def _change_of_view(rows: "pd.DataFrame", views: Sequence[str]) -> Contrast:
    """Each later view minus the first, for the same problem."""
    base, *others = views
    right = rows.pivot(index="index", columns="view", values="correct_strict")
    pairs = right[others].melt(ignore_index=False).join(right[base]).dropna().reset_index()
    before, after = (pairs[side].astype(bool) for side in (base, "value"))
    levels = {view: 100 * right[view].mean() for view in (*others, base)}
    return pooled_change(before, after, pairs["index"]), levels


def _change_of_steps(rows: "pd.DataFrame") -> Contrast:
    by_steps = rows.groupby(rows["operation"].map(OPERATIONS))
    one, two = (proportion(each["correct_strict"], each["index"]) for _, each in by_steps)
    return unpaired_change(one, two), {"two steps": two.value, "one step": one.value}


def _why_unfair(rows: "pd.DataFrame", unanswered: Sequence[str]) -> str:
    """Why these rows cannot test a weakness, or "" if they can."""
    if unanswered:
        return f"Most of its outputs hold no answer in {listed(unanswered)}."
    return "" if rows["correct_strict"].any() else "The model is never right on these items."


def claims(
    tested: Callable[[Selection], Iterable[tuple[RunSpec, Scale]]], how: str, chapter: str
) -> Weaknesses:
    """The three claims, with an effect for each run that `tested` gives for a selection.

    `how` says how those models were asked, as in "zero-shot".
    """

    def effects(plan: Plan, views: Sequence[str] = ()) -> Iterator[Effect]:
        """A change between these views or, with none, between one step and two in all views."""
        for spec, scale in tested(plan.selection):
            if not (run := plan.run(spec)):
                continue
            rows, model = rows_of(plan, [spec], "operation", "correct_strict"), str(spec.model)
            rows = rows[rows["view"].isin(views) if views else rows["in_every_view"]]
            if not views and rows["operation"].map(OPERATIONS).nunique() < 2:
                continue  # a sample too small to hold both kinds
            found, levels = _change_of_view(rows, views) if views else _change_of_steps(rows)
            *others, base = (f"{level:.2f}% on {name}" for name, level in levels.items())
            unfair = _why_unfair(rows, [v for v in unanswered_views(run) if v in (views or VIEWS)])
            is_at_floor = found.covers(0) and max(levels.values()) < _FLOOR
            yield Effect(
                found,
                scale,
                model,
                f"{model_title(model)}, {how} on FERMAT",
                rows["index"].nunique(),
                parts=f"{listed(others)}, against {base}, by our strict scorer",
                note=unfair or (_AT_THE_FLOOR if is_at_floor else ""),
                can_support=not unfair,
                can_refute=not unfair,
            )

    made = partial(Claim, chapter=chapter, is_remedy=False)
    return Weaknesses(
        made(
            "formatting",
            "number format",
            "Writing the same number in another way changes accuracy",
            "accuracy when 5 is written as 5.0, 5.00 or five, compared with plain 5",
            0,
            partial(effects, views=FORMATTING_VIEWS),
        ),
        made(
            "magnitude",
            "number size",
            "Large numbers are harder",
            "accuracy with random numbers from 1,000 up, compared with two-digit numbers",
            -1,
            partial(effects, views=MAGNITUDE_VIEWS),
        ),
        made(
            "steps",
            "a second step",
            "Problems with two steps are harder",
            "accuracy on two-step problems, compared with one-step problems",
            -1,
            effects,
        ),
    )
