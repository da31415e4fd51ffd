"""The number methods: what each adds to digit tokenisation. docs/digits.md has the formulas.

To add one, write its aggregator or its loss here, and list it in `METHODS`. torch is imported only
inside functions, since reading stored runs needs the list and must not need torch.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from numeracy.digits.aggregators import AGGREGATORS
from numeracy.digits.numerals import Numerals, SpanReader, Spans
from numeracy.digits.weights import TALK, digit_weights, place_weights
from numeracy.errors import NumeracyError, unknown

if TYPE_CHECKING:
    from torch import Tensor

PLAIN = "digits"
# Lambda, the cross-entropy's share of the loss. It did best of those tried on development data.
CE_WEIGHT = 0.99
NTL_WEIGHT = 0.3
# The least distance, as a share of a digit embedding's mean norm. At zero, the loss has no bottom.
FLOOR = 0.01
# One for each place from the second decimal to the millions.
_FOURIER_PERIODS = 10.0 ** np.arange(-1, 8)

# From some numbers and the (10, width) digit embeddings to their (numbers, width) vectors.
Embedder = Callable[[Numerals, "Tensor"], "Tensor"]


class Step(NamedTuple):
    """What a method's loss is given, after the forward pass of a training step."""

    model: Any
    logits: Tensor
    labels: Tensor
    cross_entropy: Tensor
    reader: SpanReader  # finds the numbers in the labels
    ce_weight: float

    @property
    def digit_logits(self) -> Tensor:
        """(rows, places, 10): the logits of the digits 0 to 9."""
        return self.logits[..., self.reader.digits].float()

    @property
    def digit_embeddings(self) -> Tensor:
        """(10, width): the input embeddings of the digits 0 to 9."""
        table: Tensor = self.model.get_input_embeddings().weight
        return table[self.reader.digits].float()


@dataclass(frozen=True)
class Method:
    """A way to help a model with numbers: a vector for each number, another loss, or both."""

    name: str
    title: str
    # If given, an [AGG] token precedes each number. A saved model names its aggregator by this.
    slot: str | None = None
    # Makes the vector at [AGG]. Without one, the token has a learned embedding like any other.
    aggregator: Embedder | None = None
    # The whole training loss, in place of the cross-entropy.
    loss: Callable[[Step], Tensor] | None = None
    takes_ce_weight: bool = False
    ties_embeddings: bool = False


def fourier(numbers: Numerals, embeddings: Tensor) -> Tensor:
    """Cosines and sines of the value in the first dimensions, with a digit embedding's norm."""
    from torch.nn.functional import pad

    angles = 2 * np.pi * (numbers.values[:, None] / _FOURIER_PERIODS % 1)
    features = np.stack([np.cos(angles), np.sin(angles)], axis=2).reshape(len(angles), -1)
    scale = embeddings.detach().norm(dim=1).mean() / len(_FOURIER_PERIODS) ** 0.5
    vectors = scale * embeddings.new_tensor(features)
    return pad(vectors, (0, embeddings.shape[1] - vectors.shape[1]))


def auxiliary(logits: Tensor, spans: Spans, reader: SpanReader, embeddings: Tensor) -> Tensor:
    """The talk's auxiliary loss: the log distance between the predicted number and the label.

    An argmax passes no gradient, so only the embeddings get any. A prediction is weighted by its
    own length. One with no digit is the zero vector.
    """
    chosen = logits.detach().max(-1).indices.cpu().numpy()
    predicted, _ = reader.after(chosen, spans.rows, spans.markers)
    return _log_distance(embeddings.new_tensor(TALK(predicted) - TALK(spans.numbers)), embeddings)


def soft_auxiliary(digit_logits: Tensor, spans: Spans, embeddings: Tensor) -> Tensor:
    """The auxiliary loss with a gradient: the prediction is the expected digit at each place.

    The embeddings are held still, or drawing them together would lower the loss for nothing.
    """
    chances = digit_logits[spans.rows[:, None], spans.columns].softmax(-1)  # (numbers, places, 10)
    weights = chances.new_tensor(place_weights(spans.numbers, digit_weights))
    wanted = chances.new_tensor(TALK(spans.numbers))
    return _log_distance((weights[..., None] * chances).sum(1) - wanted, embeddings.detach())


