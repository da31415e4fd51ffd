"""Sampled replies from a local seq2seq or causal model, many at a time."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from random import Random

import torch

from numeracy.models import loading
from numeracy.models.chat import prompt_codec
from numeracy.models.checkpoint import Checkpoint
from numeracy.models.hardware import BatchSize, best_device, has_bfloat16, needing_memory
from numeracy.models.torch_engine import TorchEngine

_BATCH_SIZE = 64
_CANDIDATES = 50

# A prompt and a seed.
Ask = tuple[str, int]


class Sampler:
    """Samples replies from a local model, many at a time.

    Each reply has its own random numbers, so the rest of its batch changes only its rounding.
    """

    def __init__(self, checkpoint: Checkpoint, temperature: float) -> None:
        self.config = loading.load_config(checkpoint)
        self.tokenizer = loading.load_tokenizer(checkpoint)
        self.codec = prompt_codec(self.tokenizer, {})
        is_halved = self.config.dtype == torch.bfloat16 and has_bfloat16()
        dtype = torch.bfloat16 if is_halved else torch.float32
        model = loading.load_weights(checkpoint, self.config.is_encoder_decoder, dtype)
        with needing_memory("the writer's weights"):
            self.engine = TorchEngine(model.to(best_device()))
        self.decoding = loading.load_decoding(checkpoint, self.config, self.tokenizer, 8)
        self.temperature, self._batch_size = temperature, BatchSize(_BATCH_SIZE)

    def sample(self, asks: Sequence[Ask], max_tokens: int) -> list[tuple[str, bool]]:
        """Each text, and whether it was cut off. A prompt with no room for a reply gives none."""
        tokens = {ask: self.codec.encode_prompt(ask[0]) for ask in asks}
        positions = getattr(self.config, "max_position_embeddings", math.inf)

        def steps(ask: Ask) -> int:
            return int(min(max_tokens, positions - len(tokens[ask])))

        def replies(batch: Sequence[Ask]) -> list[tuple[str, bool]]:
            decoding = replace(self.decoding, steps=steps(batch[0]))

            def choose(logits: torch.Tensor, places: list[tuple[int, int]]) -> torch.Tensor:
                chances = [Random(f"{batch[i][1]} {place}").random() for i, place in places]
                return drawn(logits.float() / self.temperature, chances)

            rows = self.engine.generate([tokens[ask] for ask in batch], decoding, choose)
            texts = map(self.codec.decode, rows, (tokens[ask] for ask in batch))
            return [(t, row[-1] not in decoding.stop) for t, row in zip(texts, rows, strict=True)]

        found: dict[Ask, tuple[str, bool]] = {}
        ordered = sorted((ask for ask in tokens if steps(ask) > 0), key=lambda a: -len(tokens[a]))
        for _, members in groupby(ordered, key=steps):
            for done in self._batch_size.batches(list(members), replies):
                found |= done
        return [found.get(ask, ("", True)) for ask in asks]


def drawn(logits: torch.Tensor, chances: list[float]) -> torch.Tensor:
    """For each row, the one of its likeliest tokens on which its number from 0 to 1 falls."""
    best, tokens = logits.topk(min(_CANDIDATES, logits.shape[1]))
    bounds = best.softmax(-1).cumsum(-1)
    passed = bounds < bounds.new_tensor(chances)[:, None] * bounds[:, -1:]
    return tokens.gather(1, passed.sum(1, keepdim=True))[:, 0]
