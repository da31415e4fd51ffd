"""Place-value embeddings: learned vectors that tell a model where each digit stands."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

from numeracy.digits.numerals import DigitPlaces

# Places further than this from the units share the vector of the last.
_REACH = 12
_POWERS = 2 * _REACH + 1


def _power(places: DigitPlaces) -> Tensor:
    return torch.clamp(places.power, -_REACH, _REACH) + _REACH


def _below_top(places: DigitPlaces) -> Tensor:
    """How many places a digit stands below the first of its question's longest number."""
    first = torch.searchsorted(places.question, places.question)  # of its question's digits
    tops = torch.zeros_like(first).scatter_reduce(0, first, places.whole, "amax")
    return torch.clamp(tops[first] - 1 - places.power, max=_REACH)


# What a vector can stand for: how many values that has, and each digit's.
FEATURES: dict[str, tuple[int, Callable[[DigitPlaces], Tensor]]] = {
    "power": (_POWERS, _power),
    "digit at its power": (10 * _POWERS, lambda places: 10 * _power(places) + places.digit),
    "position": (_REACH + 1, lambda places: places.position.clamp(max=_REACH)),
    "length": (_REACH + 1, lambda places: places.whole.clamp(max=_REACH)),
    "below top": (_REACH + 1, _below_top),
    "number": (_REACH + 1, lambda places: places.number.clamp(max=_REACH)),
}


class Places(nn.Module):
    """The sum of a learned vector for each of some features of a digit's place.

    They start at zero, so attaching them changes nothing until the model is trained.
    """

    def __init__(self, width: int, features: Sequence[str], gain: float = 1) -> None:
        super().__init__()
        self.features, self.gain = features, gain
        self.tables = nn.ParameterList(torch.zeros(FEATURES[name][0], width) for name in features)

    def forward(self, places: DigitPlaces) -> Tensor:
        rows = (FEATURES[name][1](places) for name in self.features)
        vectors = [nn.functional.embedding(r, t) for r, t in zip(rows, self.tables, strict=True)]
        return self.gain * torch.stack(vectors).sum(0)


class PlacesInAnswers(Places):
    """Places, which also marks each digit that the model writes with its position.

    It needs the whole answer so far at each step of decoding, so it is decoded with no cache.
    """

    def __init__(self, width: int, features: Sequence[str], gain: float = 1) -> None:
        super().__init__(width, features, gain)
        self.answer = Places(width, ["position"], gain)
