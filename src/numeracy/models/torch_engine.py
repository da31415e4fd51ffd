"""Decoding with transformers, for any model and device. Finished rows leave the batch."""

import inspect
from collections.abc import Callable
from typing import Any

import torch
from torch.nn.utils.rnn import pad_sequence
from transformers import Cache, NoRepeatNGramLogitsProcessor

from numeracy.errors import NumeracyError
from numeracy.models.loading import Decoding

# Each row's token, from the logits and from its prompt's index and count of tokens so far.
Choice = Callable[[torch.Tensor, list[tuple[int, int]]], torch.Tensor]


def _likeliest(logits: torch.Tensor, _: object) -> torch.Tensor:
    return logits.argmax(-1)


class TorchEngine:
    """Generates with transformers, for any model and device."""

    name = "transformers"

    def __init__(self, model: Any, device: str) -> None:
        self.model = model.to(device)
        self.device = device
        self.threads = torch.get_num_threads()
        trims = "logits_to_keep" in inspect.signature(model.forward).parameters
        self._last_only = {"logits_to_keep": 1} if trims else {}

    @torch.inference_mode()
    def generate(
        self, prompts: list[list[int]], decoding: Decoding, choose: Choice = _likeliest
    ) -> list[list[int]]:
        """Each prompt's new tokens. A prompt that is given several times is read once."""
        distinct = list(dict.fromkeys(map(tuple, prompts)))
        rows = [torch.tensor(prompt, device=self.device) for prompt in distinct]
        shortest = min(map(len, prompts))
        if decoding.seq2seq:
            tokens = pad_sequence(rows, batch_first=True)  # (rows, length)
            mask = pad_sequence([torch.ones_like(row) for row in rows], batch_first=True)
            states = self.model.get_encoder()(input_ids=tokens, attention_mask=mask)[0]
            sequences = torch.tensor([decoding.start] * len(rows), device=self.device)
        else:
            sequences = torch.stack([row[:shortest] for row in rows])

        unread = [[] if decoding.seq2seq else prompt[shortest:] for prompt in prompts]
        outputs: list[list[int]] = [[] for _ in prompts]
        # For each unfinished prompt, its row in the model's batch.
        alive = {i: distinct.index(tuple(prompt)) for i, prompt in enumerate(prompts)}
        cache = None
        while True:
            unseen = sequences if cache is None else sequences[:, -1:]
            inputs: dict[str, Any] = (
                {"decoder_input_ids": unseen, "encoder_outputs": (states,), "attention_mask": mask}
                if decoding.seq2seq
                else {"input_ids": unseen}
            )
            if cache is not None:
                inputs["cache"] = cache
            step = self.model(**inputs, **self._last_only, use_cache=True)
            own = list(alive.values())
            logits = _allowed(step.logits[own, -1], sequences[own], decoding)
            chosen = choose(logits, [(i, len(outputs[i])) for i in alive]).tolist()

            following = {}
            for i, token in zip(alive, chosen, strict=True):
                if unread[i]:
                    following[i] = unread[i].pop(0)
                    continue
                outputs[i].append(token)
                if token not in decoding.stop and len(outputs[i]) < decoding.steps:
                    following[i] = token
            if not following:
                return outputs

            # A model that keeps some other kind of state reads its whole sequence at each step.
            state = getattr(step, "cache", None)
            cache = state if isinstance(state, Cache) else None
            if (kept := [alive[i] for i in following]) != list(range(len(sequences))):
                keep: Any = torch.tensor(kept, device=self.device)
                sequences = sequences[keep]
                if decoding.seq2seq:
                    states, mask = states[keep], mask[keep]
                if cache is not None:
                    cache.reorder_cache(keep)
            alive = {i: row for row, i in enumerate(following)}
            last = torch.tensor(list(following.values()), device=self.device)
            sequences = torch.cat([sequences, last[:, None]], dim=1)


def _allowed(logits: Any, sequences: Any, decoding: Decoding) -> Any:
    if logits.isnan().any():
        raise NumeracyError("The model's logits are NaN: its weights are damaged or overflow.")
    if decoding.no_repeat_ngram_size:
        return NoRepeatNGramLogitsProcessor(decoding.no_repeat_ngram_size)(sequences, logits)
    return logits
