"""A run's specification: all that is needed to name it, compute it, and read it once stored."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from operator import attrgetter
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

from numeracy.data.sources import Source
from numeracy.fermat import generator
from numeracy.files import Journal
from numeracy.first_release import changed_inputs
from numeracy.models.catalogue import SUGGESTED
from numeracy.models.checkpoint import locate
from numeracy.runs.store import CUSTOM, Row, Run, Store
from numeracy.scoring import scorers


class Figure(NamedTuple):
    """One line of `numeracy results`, but for the labels of its run."""

    experiment: str
    test_set: str
    n: int
    metric: str
    value: float


class Cost(NamedTuple):
    """The work of a run, counted in word problems of the usual length."""

    answered: float = 0
    # What is trained on, by the folder of each model that the run needs. Runs can share one.
    trained: Mapping[Path, float] = MappingProxyType({})
    trained_unsaved: float = 0  # and what is trained on by a model that is not kept


class RunSpec(ABC):
    """One run that could be computed. `Store.ensure` computes it, and `Store.find` looks for it.

    An instance describes a run to come. The class methods read a stored run of its kind.
    """

    # The type of each column that a table of such runs always has, even if it is empty.
    columns: ClassVar[Mapping[str, type]] = {}
    # The versions of the code that derives the rows. A run with others is brought up to date.
    versions: ClassVar[dict[str, int]] = {}
    # Whether its model can change unseen, so that a stored run is `refreshed` before each reuse.
    may_change: ClassVar[bool] = False
    # Other experiments under which `numeracy results` lists some of its figures.
    also_under: ClassVar[tuple[str, ...]] = ()
    # Whether its figures go in one of the talk's printed tables, so that a rerun does it early.
    fills_a_table: ClassVar[bool] = False
    # Whether a user's run of this kind is shown beside the book's own.
    can_be_added: ClassVar[bool] = True

    if TYPE_CHECKING:  # a subclass gives each of these as a field, a constant or a property

        @property
        def experiment(self) -> str:
            """The subfolder of the store that holds it."""

        @property
        def model(self) -> str | None: ...

        @property
        def method(self) -> str: ...

        @property
        def seed(self) -> int | None:
            """The seed of its training, if it has any."""

        @property
        def settings(self) -> dict[str, Any]:
            """All else that determines its rows and is known without a download."""

    @property
    def description(self) -> dict[str, Any]:
        """The part of its identity by which it can be found with no model and no data."""
        names = ("experiment", "model", "method", "seed", "settings")
        return {name: getattr(self, name) for name in names}

    @property
    def arm_key(self) -> str:
        """What it has in common with its other seeds, and with no other spec of a plan."""
        labels = self.labels(self.description)
        return json.dumps([self.experiment, self.model, self.method, labels], sort_keys=True)

    def identity(self) -> dict[str, Any]:
        """All that determines it, and so its name. This may ask the hub or read a data set."""
        revision, inputs = self.revision(), changed_inputs(self.inputs())
        known = {"revision": revision, "inputs": inputs}
        return self.description | {name: value for name, value in known.items() if value}

    def revision(self) -> str | None:
        """The exact version of its model."""
        return locate(self.model, SUGGESTED).revision if self.model else None

    def inputs(self) -> dict[str, str]:
        """A checksum or revision for each file or helper model that its settings name."""
        return {}

    def check_inputs(self) -> None:  # noqa: B027
        """Fails on bad input before the store makes a folder."""

    def take_over(self, store: Store, journal: Journal) -> None:  # noqa: B027
        """Copies into this run's empty journal any outputs that another stored run already has."""

    @abstractmethod
    def compute(self, journal: Journal) -> tuple[Iterable[Row], dict[str, Any]]:
        """Its rows, and what its manifest should add. The journal survives a kill."""

    def refreshed(self, run: Run) -> list[Row]:
        """The rows of its stored run, as this release's code derives them."""
        return self.rescored(run) or run.rows()

    def cost(self) -> Cost:
        """What a dry run should count for it."""
        return Cost()

    @classmethod
    def rescored(cls, run: Run) -> list[Row] | None:
        """A stored run's rows, derived again without a model's weights. None if they cannot be."""
        return None

    @classmethod
    def keeps_old_verdicts(cls, run: Run) -> bool:
        """Whether a run is read with an earlier scorer's verdicts until it is rescored."""
        is_scored = "scoring" in cls.versions and run.manifest["profile"] != CUSTOM
        return is_scored and run.is_outdated(cls.versions)

    @classmethod
    def figures(cls, run: Run) -> Iterator[Figure]:
        """A stored run's lines in `numeracy results`."""
        return iter(())

    @classmethod
    def labels(cls, manifest: Mapping[str, Any]) -> dict[str, Any]:
        """What tells a run from the others of its experiment, besides model, method and seed."""
        return {}

    @classmethod
    def conditions(cls, run: Run) -> list[str]:
        """What a reader must be told beside a stored run's figures, such as a reduced size."""
        return []

    @classmethod
    def table(cls, run: Run, fields: Sequence[str] | None = None) -> dict[str, list[Any]]:
        """A stored run's rows, column by column: all its fields, or at least those named."""
        records = run.records(fields)
        found = records[0].__struct_fields__ if records else ()
        return {name: list(map(attrgetter(name), records)) for name in found}


class Computation(RunSpec):
    """A run in which no model answers, such as an audit of the data or a look at embeddings."""

    versions: ClassVar[dict[str, int]] = {"version": 1}
    seed = None
    can_be_added = False

    if not TYPE_CHECKING:
        model = None  # unless a subclass names one

    @abstractmethod
    def rows(self) -> list[Row]: ...

    def compute(self, journal: Journal) -> tuple[list[Row], dict[str, Any]]:
        return self.rows(), {}

    def refreshed(self, run: Run) -> list[Row]:
        return self.rows()

    @classmethod
    def table(cls, run: Run, fields: Sequence[str] | None = None) -> dict[str, list[Any]]:
        rows = run.rows()  # which may differ in their fields
        return {name: [r.get(name) for r in rows] for name in {n: 0 for r in rows for n in r}}


class DataCheck(Computation):
    """A computation on a published data set alone, which `numeracy rescore` can thus repeat."""

    # The checks try the scorer and the generator, so their version rises with either.
    versions: ClassVar[dict[str, int]] = {"version": scorers.VERSION + generator.VERSION - 1}

    if TYPE_CHECKING:

        @property
        def source(self) -> Source: ...

    @property
    def method(self) -> str:
        return self.source.folder

    @property
    def settings(self) -> dict[str, Any]:
        return {"data_checksum": self.source.checksum}

    @classmethod
    def behind(cls, run: Run) -> Self:
        """The spec of a stored run."""
        return cls()

    @classmethod
    def rescored(cls, run: Run) -> list[Row] | None:
        spec = cls.behind(run)
        return spec.rows() if run.matches(spec.description) else None
