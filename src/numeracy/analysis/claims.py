"""The talk's claims, the comparisons that test them, and the rule that makes a verdict."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple

from numeracy.analysis.intervals import Estimate
from numeracy.runs.plan import Plan
from numeracy.runs.spec import RunSpec
from numeracy.training.recipe import FROM_SCRATCH

if TYPE_CHECKING:
    import pandas as pd

# A remedy is called negligible only on the evidence of this many seeds.
LEAST_SEEDS = 5
# The gain that a remedy is taken to claim if the talk prints none, as a share of the baseline.
USUAL_GAIN = 0.05
POINTS = "percentage points"


class Scale(StrEnum):
    """How near an experiment came to the talk's. The one that says most comes first."""

    TALK = "the talk's scale"
    LATER = "a later model"  # one that is newer than the talk's, tested zero-shot
    SMALLER = "a smaller model"  # than any of the talk's, tested zero-shot
    EPOCHS = "a few epochs"
    FAST = "a reduced training"  # of a pretrained model, by the fast recipe
    MINIATURE = "a miniature"
    SHORT = "a short run"
    SMOKE = "a plumbing test"

    @classmethod
    def of_training(cls, model: str, profile: str) -> "Scale":
        if model in FROM_SCRATCH:
            return cls.MINIATURE
        return {"paper": cls.TALK, "gpu": cls.EPOCHS}.get(profile, cls.SHORT)


class Effect(NamedTuple):
    """What one experiment measured of a claim, in points."""

    estimate: Estimate
    scale: Scale
    model: str
    tested_on: str
    problems: int | None = None  # how many; each is one of the estimate's items in every view
    seeds: int | None = None  # None if it describes one model as it is, and not a way to train
    parts: str = ""  # the figures that it is made of, in words
    note: str = ""  # what a reader must know to weigh it
    # If either of these is false, the note says why.
    can_support: bool = True  # false if a flaw of the test could produce the claimed effect
    can_refute: bool = True  # false if a flaw of the test could hide it
    reported: float | None = None  # the talk's own figure for this model, if it has one
    baseline: float | None = None  # for a remedy, the score without it, in percent
    claimed_gain: float = USUAL_GAIN  # the talk's, as a share of its baseline

    @property
    def threshold(self) -> float | None:
        """The talk's relative gain, in points of our baseline. Only a remedy has one."""
        return None if self.baseline is None else self.claimed_gain * self.baseline

    def verdict(self, claimed_sign: int) -> str:
        """The verdict on a claim that the effect has this sign. Zero claims a change either way."""
        found = self.estimate
        if self.seeds == 1 or self.scale is Scale.SMOKE:
            return "inconclusive"
        if not found.covers(0) and found.value * claimed_sign >= 0:
            return "supported" if self.can_support else "no verdict"
        if not self.can_refute:
            return "no verdict"
        if not found.covers(0):
            return "contradicted"
        rules_out_the_gain = self.threshold is not None and found.high < self.threshold
        is_negligible = rules_out_the_gain and (self.seeds or 0) >= LEAST_SEEDS
        return "negligible" if is_negligible else "inconclusive"


class Claim(NamedTuple):
    """A claim of the talk, with the one contrast that judges it."""

    name: str
    subject: str  # its name within a sentence, such as "the auxiliary loss"
    statement: str
    contrast: str
    sign: int  # of the contrast, if the claim holds
    effects: Callable[[Plan], Iterator[Effect]]
    chapter: str  # the notebook that has its evidence
    is_remedy: bool = True  # whether it says that a way of training makes models more accurate
    unit: str = POINTS

    @property
    def page(self) -> str:
        return f"{self.chapter}.html#claim-{self.name}"

    def all_effects(self, plan: Plan) -> list[Effect]:
        """Its effects at every scale at which it was tested, from the one that says most."""
        found = sorted(self.effects(plan), key=lambda effect: list(Scale).index(effect.scale))
        is_smoke = plan.selection.profile == "smoke"
        return [effect._replace(scale=Scale.SMOKE) for effect in found] if is_smoke else found


@dataclass(frozen=True)
class Comparison:
    """Ways of training one model, called arms, each set against a baseline with the same seeds."""

    baseline: str
    # For the baseline and each other arm, the spec that evaluates it with each seed.
    arms: Mapping[str, Sequence[RunSpec]]
    # How many arms the profile tries. An interval is widened for them all, even if a reader
    # selects fewer, since selecting would otherwise buy significance.
    corrected_for: int = 1
    # Arms that were named before any test as each testing a claim of its own. They need none.
    uncorrected: Sequence[str] = ()

    @property
    def specs(self) -> Iterator[RunSpec]:
        """Seed by seed, so that a recording that stops early has whole seeds."""
        return chain.from_iterable(zip(*self.arms.values(), strict=True))

    @property
    def model(self) -> str:
        return str(self.arms[self.baseline][0].model)

    @property
    def seeds(self) -> int:
        return len(self.arms[self.baseline])

    def change(self, plan: Plan, arm: str, measure: str, **where: object) -> Estimate | None:
        """An arm minus the baseline, on the rows with these values or tuples of values.

        None if either is not run.
        """
        return next(
            (found.estimate for found in self.effect(plan, arm, measure, "", **where)), None
        )

    def effect(
        self, plan: Plan, arm: str, measure: str, tested_on: str, **where: object
    ) -> Iterator[Effect]:
        """An arm's `change` as evidence for a claim: one effect, or none if it is not run."""
        from numeracy.analysis.estimates import ITEM

        specs = [*self.arms[self.baseline], *self.arms.get(arm, ())]
        if arm not in self.arms or not all(map(plan.run, specs)):
            return
        rows = rows_of(plan, specs, *dict.fromkeys([*ITEM, measure, *where]))
        for column, value in where.items():
            rows = rows[rows[column].isin(value if isinstance(value, tuple) else [value])]
        count = 1 if arm in self.uncorrected else self.corrected_for
        yield from self.effect_in(rows, plan, measure, tested_on, count)

    def effect_in(
        self, rows: "pd.DataFrame", plan: Plan, measure: str, tested_on: str, corrected_for: int = 1
    ) -> Iterator[Effect]:
        """The effect in some rows of the baseline and of one arm, if the two share any item."""
        from numeracy.analysis.estimates import changes, estimate_of

        base = rows[rows["method"] == self.baseline]
        before = float(100 * base.groupby("seed")[measure].mean().mean())
        found = changes(rows, self.baseline, measure=measure, corrected_for=corrected_for)
        for change in found[:1].to_dict("records"):
            yield Effect(
                estimate_of(change),
                Scale.of_training(self.model, plan.selection.profile),
                self.model,
                tested_on,
                base["index"].nunique(),
                change["seeds"],
                f"{before + change['value']:.2f}% with it, and {before:.2f}% without",
                baseline=before,
            )


def rows_of(plan: Plan, specs: Sequence[RunSpec], *fields: str) -> "pd.DataFrame":
    """The predictions of one or more specs of a kind, with all their fields or with these.

    A spec that is not run has none.
    """
    from numeracy.analysis.frames import predictions_of

    runs = ((run, type(spec)) for spec in specs if (run := plan.run(spec)))
    return predictions_of(runs, type(specs[0]), fields or None)
