"""One training run, from its templates to its saved model and its learning curves."""

from collections import Counter
from pathlib import Path
from typing import Any

import torch
import transformers

from numeracy.data.templates import Template
from numeracy.errors import NumeracyError
from numeracy.models.checkpoint import Checkpoint
from numeracy.models.hardware import best_device, device_name, needing_memory
from numeracy.models.loading import quieten
from numeracy.training import processes
from numeracy.training.corpus import Corpus, Texts
from numeracy.training.examples import Example
from numeracy.training.learner import Learner, pretrained
from numeracy.training.loop import fit, verdicts
from numeracy.training.lora import save_adapter
from numeracy.training.miniature import miniature
from numeracy.training.stream import Stream, encoded


def prepare(
    corpus: Corpus | Texts, start: Checkpoint | None
) -> tuple[Learner, list[Template], list[Example]]:
    """The model that a training starts from, and the templates and examples that it gets."""
    recipe, (templates, examples) = corpus.recipe, corpus.training()
    quieten()
    transformers.set_seed(recipe.seed)
    markers = corpus.markers if isinstance(corpus, Texts) else {}
    learner = pretrained(recipe, start, markers) if start else miniature(recipe, templates)
    return learner, templates, examples


def examples_seen(corpus: Corpus | Texts, start: Checkpoint | None, steps: int) -> list[Example]:
    """The examples of a run's first steps, found by running its stream again with no training."""
    recipe = corpus.recipe
    if recipe.examples % recipe.batch_size == 0 and steps >= recipe.steps_per_epoch:
        return corpus.training()[1]
    learner, _, examples = prepare(corpus, start)
    codec = learner.codec
    numbered = [(codec.encode(example.question), [i]) for i, example in enumerate(examples)]
    stream = Stream(numbered, recipe, learner.noise, codec.slot)
    seen = {stream[i][1][0] for i in range(steps * recipe.batch_size)}
    return [examples[i] for i in sorted(seen)]


def save_untrained(corpus: Corpus | Texts, start: Checkpoint | None, out: Path) -> None:
    """Saves the model as its training would find it."""
    _save(prepare(corpus, start)[0], out)


def train_and_save(
    corpus: Corpus | Texts, start: Checkpoint | None, out: Path, work: Path
) -> dict[str, Any]:
    """Trains a model and saves it in `out`. Gives its curves and its scores on development data."""
    recipe, (learner, templates, examples) = corpus.recipe, prepare(corpus, start)
    codec, dev = learner.codec, corpus.development()
    pairs = encoded(examples, codec)
    positions = getattr(learner.model.config, "max_position_embeddings", None)
    if positions and max(len(codec.example(*pair)[0]) for pair in pairs) > positions:
        raise NumeracyError(f"An input is longer than the model's {positions} tokens.")

    stream = Stream(pairs, recipe, learner.noise, codec.slot)
    with needing_memory("the model's weights and the optimiser's state"):
        outcome = fit(learner, recipe, stream, encoded(next(iter(dev.values())), codec), work)
    if processes.is_first():
        _save(learner, out)
    size = outcome["micro_batch"]
    return outcome | {
        **(corpus.facts if isinstance(corpus, Texts) else {}),
        "threads": torch.get_num_threads(),
        "device": device_name(best_device()),
        "processes": processes.count(),
        "templates_trained": len(templates),
        "operations": dict(Counter(e.operation for e in examples if e.operation).most_common()),
        "development": {
            unseen: _by_size(found, verdicts(learner, encoded(found, codec), size))
            for unseen, found in dev.items()
        },
    }


def _save(learner: Learner, out: Path) -> None:
    learner.model.config.use_cache = True  # the Trainer turns it off
    if learner.adapter:
        save_adapter(learner.adapter, out)
    else:
        learner.model.save_pretrained(out)
    learner.tokenizer.save_pretrained(out)


def _by_size(examples: list[Example], right: list[bool]) -> dict[str, dict[str, int]]:
    counts = {size: {"right": 0, "n": 0} for size in sorted({e.size for e in examples})}
    for example, verdict in zip(examples, right, strict=True):
        counts[example.size]["right"] += verdict
        counts[example.size]["n"] += 1
    return counts


def learning_curves(curve: list[dict[str, float]], best_step: int, file: Path) -> None:
    """Loss and development accuracy against steps, with the step that was kept."""
    from matplotlib import style
    from matplotlib.figure import Figure

    with style.context("seaborn-v0_8-whitegrid"):
        figure = Figure(figsize=(8, 3), layout="constrained")
        loss, accuracy = figure.subplots(1, 2)
    lines = (
        (loss, "loss", "Training"),
        (loss, "dev_loss", "Development"),
        (accuracy, "dev_accuracy", None),
    )
    for (axes, key, label), colour in zip(lines, ("#0072b2", "#e69f00", "#e69f00"), strict=True):
        points = [(row["step"], row[key]) for row in curve if key in row]
        steps, values = ([point[i] for point in points] for i in (0, 1))
        axes.plot(steps, values, color=colour, marker=".", label=label)
    for axes, title in ((loss, "Loss per token"), (accuracy, "Development accuracy (%)")):
        axes.axvline(best_step, color="grey", linestyle=":", label="Kept")
        axes.set(xlabel="Step", ylabel=title, ylim=(0, None))
    loss.legend()
    figure.savefig(file, dpi=150)
