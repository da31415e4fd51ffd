"""One training run, from its templates to its saved model."""

from pathlib import Path
from typing import Any

import transformers

from numeracy.data.templates import Template
from numeracy.digits.tokenization import Subwords, codec_for
from numeracy.errors import NumeracyError
from numeracy.fermat.examples import Example, make_examples
from numeracy.models.checkpoint import MODEL_FORMAT, Checkpoint
from numeracy.models.loading import quieten
from numeracy.training.learner import Learner
from numeracy.training.loop import fit, verdicts
from numeracy.training.miniature import miniature
from numeracy.training.pretrained import pretrained
from numeracy.training.recipe import ANSWER_TOKENS, Recipe
from numeracy.training.stream import Stream, encoded


def _prepare(
    recipe: Recipe, templates: list[Template], start: Checkpoint | None
) -> tuple[Learner, Subwords, list[Example]]:
    quieten()
    transformers.set_seed(recipe.seed)
    trained = recipe.split(templates)["train"]
    learner = pretrained(recipe, start) if start else miniature(recipe, trained)
    learner.model.config.numeracy = notes = {
        "format": MODEL_FORMAT,
        "tokenization": recipe.tokenization,
        "skip_unknown": learner.skip_unknown,
        "prompt": "none",
        "max_tokens": ANSWER_TOKENS,
    }
    examples = make_examples(trained, recipe.mix, recipe.examples, recipe.seed)
    return learner, codec_for(learner.tokenizer, notes), examples


def examples_seen(
    recipe: Recipe, templates: list[Template], start: Checkpoint | None, steps: int
) -> list[Example]:
    """Those of the run's first steps, found by running its stream again with no training."""
    learner, codec, examples = _prepare(recipe, templates, start)
    numbered = [(codec.encode(example.question), [i]) for i, example in enumerate(examples)]
    stream, seen = Stream(numbered, recipe, learner.noise), set()
    for place in range(steps * recipe.batch_size):
        seen.add(stream[place][1][0])
        if len(seen) == len(examples):
            break
    return [examples[i] for i in sorted(seen)]


def carry_out(
    recipe: Recipe, templates: list[Template], start: Checkpoint | None, out: Path, work: Path
) -> dict[str, Any]:
    """Saves the model in `out`, and returns its curves and its scores on development data."""
    learner, codec, examples = _prepare(recipe, templates, start)
    dev, pairs = recipe.held_out(templates, "dev"), encoded(examples, codec)
    room = getattr(learner.model.config, "max_position_embeddings", None)
    if room and max(len(question) for question, _ in pairs) > room:
        raise NumeracyError(f"A template is longer than the model's {room} tokens.")

    outcome = fit(learner, recipe, pairs, encoded(dev["combinations"], codec), work)
    learner.model.config.use_cache = True  # the Trainer turned it off
    learner.model.save_pretrained(out)
    learner.tokenizer.save_pretrained(out)
    return outcome._asdict() | {
        "templates_trained": len(recipe.split(templates)["train"]),
        "development": {
            unseen: _by_size(found, verdicts(learner, encoded(found, codec), recipe.batch_size))
            for unseen, found in dev.items()
        },
    }


def _by_size(examples: list[Example], right: list[bool]) -> dict[str, dict[str, int]]:
    counts = {size: {"right": 0, "n": 0} for size in sorted({e.size for e in examples})}
    for example, verdict in zip(examples, right, strict=True):
        counts[example.size]["right"] += verdict
        counts[example.size]["n"] += 1
    return counts
