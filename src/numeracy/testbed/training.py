"""Training a trunk or a branch of the miniature, and getting its answers."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.nn.functional import linear

from numeracy.digits.attaching import attach_method
from numeracy.digits.methods import Method
from numeracy.digits.numerals import Ints
from numeracy.digits.tokenization import CLOSE, OPEN, SLOT, Digits
from numeracy.models.generation import Generator, Output
from numeracy.testbed.examples import BATCH_SIZE
from numeracy.training.examples import Example
from numeracy.training.learner import Learner
from numeracy.training.loop import fit_on_cpu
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
from numeracy.training.stream import Pair

# Room for the start token, and a worked answer of two steps with six-digit numbers.
_MAX_TOKENS = 65
# What a worked answer has besides numbers. They follow the fixed tokens in the vocabulary.
_SIGNS = "+-*/=()"
# The model writes only the first tokens of its vocabulary, so it has no logits for words.
_WRITTEN = len(FIXED) + len(_SIGNS)
_PAD, _END = FIXED.index("<pad>"), FIXED.index("</s>")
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
        pairs = list(self.stream(examples, seed, slot_share * self.has_slot))
        if not pairs:
            return []
        recipe = replace(MINIATURE_RECIPE, examples=len(pairs), epochs=1, seed=seed[0])
        optimizer = optimizer_for(self.model, recipe)
        learner = Learner(self.model, self.codec.tokenizer, optimizer=optimizer)
        losses = fit_on_cpu(learner, recipe, pairs, rate, progress)
        parts = np.array_split(np.arange(len(losses)), min(len(losses), 10))
        return [{"step": int(p[-1]) + 1, "loss": float(np.take(losses, p).mean())} for p in parts]

    def stream(
        self, examples: Sequence[Example], seed: Sequence[int], slot_share: float
    ) -> Iterator[Pair]:
        """The examples in a seeded order, with words dropped and replaced.

        Stored baselines had these very draws, so an arm with `Stream`'s would not pair with them.
        """
        random = np.random.default_rng(seed)
        order = random.permutation(len(examples))[: len(examples) // BATCH_SIZE * BATCH_SIZE]
        for first in range(0, len(order), _POOL * BATCH_SIZE):
            pool = [examples[i] for i in order[first : first + _POOL * BATCH_SIZE]]
            answers = [self.codec.encode_answer(e.answer) for e in pool]
            tokens = self._noised(_padded([self.codec.encode(e.question) for e in pool]), random)
            is_slot = tokens == _SLOT
            lengths = ((tokens != _PAD) & ~is_slot).sum(1)
            tokens[is_slot & (random.random((len(pool), 1)) >= slot_share)] = _PAD
            by_length = np.lexsort((lengths, [len(answer) > _LONG_ANSWER for answer in answers]))
            for i in random.permutation(by_length.reshape(-1, BATCH_SIZE)).flat:
                yield tokens[i, tokens[i] != _PAD].tolist(), answers[i]

    def _noised(self, tokens: Ints, random: np.random.Generator) -> Ints:
        """Without noise, the model knows each template by heart and fails on any other wording."""
        opens, closes = tokens == FIXED.index(OPEN), tokens == FIXED.index(CLOSE)
        is_kept = (opens.cumsum(1) > closes.cumsum(1)) | closes
        is_kept |= np.isin(tokens, [_PAD, _END, _SLOT + _SPECIAL.index(_UNKNOWN)])
        chance = np.where(is_kept, 1, random.random(tokens.shape))
        others = random.integers(_FIRST_WORD, len(self.codec.tokenizer), tokens.shape)
        tokens = np.where(chance < WORDS_REPLACED + WORDS_DROPPED, _PAD, tokens)
        return np.where(chance < WORDS_REPLACED, others, tokens)

    def answer(self, questions: Sequence[str]) -> list[Output]:
        """Each question's greedy answer."""
        generator = Generator.of_loaded(self.model, self.codec.tokenizer, _MAX_TOKENS)
        batches = generator.answer(questions, _TEST_BATCH)
        outputs = {question: output for batch in batches for question, output in batch.items()}
        return [outputs[question] for question in questions]


def _written_logits(layer: Any, states: torch.Tensor) -> torch.Tensor:
    return linear(states, layer.weight[:_WRITTEN])


def _padded(rows: Sequence[Sequence[int]]) -> Ints:
    width = max(map(len, rows))
    return np.array([[*row, *[_PAD] * (width - len(row))] for row in rows])
