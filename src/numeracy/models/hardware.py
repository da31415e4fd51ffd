"""The machine's GPUs, its fastest precision, and the batch size that fits in its memory."""

import gc
import os
import timeit
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import TypeVar

import torch

from numeracy.errors import NumeracyError

# Casting to and fro costs some of what the products gain.
_LEAST_GAIN = 1.25


def best_device() -> str:
    return "cuda" if torch.cuda.is_available() else "cpu"


def device_name(device: str) -> str:
    return torch.cuda.get_device_name(device) if device.startswith("cuda") else device


def visible_gpus() -> list[str]:
    """The GPUs that this process may use, as CUDA_VISIBLE_DEVICES would name them."""
    named = os.environ.get("CUDA_VISIBLE_DEVICES")
    count = torch.cuda.device_count()
    return (
        [name.strip() for name in named.split(",")][:count]
        if named
        else list(map(str, range(count)))
    )


def has_bfloat16() -> bool:
    """Whether the device computes in bfloat16 natively, and not by emulation."""
    if torch.cuda.is_available():
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return torch.cpu._is_avx512_bf16_supported()


@cache
def gains_from_bfloat16() -> bool:
    """Whether to train in bfloat16: where it is native, and on a CPU only if it proves
    faster.
    """
    return has_bfloat16() and (
        torch.cuda.is_available()
        or product_rate(torch.bfloat16) > _LEAST_GAIN * product_rate(torch.float32)
    )


def training_type(device: str) -> torch.dtype:
    return torch.bfloat16 if device == best_device() and gains_from_bfloat16() else torch.float32


def product_rate(dtype: torch.dtype, device: str = "cpu") -> float:
    """A device's floating-point operations a second, on a layer of a base model."""
    rows, width, wider = 512 if device == "cpu" else 65_536, 768, 2048
    inputs, weights = (torch.ones(n, width, dtype=dtype, device=device) for n in (rows, wider))
    best = min(timeit.repeat(lambda: (inputs @ weights.T)[0, 0].item(), number=1, repeat=12))
    return 2 * rows * width * wider / best


T = TypeVar("T")
R = TypeVar("R")
# Substrings of the out-of-memory errors of CUDA, of torch on a CPU, and of C++.
_OUT_OF_MEMORY = ("out of memory", "can't allocate memory", "bad_alloc")


def free_memory() -> None:
    gc.collect()
    torch.cuda.empty_cache()


def _is_out_of_memory(error: Exception) -> bool:
    return isinstance(error, MemoryError) or any(text in str(error) for text in _OUT_OF_MEMORY)


@contextmanager
def needing_memory(what: str) -> Iterator[None]:
    """For work that no smaller batch would help, such as loading: says if it does not fit."""
    try:
        yield
    except (RuntimeError, MemoryError) as error:
        if not _is_out_of_memory(error):
            raise
        raise NumeracyError(
            f"Memory ran out for {what}, which no smaller batch would help. Stop what else uses "
            "the device, or take a smaller model or an adapter."
        ) from error


@dataclass
class BatchSize:
    """How many examples fit at a time. It halves whenever that proves wrong, and stays so."""

    size: int

    def attempt(self, work: Callable[[int], R]) -> R:
        """Does some work at the largest size that fits in memory.

        `work` is given the size, and must bear being started again.
        """
        while True:
            try:
                return work(self.size)
            except (RuntimeError, MemoryError) as error:
                if not _is_out_of_memory(error):
                    raise
                if self.size == 1:
                    raise NumeracyError("Memory ran out, even for one example.") from error
            self.size //= 2
            free_memory()  # outside the handler, whose traceback holds the tensors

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
