"""The processes that `accelerate launch` starts for one run. Without it there is only one."""

import os


def count() -> int:
    return int(os.environ.get("WORLD_SIZE", 1))


def is_first() -> bool:
    return count() == 1 or os.environ.get("RANK", "0") == "0"


def barrier() -> None:
    """Waits until every process has come this far."""
    if count() > 1:
        import torch
        from accelerate import PartialState

        PartialState(cpu=not torch.cuda.is_available()).wait_for_everyone()
