"""Greedy decoding with transformers, for any model and device. Finished rows leave the batch."""

import inspect
from typing import Any

import torch
from torch.nn.utils.rnn import pad_sequence
from transformers import Cache, NoRepeatNGramLogitsProcessor

from numeracy.errors import NumeracyError
from numeracy.models.decoding import Decoding


class TorchEngine:
    name = "transformers"
    mixes_lengths = False

    def __init__(self, model: Any, device: str) -> None:
        self.model = model.to(device)
        self.device = device
        self.threads = torch.get_num_threads()
        trims = "logits_to_keep" in inspect.signature(model.forward).parameters
        self._last_only = {"logits_to_keep": 1} if trims else {}

    @torch.inference_mode()
    def generate(self, prompts: list[list[int]], decoding: Decoding) -> list[list[int]]:
        rows = [torch.tensor(prompt, device=self.device) for prompt in prompts]
        sequences = pad_sequence(rows, batch_first=True)  # (rows, length)
        if decoding.seq2seq:
            mask = pad_sequence([torch.ones_like(row) for row in rows], batch_first=True)
            states = self.model.get_encoder()(input_ids=sequences, attention_mask=mask)[0]
            sequences = torch.tensor([decoding.start] * len(rows), device=self.device)

        outputs: list[list[int]] = [[] for _ in rows]
        alive = torch.arange(len(rows), device=self.device)
        stop = torch.tensor(decoding.stop, device=self.device, dtype=torch.long)
        cache = None
        for _ in range(decoding.steps):
            unseen = sequences if cache is None else sequences[:, -1:]
            inputs: dict[str, Any] = (
                {"decoder_input_ids": unseen, "encoder_outputs": (states,), "attention_mask": mask}
                if decoding.seq2seq
                else {"input_ids": unseen}
            )
            if cache is not None:
                inputs["cache"] = cache
            step = self.model(**inputs, **self._last_only, use_cache=True)
            tokens = _choose(step.logits[:, -1], sequences, decoding)
            for row, token in zip(alive.tolist(), tokens.tolist(), strict=True):
                outputs[row].append(token)

            # A model that keeps some other kind of state reads its whole sequence at each step.
            state = getattr(step, "cache", None)
            cache = state if isinstance(state, Cache) else None
            sequences = torch.cat([sequences, tokens[:, None]], dim=1)
            keep: Any = (~torch.isin(tokens, stop)).nonzero().flatten()
            if len(keep) == 0:
                break
            if len(keep) < len(alive):
                alive, sequences = alive[keep], sequences[keep]
                if decoding.seq2seq:
                    states, mask = states[keep], mask[keep]
                if cache is not None:
                    cache.reorder_cache(keep)
        return outputs


def _choose(logits: Any, sequences: Any, decoding: Decoding) -> torch.Tensor:
    if logits.isnan().any():
        raise NumeracyError("The model's logits are NaN: its weights are damaged or overflow.")
    if decoding.no_repeat_ngram_size:
        logits = NoRepeatNGramLogitsProcessor(decoding.no_repeat_ngram_size)(sequences, logits)
    return torch.argmax(logits, dim=-1)
