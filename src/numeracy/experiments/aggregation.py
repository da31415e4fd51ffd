"""Does a number method help in training, against digit tokens alone?"""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any, ClassVar, NamedTuple

from numeracy.analysis.claims import Claim, Comparison, Effect
from numeracy.data.fermat import read_view
from numeracy.data.templates import resembler
from numeracy.digits.methods import CE_WEIGHT, METHODS, PLAIN
from numeracy.experiments import fine_tuned
from numeracy.experiments.experiment import Experiment
from numeracy.experiments.fine_tuned import FineTuned, HeldOut, Setup, briefly, in_full
from numeracy.models.catalogue import BART_BASE, FLAN_BASE, FLAN_LARGE, model_title
from numeracy.runs.answering import Tally, key_of, split
from numeracy.runs.plan import Plan, Selection
from numeracy.runs.spec import Figure, RunSpec
from numeracy.runs.store import Row, Run
from numeracy.runs.trained import Trained, TrainedEvaluation
from numeracy.training.recipe import Recipe

TALK_METHODS = (PLAIN, "agg", "aux")
TALK_VIEWS = (
    *("Original", "Commuted", "Integers 0 to 1000", "2 digit", "3 digit", "4 digit"),
    *("1000+ random", "Original 1000+", "1dp random", "2dp random"),
)
_MAWPS = "mawps"
# No arm has this seed, so that no arm's test figure comes from a run that was picked as the best.
_TRIAL_SEED = 0


class Size(NamedTuple):
    methods: Sequence[str]  # of the miniature. A pretrained model gets the talk's.
    ce_weights: Sequence[float]  # the values of lambda that are tried on development data
    pretrained: Sequence[Setup]


SIZES = {
    "smoke": Size(TALK_METHODS, [0.9], []),
    "cpu": Size(
        list(METHODS),
        [0.5, 0.9, 0.99],
        # By accuracy, one lucky answer would decide which step an arm keeps.
        [briefly(Recipe(m, n, keep="loss")) for m, n in ((BART_BASE, 6144), (FLAN_BASE, 3072))],
    ),
    "paper": Size(
        list(METHODS), [0.5, 0.9, 0.99], [in_full(m) for m in (BART_BASE, FLAN_BASE, FLAN_LARGE)]
    ),
}


class WithMethod(TrainedEvaluation):
    """A model with a number method, on the talk's ten views or on MAWPS.

    An item of MAWPS also says whether it is `in_fermat`: whether FERMAT has a problem like it.
    """

    experiment = "aggregation"
    columns: ClassVar[Mapping[str, type]] = {**TrainedEvaluation.columns, "in_fermat": object}
    grouped_by = (*TrainedEvaluation.grouped_by, "in_fermat")
    pooled_views = TALK_VIEWS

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
    """A miniature with one value of lambda, on development data. It gives no figure."""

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
    """Each model on its deciding test: a miniature on held-out examples, any other on FERMAT.
    Within a seed, every arm sees the same examples in the same order."""
    size = SIZES[selection.profile]
    chosen = selection.arms(METHODS, size.methods)
    for setup in (fine_tuned.SIZES[selection.profile].miniature, *size.pretrained):
        possible = METHODS if setup.recipe.is_miniature else TALK_METHODS
        if bases := setup.runs(selection):
            arms = {m: [_deciding(base, m) for base in bases] for m in chosen if m in possible}
            tried = {method for method in (*chosen, *size.methods) if method in possible}
            yield Comparison(PLAIN, arms, corrected_for=len(tried) - 1)


def plan(selection: Selection) -> Iterator[RunSpec]:
    size, miniature = SIZES[selection.profile], fine_tuned.SIZES[selection.profile].miniature
    methods = selection.arms(METHODS, size.methods)
    for base in miniature.runs(selection)[:1]:
        for method in (m for m in methods if METHODS[m].takes_ce_weight):
            tried = _with_method(base, method).but(seed=_TRIAL_SEED)
            yield from (WeightTrial(tried.but(ce_weight=w), method) for w in size.ce_weights)
    for setup in (miniature, *size.pretrained):
        for base in setup.runs(selection):
            for method in (m for m in methods if setup.recipe.is_miniature or m in TALK_METHODS):
                yield from (_on_views(base, method), _on_mawps(base, method))
                yield _deciding(base, method)


def _with_method(base: FineTuned, method: str) -> Trained:
    weight = CE_WEIGHT if METHODS[method].takes_ce_weight else None
    return base.trained.but(method=None if method == PLAIN else method, ce_weight=weight)


def _on_views(base: FineTuned, method: str) -> WithMethod:
    limits, trained = {view: base.limits[view] for view in TALK_VIEWS}, _with_method(base, method)
    return WithMethod(trained, method, limits, likelihood=base.likelihood, beams=base.beams)


def _on_mawps(base: FineTuned, method: str) -> WithMethod:
    most = max((base.limits[view] for view in TALK_VIEWS), key=lambda limit: limit or math.inf)
    trained = _with_method(base, method)
    return WithMethod(trained, method, {"Original": most}, _MAWPS, base.likelihood, base.beams)


def _deciding(base: FineTuned, method: str) -> RunSpec:
    if base.trained.recipe.is_miniature:
        return HeldOut(_with_method(base, method), method)
    return _on_views(base, method)


def _effects_of(plan: Plan, method: str) -> Iterator[Effect]:
    for comparison in comparisons(plan.selection):
        is_held_out = isinstance(comparison.arms[PLAIN][0], HeldOut)
        where = {"unseen": "combinations"} if is_held_out else {}
        test = "unseen combinations" if is_held_out else "FERMAT"
        tested_on = f"{model_title(comparison.model)} on {test}"
        yield from comparison.effect(plan, method, "correct_strict", tested_on, **where)


EXPERIMENT = Experiment(
    plan,
    stores={WithMethod.experiment: WithMethod, WeightTrial.experiment: WeightTrial},
    comparisons=comparisons,
    arms=list(METHODS),
    titles={name: method.title for name, method in METHODS.items()},
    claims=[
        Claim(
            method,
            f"{what} helps",
            "accuracy with it, minus accuracy with digit tokens alone",
            1,
            partial(_effects_of, method=method),
            "digit_aggregation.html#does-it-help-in-training",
        )
        for method, what in (("agg", "[AGG]"), ("aux", "The auxiliary loss"))
    ],
)
