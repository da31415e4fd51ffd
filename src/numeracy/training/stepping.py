"""One step of training, whatever the hardware: its precision, its pieces and its processes."""

import os
from contextlib import ExitStack
from typing import Any

import torch
import transformers
from torch.nn.attention import SDPBackend, sdpa_kernel

from numeracy.digits.attaching import predicting
from numeracy.digits.contrast import Contrast
from numeracy.digits.tokenization import IGNORED
from numeracy.errors import NumeracyError, check_count, unknown
from numeracy.models.hardware import BatchSize, gains_from_bfloat16
from numeracy.training.recipe import MINIATURE, Recipe

Batch = dict[str, torch.Tensor]
_PRECISIONS = ("float32", "bfloat16")


def precision_for(recipe: Recipe) -> str:
    """The precision in which to train.

    The miniature's matrices are too small to gain from bfloat16.
    """
    if given := os.environ.get("NUMERACY_PRECISION"):
        if given not in _PRECISIONS:
            raise unknown("NUMERACY_PRECISION", given, _PRECISIONS)
        return given
    return "bfloat16" if recipe.model != MINIATURE and gains_from_bfloat16() else "float32"


def arithmetic(precision: str, device: str) -> ExitStack:
    stack = ExitStack()
    if precision == "bfloat16":
        stack.enter_context(torch.autocast(device, torch.bfloat16))
        if device == "cpu":  # the fused attention's gradient is ten times slower in bfloat16
            stack.enter_context(sdpa_kernel(SDPBackend.MATH))
    return stack


def _micro_batch(whole: int) -> int:
    given = os.environ.get("NUMERACY_MICRO_BATCH") or str(whole)
    check_count("NUMERACY_MICRO_BATCH", int(given) if given.isdecimal() else given)
    return min(int(given), whole)


class Stepper(transformers.Trainer):
    """A Trainer whose step gives the same result on any hardware and in any number of pieces.

    The cross-entropy is the mean over the whole batch's tokens, however the batch is shared.

    The Trainer's own accumulation cannot change in the middle of a run, and for T5 and BART it
    would average the pieces' means.
    """

    def __init__(self, recipe: Recipe, contrast: Contrast | None, **given: Any) -> None:
        super().__init__(**given)
        self.recipe, self.contrast, self.precision = recipe, contrast, precision_for(recipe)
        self.micro_batch = BatchSize(_micro_batch(self.args.per_device_train_batch_size))

    def training_step(self, model: Any, inputs: Any, *_: Any, **__: Any) -> torch.Tensor:
        """Computes a batch's gradients, in pieces that fit in memory.

        Gradients are summed across processes afterwards, so that one can start again alone.
        """
        batch: Any = self._prepare_inputs(inputs)
        alone, together = self.accelerator.unwrap_model(model).train(), self.accelerator
        tokens = together.reduce(_tokens(batch), "sum")

        def accumulate(size: int) -> torch.Tensor:
            alone.zero_grad()
            total = torch.zeros((), device=tokens.device)
            for first in range(0, len(batch["labels"]), size):
                piece = _trimmed({name: rows[first : first + size] for name, rows in batch.items()})
                loss = self.compute_loss(alone, piece) * (_tokens(piece) / tokens)
                loss.backward()
                total += loss.detach()
            return total

        loss = self.micro_batch.attempt(accumulate)
        if together.num_processes > 1:
            for weight in (weight for weight in alone.parameters() if weight.grad is not None):
                weight.grad = together.reduce(weight.grad, "sum")
        whole: torch.Tensor = together.reduce(loss, "sum")
        return whole

    def compute_loss(
        self, model: Any, inputs: Any, return_outputs: bool = False, *_: Any, **__: Any
    ) -> Any:
        """The loss of one piece of a batch. In evaluation the loss stays the cross-entropy."""
        with arithmetic(self.precision, self.args.device.type):
            if self.contrast and model.training:
                loss, output = self.contrast.loss(model, inputs), None
            else:
                loss = (output := model(**inputs)).loss
        if not torch.isfinite(loss):
            raise NumeracyError(
                f"The loss is not finite at step {self.state.global_step + 1}, so training has "
                "stopped. Lower the learning rate, or check the model's weights."
            )
        return (
            (loss, {"logits": predicting(self.model, output.logits)})
            if output and return_outputs
            else loss
        )


def _tokens(batch: Batch) -> torch.Tensor:
    return (batch["labels"] != IGNORED).sum()


def _trimmed(piece: Batch) -> Batch:
    """A piece of a batch, without the padding that only other pieces need."""
    question = int(piece["attention_mask"].sum(1).max())
    answer = int((piece["labels"] != IGNORED).any(0).nonzero().max()) + 1
    return {
        name: rows[:, : answer if name == "labels" else question].contiguous()
        for name, rows in piece.items()
    }
