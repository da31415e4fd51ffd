"""Keeping freed memory for the next batch, since the kernel zeroes each page that it hands out."""

import ctypes
import os
import platform

# The numbers of mallopt's M_TRIM_THRESHOLD, M_MMAP_MAX and M_ARENA_MAX, with their values.
_SETTINGS = {-1: 2**31 - 1, -4: 0, -8: 1}
# oneDNN compiles a kernel for each shape, and by default keeps 1,024. Each pins a part of the heap,
# so where every batch has a new shape, BART base would fill 20 GB in 500 steps.
_KEPT_KERNELS = 32


def keep_freed_memory() -> None:
    """Has glibc serve large tensors from one heap, and return only what passes 2 GB."""
    os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", str(_KEPT_KERNELS))
    if platform.libc_ver()[0] == "glibc":
        for option, value in _SETTINGS.items():
            ctypes.CDLL(None).mallopt(option, value)
