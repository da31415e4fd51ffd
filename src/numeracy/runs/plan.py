"""The runs that a notebook or a book asks for, and the one rule for those that are missing."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from numeracy import environment
from numeracy.errors import cause_of
from numeracy.models.catalogue import OPTIONAL, marked
from numeracy.models.checkpoint import ModelUnavailable
from numeracy.runs.spec import Computation, RunSpec
from numeracy.runs.store import Row, Run, Store, first_match
from numeracy.training.recipe import FROM_SCRATCH, LARGE_MINIATURE, Recipe

# A profile is a size of the book. Each experiment says what it does in each of them.
PROFILES = {
    "smoke": "a few problems, to test the plumbing. The measured figures mean nothing",
    "cpu": "what two CPU cores can do. Each reduction is stated beside its figures",
    "gpu": "the talk's base models on all of its training data, for a few epochs",
    "paper": "the talk's models on all of its data",
}


@dataclass(frozen=True)
class Selection:
    """A profile, and the part of it that a reader chose. None stands for the profile's own."""

    profile: str = "cpu"
    model: str | None = None
    seeds: Sequence[int] | None = None
    methods: Sequence[str] | None = None
    writer: str | None = None
    base_url: str | None = None

    @property
    def checkpoint(self) -> str | None:
        """The chosen model, unless that is a miniature, which exists only once it is trained."""
        return None if self.model in FROM_SCRATCH else self.model

    def computes(self, spec: RunSpec) -> bool:
        """Whether a rerun computes a spec. The cpu profile only shows a run that needs a GPU."""
        return self.profile != "cpu" or spec.model != LARGE_MINIATURE

    def models(self, own: Sequence[str]) -> Sequence[str]:
        """The checkpoints to test as they are: the chosen one, or else an experiment's `own`."""
        return (self.checkpoint,) if self.checkpoint else own

    def recipes(self, recipe: Recipe, seeds: Iterable[int] | None = None) -> list[Recipe]:
        """A recipe for each seed to train, or none if another model was chosen."""
        if self.model not in (None, recipe.model):
            return []
        chosen = self.seeds or seeds or [recipe.seed]
        return [replace(recipe, seed=seed) for seed in dict.fromkeys(chosen)]

    def arms(self, known: Iterable[str], own: Sequence[str]) -> Sequence[str]:
        """The arms to train: the chosen ones among those `known`, with the baseline, which is the
        first of those. If none were chosen, they are an experiment's `own`."""
        baseline, *others = known
        return [baseline, *(arm for arm in others if arm in self.methods)] if self.methods else own


@dataclass(frozen=True)
class NotServed(Computation):
    """The record that the hub did not serve a model, so that the book can say why it is absent."""

    model: str
    cause: str = ""

    experiment = "not_run"
    method = "load"
    columns: ClassVar[Mapping[str, type]] = {"cause": str}

    @property
    def settings(self) -> dict[str, Any]:
        return {}

    def revision(self) -> None:
        return None

    def rows(self) -> list[Row]:
        return [{"cause": self.cause}]


@dataclass(frozen=True)
class Failed(NotServed):
    """The record that a run failed, so that the book can say why its arm is absent."""

    arm: str = ""

    method = "compute"

    @property
    def settings(self) -> dict[str, Any]:
        return {"arm": self.arm}


