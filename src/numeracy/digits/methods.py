"""The number methods: what each adds to digit tokenisation. docs/digits.md has the formulas.

To add one, write its aggregator or its loss here, and list it in `METHODS`. torch is imported only
inside functions, since reading stored runs needs the list and must not need torch.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from numeracy.digits.aggregators import AGGREGATORS, Function, Pooled
from numeracy.digits.numerals import Numerals, SpanReader, Spans
from numeracy.digits.sending import host_copy, sent, sent_like
from numeracy.digits.weights import TALK, digit_weights, place_weights, talk_on_device
from numeracy.errors import NumeracyError, unknown

if TYPE_CHECKING:
    from torch import Tensor

PLAIN = "digits"
OWN_FUNCTION = "own function"
NTL_WEIGHT = 0.3
# The least distance, as a share of a digit embedding's mean norm. At zero, the loss has no bottom.
FLOOR = 0.01
# One for each place from the second decimal to the millions.
_FOURIER_PERIODS = 10.0 ** np.arange(-1, 8)

# What place-value embeddings can tell a model of a digit. `places.FEATURES` defines them.
PLACE_FEATURES = ("power", "digit at its power", "position", "length", "below top", "number")

# From some numbers and the (10, width) digit embeddings to their (numbers, width) vectors.
Embedder = Callable[[Numerals, "Tensor"], "Tensor"]


class Step(NamedTuple):
    """What a method's loss is given, after the forward pass of a training step."""

    model: Any
    logits: Tensor
    labels: Tensor
    cross_entropy: Tensor
    reader: SpanReader  # finds the numbers in the labels
    ce_weight: float  # lambda, the cross-entropy's share of the loss

    @property
    def digit_logits(self) -> Tensor:
        """(rows, places, 10): the logits of the digits 0 to 9."""
        return self.logits[..., self._digits].float()

    @property
    def digit_labels(self) -> Tensor:
        """(rows, places): the digit that each label is, or -1 where it is none."""
        is_digit = self.labels[..., None] == self._digits
        return is_digit.int().argmax(-1).where(is_digit.any(-1), -1)

    @property
    def digit_embeddings(self) -> Tensor:
        """(10, width): the input embeddings of the digits 0 to 9."""
        table: Tensor = self.model.get_input_embeddings().weight
        return table[self._digits].float()

    @property
    def _digits(self) -> Tensor:
        return sent_like(self.reader.digits, self.labels)


@dataclass(frozen=True)
class Method:
    """A way to help a model with numbers, on top of one token for each digit.

    aggregator: makes the vector of an [AGG] token, which then precedes each number of a question.
        It is an aggregator's name, or a function from a number's (digits, width) embeddings, most
        significant first, to one vector.
    embedding: makes a torch module, given the model's width. The module gets the `DigitPlaces` of a
        batch's questions, and returns a vector to add to each digit's. Its weights are trained and
        saved with the model's.
    loss: a function from a `Step` to the whole training loss, in place of the cross-entropy.
    """

    name: str
    aggregator: str | Function | None = None
    embedding: Callable[[int], Any] | None = None
    loss: Callable[[Step], Tensor] | None = None
    _: KW_ONLY
    title: str = ""  # for tables, which otherwise show the name
    # The default lambda, if its loss takes one. Ours did best of those tried on development data.
    ce_weight: float | None = None
    ties_embeddings: bool = False
    # For a user's method: the checksum of any file that it was read from, and then its fingerprint.
    source: str = field(default="", repr=False)

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not re.fullmatch(r"\w[\w.+ -]{0,39}", self.name):
            raise NumeracyError(
                f"A method's name is up to 40 letters, digits, spaces and . + -, not {self.name!r}."
            )
        if isinstance(self.aggregator, str) and self.aggregator not in _AT_SLOT:
            raise unknown("aggregator", self.aggregator, _AT_SLOT)
        for part in ("aggregator", "embedding", "loss"):
            given = getattr(self, part)
            is_named = part == "aggregator" and isinstance(given, str)
            if not (given is None or is_named or callable(given)):
                raise NumeracyError(f"A method's {part} must be a function, not {given!r}.")

    @property
    def slot(self) -> str | None:
        """What fills [AGG], as a saved model names it. None if the method has no such token."""
        return OWN_FUNCTION if callable(self.aggregator) else self.aggregator

    @property
    def notes(self) -> dict[str, Any]:
        """What else a saved model must say of it. Most built-in methods need nothing."""
        own = {"method": self.name, "source": self.source, "embedding": bool(self.embedding)}
        return {k: v for k, v in own.items() if v} if self.source or self.embedding else {}

    @property
    def embedder(self) -> Embedder | None:
        """Its aggregator, for many numbers at once. Without one, [AGG] is a plain token."""
        if callable(self.aggregator):
            return Pooled(self.aggregator)
        return _AT_SLOT[self.aggregator] if self.aggregator else None


def places(*features: str, gain: float = 1, in_answers: bool = False) -> Callable[[int], Any]:
    """A method's `embedding` that has a learned vector for each of some `places.FEATURES`."""
    return partial(_places, features, gain, in_answers)


def _places(features: Sequence[str], gain: float, in_answers: bool, width: int) -> Any:
    from numeracy.digits.places import Places, PlacesInAnswers

    return (PlacesInAnswers if in_answers else Places)(width, features, gain)


