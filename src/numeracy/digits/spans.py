"""Finding the numbers in a batch of token ids."""

from typing import Any, NamedTuple

import numpy as np
import torch

from numeracy.digits.numerals import OTHER, Ints, Numerals
from numeracy.digits.tokenization import CHARACTERS, token_ids


class Spans(NamedTuple):
    """Each number follows a marker at (`rows`, `markers`). `columns` are those of its digits."""

    numbers: Numerals
    rows: Ints
    markers: Ints
    columns: Ints


class SpanReader:
    def __init__(self, tokenizer: Any, marker: str) -> None:
        self.marker, *characters = token_ids(tokenizer, (marker, *CHARACTERS))
        self.digits = characters[:10]
        self._codes = np.full(max(characters) + 2, OTHER)
        self._codes[characters] = range(len(characters))

    def find(self, tokens: torch.Tensor) -> Spans:
        """The numbers that follow the marker. A marker with no digit after it has none."""
        ids = tokens.cpu().numpy()
        rows, markers = np.nonzero(ids == self.marker)
        numbers, _ = self.after(ids, rows, markers)
        rows, markers = rows[numbers.lengths > 0], markers[numbers.lengths > 0]
        numbers, columns = self.after(ids, rows, markers)
        return Spans(numbers, rows, markers, columns)

    def after(self, ids: Ints, rows: Ints, markers: Ints) -> tuple[Numerals, Ints]:
        """The number after each of these places, with no digits if none is there."""
        width = ids.shape[1]
        codes = self._codes[np.where(ids < 0, -1, ids.clip(max=len(self._codes) - 1))]
        codes = np.pad(codes, ((0, 0), (0, width)), constant_values=OTHER)
        first = markers[:, None] + 1
        numbers, columns = Numerals.read(codes[rows[:, None], first + np.arange(width)])
        return numbers, (first + columns).clip(max=width - 1)