def _log_distance(gaps: Tensor, embeddings: Tensor) -> Tensor:
    floor = FLOOR * embeddings.detach().norm(dim=1).mean()
    return (gaps @ embeddings).square().sum(1).clamp(min=floor**2).log2().mean() / 2


def number_token_loss(digit_logits: Tensor, labels: Tensor, digits: list[int]) -> Tensor:
    """The expected distance from the label's digit, over the places that hold one."""
    rows, columns, wanted = (labels[..., None] == labels.new_tensor(digits)).nonzero(as_tuple=True)
    distances = (labels.new_tensor(range(10)) - wanted[:, None]).abs()
    return (digit_logits[rows, columns].softmax(-1) * distances).sum() / max(len(wanted), 1)


def _with_auxiliary(step: Step) -> Tensor:
    return _mixed(step, lambda at: auxiliary(step.logits, at, step.reader, step.digit_embeddings))


def _with_soft_auxiliary(step: Step) -> Tensor:
    return _mixed(step, lambda at: soft_auxiliary(step.digit_logits, at, step.digit_embeddings))


def _mixed(step: Step, of_numbers: Callable[[Spans], Tensor]) -> Tensor:
    """Lambda times the cross-entropy, and the rest of a loss on the labels' numbers."""
    spans = step.reader.find(step.labels)
    extra = of_numbers(spans) if len(spans.rows) else 0.0
    return step.ce_weight * step.cross_entropy + (1 - step.ce_weight) * extra


def _with_number_token_loss(step: Step) -> Tensor:
    distance = number_token_loss(step.digit_logits, step.labels, step.reader.digits)
    return step.cross_entropy + NTL_WEIGHT * distance


def _contrastive_tying(step: Step) -> Tensor:
    """The cross-entropy among the batch's own targets, of which a repeated one counts once.

    With tied weights, a logit is a hidden state's dot product with an input embedding.
    """
    from torch.nn.functional import cross_entropy

    kept = step.labels >= 0
    targets, wanted = step.labels[kept].unique(return_inverse=True)
    return cross_entropy(step.logits[..., targets][kept].float(), wanted)


METHODS = {
    method.name: method
    for method in (
        Method(PLAIN, "Digits"),
        Method("agg", "[AGG] + Digits", slot="talk", aggregator=AGGREGATORS["talk"]),
        Method("agg-control", "Learned token (control)", slot="learned"),
        Method("odometer", "Odometer", slot="odometer", aggregator=AGGREGATORS["odometer"]),
        Method("fourier", "Fourier", slot="fourier", aggregator=fourier),
        Method("aux", "Digits + Aux Loss", loss=_with_auxiliary, takes_ce_weight=True),
        Method(
            "aux-soft", "Differentiable aux loss", loss=_with_soft_auxiliary, takes_ce_weight=True
        ),
        Method("ntl", "Number Token Loss", loss=_with_number_token_loss),
        Method("cwt", "Contrastive tying", loss=_contrastive_tying, ties_embeddings=True),
    )
}


def get_method(name: str) -> Method:
    if name not in METHODS:
        raise unknown("method", name, METHODS)
    return METHODS[name]


def check_ce_weight(method: Method, weight: object) -> None:
    if weight is None:
        return
    if not method.takes_ce_weight:
        takers = " and ".join(name for name, each in METHODS.items() if each.takes_ce_weight)
        raise NumeracyError(f"Only {takers} take a weight for the cross-entropy.")
    if isinstance(weight, bool) or not isinstance(weight, int | float) or not 0 < weight <= 1:
        raise NumeracyError(
            f"The cross-entropy's weight must be above 0 and at most 1, not {weight!r}."
        )
