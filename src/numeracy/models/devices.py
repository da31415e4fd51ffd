"""The machine's GPUs."""

import os


def visible_gpus() -> list[str]:
    """As CUDA_VISIBLE_DEVICES would name them."""
    import torch

    named = os.environ.get("CUDA_VISIBLE_DEVICES")
    count = torch.cuda.device_count()
    return (
        [name.strip() for name in named.split(",")][:count]
        if named
        else list(map(str, range(count)))
    )
