"""The examples of a whole run, in the order in which it sees them."""

from collections.abc import Callable, Sequence
from itertools import starmap
from random import Random
from typing import Any

import numpy as np
import torch

from numeracy.digits.sending import sent_with_copy
from numeracy.digits.tokenization import IGNORED, Subwords
from numeracy.training.examples import Example
from numeracy.training.recipe import Recipe

# Batches are cut from pools of this many, sorted by length. Larger pools would pad less, but
# would fill a batch with one template.
_POOL = 6

Pair = tuple[list[int], list[int]]
Arrays = dict[str, np.ndarray]


def encoded(examples: Sequence[Example], codec: Subwords) -> list[Pair]:
    return [(codec.encode(e.question), codec.encode_answer(e.answer)) for e in examples]


class Stream(torch.utils.data.Dataset[Pair]):
    """The examples of a whole run, in the order in which it sees them.

    Each place depends on the seed alone, so a resumed run sees what an unbroken one would.
    """

    def __init__(
        self,
        pairs: list[Pair],
        recipe: Recipe,
        noise: Callable[[list[int], Random], list[int]] | None,
        slot: int | None = None,
    ) -> None:
        self.pairs, self.recipe, self.noise, self.slot = pairs, recipe, noise, slot
        self._current: tuple[int, list[Pair]] = (-1, [])

    def __len__(self) -> int:
        return self.recipe.steps * self.recipe.batch_size

    def __getitem__(self, index: int) -> Pair:
        epoch, place = divmod(index, self.recipe.steps_per_epoch * self.recipe.batch_size)
        if self._current[0] != epoch:
            self._current = (epoch, self._epoch(epoch))
        return self._current[1][place]

    def _epoch(self, epoch: int) -> list[Pair]:
        random, first = Random(f"{self.recipe.seed} {epoch}"), self.recipe.warm_up_examples
        return [
            *self._in_batches(self.pairs[:first], random),
            *self._in_batches(self.pairs[first:], random),
        ]

    def _in_batches(self, pairs: list[Pair], random: Random) -> list[Pair]:
        size = self.recipe.batch_size
        pairs = random.sample(pairs, len(pairs) // size * size)
        if self.noise:
            pairs = [(self.noise(question, random), answer) for question, answer in pairs]
        if self.recipe.without_slot:
            pairs = [self._maybe_without_slot(pair, random) for pair in pairs]
        batches = []
        for first in range(0, len(pairs), _POOL * size):
            pool = sorted(pairs[first : first + _POOL * size], key=self._length)
            batches += [pool[start : start + size] for start in range(0, len(pool), size)]
        random.shuffle(batches)
        return [pair for batch in batches for pair in batch]

    def _maybe_without_slot(self, pair: Pair, random: Random) -> Pair:
        is_dropped = random.random() < self.recipe.without_slot
        return ([token for token in pair[0] if token != self.slot], pair[1]) if is_dropped else pair

    def _length(self, pair: Pair) -> int:
        """An example's length without its [AGG] tokens, so that every method has the same order."""
        return len(pair[0]) - (0 if self.slot is None else pair[0].count(self.slot))


def padded(pairs: Sequence[Pair], codec: Subwords) -> Arrays:
    """A batch, which stays on the CPU until a step takes it."""

    def filled(rows: Sequence[list[int]]) -> np.ndarray:
        width = max(map(len, rows))
        return np.array([row + [IGNORED] * (width - len(row)) for row in rows])

    tokens, labels = map(filled, zip(*starmap(codec.example, pairs), strict=True))
    return {
        "input_ids": np.where(tokens == IGNORED, codec.tokenizer.pad_token_id, tokens),
        "attention_mask": tokens != IGNORED,
        "labels": labels,
    }


def on_device(batch: Arrays, device: Any) -> dict[str, torch.Tensor]:
    return {name: sent_with_copy(rows, device) for name, rows in batch.items()}


def collate(pairs: Sequence[Pair], codec: Subwords, device: Any = "cpu") -> dict[str, torch.Tensor]:
    return on_device(padded(pairs, codec), device)
