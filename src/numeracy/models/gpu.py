"""Whether this machine has a GPU that this build of torch can use, and if not, why."""

import os
import subprocess
from typing import NamedTuple
from warnings import catch_warnings

import torch

_INSTALL = "Install a build of torch that fits, from pytorch.org."


class Gpu(NamedTuple):
    """A GPU that `is_present` and yet not usable is a fault of the machine's setup."""

    is_usable: bool
    is_present: bool
    account: str


def find_gpu() -> Gpu:
    build = f"torch {torch.__version__}"
    with catch_warnings(action="ignore"):  # the account says the same
        if torch.cuda.is_available():
            return _tried(build)
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return Gpu(False, False, "CUDA_VISIBLE_DEVICES hides any GPU.")
    if not (gpu := _gpu_and_driver()):
        apple = " Apple's MPS is not used." if torch.backends.mps.is_available() else ""
        return Gpu(False, False, f"No NVIDIA GPU was found.{apple}")
    if torch.version.cuda is None:
        return Gpu(False, True, f"There is a {gpu}, but {build} is built without CUDA. {_INSTALL}")
    needs = f"{build}, which is built for CUDA {torch.version.cuda}"
    return Gpu(False, True, f"The {gpu} cannot run {needs}. {_INSTALL} Or update the driver.")


def _tried(build: str) -> Gpu:
    """torch calls a GPU available even if it has no code for it, so only arithmetic can tell."""
    try:
        name, (major, minor) = torch.cuda.get_device_name(), torch.cuda.get_device_capability()
        gpu = f"{name} (sm_{major}{minor})"
    except RuntimeError as error:
        return Gpu(False, True, f"{build} cannot start the GPU: {str(error).splitlines()[0]}")
    try:
        ones = torch.ones(8, 8, device="cuda")
        (ones @ ones).sum().item()
    except (RuntimeError, AssertionError) as error:
        cause = (
            f"{str(error).splitlines()[0]}. It has code for {', '.join(torch.cuda.get_arch_list())}"
        )
        return Gpu(False, True, f"{build} cannot compute on the {gpu}: {cause}. {_INSTALL}")
    memory = torch.cuda.get_device_properties().total_memory / 1e9
    return Gpu(True, True, f"{gpu}, with {memory:.0f} GB, runs {build}.")


def _gpu_and_driver() -> str:
    command = ["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"]
    try:
        listed = subprocess.run(command, capture_output=True, text=True, timeout=30, check=True)
    except (OSError, subprocess.SubprocessError):
        return ""
    return " with driver ".join(listed.stdout.partition("\n")[0].split(", "))
