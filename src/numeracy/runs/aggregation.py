"""The arms that ask whether a number method helps in training."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from numeracy.digits.methods import METHODS, PLAIN
from numeracy.runs.fine_tuned import FineTuned, HeldOut
from numeracy.runs.sheet import AGGREGATION
from numeracy.runs.trained import Trained

WEIGHT_TRIALS = "ce_weight"
TALK_METHODS = (PLAIN, "agg", "aux")
TALK_VIEWS = (
    "Original",
    "Commuted",
    "Integers 0 to 1000",
    "2 digit",
    "3 digit",
    "4 digit",
    "1000+ random",
    "Original 1000+",
    "1dp random",
    "2dp random",
)
# No arm has this seed, so that no arm's test figure comes from a run that was picked as the best.
_TRIAL_SEED = 0
# Lambda in the arms. A test lets an arm be recorded only with the best of the recorded trials.
CE_WEIGHTS = {"aux": 0.99, "aux-soft": 0.99}


class Arm(NamedTuple):
    """The tests of one trained model. Only a miniature has `held_out`."""

    fermat: FineTuned
    mawps: FineTuned
    held_out: HeldOut | None


@dataclass(frozen=True)
class Aggregation:
    """Each of the `bases` is trained again with each method, on the same data in the same order.

    A miniature gets the `methods`, and a pretrained model those of them that the talk has. The
    first miniature tries the `tried_weights` on development data.
    """

    bases: tuple[FineTuned, ...]
    methods: tuple[str, ...]
    tried_weights: tuple[float, ...]

    def arms(self, base: FineTuned) -> dict[str, Arm]:
        is_miniature = base.trained.recipe.is_miniature
        limits = {view: base.limits[view] for view in TALK_VIEWS}
        most = max(limits.values(), key=lambda limit: limit or math.inf)
        arms = {}
        for method in (m for m in self.methods if is_miniature or m in TALK_METHODS):
            trained = _with(base.trained, method, CE_WEIGHTS.get(method))
            run = replace(base, trained=trained, experiment=AGGREGATION, method=method)
            arms[method] = Arm(
                replace(run, limits=limits),
                replace(run, problems="mawps", limits={"Original": most}),
                HeldOut(trained, method=method) if is_miniature else None,
            )
        return arms

    def trials(self) -> dict[tuple[str, float], HeldOut]:
        first = [base.trained for base in self.bases if base.trained.recipe.is_miniature][:1]
        return {
            (method, weight): HeldOut(_with(tried, method, weight), WEIGHT_TRIALS, method, "dev")
            for tried in (trained.but(seed=_TRIAL_SEED) for trained in first)
            for method in self.methods
            if METHODS[method].is_weighted
            for weight in self.tried_weights
        }

    def requests(self) -> Iterator[FineTuned | HeldOut]:
        yield from self.trials().values()
        for base in self.bases:
            for arm in self.arms(base).values():
                yield from filter(None, arm)


def _with(trained: Trained, method: str, weight: float | None) -> Trained:
    return trained.but(method=None if method == PLAIN else method, ce_weight=weight)
