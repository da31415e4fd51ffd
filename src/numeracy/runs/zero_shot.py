"""A model answers a set of problems, with no examples and no training."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from numeracy.errors import check_count, unknown
from numeracy.fermat.prompts import PROMPTS, check_prompt
from numeracy.fermat.sets import EVERYTHING, Fermat, Limits, ProblemSet, check_limits
from numeracy.models.protocol import TALK_TOKENS, Protocol, protocol_of
from numeracy.runs.answering import Answerer, decoding_changes, named_answerer
from numeracy.runs.sheet import Sheet
from numeracy.runs.store import Row

TALK = "talk"
MOST_TOKENS = 4096
PRECISIONS = ("float32", "int8")


@dataclass(frozen=True)
class ZeroShot:
    """Without a `prompt` or `max_tokens`, the model gets those of its protocol."""

    model: str
    limits: Limits = field(default_factory=lambda: EVERYTHING)
    prompt: str | None = None
    max_tokens: int | None = None
    precision: str = "float32"
    problems: ProblemSet = field(default_factory=Fermat)

    seed = None

    def __post_init__(self) -> None:
        check_prompt(self.prompt)
        if self.precision not in PRECISIONS:
            raise unknown("precision", self.precision, PRECISIONS)
        if self.max_tokens is not None:
            check_count("The token limit", self.max_tokens, MOST_TOKENS)
        check_limits(self.limits)

    @cached_property
    def sheet(self) -> Sheet:
        return Sheet(self.problems, self.limits)

    @property
    def experiment(self) -> str:
        return self.sheet.experiment

    @cached_property
    def protocol(self) -> Protocol:
        return protocol_of(self.model)

    @property
    def prompt_name(self) -> str:
        return self.prompt or self.protocol.prompt

    @property
    def token_limit(self) -> int:
        return self.max_tokens or self.protocol.max_tokens

    @property
    def method(self) -> str:
        """`talk` for the talk's protocol, else the ways in which this differs from it."""
        changes = {
            f"prompt-{self.prompt_name}": self.prompt_name != self.protocol.prompt,
            f"tokens-{self.token_limit}": self.token_limit != TALK_TOKENS,
            self.precision: self.precision != "float32",
        }
        return "+".join(name for name, changed in changes.items() if changed) or TALK

    @property
    def settings(self) -> dict[str, Any]:
        own = {
            "prompt": PROMPTS[self.prompt_name],
            "decoding": "greedy",
            "max_tokens": self.token_limit,
            "precision": self.precision,
        }
        return self.sheet.settings | own | decoding_changes(self.protocol, self.method == TALK)

    def answerer(self, batch_size: int) -> Answerer:
        return named_answerer(self.model, self.settings, batch_size, self.method == TALK)

    def prompts(self) -> dict[str, str]:
        return self.sheet.prompts(PROMPTS[self.prompt_name])

    def rows(self, outputs: Mapping[str, Row]) -> list[Row]:
        return self.sheet.rows(outputs)

    def notes(self) -> dict[str, Any]:
        return self.sheet.notes()
