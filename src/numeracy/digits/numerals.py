"""Many numbers at once, as an array of their digits."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from numeracy.digits.weights import MOST_DIGITS
from numeracy.errors import NumeracyError

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
# The codes of what a number may hold besides the digits 0 to 9, and of all that ends one.
POINT, COMMA, OTHER = 10, 11, 12


class Numerals(NamedTuple):
    """`digits` is (numbers, places), most significant first, with zeros after a number's end.

    A point or comma is not a digit. `whole` counts the digits before the point.
    """

    digits: Ints
    lengths: Ints
    whole: Ints

    @classmethod
    def of(cls, numbers: Iterable[int | str]) -> "Numerals":
        texts = list(map(str, numbers))
        written = re.compile(rf"(?=.{{1,{MOST_DIGITS}}}$)[0-9]*\.?[0-9]+")
        if wrong := next(([text] for text in texts if not written.fullmatch(text)), None):
            raise NumeracyError(
                f"{wrong[0][:40]!r} is not a number in plain digits, with no sign and at most "
                f"{MOST_DIGITS} characters."
            )
        table = np.full(256, OTHER)
        table[list(b"0123456789.")] = range(POINT + 1)
        letters = np.array(texts, dtype=bytes)
        return cls.read(table[letters.view(np.uint8).reshape(len(texts), letters.itemsize)])[0]

    @classmethod
    def read(cls, codes: Ints) -> tuple["Numerals", Ints]:
        """The number at the start of each row of codes, and the column of each of its digits."""
        inside = np.logical_and.accumulate(codes != OTHER, axis=1)
        is_digit = inside & (codes < POINT)
        is_digit &= is_digit.cumsum(1) <= MOST_DIGITS
        lengths = is_digit.sum(1)
        whole = (is_digit & np.logical_and.accumulate(codes != POINT, axis=1)).sum(1)
        columns = np.argsort(~is_digit, axis=1, kind="stable")[:, : lengths.max(initial=1)]
        digits = np.take_along_axis(codes * is_digit, columns, axis=1)
        return cls(digits, lengths, whole), columns

    @property
    def values(self) -> Floats:
        powers = self.whole[:, None] - 1.0 - np.arange(self.digits.shape[1])
        return np.asarray((self.digits * 10.0**powers).sum(1))

    def tally(self, amounts: Floats, digits: Ints | None = None) -> Floats:
        """(numbers, 10): for each digit, the sum of the amounts at the places that hold it."""
        count = len(self.lengths)
        cells = np.arange(count)[:, None] * 10 + (self.digits if digits is None else digits)
        sums = np.bincount(cells.ravel(), amounts.ravel(), count * 10)
        return np.asarray(sums, dtype=float).reshape(count, 10)
