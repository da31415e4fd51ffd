"""Faster kernels for a transformers model. They change its results by no more than rounding."""

from functools import partial
from typing import Any

import torch
from transformers.activations import NewGELUActivation


def fuse_gelu(model: Any) -> None:
    """Replaces FLAN-T5's GELU, which is written as eight operations, by torch's single one."""
    for module in model.modules():
        if isinstance(getattr(module, "act", None), NewGELUActivation):
            module.act = torch.nn.GELU("tanh")


def multiply_with_onednn(model: Any) -> None:
    """Has oneDNN compute a model's linear layers on a CPU with AVX-512, for inference alone.

    torch would use MKL, which is half as fast on AMD's Zen 5. On Zen 3, which lacks AVX-512, MKL
    is the faster, so a CPU without those instructions keeps it.
    """
    if torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() == "AVX512":
        for module in model.modules():
            if type(module) is torch.nn.Linear:
                module.forward = partial(_linear, module.weight, module.bias)  # type: ignore[method-assign]


def _linear(weight: torch.Tensor, bias: torch.Tensor | None, inputs: torch.Tensor) -> Any:
    return torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, "none", [], "")
