"""Leaving a batch's padding out of a model's arithmetic. Only attention needs rows of one length.

Tokens are *packed* when they lie one after another, with no padding between their rows.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor

from numeracy.digits.tokenization import IGNORED
from numeracy.training.sizing import READS_QUESTION


class _Rows:
    """The layout of a batch: which of its positions hold a token."""

    def __init__(self, is_token: Tensor) -> None:
        self.shape, self.kept = is_token.shape, is_token.flatten().nonzero()[:, 0]

    def pack(self, padded: Tensor) -> Tensor:
        return padded.reshape(self.shape.numel(), -1).index_select(0, self.kept)

    def pad(self, packed: Tensor) -> Tensor:
        blank = packed.new_zeros(self.shape.numel(), packed.shape[1])
        return blank.index_copy_(0, self.kept, packed).view(*self.shape, -1)


class _Side:
    """The layout of the current batch's questions, or of its answers. With none, nothing is packed.

    It remembers its last conversion, so a tensor that several layers read is packed only once.
    """

    rows: _Rows | None = None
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

    It only adds hooks to the model, and leaves the logits of every labelled token as they were.
    """
    # The decoder reads the encoded questions between its own conversions, so they have a side too.
    question, answer, encoded = _Side(), _Side(), _Side()

    def lay_out(_: Any, __: Any, given: dict[str, Any]) -> None:
        if (labels := given.get("labels")) is not None:
            question.rows = encoded.rows = _Rows(given["attention_mask"].flatten(1))
            answer.rows = _Rows(labels != IGNORED)

    def forget(*_: Any) -> None:
        """Generation calls the encoder alone, which must not find the last batch's layout."""
        question.rows = answer.rows = encoded.rows = None

    model.register_forward_pre_hook(lay_out, with_kwargs=True)
    model.register_forward_hook(forget, always_call=True)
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
