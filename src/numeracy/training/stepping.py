"""One step of training, whatever the hardware: its precision, micro-batches and processes.

A step only queues work for the device. The CPU waits for it when a loss is logged.
"""

import os
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from typing import Any

import torch
import transformers
from torch.nn.attention import SDPBackend, sdpa_kernel

from numeracy.digits.attaching import predicting
from numeracy.digits.contrast import Contrast
from numeracy.digits.sending import sent, with_whole_mask
from numeracy.digits.tokenization import IGNORED
from numeracy.errors import NumeracyError, check_count, unknown
from numeracy.models.hardware import BatchSize, gains_from_bfloat16
from numeracy.training.learner import Learner
from numeracy.training.recipe import MINIATURE, Recipe
from numeracy.training.stream import Arrays, on_device, padded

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
    """A Trainer whose step is the same on any hardware and in any number of micro-batches.

    The cross-entropy is the mean over the whole batch's tokens, however the batch is shared.

    The Trainer's own accumulation cannot change in the middle of a run, and for T5 and BART it
    would average the micro-batches' means.
    """

    def __init__(self, learner: Learner, recipe: Recipe, **given: Any) -> None:
        codec = learner.codec
        collator: Any = partial(padded, codec=codec)
        super().__init__(
            learner.model, data_collator=collator, optimizers=(learner.optimizer, None), **given
        )
        self.remove_callback(transformers.PrinterCallback)
        self.recipe, self.precision = recipe, precision_for(recipe)
        self.contrast = Contrast(codec, recipe.contrastive) if recipe.contrastive else None
        self.micro_batch = BatchSize(_micro_batch(self.args.per_device_train_batch_size))
        self.model_accepts_loss_kwargs = False
        self._first_bad_step = torch.zeros((), dtype=torch.long, device=self.args.device)

    def training_step(self, model: Any, inputs: Any, *_: Any, **__: Any) -> torch.Tensor:
        """Computes a batch's gradients, in micro-batches that fit in memory.

        Gradients are summed across processes afterwards, so that one can start again alone.
        """
        alone, together = self.accelerator.unwrap_model(model).train(), self.accelerator
        tokens = together.reduce(sent(_tokens(inputs), self.args.device), "sum")

        def accumulate(size: int) -> torch.Tensor:
            alone.zero_grad()
            total = torch.zeros((), device=tokens.device)
            for part in map(_trimmed, _split(inputs, size)):
                loss = self._loss(alone, part) * (_tokens(part) / tokens)
                loss.backward()
                total += loss.detach()
            return total

        loss = self.micro_batch.attempt(accumulate)
        if together.num_processes > 1:
            for weight in (weight for weight in alone.parameters() if weight.grad is not None):
                weight.grad = together.reduce(weight.grad, "sum")
        whole: torch.Tensor = together.reduce(loss, "sum")
        is_first = ~whole.isfinite() & (self._first_bad_step == 0)
        self._first_bad_step += is_first * (self.state.global_step + 1)
        return whole

    def prediction_step(self, model: Any, inputs: Any, *_: Any, **__: Any) -> Any:
        """A development batch's likeliest token and its cross-entropy at each position."""
        alone = self.accelerator.unwrap_model(model)

        def predict(size: int) -> list[torch.Tensor]:
            found = (checked(alone, part, self.precision) for part in _split(inputs, size))
            return list(map(torch.cat, zip(*found, strict=True)))

        chosen, losses, labels = self.micro_batch.attempt(predict)
        return None, (chosen, losses), labels

    def floating_point_ops(self, inputs: Any) -> int:
        return 0

    def _maybe_log_save_evaluate(self, *args: Any, **kwargs: Any) -> None:
        asked = (self.control.should_log, self.control.should_save, self.control.should_evaluate)
        if any(asked) and (step := int(self._first_bad_step)):
            raise NumeracyError(
                f"The loss is not finite at step {step}, so training has stopped. Lower the "
                "learning rate, or check the model's weights."
            )
        super()._maybe_log_save_evaluate(*args, **kwargs)

    def _loss(self, model: Any, part: Arrays) -> Any:
        device = self.args.device
        with arithmetic(self.precision, device.type):
            if self.contrast:
                return self.contrast.loss(model, on_device(part, device))
            return model(**with_whole_mask(model, on_device(part, device))).loss


@torch.no_grad()
def checked(model: Any, part: Arrays, precision: str = "float32") -> tuple[torch.Tensor, ...]:
    """At each position of some answers: the likeliest token, the cross-entropy and the label."""
    batch = on_device(part, model.device)
    with arithmetic(precision, model.device.type):
        logits = predicting(model, model(**batch).logits).float()
    labels = batch["labels"]
    losses = torch.nn.functional.cross_entropy(
        logits.flatten(0, 1), labels.flatten(), reduction="none"
    )
    return logits.argmax(-1), losses.view(labels.shape), labels


def _tokens(batch: Arrays) -> int:
    return int((batch["labels"] != IGNORED).sum())


def _split(batch: Arrays, size: int) -> Iterator[Arrays]:
    for first in range(0, len(batch["labels"]), size):
        yield {name: rows[first : first + size] for name, rows in batch.items()}


def _trimmed(part: Arrays) -> Arrays:
    """A micro-batch, without the padding that only the others need."""
    question = part["attention_mask"].sum(1).max()
    answer = (part["labels"] != IGNORED).any(0).nonzero()[0].max() + 1
    return {
        name: rows[:, : answer if name == "labels" else question] for name, rows in part.items()
    }
