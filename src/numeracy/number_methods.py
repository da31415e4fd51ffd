"""The public ways to judge and use a number method. Late imports keep `import numeracy` quick."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from numeracy.errors import NumeracyError

if TYPE_CHECKING:
    from numeracy.digits.tokenization import Subwords


@dataclass(frozen=True)
class Encoding:
    """How a model with an attached method reads and writes."""

    _codec: "Subwords"

    def __call__(self, question: str, answer: str | None = None) -> dict[str, list[int]]:
        """One example's `input_ids` and `attention_mask`, and its `labels` if it has an answer."""
        tokens = self._codec.encode(question)
        example = {"input_ids": tokens, "attention_mask": [1] * len(tokens)}
        return (
            example if answer is None else example | {"labels": self._codec.encode_answer(answer)}
        )

    def decode(self, tokens: Iterable[int]) -> str:
        """One row of what `generate` returns, as text."""
        return self._codec.decode([int(token) for token in tokens if token >= 0])


def attach(
    model: Any,
    tokenizer: Any,
    method: str | Callable[[Any], Any] = "agg",
    *,
    ce_weight: float | None = None,
) -> Encoding:
    """Give a transformers T5 or BART, and its tokeniser, digit tokens and a number method.

    `method` is the name of a method or an aggregator, or a function from a tensor of a number's
    digit embeddings to one vector. Call this before making the optimiser, and again after loading
    the saved model. Raises NumeracyError, a ValueError, on wrong input.
    """
    from numeracy.digits.attaching import attach_method
    from numeracy.digits.tokenization import codec_for

    earlier = getattr(getattr(model, "config", None), "numeracy", {})
    notes = attach_method(model, tokenizer, method, ce_weight, earlier.get("skip_unknown", False))
    return Encoding(codec_for(tokenizer, notes))


def knn_f1(
    model: str | Path | Any,
    numbers: Iterable[int | str],
    aggregator: str | Callable[[Any], Any] = "talk",
    k: int = 10,
) -> float:
    """From 0 to 1: how far each number's k nearest by embedding are its k nearest by value.

    `model` is a Hugging Face name or folder, or an array of the embeddings of the digits 0 to 9.
    `aggregator` is a name, or a function as for `attach`.
    """
    import numpy as np
    import torch

    from numeracy.digits.aggregators import get_aggregator
    from numeracy.digits.knn import MOST_NUMBERS, check_sizes, f1_scores
    from numeracy.digits.numerals import Numerals
    from numeracy.models.catalogue import SUGGESTED
    from numeracy.models.checkpoint import locate
    from numeracy.models.embeddings import digit_embeddings

    chosen, listed = get_aggregator(aggregator), list(islice(numbers, MOST_NUMBERS + 1))
    check_sizes(len(listed), [k])
    numerals = Numerals.of(listed)
    if isinstance(model, str | Path):
        embeddings = digit_embeddings(locate(str(model), SUGGESTED))
    else:
        given = model.detach().cpu().double() if isinstance(model, torch.Tensor) else model
        embeddings = np.array(given, dtype=float)
    if embeddings.ndim != 2 or len(embeddings) != 10:
        raise NumeracyError(f"Give ten digit embeddings in rows, not the shape {embeddings.shape}.")
    return f1_scores(numerals, embeddings, chosen, [k])[0]
