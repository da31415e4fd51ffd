"""A claim's effect in one experiment, and the rule that makes a verdict of it."""

from enum import StrEnum
from typing import NamedTuple

from numeracy.report.stats import Estimate
from numeracy.training.recipe import FROM_SCRATCH


class Scale(StrEnum):
    """The one that says most about the talk's claim comes first."""

    TALK = "the talk's scale"
    MINIATURE = "a miniature"
    SHORT = "a short run"
    SMOKE = "a plumbing test"

    @classmethod
    def of_training(cls, model: str, profile: str) -> "Scale":
        if model in FROM_SCRATCH:
            return cls.MINIATURE
        return cls.TALK if profile == "paper" else cls.SHORT


class Effect(NamedTuple):
    """In points. `seeds` counts the training seeds, and is None if nothing was trained."""

    estimate: Estimate
    scale: Scale
    tested_on: str
    seeds: int | None = None

    def verdict(self, claimed_sign: int) -> str:
        """A sign of 0 claims a change either way."""
        if self.estimate.covers(0) or self.seeds == 1 or self.scale is Scale.SMOKE:
            return "inconclusive"
        return "contradicted" if self.estimate.value * claimed_sign < 0 else "supported"