def placebo(numbers: Numerals, embeddings: Tensor) -> Tensor:
    """The talk's vector of another number in the batch, which says nothing about this one."""
    return AGGREGATORS["talk"](numbers, embeddings).roll(len(numbers.lengths) // 2, 0)


def fourier(numbers: Numerals, embeddings: Tensor) -> Tensor:
    """Cosines and sines of the value in the first dimensions, with a digit embedding's norm."""
    from torch.nn.functional import pad

    angles = 2 * np.pi * (numbers.values[:, None] / _FOURIER_PERIODS % 1)
    features = np.stack([np.cos(angles), np.sin(angles)], axis=2).reshape(len(angles), -1)
    scale = embeddings.detach().norm(dim=1).mean() / len(_FOURIER_PERIODS) ** 0.5
    vectors = scale * sent_like(features, embeddings)
    return pad(vectors, (0, embeddings.shape[1] - vectors.shape[1]))


def auxiliary(logits: Tensor, spans: Spans, reader: SpanReader, embeddings: Tensor) -> Tensor:
    """The talk's auxiliary loss: the log distance between the predicted number and the label.

    An argmax passes no gradient, so only the embeddings get any. A prediction is weighted by its
    own length. One with no digit is the zero vector.
    """
    chosen = logits.detach().max(-1).indices
    predicted = talk_on_device(reader.codes_after(chosen, spans.rows, spans.markers))
    gaps = predicted - sent_like(TALK(spans.numbers), predicted)
    return _log_distance(gaps.to(embeddings), embeddings)


def soft_auxiliary(digit_logits: Tensor, spans: Spans, embeddings: Tensor) -> Tensor:
    """The auxiliary loss with a gradient: the prediction is the expected digit at each place.

    The embeddings are held still, or drawing them together would lower the loss for nothing.
    """
    at = tuple(sent(axis, embeddings.device) for axis in (spans.rows[:, None], spans.columns))
    chances = digit_logits[at].softmax(-1)  # (numbers, places, 10)
    weights = sent_like(place_weights(spans.numbers, digit_weights), chances)
    wanted = sent_like(TALK(spans.numbers), chances)
    return _log_distance((weights[..., None] * chances).sum(1) - wanted, embeddings.detach())


def _log_distance(gaps: Tensor, embeddings: Tensor) -> Tensor:
    floor = FLOOR * embeddings.detach().norm(dim=1).mean()
    return (gaps @ embeddings).square().sum(1).clamp(min=floor**2).log2().mean() / 2


def number_token_loss(digit_logits: Tensor, labels: Tensor, digits: list[int]) -> Tensor:
    """The expected distance from the label's digit, over the places that hold one."""
    rows, columns, wanted = np.nonzero(host_copy(labels)[..., None] == digits)
    distances = sent_like(abs(np.arange(10) - wanted[:, None]), labels)
    at = (sent_like(rows, labels), sent_like(columns, labels))
    return (digit_logits[at].softmax(-1) * distances).sum() / max(len(wanted), 1)


def _with_auxiliary(step: Step) -> Tensor:
    return _mixed(step, lambda at: auxiliary(step.logits, at, step.reader, step.digit_embeddings))


def _with_soft_auxiliary(step: Step) -> Tensor:
    return _mixed(step, lambda at: soft_auxiliary(step.digit_logits, at, step.digit_embeddings))


def _mixed(step: Step, of_numbers: Callable[[Spans], Tensor]) -> Tensor:
    """Lambda times the cross-entropy, and the rest of a loss on the labels' numbers."""
    spans = step.reader.find(step.labels)
    extra = of_numbers(spans) if len(spans.rows) else 0.0
    return step.ce_weight * step.cross_entropy + (1 - step.ce_weight) * extra


def with_number_token_loss(step: Step) -> Tensor:
    distance = number_token_loss(step.digit_logits, step.labels, step.reader.digits)
    return step.cross_entropy + NTL_WEIGHT * distance


def _contrastive_tying(step: Step) -> Tensor:
    """The cross-entropy among the batch's own targets, of which a repeated one counts once.

    With tied weights, a logit is a hidden state's dot product with an input embedding.
    """
    from torch.nn.functional import cross_entropy

    kept = np.nonzero((labels := host_copy(step.labels)) >= 0)
    found = (*kept, *np.unique(labels[kept], return_inverse=True))
    rows, columns, targets, wanted = (sent_like(each, step.labels) for each in found)
    return cross_entropy(step.logits[..., targets][rows, columns].float(), wanted)


_AT_SLOT: dict[str, Embedder | None] = {
    **AGGREGATORS,
    "fourier": fourier,
    "placebo": placebo,
    "learned": None,
}

METHODS = {
    method.name: method
    for method in (
        Method(PLAIN, title="Digits"),
        Method("agg", "talk", title="[AGG] + Digits"),
        Method("agg-control", "learned", title="Learned token (control)"),
        Method("placebo", "placebo", title="Another number's vector (placebo)"),
        Method("odometer", "odometer", title="Odometer"),
        Method("fourier", "fourier", title="Fourier"),
        Method("aux", loss=_with_auxiliary, title="Digits + Aux Loss", ce_weight=0.99),
        Method(
            "aux-soft",
            loss=_with_soft_auxiliary,
            title="Differentiable aux loss",
            ce_weight=0.9,
        ),
        Method("ntl", loss=with_number_token_loss, title="Number Token Loss"),
        Method("cwt", loss=_contrastive_tying, title="Contrastive tying", ties_embeddings=True),
        Method("places", embedding=places(*PLACE_FEATURES), title="Place-value embeddings"),
    )
}


def check_ce_weight(method: Method, weight: object) -> None:
    if weight is None:
        return
    if not method.ce_weight:
        takers = " and ".join(name for name, each in METHODS.items() if each.ce_weight)
        raise NumeracyError(f"Only {takers} take a weight for the cross-entropy.")
    if isinstance(weight, bool) or not isinstance(weight, int | float) or not 0 < weight <= 1:
        raise NumeracyError(
            f"The cross-entropy's weight must be above 0 and at most 1, not {weight!r}."
        )
