"""A trained model's answers, with the probability that it gives to the right ones."""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch.nn.utils.rnn import pad_sequence

from numeracy.digits.tokenization import IGNORED, codec_for
from numeracy.models import loading
from numeracy.models.checkpoint import Checkpoint
from numeracy.models.hardware import BatchSize, best_device, device_name


class LikelihoodScorer:
    """Gives a seq2seq model's answers, and the log-likelihood of the right ones.

    Each question is encoded once, for its output and for its gold.
    """

    def __init__(self, checkpoint: Checkpoint, max_tokens: int, beams: int) -> None:
        tokenizer = loading.load_tokenizer(checkpoint)
        self.device = best_device()
        self.model = loading.load_weights(checkpoint, seq2seq=True).to(self.device)
        self.codec = codec_for(tokenizer, checkpoint.notes)
        self.decoding = loading.load_decoding(checkpoint, self.model.config, tokenizer, max_tokens)
        self.beams = beams
        self.model.generation_config.forced_eos_token_id = None  # it would hide a cut-off output

    def describe(self) -> dict[str, Any]:
        """How it generates, for a run's provenance."""
        return {
            "engine": "transformers",
            "device": device_name(self.device),
            "threads": torch.get_num_threads(),
        }

    def answer(
        self, items: list[tuple[str, str]], batch_size: int
    ) -> Iterator[dict[tuple[str, str], dict[str, Any]]]:
        """For each batch of questions and golds: the output, and the gold's log-likelihood."""
        ordered = sorted(items, key=lambda item: -len(self.codec.encode(item[0])))
        return BatchSize(batch_size).batches(ordered, self._answer)

    @torch.inference_mode()
    def _answer(self, batch: Sequence[tuple[str, str]]) -> list[dict[str, Any]]:
        questions = self._padded([self.codec.encode(question) for question, _ in batch])
        golds = self._padded([self.codec.encode_answer(gold) for _, gold in batch])
        mask = questions != IGNORED
        states = self.model.get_encoder()(input_ids=questions.clamp(min=0), attention_mask=mask)
        inputs = {"encoder_outputs": states, "attention_mask": mask}
        logits = self.model(**inputs, labels=golds).logits  # (rows, places, vocabulary)
        losses = torch.nn.functional.cross_entropy(logits.mT, golds, reduction="none").sum(1)
        start = len(self.decoding.start)
        written = self.model.generate(
            **inputs, num_beams=self.beams, do_sample=False, max_length=start + self.decoding.steps
        )
        return [
            self._output(tokens) | {"log_likelihood": round(-loss, 3)}
            for tokens, loss in zip(written[:, start:].tolist(), losses.tolist(), strict=True)
        ]

    def _padded(self, tokens: list[list[int]]) -> torch.Tensor:
        rows = [torch.tensor(row, device=self.device) for row in tokens]
        return pad_sequence(rows, batch_first=True, padding_value=IGNORED)

    def _output(self, tokens: list[int]) -> dict[str, Any]:
        end = next((i for i, token in enumerate(tokens) if token in self.decoding.stop), None)
        return {"output": self.codec.decode(tokens[:end]), "truncated": end is None}
