"""Many numbers at once, as an array of their digits: read from text, or from token ids."""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from numeracy.digits.sending import host_copy, sent_like
from numeracy.digits.tokenization import CHARACTERS, token_ids
from numeracy.errors import NumeracyError

if TYPE_CHECKING:
    import torch

MOST_DIGITS = 100
Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
# The codes of what a number may hold besides the digits 0 to 9, and of all that ends one.
POINT, COMMA, OTHER = 10, 11, 12


class Numerals(NamedTuple):
    """Many numbers, as arrays of their digits.

    `digits` is (numbers, places), most significant first, with zeros after a number's end.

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


class DigitPlaces(NamedTuple):
    """Where each digit in a batch stands. Every field is an integer tensor with one entry a digit.

    The 4 of 247.5 has the `power` 1, the `position` 1 and `whole` 3. The 5 has the power -1.
    """

    digit: Any  # from 0 to 9
    power: Any  # of ten
    position: Any  # in its number, from 0 at the left
    whole: Any  # how many digits its number has before the point
    number: Any  # how many numbers come before its own in the question
    question: Any  # its row in the batch


class Spans(NamedTuple):
    """The numbers in a batch of token ids, and where they stand.

    Each number follows a marker at (`rows`, `markers`). `columns` are those of its digits.
    """

    numbers: Numerals
    rows: Ints
    markers: Ints
    columns: Ints

    def digit_places(self) -> tuple[tuple[Ints, Ints], DigitPlaces]:
        """The row and column of every digit, and what is known of its place, as arrays."""
        digits, lengths, whole = self.numbers
        of, position = np.nonzero(np.arange(digits.shape[1]) < lengths[:, None])
        in_row = np.arange(len(self.rows)) - np.searchsorted(self.rows, self.rows)
        power = whole[of] - 1 - position
        places = DigitPlaces(
            digits[of, position], power, position, whole[of], in_row[of], self.rows[of]
        )
        return (self.rows[of], self.columns[of, position]), places


class SpanReader:
    """Finds the numbers that follow a marker token, in a batch of token ids.

    It passes over all that follows the token `until` in a row.
    """

    def __init__(self, tokenizer: Any, marker: str, until: str | None = None) -> None:
        self._until = token_ids(tokenizer, [until])[0] if until else None
        self.marker, *characters = token_ids(tokenizer, (marker, *CHARACTERS))
        self.digits = characters[:10]
        self._codes = np.full(max(characters) + 2, OTHER)
        self._codes[characters] = range(len(characters))

    def find(self, tokens: "torch.Tensor") -> Spans:
        """The numbers that follow the marker. A marker with no digit after it has none."""
        ids = host_copy(tokens)
        is_open = (ids == self._until).cumsum(1) == 0 if self._until is not None else True
        rows, markers = np.nonzero((ids == self.marker) & is_open)
        numbers, _ = self._after(ids, rows, markers)
        rows, markers = rows[numbers.lengths > 0], markers[numbers.lengths > 0]
        numbers, columns = self._after(ids, rows, markers)
        return Spans(numbers, rows, markers, columns)

    def codes_after(self, tokens: "torch.Tensor", rows: Ints, markers: Ints) -> "torch.Tensor":
        """On the device, the codes of all that follows each of these places."""
        from torch.nn.functional import pad

        width, table = tokens.shape[1], sent_like(self._codes, tokens)
        codes = pad(table[tokens.clamp(max=len(table) - 1)], (0, width), value=OTHER)
        columns = markers[:, None] + 1 + np.arange(width)
        return codes[sent_like(rows[:, None], tokens), sent_like(columns, tokens)]

    def _after(self, ids: Ints, rows: Ints, markers: Ints) -> tuple[Numerals, Ints]:
        """The number after each of these places, with no digits if none is there."""
        width = ids.shape[1]
        codes = self._codes[np.where(ids < 0, -1, ids.clip(max=len(self._codes) - 1))]
        codes = np.pad(codes, ((0, 0), (0, width)), constant_values=OTHER)
        first = markers[:, None] + 1
        numbers, columns = Numerals.read(codes[rows[:, None], first + np.arange(width)])
        return numbers, (first + columns).clip(max=width - 1)
