"""Runs of models that an experiment trains. Their weights stay in the cache, not in the store."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from filelock import FileLock

from numeracy.digits.tokenization import ANSWER_TOKENS
from numeracy.errors import NumeracyError
from numeracy.fermat.sets import Fermat, Limits, open_set
from numeracy.files import Journal
from numeracy.first_release import changed_inputs
from numeracy.locations import cache_dir
from numeracy.models.catalogue import SUGGESTED
from numeracy.models.checkpoint import RECORD, Checkpoint, has_weights, locate
from numeracy.numbers.writing import plain
from numeracy.runs.answering import Answers, ModelRun, copy_outputs, generate, key_of
from numeracy.runs.evaluation import TestSet, ViewsRun
from numeracy.runs.spec import Cost, Figure
from numeracy.runs.store import Row, Run, Store, is_finished
from numeracy.training.corpus import Corpus, Texts, extra_checksums
from numeracy.training.recipe import FROM_SCRATCH, VERSION, Recipe
from numeracy.training.train import read_record, train_on

# Scoring a gold holds the logits of all its places, so its batches are smaller.
_LIKELIHOOD_BATCH = 32
# The fields of a row that come from the model. The others are derived from these and the item.
_ANSWER_FIELDS = ("output", "truncated", "fault", "log_likelihood", "gold_digits")


@dataclass(frozen=True)
class Trained:
    """The model that a recipe gives on a named set of templates, perhaps `after` another."""

    recipe: Recipe
    templates: str
    keep_faulty: bool = False
    after: "Trained | None" = None

    @classmethod
    def behind(cls, run: Run) -> "Trained":
        """The model of a stored run, as far as that decides which examples were held out."""
        training = run.settings["training"]
        recipe = Recipe(**{key: training[key] for key in Recipe.__annotations__ if key in training})
        return Trained(recipe, training["templates"], training.get("keep_faulty", False))

    @property
    def settings(self) -> dict[str, Any]:
        own = {"templates": self.templates, "version": VERSION}
        own |= {"keep_faulty": True} if self.keep_faulty else {}
        trunk = self.after.settings if self.after else None
        more = {"early_stopping_gain": self.recipe.early_stopping_gain, "after": trunk}
        return {"training": self.recipe.settings | own} | {k: v for k, v in more.items() if v}

    @cached_property
    def inputs(self) -> dict[str, str]:
        """Checksums of the templates that its settings only name."""
        extra = extra_checksums(self.recipe.extra, self.keep_faulty)
        return {self.templates: self.corpus.checksum} | extra

    @cached_property
    def corpus(self) -> Corpus | Texts:
        return Corpus.open(self.recipe, self.templates, self.keep_faulty)

    @cached_property
    def start(self) -> Checkpoint | None:
        """The pretrained checkpoint that it starts from. A miniature has none."""
        return None if self.recipe.is_miniature else locate(self.recipe.model, SUGGESTED)

    @property
    def folder(self) -> Path:
        named = self.settings | ({"revision": self.start.revision} if self.start else {})
        named |= {"inputs": inputs} if (inputs := changed_inputs(self.inputs)) else {}
        key = hashlib.sha256(json.dumps(named, sort_keys=True).encode()).hexdigest()
        return cache_dir() / "trained" / key[:24]

    @property
    def first(self) -> "Trained":
        """The training that comes first on the way to this model, which may be its own."""
        return self.after.first if self.after else self

    def but(self, **changes: Any) -> Self:
        """The same model with these changes to its recipe."""
        return replace(self, recipe=replace(self.recipe, **changes))

    def train(self) -> dict[str, Any]:
        """Trains it unless the cache has it, and gives the record of its training."""
        folder = self.folder
        if not ((folder / RECORD).exists() and has_weights(folder)):  # else no data need be made
            if self.after:
                self.after.train()
            train_on(self.corpus, folder, self.after.folder if self.after else None)
        return read_record(folder / RECORD)

    def cost(self, length: float = 1) -> dict[Path, float]:
        """Its training as `Cost` counts it, if an example is `length` usual problems long."""
        own = {self.folder: length * self.recipe.steps * self.recipe.batch_size}
        return own | (self.after.cost() if self.after else {})


class Untrained(Trained):
    """The model from which a recipe starts. A miniature has random weights."""

    @property
    def settings(self) -> dict[str, Any]:
        return {"training": super().settings["training"], "steps": 0}

    def train(self) -> dict[str, Any]:
        from numeracy.training.job import save_untrained

        self.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(self.folder / "run.lock"):
            if not (done := self.folder / "finished").exists():
                save_untrained(self.corpus, self.start, self.folder)
                done.touch()
        return {}

    def cost(self, length: float = 1) -> dict[Path, float]:
        return {}


@dataclass(frozen=True)
class TrainedRun(ModelRun):
    """A test of a model that is trained only once the test has a prompt to answer."""

    trained: Trained
    method: str

    @property
    def model(self) -> str:
        return self.trained.recipe.model

    @property
    def seed(self) -> int:
        return self.trained.recipe.seed

    @property
    def settings(self) -> dict[str, Any]:
        decoding = {"decoding": "greedy", "max_tokens": ANSWER_TOKENS, "precision": "float32"}
        return decoding | self.trained.settings

    def revision(self) -> str:
        return self.trained.start.revision if self.trained.start else "from scratch"

    def inputs(self) -> dict[str, str]:
        return self.trained.inputs

    def checkpoint(self) -> Checkpoint:
        """Its model, trained now if need be."""
        self.trained.train()
        return locate(str(self.trained.folder))

    def answer(self, prompts: list[str]) -> Answers:
        return generate(self.checkpoint(), prompts, self.settings)

    def notes(self) -> dict[str, Any]:
        return {"training": self.trained.train()}

    def cost(self) -> Cost:
        return Cost(trained=self.trained.cost())

    def scored_again(self, run: Run) -> list[Row]:
        """A stored run's raw outputs, scored as answers to this spec's items."""
        keys, rows, name = list(self.prompts()), run.rows(), self.trained.templates
        now, then = changed_inputs(self.inputs()), run.manifest.get("inputs", {})
        if len(keys) != len(rows) or now.get(name) != then.get(name):
            raise NumeracyError("This release makes other test items than those that it answered.")
        raw = ({field: row[field] for field in ("output", "truncated")} for row in rows)
        return self.rows(dict(zip(keys, raw, strict=True)))


@dataclass(frozen=True)
class TrainedEvaluation(ViewsRun, TrainedRun):
    """A trained model answers the views of some problems.

    With `likelihood`, each item also gets the log-likelihood of its gold, which can tell models
    apart where accuracy cannot. It may be `part_of` a larger evaluation, which asks the same model
    these items and more in the same way. If the store has that evaluation's finished run, from the
    same weights, its outputs are copied and the model is not asked again.
    """

    limits: Limits
    problems: str = Fermat.name
    likelihood: bool = False
    beams: int = 1
    part_of: "TrainedEvaluation | None" = None

    columns: ClassVar[Mapping[str, type]] = {
        **ViewsRun.columns,
        **dict.fromkeys(("log_likelihood", "gold_digits"), float),
    }

    @cached_property
    def test_set(self) -> TestSet:
        return TestSet(open_set(self.problems), self.limits)

    @property
    def settings(self) -> dict[str, Any]:
        settings = self.test_set.settings | {"prompt": "{question}"} | super().settings
        if self.likelihood:
            decoding = f"{self.beams} beams" if self.beams > 1 else "greedy"
            settings |= {"decoding": decoding, "log_likelihood": True}
        return settings

    def prompts(self) -> dict[str, str]:
        """For a likelihood, the gold comes too, written as in training: FERMAT's 13.0 is 13."""
        if not self.likelihood:
            return super().prompts()
        items = self.test_set.items.pairs()
        return {key: json.dumps([it.question, plain(Fraction(it.gold))]) for key, it in items}

    def take_over(self, store: Store, journal: Journal) -> None:
        if not self.part_of or not is_finished(folder := store.folder(self.part_of.identity())):
            return
        whole = Run.open(folder)
        # The same recipe gives other weights on another machine, so it must be this very training.
        if whole.manifest["training"] != self.trained.train():
            return
        outputs = {
            key: {field: row[field] for field in row if field in _ANSWER_FIELDS}
            for row in whole.rows()
            if (key := key_of(row["view"], row["index"])) in self._prompts
        }
        copy_outputs(whole, outputs, journal)

    def answer(self, prompts: list[str]) -> Answers:
        if not self.likelihood:
            return super().answer(prompts)
        from numeracy.models.likelihood import LikelihoodScorer

        scorer = LikelihoodScorer(self.checkpoint(), ANSWER_TOKENS, self.beams)
        items = [tuple(json.loads(prompt)) for prompt in prompts]
        return scorer.generator.describe() | {"batch_size": _LIKELIHOOD_BATCH}, (
            {
                json.dumps(item): row | {"gold_digits": sum(map(str.isdigit, item[1]))}
                for item, row in batch.items()
            }
            for batch in scorer.answer(items, _LIKELIHOOD_BATCH)
        )

    def notes(self) -> dict[str, Any]:
        trunk = self.trained.after
        return super().notes() | ({"trunk": trunk.train()} if trunk else {})

    def cost(self) -> Cost:
        cost = super().cost()
        return cost._replace(answered=(self.beams + self.likelihood) * cost.answered)

    @classmethod
    def conditions(cls, run: Run) -> list[str]:
        recipe, talk = Trained.behind(run).recipe, Recipe("")
        if recipe.model in FROM_SCRATCH or recipe.steps >= talk.steps:
            return super().conditions(run)
        seen, shared = recipe.steps * recipe.batch_size, []
        if trunk := run.settings.get("after"):
            seen += trunk["training"]["examples"] * trunk["training"]["epochs"]
            if trunk["training"]["seed"] != recipe.seed:
                shared = ["from one trunk, whose own luck no interval covers"]
        share = f"{seen / (talk.examples * talk.epochs):.2%} of the talk's training"
        return [f"{seen:,} examples, which is {share}", *shared, *super().conditions(run)]

    @classmethod
    def figures(cls, run: Run) -> Iterator[Figure]:
        yield from super().figures(run)
        if run.settings.get("log_likelihood") and "problems" not in run.settings:
            by_view = defaultdict(list)
            for row in run.records(["view", "log_likelihood"]):
                by_view[row.view].append(row.log_likelihood)
            for view, nats in by_view.items():
                yield Figure(
                    run.experiment, view, len(nats), "log_likelihood", np.float64(np.mean(nats))
                )
