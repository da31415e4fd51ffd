"""Training a trunk or a branch of the miniature, and getting its answers."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.nn.functional import linear
from tqdm import tqdm

from numeracy.digits.attaching import attach_method
from numeracy.digits.methods import Method
from numeracy.digits.numerals import Ints
from numeracy.digits.tokenization import CLOSE, IGNORED, OPEN, SLOT, Digits
from numeracy.errors import NumeracyError
from numeracy.models.generation import Generator, Output
from numeracy.testbed.examples import BATCH_SIZE
from numeracy.training.examples import Example
from numeracy.training.miniature import (
    FIXED,
    WORDS_DROPPED,
    WORDS_REPLACED,
    optimizer_for,
    random_t5,
    word_tokenizer,
)
from numeracy.training.packing import skip_padding
from numeracy.training.recipe import MINIATURE, MINIATURE_RECIPE

# Room for the start token, and a worked answer of two steps with six-digit numbers.
_MAX_TOKENS = 65
# What a worked answer has besides numbers. They follow the fixed tokens in the vocabulary.
_SIGNS = "+-*/=()"
# The model writes only the first tokens of its vocabulary, so it has no logits for words.
_WRITTEN = len(FIXED) + len(_SIGNS)
PAD, END = FIXED.index("<pad>"), FIXED.index("</s>")
# The unknown of a backward question, which noise must leave alone.
_UNKNOWN = "x"
# After the tokens that the model can write, and before its words.
_SPECIAL = (SLOT, _UNKNOWN)
_SLOT, _FIRST_WORD = _WRITTEN, _WRITTEN + len(_SPECIAL)
# Batches are cut from pools of this many, sorted by length, so that they need little padding.
_POOL = 16
_LONG_ANSWER = 16
_TEST_BATCH = 256


@contextmanager
def one_thread() -> Iterator[None]:
    """Rounding depends on the number of threads, and a second gains little at this width."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


class Miniature(NamedTuple):
    """A miniature with its method attached. Its codec always writes [AGG]."""

    model: Any
    codec: Digits
    has_slot: bool

    @classmethod
    def new(
        cls, words: Sequence[str], method: Method, ce_weight: float | None = None
    ) -> "Miniature":
        """One with random weights, which knows these words and skips all others."""
        tokenizer = word_tokenizer([*_SIGNS, *_SPECIAL, *words])
        # At this width, eager attention is the faster on a CPU.
        model = random_t5(MINIATURE, len(tokenizer), attn_implementation="eager")
        model.lm_head.forward = partial(_written_logits, model.lm_head)
        skip_padding(model)
        attach_method(model, tokenizer, method, ce_weight, skip_unknown=True)
        return cls(model, Digits(tokenizer, skip_unknown=True, slot=True), bool(method.slot))

    @property
    def words(self) -> list[str]:
        tokenizer = self.codec.tokenizer
        return list(tokenizer.convert_ids_to_tokens(range(_FIRST_WORD, len(tokenizer))))

    def train(
        self,
        examples: Sequence[Example],
        seed: Sequence[int],
        rate: Callable[[int], float],
        slot_share: float = 1,
        progress: str = "",
    ) -> list[dict[str, float]]:
        """Takes one pass over the examples, and gives the mean loss of each tenth of it.

        `rate` is each step's share of the full learning rate. The order and the noise follow from
        the seed and not from the method, so arms are paired. Only `slot_share` of the examples
        keep their [AGG] tokens. With `progress`, a bar of that title is shown.
        """
        model, losses = self.model.train(), list[float]()
        optimizer = optimizer_for(model, MINIATURE_RECIPE)
        schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, rate)
        weights, steps = list(model.parameters()), len(examples) // BATCH_SIZE
        batches = self.batches(examples, seed, slot_share * self.has_slot)
        for batch in tqdm(batches, progress, steps, disable=not progress):
            loss = model(**batch, attention_mask=batch["input_ids"] != PAD).loss
            if not torch.isfinite(loss):
                raise NumeracyError(
                    f"The loss is not finite at step {len(losses) + 1} of the training."
                )
            loss.backward()
            torch.nn.utils.clip_grad_norm_(weights, 1.0, foreach=True)
            optimizer.step()
            optimizer.zero_grad()
            schedule.step()
            losses.append(loss.item())
        parts = np.array_split(np.arange(steps), min(steps, 10)) if steps else []
        return [{"step": int(p[-1]) + 1, "loss": float(np.take(losses, p).mean())} for p in parts]

    def batches(
        self, examples: Sequence[Example], seed: Sequence[int], slot_share: float
    ) -> Iterator[dict[str, torch.Tensor]]:
        """The examples in a seeded order, with words dropped and replaced."""
        random = np.random.default_rng(seed)
        order = random.permutation(len(examples))[: len(examples) // BATCH_SIZE * BATCH_SIZE]
        for first in range(0, len(order), _POOL * BATCH_SIZE):
            pool = [examples[i] for i in order[first : first + _POOL * BATCH_SIZE]]
            labels = _padded([self.codec.encode_answer(e.answer) for e in pool], IGNORED)
            tokens = self._noised(
                _padded([self.codec.encode(e.question) for e in pool], PAD), random
            )
            is_slot = tokens == _SLOT
            lengths = ((tokens != PAD) & ~is_slot).sum(1)
            tokens[is_slot & (random.random((len(pool), 1)) >= slot_share)] = PAD
            by_length = np.lexsort((lengths, (labels != IGNORED).sum(1) > _LONG_ANSWER))
            for rows in random.permutation(by_length.reshape(-1, BATCH_SIZE)):
                yield {
                    "input_ids": _closed_up(tokens[rows], PAD),
                    "labels": _closed_up(labels[rows], IGNORED),
                }

    def _noised(self, tokens: Ints, random: np.random.Generator) -> Ints:
        """Without noise, the model knows each template by heart and fails on any other wording."""
        opens, closes = tokens == FIXED.index(OPEN), tokens == FIXED.index(CLOSE)
        is_kept = (opens.cumsum(1) > closes.cumsum(1)) | closes
        is_kept |= np.isin(tokens, [PAD, END, _SLOT + _SPECIAL.index(_UNKNOWN)])
        chance = np.where(is_kept, 1, random.random(tokens.shape))
        others = random.integers(_FIRST_WORD, len(self.codec.tokenizer), tokens.shape)
        tokens = np.where(chance < WORDS_REPLACED + WORDS_DROPPED, PAD, tokens)
        return np.where(chance < WORDS_REPLACED, others, tokens)

    def answer(self, questions: Sequence[str]) -> list[Output]:
        """Each question's greedy answer."""
        generator = Generator.of_loaded(self.model, self.codec.tokenizer, _MAX_TOKENS)
        batches = generator.answer(questions, _TEST_BATCH)
        outputs = {question: output for batch in batches for question, output in batch.items()}
        return [outputs[question] for question in questions]


def _written_logits(layer: Any, states: torch.Tensor) -> torch.Tensor:
    return linear(states, layer.weight[:_WRITTEN])


def _padded(rows: Sequence[Sequence[int]], filler: int) -> Ints:
    width = max(map(len, rows))
    return np.array([[*row, *[filler] * (width - len(row))] for row in rows])


def _closed_up(rows: Ints, filler: int) -> torch.Tensor:
    """Rows with their filler moved to the end, and no wider than the longest needs."""
    order = np.argsort(rows == filler, axis=1, kind="stable")[:, : (rows != filler).sum(1).max()]
    return torch.from_numpy(np.take_along_axis(rows, order, axis=1))
