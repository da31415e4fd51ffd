"""Ways to make one vector of a number's digit embeddings."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from numeracy.digits.numerals import Numerals
from numeracy.digits.sending import sent, sent_like
from numeracy.digits.weights import COEFFICIENTS, Coefficients
from numeracy.errors import NumeracyError, unknown

if TYPE_CHECKING:
    import torch

# From a tensor of (digits, width), most significant first, to one of (width,).
Function = Callable[[Any], Any]


@dataclass(frozen=True)
class Linear:
    """An aggregator that is a weighted sum of the ten digit embeddings."""

    coefficients: Coefficients
    ignores_order: bool = False

    def __call__(self, numbers: Numerals, embeddings: torch.Tensor) -> torch.Tensor:
        return sent_like(self.coefficients(numbers), embeddings) @ embeddings


@dataclass(frozen=True)
class Pooled:
    """An aggregator that is any function of a number's digit embeddings, called for each number."""

    function: Function
    ignores_order: bool = False

    def __call__(self, numbers: Numerals, embeddings: torch.Tensor) -> torch.Tensor:
        import torch

        rows = zip(
            embeddings[sent(numbers.digits, embeddings.device)], numbers.lengths, strict=True
        )
        vectors = [torch.as_tensor(self.function(row[:n])) for row, n in rows]
        if wrong := {tuple(v.shape) for v in vectors} - {(embeddings.shape[1],)}:
            raise NumeracyError(
                f"An aggregator must give one vector of {embeddings.shape[1]}, not the shape "
                f"{wrong.pop()}."
            )
        return torch.stack(vectors).to(embeddings)


Aggregator = Linear | Pooled

AGGREGATORS: dict[str, Aggregator] = {
    **{name: Linear(found, name in ("sum", "mean")) for name, found in COEFFICIENTS.items()},
    "max": Pooled(lambda digits: digits.amax(0), ignores_order=True),
    "min": Pooled(lambda digits: digits.amin(0), ignores_order=True),
    "median": Pooled(lambda digits: digits.quantile(0.5, 0), ignores_order=True),
}


def get_aggregator(given: str | Function) -> Aggregator:
    if callable(given):
        return Pooled(given)
    if given not in AGGREGATORS:
        raise unknown("aggregator", given, AGGREGATORS)
    return AGGREGATORS[given]
