"""A model answers a set of problems, with no examples and no training."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from numeracy.errors import check_count, unknown
from numeracy.fermat.prompts import PROMPTS, check_prompt, headline_prompt
from numeracy.fermat.sets import EVERYTHING, Fermat, Limits, ProblemSet, check_limits
from numeracy.runs.answering import Answerer, named_answerer
from numeracy.runs.sheet import Sheet
from numeracy.runs.store import Row

TALK_TOKENS = 16
MOST_TOKENS = 4096
PRECISIONS = ("float32", "int8")


@dataclass(frozen=True)
class ZeroShot:
    model: str
    limits: Limits = field(default_factory=lambda: EVERYTHING)
    prompt: str | None = None
    max_tokens: int = TALK_TOKENS
    precision: str = "float32"
    problems: ProblemSet = field(default_factory=Fermat)

    seed = None

    def __post_init__(self) -> None:
        check_prompt(self.prompt)
        if self.precision not in PRECISIONS:
            raise unknown("precision", self.precision, PRECISIONS)
        check_count("The token limit", self.max_tokens, MOST_TOKENS)
        check_limits(self.limits)

    @cached_property
    def sheet(self) -> Sheet:
        return Sheet(self.problems, self.limits)

    @property
    def experiment(self) -> str:
        return self.sheet.experiment

    @property
    def prompt_name(self) -> str:
        return self.prompt or headline_prompt(self.model)

    @property
    def method(self) -> str:
        """`talk` for the headline protocol, else the ways in which this differs from it."""
        changes = {
            f"prompt-{self.prompt_name}": self.prompt_name != headline_prompt(self.model),
            f"tokens-{self.max_tokens}": self.max_tokens != TALK_TOKENS,
            self.precision: self.precision != "float32",
        }
        return "+".join(name for name, changed in changes.items() if changed) or "talk"

    @property
    def settings(self) -> dict[str, Any]:
        return self.sheet.settings | {
            "prompt": PROMPTS[self.prompt_name],
            "decoding": "greedy",
            "max_tokens": self.max_tokens,
            "precision": self.precision,
        }

    def answerer(self, batch_size: int) -> Answerer:
        return named_answerer(self.model, self.settings, batch_size)

    def prompts(self) -> dict[str, str]:
        return self.sheet.prompts(PROMPTS[self.prompt_name])

    def rows(self, outputs: Mapping[str, Row]) -> list[Row]:
        return self.sheet.rows(outputs)

    def notes(self) -> dict[str, Any]:
        return self.sheet.notes()
