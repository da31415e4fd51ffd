"""A causal model's cache of keys and values that is not copied at every token.

transformers' default cache is copied whole to add one token, which slows a long answer down.
"""

from typing import Any

import torch
from torch import Tensor
from transformers import Cache, DynamicLayer

# A layer that is full is copied once, into a buffer with room for this many more tokens.
_SPARE_TOKENS = 64


class _Layer(DynamicLayer):
    """One layer's keys and values, as views of the filled part of a buffer with room to spare."""

    buffer: Tensor  # (keys or values, rows, heads, tokens, head's width)

    def update(
        self, key_states: Tensor, value_states: Tensor, *_: Any, **__: Any
    ) -> tuple[Tensor, Tensor]:
        (rows, heads, new, width), old = key_states.shape, self.get_seq_length()
        if not old or old + new > self.buffer.shape[3]:
            larger = key_states.new_empty(2, rows, heads, old + new + _SPARE_TOKENS, width)
            if old:
                larger[:, :, :, :old] = self.buffer[:, :, :, :old]
            self.buffer, self.is_initialized = larger, True
        self.buffer[0, :, :, old : old + new] = key_states
        self.buffer[1, :, :, old : old + new] = value_states
        return self._set_length(old + new)

    def keep(self, rows: Tensor, moved: Tensor) -> None:
        """Keeps these `rows`. Only the places that are `moved` get another row than they had."""
        if len(rows) > self.buffer.shape[1]:
            self.buffer = self.buffer[:, rows]
        else:
            self.buffer[:, moved] = self.buffer[:, rows[moved]]
            self.buffer = self.buffer[:, : len(rows)]
        self._set_length(self.get_seq_length())

    def _set_length(self, length: int) -> tuple[Tensor, Tensor]:
        self.keys, self.values = self.buffer[:, :, :, :length]
        return self.keys, self.values


class InPlaceCache(Cache):
    """For a model whose every layer attends to all earlier tokens."""

    def __init__(self) -> None:
        super().__init__(layer_class_to_replicate=_Layer)

    def reorder_cache(self, beam_idx: Tensor) -> None:
        """Keeps these rows, in this order. A row that stays in its place is not copied."""
        moved = (beam_idx != torch.arange(len(beam_idx), device=beam_idx.device)).nonzero()[:, 0]
        for layer in self.layers:
            assert isinstance(layer, _Layer)
            layer.keep(beam_idx, moved)
