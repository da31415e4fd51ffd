"""Sampled replies from a local seq2seq or causal model."""

import torch

from numeracy.digits.tokenization import Subwords
from numeracy.models import loading
from numeracy.models.checkpoint import Checkpoint
from numeracy.models.devices import best_device


class Sampler:
    def __init__(self, checkpoint: Checkpoint, temperature: float) -> None:
        self.config = loading.load_config(checkpoint)
        self.tokenizer = loading.load_tokenizer(checkpoint)
        self.model = loading.load_weights(checkpoint, self.config.is_encoder_decoder)
        self.model.to(best_device())
        self.stop = loading.load_decoding(checkpoint, self.config, self.tokenizer, 8).stop
        self.temperature = temperature

    @torch.inference_mode()
    def sample(self, prompt: str, count: int, seed: int, max_tokens: int) -> list[tuple[str, bool]]:
        """Each text, and whether it was cut off. A prompt with no room for a reply gives none."""
        tokens = Subwords(self.tokenizer).encode_prompt(prompt)
        room = getattr(self.config, "max_position_embeddings", len(tokens) + max_tokens)
        if room <= len(tokens):
            return [("", True)] * count
        torch.manual_seed(seed)
        inputs = torch.tensor([tokens], device=self.model.device)
        written = self.model.generate(
            inputs,
            attention_mask=torch.ones_like(inputs),
            do_sample=True,
            temperature=self.temperature,
            num_beams=1,
            num_return_sequences=count,
            max_new_tokens=min(max_tokens, room - len(tokens)),
            forced_eos_token_id=None,
        )
        rows = written[:, 1 if self.config.is_encoder_decoder else len(tokens) :].tolist()
        texts = self.tokenizer.batch_decode(rows, skip_special_tokens=True)
        return [
            (text, set(row).isdisjoint(self.stop)) for text, row in zip(texts, rows, strict=True)
        ]
