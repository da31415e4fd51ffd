"""Going on with a smaller batch when memory runs out."""

import gc
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import torch

from numeracy.errors import NumeracyError

T = TypeVar("T")
R = TypeVar("R")
# The words of CUDA, of torch on a processor, and of C++.
_SIGNS = ("out of memory", "can't allocate memory", "bad_alloc")


@dataclass
class Room:
    """How many examples fit at a time. It halves whenever that proves wrong, and stays so."""

    size: int

    def attempt(self, work: Callable[[int], R]) -> R:
        """`work` is given the size, and must bear being started again."""
        while True:
            try:
                return work(self.size)
            except (RuntimeError, MemoryError) as error:
                if isinstance(error, RuntimeError) and not any(s in str(error) for s in _SIGNS):
                    raise
                if self.size == 1:
                    raise NumeracyError("Memory ran out, even for one example.") from error
            self.size //= 2
            gc.collect()  # outside the handler, whose traceback holds the tensors
            torch.cuda.empty_cache()

    def batches(
        self, items: Sequence[T], work: Callable[[Sequence[T]], list[R]]
    ) -> Iterator[dict[T, R]]:
        """Each item's result, batch by batch."""
        first = 0

        def next_batch(size: int) -> dict[T, R]:
            batch = items[first : first + size]
            return dict(zip(batch, work(batch), strict=True))

        while first < len(items):
            done = self.attempt(next_batch)
            first += self.size
            yield done
