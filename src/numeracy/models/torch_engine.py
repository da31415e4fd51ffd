"""Decoding with transformers, for any model and device. Finished rows leave the batch."""

import inspect
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import torch
from torch.nn.utils.rnn import pad_sequence
from transformers import Cache, NoRepeatNGramLogitsProcessor

from numeracy.digits.attaching import EMBEDDING
from numeracy.digits.places import PlacesInAnswers
from numeracy.digits.tokenization import changes_inputs
from numeracy.errors import NumeracyError
from numeracy.models.catalogue import CAUSAL_FAMILIES
from numeracy.models.kv_cache import InPlaceCache
from numeracy.models.loading import Decoding, shared_start

# Each row's token, from the logits and from its prompt's index and count of tokens so far.
Choice = Callable[[torch.Tensor, list[tuple[int, int]]], torch.Tensor]


def _likeliest(logits: torch.Tensor, _: object) -> torch.Tensor:
    return logits.argmax(-1)


@dataclass
class _Batch:
    """The rows that are being written. The `cache` holds the first `read` of their `tokens`."""

    tokens: torch.Tensor
    mask: torch.Tensor | None = None  # of an encoder's `states`, or else of the padded tokens
    states: torch.Tensor | None = None
    cache: Cache | None = None
    read: int = 0

    def inputs(self) -> dict[str, Any]:
        unread = self.tokens[:, self.read :]
        own: dict[str, Any] = {} if self.cache is None else {"cache": self.cache}
        if self.states is not None:
            encoded = {"encoder_outputs": (self.states,), "attention_mask": self.mask}
            return own | encoded | {"decoder_input_ids": unread}
        if self.mask is not None:
            positions = (self.mask.cumsum(1) - 1).clamp(min=0)[:, self.read :]
            own |= {"attention_mask": self.mask, "position_ids": positions}
        return own | {"input_ids": unread}

    def remember(self, output: Any) -> None:
        """A model that keeps some other kind of state reads its whole sequence at each step."""
        if isinstance(state := getattr(output, "cache", None), Cache):
            self.cache, self.read = state, self.tokens.shape[1]

    def keep(self, rows: list[int]) -> None:
        if rows != list(range(len(self.tokens))):
            kept: Any = self.tokens.new_tensor(rows)
            self.tokens = self.tokens[kept]
            self.mask, self.states = (t if t is None else t[kept] for t in (self.mask, self.states))
            if self.cache is not None:
                self.cache.reorder_cache(kept)

    def extend(self, tokens: torch.Tensor, mask: torch.Tensor) -> None:
        self.tokens = torch.cat([self.tokens, tokens], dim=1)
        if self.states is None and self.mask is not None:
            self.mask = torch.cat([self.mask, mask], dim=1)


def is_full_attention_causal(config: Any) -> bool:
    """Whether a model is of a causal family that we know, and attends to all earlier tokens."""
    return config.model_type in CAUSAL_FAMILIES and not getattr(config, "sliding_window", None)


