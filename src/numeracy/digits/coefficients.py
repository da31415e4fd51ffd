"""The aggregators that are sums of the ten digit embeddings. docs/digits.md has the formulas."""

from collections.abc import Callable, Sequence

import numpy as np

from numeracy.digits.numerals import Floats, Numerals
from numeracy.digits.weights import digit_weights, triangular_weights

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


def odometer(ratio: float) -> Coefficients:
    """Each digit is blended toward the next by the fraction that the lower places make up."""

    def coefficients(numbers: Numerals) -> Floats:
        turned = np.zeros(numbers.digits.shape)
        for place in reversed(range(numbers.digits.shape[1] - 1)):
            turned[:, place] = (numbers.digits[:, place + 1] + turned[:, place + 1]) / 10
        weights = place_weights(numbers, _powers(ratio))
        weights *= np.sqrt(numbers.whole.clip(1))[:, None] / weights.sum(1, keepdims=True).clip(1)
        following = (numbers.digits + 1) % 10
        return numbers.tally(weights * (1 - turned)) + numbers.tally(weights * turned, following)

    return coefficients


TALK = _weighted(digit_weights)
COEFFICIENTS: dict[str, Coefficients] = {
    "talk": TALK,
    "powers-of-two": _weighted(_powers(2)),
    "triangular": _weighted(triangular_weights),
    "powers-of-ten": _weighted(_powers(10)),
    "sum": _weighted(lambda n: [1] * n),
    "mean": _weighted(lambda n: [1 / n] * n),
    "odometer": odometer(ODOMETER_RATIO),
    "scalar-control": lambda numbers: np.outer(numbers.values, np.eye(10)[1]),
}
