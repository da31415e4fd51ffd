"""The training loop, on transformers' Trainer: early stopping, checkpoints and exact resumption."""

import json
import math
import os
import time
import zipfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
import transformers
from accelerate.utils import reduce
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from tqdm import tqdm

from numeracy.digits.tokenization import IGNORED, number_tokens
from numeracy.errors import NumeracyError
from numeracy.models.allocator import keep_freed_memory
from numeracy.models.hardware import BatchSize
from numeracy.training import fast, processes
from numeracy.training.learner import Learner
from numeracy.training.packing import skip_padding
from numeracy.training.recipe import Recipe
from numeracy.training.stepping import Stepper, checked
from numeracy.training.stream import Pair, Stream, padded

_SECONDS_BETWEEN_SAVES, _STEPS_BETWEEN_ASKING = 300, 50
# The share of its steps for which a miniature holds its rate.
_MINIATURE_STEADY = 0.4


def fit(
    learner: Learner, recipe: Recipe, stream: Stream, dev: list[Pair], work: Path
) -> dict[str, Any]:
    """Trains a model and leaves it at its best check. Gives its curve and steps, for its record.

    A rerun resumes from the checkpoints in `work`.
    """
    keep_freed_memory()
    kind = _FastTrainer if recipe.fast else _AdapterTrainer if learner.adapter else _Trainer
    trainer = kind(
        learner,
        recipe,
        args=arguments_for(recipe, work),
        train_dataset=stream,
        eval_dataset=dev,
        compute_metrics=_metrics,
        callbacks=[_Watch(recipe)],
    )
    last, state = _last_checkpoint(work)
    if state is None or not _is_over(state, recipe):
        trainer.train(resume_from_checkpoint=str(last) if last else None)
        state = trainer.state
    processes.barrier()
    best = work / f"checkpoint-{state.best_global_step}" / "model.safetensors"
    learner.model.load_state_dict(load_file(best), strict=False)  # tied weights are stored once
    names = {
        "step": "step",
        "loss": "loss",
        "eval_loss": "dev_loss",
        "eval_accuracy": "dev_accuracy",
    }
    curve = [{names[k]: v for k, v in row.items() if k in names} for row in state.log_history]
    return {
        "curve": [row for row in curve if len(row) > 1],
        "best_step": state.best_global_step,
        "last_step": state.global_step,
        "precision": trainer.precision,
        "micro_batch": trainer.micro_batch.size,
    }


def fit_on_cpu(
    learner: Learner, recipe: Recipe, pairs: list[Pair], rate: Callable[[int], float], title: str
) -> list[float]:
    """Trains a model on some pairs in their order, with no checks, and gives each step's loss.

    It takes whole batches in float32, whatever the environment says, so that runs can be paired.
    `rate` is each step's share of the learning rate. With a `title`, a progress bar is shown.
    """
    keep_freed_memory()
    unchecked = {"eval_strategy": "no", "save_strategy": "no", "logging_steps": 1}
    with TemporaryDirectory() as work:
        arguments = arguments_for(recipe, Path(work), use_cpu=True, **unchecked)
        bars = [_Progress(title)] if title else []
        trainer = Stepper(learner, recipe, args=arguments, train_dataset=pairs, callbacks=bars)
        trainer.lr_scheduler = torch.optim.lr_scheduler.LambdaLR(learner.optimizer, rate)
        trainer.precision, trainer.micro_batch = "float32", BatchSize(recipe.batch_size)
        trainer.train()
    return [row["loss"] for row in trainer.state.log_history if "loss" in row]


def verdicts(learner: Learner, pairs: list[Pair], batch_size: int) -> list[bool]:
    """Whether greedy decoding writes each answer exactly. One pass with the answer given tells."""
    model, codec = learner.model.eval(), learner.codec

    def judged(indices: Sequence[int]) -> list[bool]:
        chosen, _, labels = checked(model, padded([pairs[i] for i in indices], codec))
        return list(_right(chosen, labels).tolist())

    batches = BatchSize(batch_size).batches(range(len(pairs)), judged)
    return [verdict for batch in batches for verdict in batch.values()]


