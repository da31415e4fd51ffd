"""Leaving a batch's padding out of a model's arithmetic. Only attention needs rows of one length.

Tokens are *packed* when they lie one after another, with no padding between their rows.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor

from numeracy.digits.tokenization import IGNORED
from numeracy.training.sizing import READS_QUESTION


class Rows(NamedTuple):
    """The layout of a batch. Its `kept` places are those that hold a token, and None is all."""

    size: int
    length: int
    kept: Tensor | None = None

    @classmethod
    def of(cls, is_token: Tensor) -> "Rows":
        size, length = is_token.shape
        return cls(size, length, is_token.flatten().nonzero()[:, 0])

    def pack(self, padded: Tensor) -> Tensor:
        flat = padded.reshape(self.size * self.length, -1)
        return flat if self.kept is None else flat.index_select(0, self.kept)

    def pad(self, packed: Tensor) -> Tensor:
        if self.kept is not None:
            blank = packed.new_zeros(self.size * self.length, packed.shape[1])
            packed = blank.index_copy_(0, self.kept, packed)
        return packed.view(self.size, self.length, -1)


class _Side:
    """The layout of the current batch's questions, or of its answers. With none, nothing is packed.

    It remembers its last conversion, so a tensor that several layers read is packed only once.
    """

    rows: Rows | None = None
    _padded: Tensor | None = None
    _packed: Tensor

    def pack(self, padded: Tensor) -> Tensor:
        if self.rows is None:
            return padded
        if padded is not self._padded:
            self._padded, self._packed = padded, self.rows.pack(padded)
        return self._packed

    def pad(self, packed: Tensor) -> Tensor:
        if self.rows is None:
            return packed
        self._padded, self._packed = self.rows.pad(packed), packed
        return self._padded


def skip_padding(model: Any) -> None:
    """Makes a T5's or BART's layers work on packed tokens, whenever the model is given labels.

    It only adds hooks to the model, and leaves the logits of every labelled place as they were.
    """
    # The decoder reads the encoded questions between its own conversions, so they have a side too.
    question, answer, encoded = _Side(), _Side(), _Side()

    def lay_out(_: Any, __: Any, given: dict[str, Any]) -> None:
        question.rows = answer.rows = encoded.rows = None
        if (labels := given.get("labels")) is not None:
            question.rows = encoded.rows = Rows.of(given["attention_mask"].flatten(1))
            answer.rows = Rows.of(labels != IGNORED)

    model.register_forward_pre_hook(lay_out, with_kwargs=True)
    for stack, side in ((model.get_encoder(), question), (model.get_decoder(), answer)):
        layers = stack.block if model.config.model_type == "t5" else stack.layers
        layers[0].register_forward_pre_hook(partial(_before, side.pack))
        layers[-1].register_forward_hook(partial(_after, side.pad))
        for name, attention in layers.named_modules():
            if hasattr(attention, "is_causal"):  # which only an attention module has
                attention.register_forward_pre_hook(partial(_before, side.pad))
                for part, projection in attention.named_children():
                    if isinstance(projection, torch.nn.Linear):
                        own = encoded if READS_QUESTION.search(f"{name}.{part}") else side
                        projection.register_forward_pre_hook(partial(_before, own.pack))
                        if part not in ("o", "out_proj"):
                            projection.register_forward_hook(partial(_after, partial(_padded, own)))


def _padded(side: _Side, packed: Tensor) -> Tensor:
    """Pads a query, key or value. No other layer reads it, so the side need not remember it."""
    return packed if side.rows is None else side.rows.pad(packed)


def _before(convert: Callable[[Tensor], Tensor], _: Any, inputs: tuple[Any, ...]) -> Any:
    return (convert(inputs[0]), *inputs[1:])


def _after(convert: Callable[[Tensor], Tensor], _: Any, __: Any, output: Any) -> Any:
    return (convert(output[0]), *output[1:]) if isinstance(output, tuple) else convert(output)
