"""Models that numeracy does not load: a Python function, or outputs that were made elsewhere."""

import uuid
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from numeracy.errors import NumeracyError
from numeracy.fermat.prompts import PROMPTS, check_prompt
from numeracy.numbers.reading import MOST_CHARACTERS
from numeracy.runs.answering import Answerer, Batches
from numeracy.runs.sheet import Sheet
from numeracy.runs.store import Row

Function = Callable[[list[str]], Iterable[str]]


@dataclass(frozen=True)
class External:
    """`prompt` is None where numeracy did not make the prompts."""

    model: str
    sheet: Sheet
    prompt: str | None

    seed = None

    def __post_init__(self) -> None:
        if not isinstance(self.model, str) or not self.model.strip():
            raise NumeracyError(f"The model's name must be some text, not {self.model!r}.")
        check_prompt(self.prompt)

    @property
    def experiment(self) -> str:
        return self.sheet.experiment

    @property
    def method(self) -> str:
        return "external" + f"+prompt-{self.prompt}" * (self.prompt not in (None, "none"))

    @property
    def settings(self) -> dict[str, Any]:
        return self.sheet.settings | {"prompt": PROMPTS.get(self.prompt or "")}

    def prompts(self) -> dict[str, str]:
        return self.sheet.prompts(PROMPTS[self.prompt or "none"])

    def rows(self, outputs: Mapping[str, Row]) -> list[Row]:
        return self.sheet.rows(outputs)

    def notes(self) -> dict[str, Any]:
        return self.sheet.notes()


def function_answerer(function: Function, name: str | None, batch_size: int) -> Answerer:
    """Nothing can tell whether a function has changed, so only a named one's outputs are reused."""

    def batches(prompts: list[str]) -> Batches:
        for first in range(0, len(prompts), batch_size):
            batch = prompts[first : first + batch_size]
            outputs = _checked(function(list(batch)), len(batch))
            yield {p: {"output": o, "truncated": None} for p, o in zip(batch, outputs, strict=True)}

    return Answerer(
        name if name is not None else getattr(function, "__name__", type(function).__name__),
        "named" if name is not None else f"call:{uuid.uuid4().hex}",
        lambda prompts: ({"engine": "function", "batch_size": batch_size}, batches(prompts)),
    )


def _checked(returned: object, count: int) -> list[str]:
    rule = "A model must take a list of prompts and return one string for each"
    if isinstance(returned, str | Mapping) or not isinstance(returned, Iterable):
        raise NumeracyError(f"{rule}, but it returned a {type(returned).__name__}.")
    outputs = list(returned)
    if len(outputs) != count:
        raise NumeracyError(f"{rule}, but it returned {len(outputs)} for {count}.")
    for output in outputs:
        if not isinstance(output, str):
            raise NumeracyError(f"{rule}, but one was a {type(output).__name__}.")
        check_output_length(output)
    return outputs


def check_output_length(output: str) -> None:
    if len(output) > MOST_CHARACTERS:
        raise NumeracyError(f"An output may have at most {MOST_CHARACTERS:,} characters.")