def _metrics(found: Any) -> dict[str, float]:
    """Development accuracy, and the loss per token.

    The Trainer's own loss is a mean of batches' means, which depends on how they are cut.
    """
    (chosen, losses), labels = found
    accuracy = 100 * float(_right(chosen, labels).mean())
    return {"accuracy": accuracy, "token_loss": float(losses[labels != IGNORED].mean())}


def _right(chosen: Any, labels: Any) -> Any:
    return ((chosen == labels) | (labels == IGNORED)).all(1)


def arguments_for(recipe: Recipe, work: Path, **changes: Any) -> Any:
    """The Trainer's arguments for a recipe, with any `changes`."""
    each, left = divmod(recipe.batch_size, processes.count())
    if left:
        raise NumeracyError(
            f"{processes.count()} processes cannot share batches of {recipe.batch_size} evenly."
        )
    # An accelerate config may ask for float16, in which T5 overflows. A step sets its own.
    os.environ.pop("ACCELERATE_MIXED_PRECISION", None)
    steady = _MINIATURE_STEADY if recipe.is_miniature else recipe.steady
    decay = {"num_decay_steps": int((1 - steady) * recipe.steps), "decay_type": "linear"}
    arguments_of = partial(
        transformers.TrainingArguments,
        output_dir=str(work),
        seed=recipe.seed,
        max_steps=recipe.steps,
        per_device_train_batch_size=each,
        per_device_eval_batch_size=each,
        train_sampling_strategy="sequential",
        optim="adamw_torch_fused",
        learning_rate=recipe.learning_rate,
        weight_decay=recipe.weight_decay,
        warmup_steps=min(recipe.warmup_steps, recipe.steps // 10),
        lr_scheduler_type="warmup_stable_decay" if steady else "linear",
        lr_scheduler_kwargs=decay if steady else {},
        eval_strategy="steps",
        eval_steps=recipe.check_every,
        save_steps=recipe.check_every,
        logging_steps=max(recipe.check_every // 5, 1),
        save_total_limit=2,
        metric_for_best_model="merit",
        remove_unused_columns=False,
        dataloader_pin_memory=False,
        logging_nan_inf_filter=False,
        disable_tqdm=True,
        report_to="none",
        use_cpu=not torch.cuda.is_available(),
    )
    arguments = arguments_of(**changes)
    # With several GPUs in sight, one process would take a whole batch for each.
    arguments._n_gpu = min(arguments.n_gpu, 1)
    return arguments


class _Trainer(Stepper):
    def evaluation_loop(self, *args: Any, **kwargs: Any) -> Any:
        """Adds the merit by which the step to keep is chosen.

        Near the floor many checks tie in accuracy, and then the loss decides.
        """
        output: Any = super().evaluation_loop(*args, **kwargs)
        metrics = output.metrics
        metrics["eval_loss"] = metrics.pop("eval_token_loss")
        metrics["eval_merit"] = {
            None: metrics["eval_accuracy"] + 0.01 / (1 + metrics["eval_loss"]),
            "loss": -metrics["eval_loss"],
            "last": self.state.global_step,
        }[self.recipe.keep]
        return output


class _AdapterTrainer(_Trainer):
    """Its checkpoints hold only the weights that learn, and not the frozen model."""

    def _save(self, output_dir: Any = None, state_dict: Any = None) -> None:
        model: Any = self.model
        learnt = {name: w.detach() for name, w in model.named_parameters() if w.requires_grad}
        Path(output_dir).mkdir(parents=True, exist_ok=True)
        save_file(learnt, Path(output_dir, "model.safetensors"))

    def _load_from_checkpoint(self, resume_from_checkpoint: str, model: Any = None) -> None:
        whole: Any = self.model
        learnt = load_file(Path(resume_from_checkpoint, "model.safetensors"))
        whole.load_state_dict(learnt, strict=False)


class _FastTrainer(_Trainer):
    """Of the vocabulary, it trains only the tokens of its answers and of numbers."""

    def __init__(self, learner: Learner, recipe: Recipe, **given: Any) -> None:
        super().__init__(learner, recipe, **given)
        model, pairs = learner.model, given["train_dataset"].pairs
        own = {token for _, answer in pairs for token in answer}
        own.update(number_tokens(learner.tokenizer))
        tokens = torch.tensor(sorted(own), device=model.device)
        self._output = fast.CutOutput(model.get_output_embeddings(), tokens)
        self.optimizer = fast.ScaledAdam(model, tokens, self.recipe.learning_rate)
        fast.simplify(model)
        if model.config.is_encoder_decoder and self.args.device.type == "cpu":
            skip_padding(model)  # on a GPU, finding the tokens would make each step wait

    def training_step(self, *args: Any, **kwargs: Any) -> torch.Tensor:
        self._output.step = self.state.global_step
        return super().training_step(*args, **kwargs)


class _Progress(transformers.TrainerCallback):
    def __init__(self, title: str) -> None:
        self.title = title

    def on_train_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        quiet = not state.is_world_process_zero
        self.bar = tqdm(None, self.title, state.max_steps, initial=state.global_step, disable=quiet)

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self.bar.update()

    def on_train_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self.bar.close()


class _Watch(_Progress):
    """Also saves between distant checks, and stops when patience runs out."""

    def __init__(self, recipe: Recipe) -> None:
        super().__init__("Training")
        self.recipe, self.saved = recipe, time.monotonic()

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        super().on_step_end(args, state, control)
        if state.global_step == state.max_steps:
            control.should_evaluate = control.should_save = True
        unsaved: Any = time.monotonic() - self.saved
        if processes.count() > 1:  # all must agree, and to ask them is to wait for the device
            is_asked = state.global_step % _STEPS_BETWEEN_ASKING == 0
            unsaved = reduce(torch.tensor(unsaved, device=args.device), "mean") if is_asked else 0
        control.should_save |= bool(unsaved > _SECONDS_BETWEEN_SAVES)

    def on_evaluate(self, args: Any, state: Any, control: Any, **given: Any) -> None:
        self.bar.set_postfix_str(f"development {given['metrics']['eval_accuracy']:.1f}%", False)
        control.should_training_stop |= _is_over(state, self.recipe)

    def on_save(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self.saved = time.monotonic()


def _is_over(state: Any, recipe: Recipe) -> bool:
    merits = [row["eval_merit"] for row in state.log_history if "eval_merit" in row]
    waited = checks_without_gain(merits, recipe.early_stopping_gain)
    return bool(state.global_step >= state.max_steps or waited >= recipe.patience)


def checks_without_gain(merits: list[float], gain: float) -> int:
    """How many of the last checks in a row did not beat the best before them by over `gain`."""
    best, waited = -math.inf, 0
    for merit in merits:
        best, waited = max(best, merit), 0 if merit > best + gain else waited + 1
    return waited


def _last_checkpoint(work: Path) -> tuple[Path | None, Any]:
    """The last checkpoint that is whole, with its best model. A kill or a full disk can cut any
    file short.
    """
    for folder in sorted(work.glob("checkpoint-*"), key=lambda f: -int(f.name.split("-")[1])):
        with suppress(FileNotFoundError, json.JSONDecodeError, SafetensorError):
            state = transformers.TrainerState.load_from_json(str(folder / "trainer_state.json"))
            for step in {state.global_step, state.best_global_step} - {None}:
                safe_open(work / f"checkpoint-{step}" / "model.safetensors", "pt")
            pickled = {folder / "optimizer.pt", folder / "scheduler.pt", *folder.glob("*.pt*")}
            if all(map(zipfile.is_zipfile, pickled)):  # torch.save writes zip files
                return folder, state
    return None, None
