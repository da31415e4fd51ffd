"""Does a number method help in training, against digit tokens alone?"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from numeracy.analysis.claims import USUAL_GAIN, Claim, Comparison, Effect
from numeracy.data.fermat import read_view
from numeracy.data.templates import resembler
from numeracy.digits.methods import METHODS, PLAIN, Method
from numeracy.digits.own_methods import is_reference
from numeracy.experiments import testbed
from numeracy.experiments.experiment import Experiment
from numeracy.experiments.fine_tuned import (
    BRANCHED,
    FineTuned,
    HeldOut,
    Setup,
    in_a_night,
    in_full,
    scale_of,
)
from numeracy.experiments.place_variants import VARIANTS
from numeracy.fermat.sets import open_set
from numeracy.models.catalogue import BART_BASE, FLAN_BASE, FLAN_LARGE, FLAN_SMALL, model_title
from numeracy.runs.answering import Tally, key_of, split
from numeracy.runs.branch import Arm, own_arms
from numeracy.runs.evaluation import TestSet
from numeracy.runs.plan import Plan, Selection
from numeracy.runs.spec import Figure, RunSpec
from numeracy.runs.store import Row, Run
from numeracy.runs.trained import Trained, TrainedEvaluation

if TYPE_CHECKING:
    import pandas as pd

TALK_METHODS = (PLAIN, "agg", "aux")
TALK_VIEWS = (
    *("Original", "Commuted", "Integers 0 to 1000", "2 digit", "3 digit", "4 digit"),
    *("1000+ random", "Original 1000+", "1dp random", "2dp random"),
)
_MAWPS = "mawps"
# The methods whose effect is a claim of its own, named before any test was scored.
_NAMED_IN_ADVANCE = ("agg", "aux", "places")
_TRIAL_SEEDS = (1, 2)
# What a branch from a trunk cannot show of each of the talk's methods.
_AFTER_A_TRUNK = {
    "agg": "Earlier training taught the model to ignore the token, which may hide a gain.",
    "aux": "The loss had a small weight, and only in the last part of training.",
}


class Size(NamedTuple):
    methods: Sequence[str]  # in the testbed. `_methods_for` gives a pretrained model's.
    ce_weights: Sequence[float]  # the values of lambda that are tried on development data
    variants: Sequence[Method]  # of place-value embeddings, which are tried on it too
    pretrained: Sequence[Setup]


_IN_FULL = Size(list(METHODS), [0.9, 0.99, 0.999], VARIANTS, [])
SIZES = {
    "smoke": Size(TALK_METHODS, [0.9], [], []),
    "cpu": _IN_FULL._replace(pretrained=BRANCHED),
    "gpu": Size(TALK_METHODS, [], [], [in_a_night(BART_BASE), in_a_night(FLAN_BASE)]),
    "paper": _IN_FULL._replace(pretrained=[in_full(m) for m in (BART_BASE, FLAN_BASE, FLAN_LARGE)]),
}


class WithMethod(TrainedEvaluation):
    """A model with a number method, on the talk's ten views or on MAWPS.

    An item of MAWPS also says whether it is `in_fermat`: whether FERMAT has a problem like it.
    """

    experiment = "aggregation"
    fills_a_table = True
    columns: ClassVar[Mapping[str, type]] = {**TrainedEvaluation.columns, "in_fermat": object}
    grouped_by = (*TrainedEvaluation.grouped_by, "in_fermat")
    pooled_views = TALK_VIEWS

    @cached_property
    def test_set(self) -> TestSet:
        """MAWPS is the 1,893 problems that the generator's first version kept."""
        return TestSet(open_set(self.problems, version=1), self.limits)

    def rows(self, outputs: Mapping[str, Row]) -> list[Row]:
        rows = super().rows(outputs)
        if self.problems == _MAWPS:
            resembles = resembler(item.question for item in read_view("Original"))
            for row in rows:
                item = self.test_set.items[key_of(row["view"], row["index"])]
                row["in_fermat"] = resembles(item.question)
        return rows

    @classmethod
    def test_sets(cls, run: Run, counts: Tally) -> dict[tuple[str, str], Tally]:
        if run.settings.get("problems") != _MAWPS:
            return super().test_sets(run, counts)
        parts = {"MAWPS": counts, "MAWPS not in FERMAT": split(counts, "in_fermat").get(False)}
        return {(run.experiment, name): part for name, part in parts.items() if part}


class WeightTrial(HeldOut):
    """Reads the first release's trials of lambda on development data, which give no figure."""

    experiment = "ce_weight"
    part = "dev"
    columns: ClassVar[Mapping[str, type]] = {**HeldOut.columns, "ce_weight": float}

    @classmethod
    def labels(cls, manifest: Mapping[str, Any]) -> dict[str, Any]:
        return {"ce_weight": manifest["settings"]["training"]["ce_weight"]}

    @classmethod
    def figures(cls, run: Run) -> Iterator[Figure]:
        return iter(())


