"""Experiments on a model that the profile trains. Its weights stay in the cache, not the store."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from numeracy.cache import cache_dir
from numeracy.fermat.dependency import TrainingIndex
from numeracy.fermat.examples import Example
from numeracy.fermat.scoring import SCORERS, is_correct
from numeracy.fermat.sets import Fermat, Limits
from numeracy.models.checkpoint import locate
from numeracy.numbers.equations import operands
from numeracy.runs.answering import Answerer, Batches, checkpoint_answerer
from numeracy.runs.sheet import FINE_TUNED, Sheet, key_of
from numeracy.runs.store import Row
from numeracy.training.api import RECORD, read_record, train_by, usable_templates
from numeracy.training.recipe import ANSWER_TOKENS, VERSION, Recipe

_DECODING = {"decoding": "greedy", "max_tokens": ANSWER_TOKENS, "precision": "float32"}


@dataclass(frozen=True)
class Trained:
    """A miniature, trained on a named set of templates less its faulty ones."""

    recipe: Recipe
    templates: str

    @property
    def settings(self) -> dict[str, Any]:
        return {"training": asdict(self.recipe) | {"templates": self.templates, "version": VERSION}}

    @property
    def folder(self) -> Path:
        key = hashlib.sha256(json.dumps(self.settings, sort_keys=True).encode()).hexdigest()
        return cache_dir() / "trained" / key[:24]

    def answerer(self, batch_size: int) -> Answerer:
        """It trains only when there is a prompt to answer."""

        def start(prompts: list[str]) -> tuple[dict[str, Any], Batches]:
            self.finish()
            model = checkpoint_answerer(locate(str(self.folder)), _DECODING, batch_size)
            return model.start(prompts)

        return Answerer(self.recipe.model, "from scratch", start)

    def finish(self) -> dict[str, Any]:
        """Train it unless the cache has it, and give the record of its training."""
        train_by(self.recipe, self.folder, self.templates, keep_faulty=False)
        return read_record(self.folder / RECORD)

    def index_at(self, step: int) -> TrainingIndex:
        """Of the examples that it has seen by this step."""
        from numeracy.training.job import examples_seen

        _, templates = usable_templates(self.templates, keep_faulty=False)
        return TrainingIndex(examples_seen(self.recipe, templates, None, step))


@dataclass(frozen=True)
class OfTrained:
    trained: Trained

    method = "base"

    @property
    def model(self) -> str:
        return self.trained.recipe.model

    @property
    def seed(self) -> int:
        return self.trained.recipe.seed


@dataclass(frozen=True)
class FineTuned(OfTrained):
    """On FERMAT, with each item's training dependency."""

    limits: Limits

    experiment = FINE_TUNED

    @cached_property
    def sheet(self) -> Sheet:
        return Sheet(Fermat(), self.limits)

    @property
    def settings(self) -> dict[str, Any]:
        return self.sheet.settings | {"prompt": "{question}"} | _DECODING | self.trained.settings

    def prompts(self) -> dict[str, str]:
        return self.sheet.prompts("{question}")

    def rows(self, outputs: Mapping[str, Row]) -> list[Row]:
        index, rows = self.trained.index_at(self.trained.finish()["best_step"]), []
        for row in self.sheet.rows(outputs):
            item = self.sheet.items[key_of(row["view"], row["index"])]
            rows.append(
                row | {"dependency": index.classify(item.operation, operands(item.equation))}
            )
        return rows

    def notes(self) -> dict[str, Any]:
        return {"training": self.trained.finish()}


@dataclass(frozen=True)
class HeldOut(OfTrained):
    """On the test part of what training held out."""

    experiment = "held_out"

    @cached_property
    def examples(self) -> dict[str, Example]:
        _, templates = usable_templates(self.trained.templates, keep_faulty=False)
        sets = self.trained.recipe.held_out(templates, "test")
        return {key_of(name, i): e for name, found in sets.items() for i, e in enumerate(found)}

    @property
    def settings(self) -> dict[str, Any]:
        return _DECODING | self.trained.settings

    def prompts(self) -> dict[str, str]:
        return {key: example.question for key, example in self.examples.items()}

    def rows(self, outputs: Mapping[str, Row]) -> list[Row]:
        rows = []
        for key, example in self.examples.items():
            unseen, index = key.split("/")
            text = outputs[key]["output"]
            right = {f"correct_{s}": is_correct(text, example.answer, s) for s in SCORERS}
            about = {"size": example.size, "template": example.line, "operation": example.operation}
            rows.append({"index": int(index), "unseen": unseen} | about | outputs[key] | right)
        return rows

    def notes(self) -> dict[str, Any]:
        return {}
