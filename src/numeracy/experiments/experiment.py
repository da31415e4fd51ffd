"""What an experiment tells the rest of the library about itself."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from numeracy.analysis.claims import Claim, Comparison
from numeracy.runs.plan import Plan, Selection
from numeracy.runs.spec import RunSpec
from numeracy.runs.store import Run


@dataclass(frozen=True)
class Experiment:
    """One question of the book, and the runs that answer it. Only `plan` is required."""

    # The specs to run for a profile and a reader's choices. They may include another experiment's.
    plan: Callable[[Selection], Iterable[RunSpec]]
    # The subfolders of a store that it introduces, each with the spec class that reads its runs.
    stores: Mapping[str, type[RunSpec]] = field(default_factory=dict)
    claims: Sequence[Claim] = ()
    # The profiles in which it has runs. Nothing asks it about another.
    profiles: Sequence[str] = ("smoke", "cpu", "paper")
    # Its arms against their baseline, if it trains any.
    comparisons: Callable[[Selection], Iterable[Comparison]] = lambda _: ()
    # The names by which the notebook parameter `methods` chooses among its arms.
    arms: Sequence[str] = ()
    # How tables show the names that its runs have for methods, tests and measures.
    titles: Mapping[str, str] = field(default_factory=dict)
    # Picks from a store the runs of another experiment that are also listed under this one,
    # perhaps with another name for their method.
    borrows: Callable[[Sequence[Run]], list[Run]] = lambda _: []
    # The data of each interactive page in render/widgets. None if it is not run.
    widgets: Mapping[str, Callable[[Plan], dict[str, Any] | None]] = field(default_factory=dict)