class Plan:
    """The specs that a selection asks for, each with its run in a store or the cause of its lack.

    A run that is missing is "not run", and so are the other seeds of its arm, since a mean over
    fewer seeds could not be compared with the other arms. So are arms whose runs of one seed
    branch from different trainings of their trunk. What is not run has no rows.

    The plans that are `added` hold a user's own runs, which are shown beside these. With `known`,
    it looks among those runs and not in the whole store.
    """

    added: Sequence["Plan"] = ()

    def __init__(
        self,
        selection: Selection,
        store: Store,
        specs: Iterable[RunSpec],
        experiments: Sequence[str] = (),
        titles: Mapping[str, str] | None = None,
        known: Sequence[Run] | None = None,
    ) -> None:
        self.selection, self.store, self._known = selection, store, known
        self.experiments = experiments  # the names of those whose specs these are
        self.titles = titles or {}  # of their arms and tests
        self._specs = {_key(spec.description): spec for spec in specs}
        self._computed: dict[str, Run] = {}

    @property
    def specs(self) -> list[RunSpec]:
        """The specs that this plan computes."""
        return list(filter(self.selection.computes, self.shown))

    @property
    def shown(self) -> list[RunSpec]:
        """The specs that a page shows or calls "not run"."""
        return list(self._specs.values())

    def in_order_of_use(self) -> list[RunSpec]:
        """Its specs, so that a rerun that is stopped early has whole tables for its first seeds."""
        done_before = Counter[str]()

        def rank(spec: RunSpec) -> tuple[bool, int]:
            done_before[spec.arm_key] += 1
            return not spec.fills_a_table, done_before[spec.arm_key]

        return sorted(self.specs, key=rank)

    def names(self) -> frozenset[object]:
        """Every model, method and other label that its runs would have, were all of them run."""
        labels = ((s.model, s.method, *s.labels(s.description).values()) for s in self.shown)
        return frozenset(name for each in labels for name in each)

    def compute(self, specs: Iterable[RunSpec] | None = None) -> None:
        """Computes what the store lacks: of the whole plan, or of some of its specs."""
        unserved = set()
        for spec in self.specs if specs is None else specs:
            if spec.model in unserved:
                continue
            try:
                run = self.store.ensure(spec, self.selection.profile)
                self._computed[_key(spec.description)] = run
            except ModelUnavailable as error:
                if spec.model not in OPTIONAL or self.selection.model:
                    raise
                unserved.add(spec.model)
                self._keep(NotServed(spec.model, error.cause))
        for stale in ("_stored", "_sorted"):
            self.__dict__.pop(stale, None)

    def compute_what_can_be(self) -> list[str]:
        """Computes what the store lacks, and goes on past any run that fails. Says which did."""
        failures = []
        for spec in self.in_order_of_use():
            try:
                self.compute([spec])
            except Exception as error:
                cause = cause_of(error).rstrip(".")
                seed = "" if spec.seed is None else f", seed {spec.seed}"
                failures.append(
                    f"Failed: {spec.experiment}, {spec.model}, {spec.method}{seed}. {cause}."
                )
                self._keep(Failed(spec.model or "", cause, spec.arm_key))
        self.compute([])
        return failures

    def _keep(self, record: NotServed) -> None:
        run = self.store.ensure(record, self.selection.profile)
        if run.rows() != record.rows():
            run.update(record.rows(), finished=environment.now())

    def run(self, spec: RunSpec) -> Run | None:
        """A spec's run, or None if it is not run."""
        return self._sorted[0].get(_key(spec.description))

    def runs(self) -> list[Run]:
        """All the runs that count, in its order. Any that are added follow, with a marked model."""
        added = {
            run.folder: replace(
                run, manifest=run.manifest | {"model": plan.mark(run.manifest["model"])}
            )
            for plan in self.added
            for run in plan.runs()
        }
        return [*self.own_runs(), *added.values()]

    def own_runs(self) -> list[Run]:
        return list(self._sorted[0].values())

    def mark(self, model: str) -> str:
        """A model's name in a book to which this plan is added."""
        return marked(model, self.selection.profile)

    def not_run(self) -> list[tuple[RunSpec, str]]:
        """One spec of each arm that is not run, with the cause."""
        return self._sorted[1]

    def why_not(self, model: str) -> str:
        """Why a table has no measured row for a model."""
        causes = (cause for spec, cause in self.not_run() if spec.model == model)
        absent = (
            "another model was chosen" if self.selection.model else "this profile leaves it out"
        )
        return next(causes, absent)

    def find(self, spec: RunSpec) -> Run | None:
        """The stored run of a spec, whether or not the other seeds of its arm are there too."""
        asked = spec.description
        if run := self._computed.get(_key(asked)):
            return run
        return first_match(self._stored[spec.experiment], asked, self.selection.profile)

    @cached_property
    def _stored(self) -> dict[str, list[Run]]:
        """The store's runs by experiment, newest first."""
        found = defaultdict(list)
        is_read = self._known is None and self.store.root.exists()
        for run in reversed(self.store.runs() if is_read else self._known or []):
            found[run.experiment].append(run)
        return found

    @cached_property
    def _sorted(self) -> tuple[dict[str, Run], list[tuple[RunSpec, str]]]:
        """The runs that count, and the arms that are not run."""
        arms: dict[str, dict[str, Run | None]] = defaultdict(dict)
        for key, spec in self._specs.items():
            arms[spec.arm_key][key] = self.find(spec)
        counted, missing = dict[str, Run](), []
        unpaired = _unpaired(run for seeds in arms.values() for run in seeds.values() if run)
        for seeds in arms.values():
            found = {key: run for key, run in seeds.items() if run}
            spec = self._specs[next(iter(seeds))]
            if faulty := [run.manifest["seed"] for run in found.values() if run.folder in unpaired]:
                cause = f"the runs of seed {faulty[0]} branch from different trainings of one trunk"
                missing.append((spec, f"{cause}. Delete them, and compute them on one machine"))
            elif len(found) == len(seeds):
                counted |= found
            else:
                missing.append((spec, self._cause(spec, len(found), len(seeds))))
        return counted, missing

    def _cause(self, spec: RunSpec, finished: int, planned: int) -> str:
        if failure := self.find(Failed(spec.model or "", arm=spec.arm_key)):
            return f"it failed on {failure.manifest['finished'][:10]}: {failure.rows()[0]['cause']}"
        if finished:
            return f"only {finished} of its {planned} seeds are finished"
        if not self.selection.computes(spec):
            return "it needs a GPU, so only the gpu profile computes it"
        if spec.model and (record := self.find(NotServed(spec.model))):
            return f"{record.rows()[0]['cause']} on {record.manifest['finished'][:10]}"
        return "it has not been computed yet"


def _unpaired(runs: Iterable[Run]) -> set[Path]:
    """The folders of runs that should share a trunk's weights with the others of their seed, and
    do not. Rounding alone makes two trainings of a trunk differ by more than a method's effect.

    Where each seed has a trunk of its own, the spread between seeds already covers that.
    """
    by_seed = defaultdict(list)
    for run in runs:
        trunk, seed = run.manifest.get("trunk"), run.manifest["seed"]
        if trunk and trunk["settings"]["seed"] != seed:
            by_seed[_key([run.experiment, run.settings["after"], seed])].append(run)
    return {
        run.folder
        for paired in by_seed.values()
        if len({_key(run.manifest["trunk"]["curve"]) for run in paired}) > 1
        for run in paired
    }


def _key(described: object) -> str:
    return json.dumps(described, sort_keys=True)
