"""Losses that know about numbers. docs/digits.md has the formulas."""

from dataclasses import dataclass
from typing import Any

import torch

from numeracy.digits.coefficients import TALK, place_weights
from numeracy.digits.spans import SpanReader, Spans
from numeracy.digits.weights import digit_weights
from numeracy.errors import NumeracyError

# The least distance, as a share of a digit embedding's mean norm. At zero, the loss has no bottom.
FLOOR = 0.01
NTL_WEIGHT = 0.3


def auxiliary(
    logits: torch.Tensor, spans: Spans, reader: SpanReader, embeddings: torch.Tensor
) -> torch.Tensor:
    """The talk's, as written. An argmax passes no gradient, so only the embeddings get any.

    A prediction is weighted by its own length. One with no digit is the zero vector.
    """
    chosen = logits.detach().max(-1).indices.cpu().numpy()
    predicted, _ = reader.after(chosen, spans.rows, spans.markers)
    gaps = TALK(predicted) - TALK(spans.numbers)
    return _log_distance(torch.from_numpy(gaps).to(embeddings), embeddings)


def soft_auxiliary(
    digit_logits: torch.Tensor, spans: Spans, embeddings: torch.Tensor
) -> torch.Tensor:
    """With the expected digit at each of the label's places.

    The embeddings are held still, or drawing them together would lower the loss for nothing.
    """
    chances = digit_logits[spans.rows[:, None], spans.columns].softmax(-1)  # (numbers, places, 10)
    weights = torch.from_numpy(place_weights(spans.numbers, digit_weights)).to(chances)
    wanted = torch.from_numpy(TALK(spans.numbers)).to(chances)
    return _log_distance((weights[..., None] * chances).sum(1) - wanted, embeddings.detach())


def _log_distance(gaps: torch.Tensor, embeddings: torch.Tensor) -> torch.Tensor:
    floor = FLOOR * embeddings.detach().norm(dim=1).mean()
    return (gaps @ embeddings).square().sum(1).clamp(min=floor**2).log2().mean() / 2


def number_token_loss(
    digit_logits: torch.Tensor, labels: torch.Tensor, digits: list[int]
) -> torch.Tensor:
    """The expected distance from the label's digit, over the places that hold one."""
    rows, columns, wanted = (labels[..., None] == labels.new_tensor(digits)).nonzero(as_tuple=True)
    distances = (torch.arange(10, device=labels.device) - wanted[:, None]).abs()
    return (digit_logits[rows, columns].softmax(-1) * distances).sum() / max(len(wanted), 1)


def contrastive_tying(logits: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    """With tied weights, a logit is a hidden state's dot product with an input embedding.

    So this is the cross-entropy among the batch's targets. A repeated target counts once.
    """
    kept = labels >= 0
    targets, wanted = labels[kept].unique(return_inverse=True)
    return torch.nn.functional.cross_entropy(logits[..., targets][kept].float(), wanted)


@dataclass
class ChangeLoss:
    """A forward hook for a model. In evaluation the loss stays the cross-entropy."""

    name: str
    reader: SpanReader
    ce_weight: float

    def __call__(self, model: Any, _: Any, inputs: dict[str, Any], output: Any) -> Any:
        if not model.training:
            return output
        if inputs.get("labels") is None:
            raise NumeracyError(
                f"In training, {self.name} needs the model to be given `labels`. A Trainer keeps "
                "them back if it has label smoothing. To generate, call model.eval() first."
            )
        with torch.autocast(output.logits.device.type, enabled=False):
            output["loss"] = self._loss(model, output.loss, output.logits, inputs["labels"])
        return output

    def _loss(
        self, model: Any, cross_entropy: torch.Tensor, logits: torch.Tensor, labels: torch.Tensor
    ) -> torch.Tensor:
        digits = self.reader.digits
        if self.name == "cwt":
            return contrastive_tying(logits, labels)
        if self.name == "ntl":
            distance = number_token_loss(logits[..., digits].float(), labels, digits)
            return cross_entropy + NTL_WEIGHT * distance
        spans = self.reader.find(labels)
        if not len(spans.rows):
            return self.ce_weight * cross_entropy
        embeddings = model.get_input_embeddings().weight[digits].float()
        if self.name == "aux":
            extra = auxiliary(logits, spans, self.reader, embeddings)
        else:
            extra = soft_auxiliary(logits[..., digits].float(), spans, embeddings)
        return self.ce_weight * cross_entropy + (1 - self.ce_weight) * extra
