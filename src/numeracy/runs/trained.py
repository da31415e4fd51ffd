"""The models that a profile trains. Their weights stay in the cache, not in the store."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from filelock import FileLock

from numeracy.cache import cache_dir
from numeracy.fermat.dependency import TrainingIndex
from numeracy.fermat.svamp_templates import svamp_templates
from numeracy.models.catalogue import SUGGESTED
from numeracy.models.checkpoint import Checkpoint, locate
from numeracy.runs.answering import Answerer, Batches
from numeracy.runs.released import changed_inputs
from numeracy.training.api import RECORD, read_record, train_on
from numeracy.training.corpus import Corpus, Texts, checksum_of, usable_templates
from numeracy.training.recipe import VERSION, Recipe


@dataclass(frozen=True)
class Trained:
    """A recipe, carried out on a named set of templates."""

    recipe: Recipe
    templates: str
    keep_faulty: bool = False

    @property
    def settings(self) -> dict[str, Any]:
        own = {"templates": self.templates, "version": VERSION}
        own |= {"keep_faulty": True} if self.keep_faulty else {}
        gain = self.recipe.early_stopping_gain
        return {"training": self.recipe.settings | own} | (
            {"early_stopping_gain": gain} if gain else {}
        )

    @cached_property
    def inputs(self) -> dict[str, str]:
        """Checksums of its templates, which its settings only name. Those that are as in the first
        release are left out, so that its runs keep their names."""
        found = {self.templates: self.corpus.checksum}
        if self.recipe.extra == "diverse":
            found["diverse"] = checksum_of(usable_templates("diverse", self.keep_faulty)[1])
        elif self.recipe.extra == "svamp":
            found["svamp"] = checksum_of(svamp_templates())
        return changed_inputs(found)

    @cached_property
    def corpus(self) -> Corpus | Texts:
        return Corpus.open(self.recipe, self.templates, self.keep_faulty)

    @cached_property
    def start(self) -> Checkpoint | None:
        return None if self.recipe.is_miniature else locate(self.recipe.model, SUGGESTED)

    @property
    def folder(self) -> Path:
        named = self.settings | ({"revision": self.start.revision} if self.start else {})
        named |= {"inputs": self.inputs} if self.inputs else {}
        key = hashlib.sha256(json.dumps(named, sort_keys=True).encode()).hexdigest()
        return cache_dir() / "trained" / key[:24]

    def but(self, **changes: Any) -> Self:
        """With these changes to its recipe."""
        return replace(self, recipe=replace(self.recipe, **changes))

    def answerer(self, of_checkpoint: Callable[[Checkpoint], Answerer]) -> Answerer:
        """It trains only when there is a prompt to answer."""

        def start(prompts: list[str]) -> tuple[dict[str, Any], Batches]:
            self.finish()
            return of_checkpoint(locate(str(self.folder))).start(prompts)

        revision = self.start.revision if self.start else "from scratch"
        return Answerer(self.recipe.model, revision, start, self.inputs)

    def finish(self) -> dict[str, Any]:
        """Train it unless the cache has it, and give the record of its training."""
        train_on(self.corpus, self.folder)
        return read_record(self.folder / RECORD)

    def index_at(self, step: int) -> TrainingIndex:
        """Of the examples that it has seen by this step."""
        from numeracy.training.job import examples_seen

        return TrainingIndex(examples_seen(self.corpus, self.start, step))


class Untrained(Trained):
    """The model from which a recipe starts. A miniature has random weights."""

    @property
    def settings(self) -> dict[str, Any]:
        return {"training": super().settings["training"], "steps": 0}

    def finish(self) -> dict[str, Any]:
        from numeracy.training.job import save_untrained

        self.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(self.folder / "run.lock"):
            if not (done := self.folder / "finished").exists():
                save_untrained(self.corpus, self.start, self.folder)
                done.touch()
        return {}
