"""One training run, from its templates to its saved model."""

from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

import torch
import transformers

from numeracy.data.templates import Template
from numeracy.digits.contrast import Contrast
from numeracy.digits.tokenization import Subwords, codec_for
from numeracy.errors import NumeracyError
from numeracy.fermat.examples import Example
from numeracy.models.checkpoint import Checkpoint
from numeracy.models.devices import best_device, device_name
from numeracy.models.loading import quieten
from numeracy.training import processes
from numeracy.training.corpus import Corpus, Texts
from numeracy.training.learner import Learner
from numeracy.training.loop import fit, verdicts
from numeracy.training.miniature import miniature
from numeracy.training.pretrained import pretrained
from numeracy.training.stream import Stream, encoded


class Prepared(NamedTuple):
    learner: Learner
    codec: Subwords
    templates: list[Template]
    examples: list[Example]


def prepare(corpus: Corpus | Texts, start: Checkpoint | None) -> Prepared:
    recipe, (templates, examples) = corpus.recipe, corpus.training()
    quieten()
    transformers.set_seed(recipe.seed)
    markers, spared = (corpus.markers, corpus.spared) if isinstance(corpus, Texts) else ({}, ())
    learner = pretrained(recipe, start, markers) if start else miniature(recipe, templates, spared)
    codec = codec_for(learner.tokenizer, learner.model.config.numeracy)
    return Prepared(learner, codec, templates, examples)


def examples_seen(corpus: Corpus | Texts, start: Checkpoint | None, steps: int) -> list[Example]:
    """Those of the run's first steps, found by running its stream again with no training."""
    recipe = corpus.recipe
    if recipe.examples % recipe.batch_size == 0 and steps >= recipe.steps_per_epoch:
        return corpus.training()[1]
    learner, codec, _, examples = prepare(corpus, start)
    numbered = [(codec.encode(example.question), [i]) for i, example in enumerate(examples)]
    stream = Stream(numbered, recipe, learner.noise, codec.slot)
    seen = {stream[place][1][0] for place in range(steps * recipe.batch_size)}
    return [examples[i] for i in sorted(seen)]


def save_untrained(corpus: Corpus | Texts, start: Checkpoint | None, out: Path) -> None:
    """The model as its training would find it."""
    _save(prepare(corpus, start).learner, out)


def carry_out(
    corpus: Corpus | Texts, start: Checkpoint | None, out: Path, work: Path
) -> dict[str, Any]:
    """Saves the model in `out`, and returns its curves and its scores on development data."""
    recipe, (learner, codec, templates, examples) = corpus.recipe, prepare(corpus, start)
    dev, pairs = corpus.development(), encoded(examples, codec)
    room = getattr(learner.model.config, "max_position_embeddings", None)
    if room and max(len(question) for question, _ in pairs) > room:
        raise NumeracyError(f"An input is longer than the model's {room} tokens.")

    if recipe.contrastive:
        learner = learner._replace(contrast=Contrast(codec, recipe.contrastive))
    stream = Stream(pairs, recipe, learner.noise, codec.slot)
    outcome = fit(learner, recipe, stream, encoded(next(iter(dev.values())), codec), work)
    if processes.is_first():
        _save(learner, out)
    return outcome._asdict() | {
        **(corpus.facts if isinstance(corpus, Texts) else {}),
        "threads": torch.get_num_threads(),
        "device": device_name(best_device()),
        "processes": processes.count(),
        "templates_trained": len(templates),
        "operations": dict(Counter(e.operation for e in examples if e.operation).most_common()),
        "development": {
            unseen: _by_size(found, verdicts(learner, encoded(found, codec), outcome.micro_batch))
            for unseen, found in dev.items()
        },
    }


def _save(learner: Learner, out: Path) -> None:
    learner.model.config.use_cache = True  # the Trainer turns it off
    learner.model.save_pretrained(out)
    learner.tokenizer.save_pretrained(out)


def _by_size(examples: list[Example], right: list[bool]) -> dict[str, dict[str, int]]:
    counts = {size: {"right": 0, "n": 0} for size in sorted({e.size for e in examples})}
    for example, verdict in zip(examples, right, strict=True):
        counts[example.size]["right"] += verdict
        counts[example.size]["n"] += 1
    return counts
