"""The miniature's optimiser: Muon (Jordan and others, 2024) for matrices, and AdamW for the rest.

torch's own Muon works in bfloat16, which most CPUs only emulate.
"""

from collections import defaultdict
from typing import Any

import torch

_MOMENTUM = 0.95
_NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)


class Muon(torch.optim.AdamW):
    """AdamW, in which a parameter group with `orthogonal` set gets Muon's update instead."""

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            if group.get("orthogonal"):
                self._orthogonal_step(group)
        return super().step(closure)

    def _orthogonal_step(self, group: dict[str, Any]) -> None:
        by_shape = defaultdict(list)
        for weight in group["params"]:
            state = self.state[weight]
            if not state:  # AdamW expects a step in each state that it loads
                state.update(step=torch.tensor(0.0), momentum=torch.zeros_like(weight))
            state["momentum"].lerp_(weight.grad, 1 - _MOMENTUM)
            by_shape[weight.shape].append((weight, weight.grad.lerp(state["momentum"], _MOMENTUM)))
            weight.grad = None  # so that AdamW passes it over
        for (rows, columns), members in by_shape.items():
            updates = _orthogonalised(torch.stack([update for _, update in members]))
            for (weight, _), update in zip(members, updates, strict=True):
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                weight.add_(update, alpha=-group["lr"] * max(1, rows / columns) ** 0.5)


def _orthogonalised(matrices: torch.Tensor) -> torch.Tensor:
    """(count, rows, columns), with every singular value brought near 1."""
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonalised(matrices.mT).mT
    a, b, c = _NEWTON_SCHULZ
    x: torch.Tensor = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-7)
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x