class TorchEngine:
    """Generates with transformers, for any model, on the device that it is on."""

    name = "transformers"

    def __init__(self, model: Any) -> None:
        self.model, self.device, config = model, str(model.device), model.config
        self.threads = torch.get_num_threads()
        trims = "logits_to_keep" in inspect.signature(model.forward).parameters
        self._last_only = {"logits_to_keep": 1} if trims else {}
        # Padding could shift positions in another architecture, whose prompts so go by length.
        self._pads = config.is_encoder_decoder or config.model_type in CAUSAL_FAMILIES
        self._is_full_attention = is_full_attention_causal(config)
        # A number method must read a question whole, and a sliding window would count the padding.
        has_hooks = changes_inputs(getattr(config, "numeracy", {}))
        self._shares = self._is_full_attention and not has_hooks
        self._caches = not isinstance(getattr(model, EMBEDDING, None), PlacesInAnswers)

    def generate(
        self, prompts: list[list[int]], decoding: Decoding, choose: Choice = _likeliest
    ) -> list[list[int]]:
        """Each prompt's new tokens. A prompt that is given several times is read once."""
        groups, outputs = defaultdict[int, dict[int, list[int]]](dict), dict[int, list[int]]()
        for i, prompt in enumerate(prompts):
            groups[0 if self._pads else len(prompt)][i] = prompt
        with torch.no_grad(), _evaluating(self.model):
            for group in groups.values():
                outputs |= self._write(group, decoding, choose)
        return [outputs[i] for i in range(len(prompts))]

    def _write(
        self, prompts: dict[int, list[int]], decoding: Decoding, choose: Choice
    ) -> dict[int, list[int]]:
        distinct = list(dict.fromkeys(map(tuple, prompts.values())))
        batch = self._encoded(distinct, decoding) if decoding.seq2seq else self._causal(distinct)
        outputs: dict[int, list[int]] = {i: [] for i in prompts}
        # For each unfinished prompt, its row in the batch.
        alive = {i: distinct.index(tuple(prompt)) for i, prompt in prompts.items()}
        while True:
            own = list(alive.values())
            logits = _allowed(self._step(batch)[own], batch.tokens[own], decoding)
            chosen = choose(logits, [(i, len(outputs[i])) for i in alive]).tolist()
            following = {}
            for i, token in zip(alive, chosen, strict=True):
                outputs[i].append(token)
                if token not in decoding.stop and len(outputs[i]) < decoding.steps:
                    following[i] = token
            if not following:
                return outputs
            order = _closing_gaps({i: alive[i] for i in following})
            batch.keep([alive[i] for i in order])
            alive = {i: row for row, i in enumerate(order)}
            last = batch.tokens.new_tensor([following[i] for i in order])[:, None]
            batch.extend(last, torch.ones_like(last))

    def _step(self, batch: _Batch) -> torch.Tensor:
        """Each row's logits for its next token."""
        output = self.model(**batch.inputs(), **self._last_only, use_cache=self._caches)
        batch.remember(output)
        logits: torch.Tensor = output.logits[:, -1]
        return logits

    def _encoded(self, prompts: list[tuple[int, ...]], decoding: Decoding) -> _Batch:
        tokens, mask = self._padded(prompts, "right")
        states = self.model.get_encoder()(input_ids=tokens, attention_mask=mask)[0]
        return _Batch(tokens.new_tensor([decoding.start] * len(prompts)), mask, states)

    def _causal(self, prompts: list[tuple[int, ...]]) -> _Batch:
        """The start that all prompts share is read once, and the padding follows it."""
        cache = InPlaceCache() if self._is_full_attention else None
        if not (self._shares and (shared := shared_start(prompts))):
            tokens, mask = self._padded(prompts, "left")
            return _Batch(tokens, mask if self._pads else None, cache=cache)
        tokens, mask = self._padded([prompts[0][:shared]], "left")
        batch = _Batch(tokens, mask, cache=cache)
        self._step(batch)
        batch.keep([0] * len(prompts))
        batch.extend(*self._padded([prompt[shared:] for prompt in prompts], "left"))
        return batch

    def _padded(self, rows: list[tuple[int, ...]], side: str) -> tuple[torch.Tensor, torch.Tensor]:
        tokens = pad_sequence([torch.tensor(row) for row in rows], True, -1, side).to(self.device)
        return tokens.clamp(min=0), (tokens >= 0).long()


class BeamEngine(TorchEngine):
    """Generates with transformers' beam search, for a seq2seq model."""

    def __init__(self, model: Any, beams: int) -> None:
        super().__init__(model)
        self.beams = beams
        model.generation_config.forced_eos_token_id = None  # it would hide a cut-off output

    def _write(
        self, prompts: dict[int, list[int]], decoding: Decoding, choose: Choice
    ) -> dict[int, list[int]]:
        tokens, mask = self._padded(list(map(tuple, prompts.values())), "right")
        start, outputs = len(decoding.start), {}
        search = {"num_beams": self.beams, "do_sample": False, "max_length": start + decoding.steps}
        written = self.model.generate(input_ids=tokens, attention_mask=mask, **search)
        for i, row in zip(prompts, written[:, start:].tolist(), strict=True):
            ends = (n for n, token in enumerate(row, 1) if token in decoding.stop)
            outputs[i] = row[: next(ends, None)]
        return outputs


def _closing_gaps(rows: dict[int, int]) -> list[int]:
    """The new order of the unfinished prompts, given each one's row in the batch.

    The last rows fill the gaps that finished ones left, so the rest of the cache need not move.
    """
    staying = {row: i for i, row in rows.items() if row < len(rows)}
    moving = (i for i, row in rows.items() if staying.get(row) != i)
    return [staying[row] if row in staying else next(moving) for row in range(len(rows))]


@contextmanager
def _evaluating(model: Any) -> Iterator[None]:
    """A user's model may be in the middle of its training."""
    modes = {module: module.training for module in model.modules()}
    model.eval()
    try:
        yield
    finally:
        for module, mode in modes.items():
            module.training = mode


def _allowed(logits: Any, sequences: Any, decoding: Decoding) -> Any:
    if logits.isnan().any():
        raise NumeracyError("The model's logits are NaN: its weights are damaged or overflow.")
    if decoding.no_repeat_ngram_size:
        return NoRepeatNGramLogitsProcessor(decoding.no_repeat_ngram_size)(sequences, logits)
    return logits