def comparisons(selection: Selection) -> Iterator[Comparison]:
    """The testbed's methods, and then each pretrained model's. Within a seed, every arm sees the
    same examples in the same order."""
    size = SIZES[selection.profile]
    chosen = selection.arms(METHODS, size.methods)
    arms = own_arms([*chosen, *filter(is_reference, selection.methods or ())])
    if branches := testbed.branches(selection, arms):
        tried = {*branches, *size.methods}
        yield Comparison(PLAIN, branches, len(tried) - 1, _NAMED_IN_ADVANCE)
    for setup in size.pretrained:
        if bases := setup.runs(selection):
            own = _methods_for(setup.recipe.model)
            runs = {m: [_on_views(base, m) for base in bases] for m in chosen if m in own}
            yield Comparison(PLAIN, runs, len(own) - 1, _NAMED_IN_ADVANCE)


def _methods_for(model: str) -> Sequence[str]:
    """A pretrained model gets the talk's methods, and FLAN small, the cheapest, gets ours too."""
    return (*TALK_METHODS, "places") if model == FLAN_SMALL else TALK_METHODS


def plan(selection: Selection) -> Iterator[RunSpec]:
    size = SIZES[selection.profile]
    methods = selection.arms(METHODS, size.methods)
    weighted = (Arm.of(method) for method in methods if METHODS[method].ce_weight)
    tried = [replace(arm, ce_weight=weight) for arm in weighted for weight in size.ce_weights]
    tried += map(Arm.of, size.variants if "places" in methods else ())
    yield from testbed.trials(selection, [testbed.DIGITS, *tried] if tried else [], _TRIAL_SEEDS)
    for comparison in comparisons(selection):
        yield from comparison.specs
    for base in (base for setup in size.pretrained for base in setup.runs(selection)):
        yield from (
            _on_mawps(base, method) for method in methods if method in _methods_for(base.model)
        )


def _with_method(base: FineTuned, method: str) -> Trained:
    weight = METHODS[method].ce_weight
    return base.trained.but(method=None if method == PLAIN else method, ce_weight=weight)


def _on_views(base: FineTuned, method: str) -> WithMethod:
    limits, trained = {view: base.limits[view] for view in TALK_VIEWS}, _with_method(base, method)
    whole = base if trained == base.trained else None  # Digits is also the fine-tuned row
    return WithMethod(
        trained, method, limits, likelihood=base.likelihood, beams=base.beams, part_of=whole
    )


def _on_mawps(base: FineTuned, method: str) -> WithMethod:
    most = max((base.limits[view] for view in TALK_VIEWS), key=lambda limit: limit or math.inf)
    trained = _with_method(base, method)
    return WithMethod(trained, method, {"Original": most}, _MAWPS, base.likelihood, base.beams)


def _talks_gains(method: str) -> "pd.DataFrame":
    """For each of the talk's models, a method's mean `change` on the ten views, and that change
    `relative` to the mean accuracy of Digits."""
    from numeracy.analysis.talk import reported

    talk = reported("aggregation")
    means = talk[talk["test_set"].isin(TALK_VIEWS)].pivot_table("value", "model", "method")
    return means.assign(change=means[method], relative=means[method] / means[PLAIN])


def _effects_of(plan: Plan, method: str) -> Iterator[Effect]:
    talk = _talks_gains(method)
    from_the_start = {
        s.recipe.model for s in SIZES[plan.selection.profile].pretrained if not s.trunk
    }
    for comparison in comparisons(plan.selection):
        model, has_trunk = comparison.model, comparison.model not in from_the_start
        tested_on = f"{model_title(model)} on the talk's ten views of FERMAT"
        gain = float(talk["relative"].get(model, talk["relative"].mean()))
        for found in comparison.effect(plan, method, "correct_strict", tested_on, view=TALK_VIEWS):
            yield found._replace(
                scale=scale_of(model, plan.selection.profile),
                note=_AFTER_A_TRUNK[method] if has_trunk else "",
                can_refute=not (has_trunk and method == "agg"),
                reported=talk["change"].round(2).get(model),
                claimed_gain=gain if gain > 0 else USUAL_GAIN,
            )


EXPERIMENT = Experiment(
    plan,
    profiles=list(SIZES),
    stores={WithMethod.experiment: WithMethod, WeightTrial.experiment: WeightTrial},
    comparisons=comparisons,
    borrows=partial(testbed.branches_among, arms=[*METHODS, None]),
    arms=list(METHODS),
    titles={name: method.title for name, method in METHODS.items()}
    | {v.name: v.title for v in VARIANTS},
    claims=[
        Claim(
            method,
            subject,
            statement,
            "accuracy with it, compared with one token a digit and nothing more",
            1,
            partial(_effects_of, method=method),
            "digit_aggregation",
        )
        for method, subject, statement in (
            ("agg", "the [AGG] token", "An extra token that sums up each number helps"),
            ("aux", "the auxiliary loss", "A loss on the distance from the right number helps"),
        )
    ],
)
