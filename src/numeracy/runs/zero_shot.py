"""The zero-shot experiment: a model answers FERMAT."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from numeracy.data.fermat import read_view
from numeracy.data.sources import FERMAT
from numeracy.data.views import VIEWS
from numeracy.errors import NumeracyError, unknown
from numeracy.fermat.prompts import PROMPTS, headline_prompt
from numeracy.fermat.sample import select
from numeracy.fermat.verdicts import verdicts
from numeracy.runs.store import Row

TALK_TOKENS = 16
MOST_TOKENS = 4096
PRECISIONS = ("float32", "int8")


def check_count(name: str, value: object, most: int | None = None) -> None:
    if isinstance(value, bool) or not isinstance(value, int) or not 1 <= value <= (most or value):
        span = f"from 1 to {most}" if most else "of 1 or more"
        raise NumeracyError(f"{name} must be a whole number {span}, not {value!r}.")


@dataclass(frozen=True)
class ZeroShot:
    """One model on FERMAT. `limits` gives each view's number of problems; None is all."""

    model: str
    limits: Mapping[str, int | None] = field(default_factory=lambda: dict.fromkeys(VIEWS))
    prompt: str | None = None
    max_tokens: int = TALK_TOKENS
    precision: str = "float32"

    experiment = "zero_shot"

    def __post_init__(self) -> None:
        if self.prompt is not None and self.prompt not in PROMPTS:
            raise unknown("prompt", self.prompt, PROMPTS)
        if self.precision not in PRECISIONS:
            raise unknown("precision", self.precision, PRECISIONS)
        check_count("The token limit", self.max_tokens, MOST_TOKENS)
        for limit in self.limits.values():
            if limit is not None:
                check_count("The limit", limit)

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
        return {
            "data_checksum": FERMAT.checksum,
            "limits": dict(self.limits),
            "prompt": PROMPTS[self.prompt_name],
            "decoding": "greedy",
            "max_tokens": self.max_tokens,
            "precision": self.precision,
        }

    def prompts(self) -> dict[str, str]:
        template = PROMPTS[self.prompt_name]
        return {
            f"{item.view}/{item.id}": template.format(question=item.question)
            for item in select(self.limits)
        }

    def rows(self, outputs: Mapping[str, Row]) -> list[Row]:
        return scored(
            {"index": item.id, "view": item.view, **outputs[f"{item.view}/{item.id}"]}
            for item in select(self.limits)
        )


def scored(rows: Iterable[Row]) -> list[Row]:
    """Stored rows, with all that follows from the item and the output derived afresh."""
    items = cache(lambda view: {item.id: item for item in read_view(view)})
    fresh = []
    for row in rows:
        item, original = (items(view)[row["index"]] for view in (row["view"], "Original"))
        fresh.append(row | {"operation": item.operation} | verdicts(item, original, row["output"]))
    return fresh
