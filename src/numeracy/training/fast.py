"""What the fast recipe changes in a step: its rates, and the work that it leaves out.

docs/training.md gives the reasons. None of it changes the class or the shape of the saved model.
"""

from typing import Any

import torch
from torch.nn.functional import linear

from numeracy.digits.attaching import EMBEDDING
from numeracy.models.kernels import fuse_gelu

# The whole output layer is used in one step of this many, so that no other token outscores the
# answer's. Its other rows still do not learn.
_WHOLE_EVERY = 8
_NEVER = -1e4  # the logit of a token that is left out
_VECTORS_SHARE = 0.5
_LEAST_SIZE = 0.01
_DIRECTIONS = 32  # how many of a gradient's directions are damped
_UPDATE_EVERY = 4  # the steps between updates of those directions
_UPDATE_WEIGHT = 0.25  # of the newest gradient, in the moving average that they come from
_LEAST_KEPT = 0.01  # the least share of a direction that damping leaves


def simplify(model: Any) -> None:
    """Turns dropout off, which only slows a run that sees each example once, and fuses the GELU."""
    fuse_gelu(model)
    for module in model.modules():
        if isinstance(module, torch.nn.Dropout):
            module.p = 0
        for name in ("dropout", "activation_dropout", "attention_dropout"):
            if isinstance(getattr(module, name, None), float):
                setattr(module, name, 0.0)


class CutOutput:
    """Makes a model's output layer compute only some tokens' logits, in most training steps."""

    def __init__(self, layer: torch.nn.Linear, tokens: torch.Tensor) -> None:
        self.layer, self.tokens, self.step = layer, tokens, 0
        layer.forward = self._logits  # type: ignore[method-assign,assignment]

    def _logits(self, states: torch.Tensor) -> torch.Tensor:
        layer = self.layer
        if not layer.training or self.step % _WHOLE_EVERY == 0:
            return linear(states, layer.weight)
        few = linear(states, layer.weight[self.tokens])
        whole = few.new_full((*few.shape[:-1], len(layer.weight)), _NEVER)
        return whole.index_copy_(-1, self.tokens, few)


def damp(gradient: torch.Tensor, state: dict[str, Any], updates: bool) -> None:
    """Shrinks a linear layer's gradient along its few strongest input directions, in place.

    A pretrained layer's inputs vary mostly along a few directions, which would take up the whole
    step. Each is scaled down to the strength of the weakest of them. They are tracked in `state`
    by power iteration on the gradients, which takes one more step if `updates` is set.
    """
    if "directions" not in state:
        products = gradient[: min(_DIRECTIONS, gradient.shape[1] // 4)].T
        for _ in range(2):
            products = gradient.T @ (gradient @ _orthonormal(products))
        state.update(products=products, directions=_orthonormal(products))
    directions, products = state["directions"], state["products"]
    along = gradient @ directions
    if updates:
        state["directions"] = _orthonormal(products.lerp_((along.T @ gradient).T, _UPDATE_WEIGHT))
    strengths = products.norm(dim=0).sqrt() + 1e-12
    weakest = strengths.min().clamp(min=_LEAST_KEPT * strengths.max())
    kept = (weakest / strengths).clamp(max=1)
    gradient.addmm_(along * (kept - 1), directions.T)


def _orthonormal(columns: torch.Tensor) -> torch.Tensor:
    """An orthonormal basis for some columns. Each vector points the way of its own column, so
    that successive updates can be averaged."""
    basis, factor = torch.linalg.qr(columns)
    return basis.mul(factor.diagonal().sign()).contiguous()  # type: ignore[no-any-return]


class ScaledAdam(torch.optim.AdamW):
    """AdamW with a rate for each tensor: `rate` times its root mean square.

    T5's weights differ in size by three orders of magnitude, so no one rate suits them all. Of the
    embeddings and the output layer, only the rows of `tokens` learn. The gradients of the
    model's other linear layers are damped first.
    """

    def __init__(self, model: Any, tokens: torch.Tensor, rate: float) -> None:
        inputs, outputs = model.get_input_embeddings().weight, model.get_output_embeddings().weight
        self._tokens = tokens
        self._rows = {table: table.detach()[tokens] for table in (inputs, outputs)}

        layers = (layer for name, layer in model.named_modules() if EMBEDDING not in name)
        linears = {layer.weight for layer in layers if isinstance(layer, torch.nn.Linear)}

        def group(weight: torch.Tensor) -> dict[str, Any]:
            # A tensor of zeros is a method's embedding, whose vectors are added to the tokens'.
            size = (weight if weight.any() else self._rows[inputs]).detach().square().mean().sqrt()
            share = _VECTORS_SHARE if weight.ndim == 1 else 1
            own = {"params": [weight], "lr": rate * share * max(size.item(), _LEAST_SIZE)}
            return own | ({"damped_steps": 0} if weight in linears else {})

        groups = [group(self._rows.get(weight, weight)) for weight in model.parameters()]
        super().__init__(groups, betas=(0.9, 0.98), weight_decay=0, fused=True)

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for table, rows in self._rows.items():
            rows.copy_(table[self._tokens])
            rows.grad = table.grad[self._tokens]
        for group in (group for group in self.param_groups if "damped_steps" in group):
            (weight,) = group["params"]
            if state := self.state[weight]:  # which AdamW makes in its first step
                damp(weight.grad, state, updates=group["damped_steps"] % _UPDATE_EVERY == 0)
                group["damped_steps"] += 1
        super().step(closure)
        for table, rows in self._rows.items():
            table[self._tokens] = rows
