"""How much of a test item a model has seen in training. Numbers are operands, compared by value."""

from collections.abc import Iterable, Sequence
from fractions import Fraction

from numeracy.fermat.examples import Example

# An item is in the first class that fits. Unseen is our addition to the talk's four.
CLASSES = {
    "Exact": "one training example has all its numbers and its operation",
    "All Numbers": "each of its numbers occurs in training",
    "Number & Operation": "a training example shares a number and the operation",
    "One Number": "one of its numbers occurs in training",
    "Unseen": "none does",
}


class TrainingIndex:
    def __init__(self, examples: Iterable[Example]) -> None:
        self._whole: set[tuple[str, tuple[str, ...]]] = set()
        self._pairs: set[tuple[str, str]] = set()
        for example in examples:
            keys = _keys(example.operands)
            self._whole.add((example.operation, keys))
            self._pairs.update((example.operation, key) for key in keys)
        self._numbers = {key for _, key in self._pairs}

    def classify(self, operation: str, operands: Sequence[Fraction]) -> str:
        keys = _keys(operands)
        fits = (
            (operation, keys) in self._whole,
            self._numbers.issuperset(keys),
            any((operation, key) in self._pairs for key in keys),
            not self._numbers.isdisjoint(keys),
            True,
        )
        return list(CLASSES)[fits.index(True)]


def _keys(operands: Sequence[Fraction]) -> tuple[str, ...]:
    return tuple(sorted(map(str, operands)))  # a Fraction is slow to hash and to compare
