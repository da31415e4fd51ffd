"""The machine's GPUs, and what its arithmetic is good at."""

import os
import timeit
from functools import cache

import torch

# Casting to and fro costs some of what the products gain.
_LEAST_GAIN = 1.25


def best_device() -> str:
    return "cuda" if torch.cuda.is_available() else "cpu"


def device_name(device: str) -> str:
    return torch.cuda.get_device_name() if device == "cuda" else device


def visible_gpus() -> list[str]:
    """As CUDA_VISIBLE_DEVICES would name them."""
    named = os.environ.get("CUDA_VISIBLE_DEVICES")
    count = torch.cuda.device_count()
    return (
        [name.strip() for name in named.split(",")][:count]
        if named
        else list(map(str, range(count)))
    )


def has_bfloat16() -> bool:
    """Whether it is native, and not emulated."""
    if torch.cuda.is_available():
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return torch.cpu._is_avx512_bf16_supported()


@cache
def gains_from_bfloat16() -> bool:
    """Only where it is native, and on a processor only if it is also measured to be faster."""
    return has_bfloat16() and (
        torch.cuda.is_available()
        or product_rate(torch.bfloat16) > _LEAST_GAIN * product_rate(torch.float32)
    )


def product_rate(dtype: torch.dtype) -> float:
    """The processor's floating-point operations a second, on a layer of a base model."""
    rows, width, wider = 512, 768, 2048
    inputs, weights = torch.ones(rows, width, dtype=dtype), torch.ones(wider, width, dtype=dtype)
    best = min(timeit.repeat(lambda: inputs @ weights.T, number=1, repeat=12))
    return 2 * rows * width * wider / best
