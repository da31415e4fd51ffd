"""The arms that ask whether extended pretraining helps: on its own task, and downstream."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from numeracy.cache import cache_dir
from numeracy.data.sources import INP_SPLITS, SCIGEN
from numeracy.digits.notes import ANSWER_TOKENS
from numeracy.models.checkpoint import Checkpoint
from numeracy.pretraining.checks import chance_rows, split_rows
from numeracy.pretraining.command import LOSSES
from numeracy.pretraining.material import VERSION, Asked, Material
from numeracy.pretraining.measures import measures
from numeracy.pretraining.prompts import MARKERS
from numeracy.pretraining.tasks import TASKS
from numeracy.runs.answering import Answerer, Batches
from numeracy.runs.fine_tuned import OfTrained
from numeracy.runs.sheet import key_of
from numeracy.runs.store import Row
from numeracy.runs.studies import Study
from numeracy.runs.trained import Trained, Untrained
from numeracy.training.api import RECORD, read_record, train_on
from numeracy.training.corpus import Texts
from numeracy.training.recipe import Recipe

PRETRAINING = "pretraining"
RETRIEVAL = "retrieval"
NONE = "none"
ARMS = (NONE, *LOSSES)
RETRIEVAL_BATCH = 16
_DESCRIPTION_TOKENS = 128

SPLITS = Study(
    "inp_splits", "rules", {"data_checksum": INP_SPLITS.checksum, "version": VERSION}, split_rows
)
CHANCE = Study(
    "inp_chance", "scigen", {"data_checksum": SCIGEN.checksum, "version": VERSION}, chance_rows
)


@dataclass(frozen=True, kw_only=True)
class OnMaterial(Trained):
    """Trained on a task's `masked` numbers or on the task itself, perhaps `after` another run."""

    material: Material
    masked: bool
    after: Trained | None = None

    @property
    def settings(self) -> dict[str, Any]:
        own = {"material": self.material.settings | {"masked": self.masked}}
        return super().settings | own | ({"after": self.after.settings} if self.after else {})

    @cached_property
    def inputs(self) -> dict[str, str]:
        """None can change: a task's data is pinned, and its material has a version."""
        return {}

    @cached_property
    def corpus(self) -> Texts:
        return self.material.texts(self.recipe, self.masked)

    def finish(self) -> dict[str, Any]:
        if self.after:
            self.after.finish()
        train_on(self.corpus, self.folder, self.after.folder if self.after else None)
        return read_record(self.folder / RECORD)


class Unextended(Untrained):
    """The pretrained model with its new tokens. No seed or data changes it, so one copy serves."""

    @cached_property
    def inputs(self) -> dict[str, str]:
        return {}

    @cached_property
    def corpus(self) -> Texts:
        return Texts(self.recipe, self.templates, [], [], markers=MARKERS)

    @property
    def folder(self) -> Path:
        assert self.start is not None
        return cache_dir() / "trained" / f"marked-{self.start.revision[-24:]}"


@dataclass(frozen=True)
class Tested(OfTrained):
    """On the test sets of a task, or on their `masked` numbers."""

    method: str
    material: Material
    masked: bool
    experiment: str = PRETRAINING

    @cached_property
    def items(self) -> dict[str, Asked]:
        sets = self.material.tests(self.model, self.masked)
        return {key_of(name, i): each for name in sets for i, each in enumerate(sets[name])}

    @property
    def settings(self) -> dict[str, Any]:
        is_long = TASKS[self.material.task].describes and not self.masked
        own = {"test": self.material.settings | {"masked": self.masked}}
        return (
            super().settings
            | own
            | {"max_tokens": _DESCRIPTION_TOKENS if is_long else 2 * ANSWER_TOKENS}
        )

    def prompts(self) -> dict[str, str]:
        return {key: each.prompt.text for key, each in self.items.items()}

    def rows(self, outputs: Mapping[str, Row]) -> list[Row]:
        """`index` numbers the passages or tables, which are the units of an interval."""
        rows, groups = [], dict[str, int]()
        for key, each in self.items.items():
            name, place = key.split("/")
            row: Row = {"index": groups.setdefault(each.group, len(groups)), "place": int(place)}
            row |= {"test_set": name, "input_cut": each.prompt.is_cut} | outputs[key]
            rows.append(
                row | (measures(self.material.task, each, row["output"]) if "output" in row else {})
            )
        return rows


@dataclass(frozen=True)
class Retrieved(Tested):
    experiment: str = RETRIEVAL

    def answerer(self, batch_size: int) -> Answerer:
        return self.trained.answerer(_retriever)

    def notes(self) -> dict[str, Any]:
        return {}


def _retriever(checkpoint: Checkpoint) -> Answerer:
    def start(prompts: list[str]) -> tuple[dict[str, Any], Batches]:
        from numeracy.models.devices import best_device, device_name
        from numeracy.models.retrieval import retrieve

        device = device_name(best_device())
        how = {"engine": "transformers", "device": device, "batch_size": RETRIEVAL_BATCH}
        return how, retrieve(checkpoint, prompts, RETRIEVAL_BATCH)

    return Answerer(checkpoint.name, checkpoint.revision, start)


@dataclass(frozen=True)
class Track:
    """One model and seed on one task: pretraining on `masks` examples, and then the `recipe`.

    A `demonstration` is too small for any verdict.
    """

    recipe: Recipe
    material: Material
    masks: int
    demonstration: bool = False

    def but(self, **changes: Any) -> Self:
        return replace(self, recipe=replace(self.recipe, **changes))

    def extended(self, arm: str) -> Trained:
        recipe, task = self.recipe, self.material.task
        if arm == NONE:
            return Unextended(Recipe(recipe.model, seed=recipe.seed), task)
        recipe = replace(recipe, examples=self.masks, keep="last", contrastive=LOSSES[arm])
        return OnMaterial(recipe, task, material=self.material, masked=True)

    def on_masks(self, arm: str, of: "Track | None" = None) -> Tested:
        """Straight after pretraining. Another track's masks are out of its domain."""
        return Tested(self.extended(arm), arm, (of or self).material, masked=True)

    def retrieval(self, arm: str) -> Retrieved:
        return Retrieved(self.extended(arm), arm, self.material, masked=True)

    def on_task(self, arm: str) -> Tested:
        after, material = None if arm == NONE else self.extended(arm), self.material
        tuned = OnMaterial(self.recipe, material.task, material=material, masked=False, after=after)
        return Tested(tuned, arm, material, masked=False)


def grid(tracks: Sequence[Track]) -> dict[str, list[Track]]:
    """For each model, its first track on each task."""
    first: dict[str, dict[str, Track]] = {}
    for track in tracks:
        first.setdefault(track.recipe.model, {}).setdefault(track.material.task, track)
    return {model: list(own.values()) for model, own in first.items()}


def requests(tracks: Sequence[Track], arms: Sequence[str]) -> Iterator[Tested]:
    for track in tracks:
        for arm in arms:
            yield from (track.on_masks(arm), track.on_task(arm))
            yield from [track.retrieval(arm)] * (not track.demonstration)
    for own in grid(tracks).values() if "both" in arms else ():
        yield from (one.on_masks("both", other) for one in own for other in own if other != one)
