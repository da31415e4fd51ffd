"""The talk's digit weights, and the other aggregators that are sums of the ten digit embeddings.

docs/digits.md has the formulas.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from numeracy.digits.numerals import MOST_DIGITS, OTHER, POINT, Floats, Numerals
from numeracy.digits.sending import sent
from numeracy.errors import check_count

if TYPE_CHECKING:
    from torch import Tensor


def digit_weights(n: int) -> list[float]:
    """The talk's weights for `n` digits, most significant first: [2.4, 0.6, 0.1] for three."""
    check_count("The number of digits", n, MOST_DIGITS)
    return [2 ** (place - 1) * 3 * place * (place + 1) / _tetrahedral(n) for place in _places(n)]


def triangular_weights(n: int) -> list[float]:
    """The talk's weights without their powers of two. They sum to 1."""
    return [3 * place * (place + 1) / _tetrahedral(n) for place in _places(n)]


def _places(n: int) -> range:
    return range(n, 0, -1)


def _tetrahedral(n: int) -> int:
    return n * (n + 1) * (n + 2)


# (numbers, 10): how much of each digit's embedding a number has.
Coefficients = Callable[[Numerals], Floats]
# How much more a place of the odometer weighs than the next. Chosen on development models.
ODOMETER_RATIO = 20


def place_weights(numbers: Numerals, weights: Callable[[int], Sequence[float]]) -> Floats:
    """(numbers, places): each number's weights for its own length, and zeros after its end."""
    width = numbers.digits.shape[1]
    table = np.zeros((width + 1, width))
    for n in range(1, width + 1):
        table[n, :n] = weights(n)
    return table[numbers.lengths]


def _weighted(weights: Callable[[int], Sequence[float]]) -> Coefficients:
    return lambda numbers: numbers.tally(place_weights(numbers, weights))


def _powers(base: float) -> Callable[[int], Sequence[float]]:
    return lambda n: [float(base) ** power for power in reversed(range(n))]


def odometer_weights(n: int) -> list[float]:
    """The odometer's weight for each place of a whole number of `n` digits."""
    return list(_odometer_weights(Numerals.of(["1" * n]))[0])


def _odometer_weights(numbers: Numerals) -> Floats:
    weights = place_weights(numbers, _powers(ODOMETER_RATIO))
    weights *= np.sqrt(numbers.whole.clip(1))[:, None] / weights.sum(1, keepdims=True).clip(1)
    return weights


def odometer(numbers: Numerals) -> Floats:
    """The coefficients of the odometer, our aggregator that keeps 199 beside 200.

    Each digit is blended toward the next by the fraction that the lower places make up.
    """
    turned = np.zeros(numbers.digits.shape)
    for place in reversed(range(numbers.digits.shape[1] - 1)):
        turned[:, place] = (numbers.digits[:, place + 1] + turned[:, place + 1]) / 10
    weights, following = _odometer_weights(numbers), (numbers.digits + 1) % 10
    return numbers.tally(weights * (1 - turned)) + numbers.tally(weights * turned, following)


PLACE_WEIGHTS: dict[str, Callable[[int], Sequence[float]]] = {
    "talk": digit_weights,
    "powers-of-two": _powers(2),
    "triangular": triangular_weights,
    "powers-of-ten": _powers(10),
    "sum": lambda n: [1] * n,
    "mean": lambda n: [1 / n] * n,
}
COEFFICIENTS: dict[str, Coefficients] = {
    **{name: _weighted(weights) for name, weights in PLACE_WEIGHTS.items()},
    "odometer": odometer,
    "scalar-control": lambda numbers: np.outer(numbers.values, np.eye(10)[1]),
}
TALK = COEFFICIENTS["talk"]


def talk_on_device(codes: "Tensor") -> "Tensor":
    """TALK for the number at the start of each row of codes, without leaving their device."""
    is_digit = (codes != OTHER).cumprod(1).bool() & (codes < POINT)
    is_digit &= is_digit.cumsum(1) <= MOST_DIGITS
    places = (is_digit.cumsum(1) - 1).clamp(min=0)
    weights = sent(_talk_by_length(), codes.device)[is_digit.sum(1, keepdim=True), places]
    return weights.new_zeros(len(codes), 10).scatter_add(1, codes * is_digit, weights * is_digit)


@cache
def _talk_by_length() -> Floats:
    lengths = np.arange(MOST_DIGITS + 1)
    return place_weights(Numerals(np.zeros((1, MOST_DIGITS), int), lengths, lengths), digit_weights)
