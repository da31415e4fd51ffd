"""A trained model's answers, with the probability that it gives to the right ones."""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch.nn.utils.rnn import pad_sequence

from numeracy.digits.tokenization import IGNORED, codec_for
from numeracy.models import loading
from numeracy.models.checkpoint import Checkpoint
from numeracy.models.generation import Generator
from numeracy.models.hardware import BatchSize, best_device
from numeracy.models.torch_engine import BeamEngine, TorchEngine


class LikelihoodScorer:
    """Gives a seq2seq model's answers, and the log-likelihood of the right ones."""

    def __init__(self, checkpoint: Checkpoint, max_tokens: int, beams: int) -> None:
        tokenizer = loading.load_tokenizer(checkpoint)
        self.model = model = loading.load_weights(checkpoint, seq2seq=True).to(best_device())
        self.codec = codec_for(tokenizer, checkpoint.notes)
        decoding = loading.load_decoding(checkpoint, model.config, tokenizer, max_tokens)
        engine = BeamEngine(model, beams) if beams > 1 else TorchEngine(model)
        self.generator = Generator(model.config, self.codec, decoding, engine)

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
        inputs = {"input_ids": questions.clamp(min=0), "attention_mask": questions != IGNORED}
        logits = self.model(**inputs, labels=golds).logits  # (rows, positions, vocabulary)
        losses = torch.nn.functional.cross_entropy(logits.mT, golds, reduction="none").sum(1)
        outputs = self.generator.outputs([self.codec.encode(question) for question, _ in batch])
        return [
            {"output": text, "truncated": truncated, "log_likelihood": round(-loss, 3)}
            for (text, truncated), loss in zip(outputs, losses.tolist(), strict=True)
        ]

    def _padded(self, tokens: list[list[int]]) -> torch.Tensor:
        rows = [torch.tensor(row, device=self.model.device) for row in tokens]
        return pad_sequence(rows, batch_first=True, padding_value=IGNORED)
