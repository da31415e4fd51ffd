"""The sets of problems that a model can be tested on."""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import Any, Protocol, TypeVar

from numeracy.data.fermat import operations, read_view
from numeracy.data.problems import (
    COLUMNS,
    Problem,
    Unusable,
    lone_answer,
    own_problem,
    read_problems,
)
from numeracy.data.records import MOST_BYTES, Record, RecordFile, checked_size
from numeracy.data.sources import FERMAT, GSM8K_TEST, MAWPS, SVAMP
from numeracy.data.spilling import SpillingDict, checksum_of_json
from numeracy.data.tables import MOST_STREAMED, open_rows
from numeracy.data.views import NO_OPERATION, VIEWS, Item, operation_of, parse_view
from numeracy.errors import NumeracyError, check_count
from numeracy.fermat import generator
from numeracy.fermat.generator import SAME_VALUES, Skip, make_views, mended_views
from numeracy.numbers.equations import Equation, evaluate, show
from numeracy.numbers.writing import plain

# Each view's number of problems. None is all.
Limits = Mapping[str, int | None]
EVERYTHING: Limits = dict.fromkeys(VIEWS)

_BUILTIN_FILE = Path(__file__).parents[1] / "data" / "builtin_problems.csv"
PUBLISHED = {"svamp": SVAMP, "mawps": MAWPS, "gsm8k": GSM8K_TEST}
# Figures on these sets stay comparable between releases: an item changes only if it was wrong.
_FIXED = ("builtin", "svamp")
TITLES = {
    "fermat": "FERMAT",
    "builtin": "the built-in problems (model-written)",
    "svamp": "SVAMP",
    "mawps": "MAWPS",
    "gsm8k": "GSM8K's test set",
}
# About how many problems each has, for a dry run that reads no data.
SIZES = {"fermat": 1111, "builtin": 180, "svamp": 1000, "mawps": 1920, "gsm8k": 1319}


class ProblemSet(Protocol):
    """Word problems that a model can be tested on, in any of the views."""

    @property
    def name(self) -> str:
        """A key of TITLES, or else a file's name."""

    def settings(self, views: Iterable[str]) -> dict[str, Any]:
        """All that determines the items. A named set knows them without its data."""

    def select(self, limits: Limits) -> Iterator[Item | Skip]:
        """The items of the first problems, in the order of `spread`."""


class Fermat:
    """FERMAT's released test sets."""

    name = "fermat"

    def settings(self, views: Iterable[str]) -> dict[str, Any]:
        return {"data_checksum": FERMAT.checksum}

    def select(self, limits: Limits) -> Iterator[Item]:
        order = spread(operations())
        for view, limit in limits.items():
            chosen = set(order[:limit])
            yield from (item for item in read_view(view) if item.id in chosen)


@dataclass(frozen=True)
class Generated:
    """Problems whose views a `version` of the generator makes.

    A limit counts only the problems that it can use.
    """

    name: str
    checksum: str
    seed: int
    read: Callable[[], list[Problem | Unusable]] = field(compare=False)
    version: int = generator.VERSION

    @cached_property
    def problems(self) -> list[Problem | Unusable]:
        return self.read()

    def settings(self, views: Iterable[str]) -> dict[str, Any]:
        """A run names the first version that made these very items, so that it is reused."""
        version, views = self.version, set(views)
        if self.name in _FIXED and views.issubset(SAME_VALUES):
            version = 1
        elif self.name == "gsm8k" and views == {"Original"}:
            version = min(version, 2)
        return {
            "problems": self.name,
            "data_checksum": self.checksum,
            "views_seed": self.seed,
            "generator": version,
        }

    def views_of(
        self, problem: Problem | Unusable, views: Iterable[str], cautious: bool = True
    ) -> Iterator[Item | Skip]:
        if self.name in _FIXED and self.version > 1:
            return mended_views(problem, self.seed, views)
        return make_views(problem, self.seed, views, self.version, cautious)

    def formula_of(self, problem: Problem) -> Equation:
        """A problem's equation, with a name for each number that its views change."""
        return generator.binding_of(problem, 1 if self.name in _FIXED else self.version).formula

    def select(self, limits: Limits) -> Iterator[Item | Skip]:
        if not any(limits.values()):
            for problem in self.problems:
                yield from self.views_of(problem, limits)
            return
        readable = {p.id: p for p in self.problems if isinstance(p, Problem) or p.asked}
        operations = {
            name: operation_of(p.equation) if isinstance(p, Problem) else NO_OPERATION
            for name, p in readable.items()
        }
        taken = 0
        for name in spread(operations):
            views = [view for view, limit in limits.items() if limit is None or taken < limit]
            if not views:
                return
            original, *made = self.views_of(readable[name], ["Original", *views])
            taken += isinstance(original, Item)
            yield from made


@dataclass(frozen=True)
class Listed:
    """A file of items, as `numeracy views` writes them."""

    name: str
    checksum: str
    rows: SpillingDict[tuple[int, Item]] = field(compare=False)  # each item with its line

    @classmethod
    def read(cls, name: str, file: RecordFile) -> "Listed":
        rows = SpillingDict[tuple[int, Item]]()

        def take(record: Record) -> None:
            problem, view = record.required("id"), parse_view(record.required("view"))
            if earlier := rows.get(key := f"{view}/{problem}"):
                raise NumeracyError(f"This id and view are already on line {earlier[0]}.")
            rows[key] = record.line, _listed_item(problem, view, record)

        file.check_commas(COLUMNS, "equation")
        file.check_commas(COLUMNS, "answer", unless="equation")
        file.feed(COLUMNS, take)
        members = (json.dumps(item) for _, (_, item) in rows.pairs())
        return cls(name, checksum_of_json(members, "[]"), rows)

    @property
    def items(self) -> Iterator[Item]:
        return (item for _, (_, item) in self.rows.pairs())

    def settings(self, views: Iterable[str]) -> dict[str, Any]:
        return {"problems": self.name, "data_checksum": self.checksum}

    def select(self, limits: Limits) -> Iterator[Item]:
        if not any(limits.values()):
            return (item for item in self.items if item.view in limits)
        order = spread({str(item.id): item.operation for item in self.items})
        chosen = {view: set(order[:limit]) for view, limit in limits.items()}
        return (item for item in self.items if item.id in chosen.get(item.view, ()))


def _listed_item(problem: str, view: str, record: Record) -> Item:
    question, gold = record.raw("question"), record.text("answer")
    if not record.text("equation") and gold and question.strip():
        return Item(problem, view, NO_OPERATION, question, "", plain(lone_answer(gold)))
    tree = own_problem(problem, record).equation
    is_rounded = re.fullmatch(r"\d+\.\d{5,}", gold)  # as some of FERMAT's are, and they stay so
    gold = gold if is_rounded else plain(evaluate(tree, {}))
    return Item(problem, view, operation_of(tree), question, show(tree), gold)


def open_set(name: str | Path, seed: int = 0, version: int | None = None) -> ProblemSet:
    """A set by its name, or a file of problems or of views.

    A named set can be had as an earlier `version` of the generator made it.
    """
    if isinstance(seed, bool) or not isinstance(seed, int):
        raise NumeracyError(f"The seed must be a whole number, not {seed!r}.")
    key = name.lower() if isinstance(name, str) else None
    version = version or generator.VERSION
    if key == "fermat":
        return Fermat()
    if key == "builtin":
        file = RecordFile.open(_BUILTIN_FILE)
        return Generated(key, file.checksum, seed, partial(read_problems, file), version)
    if key in PUBLISHED:
        read = partial(read_published, key)
        return Generated(key, PUBLISHED[key].checksum, seed, read, version)
    path = Path(name).expanduser()
    if not path.exists():
        raise NumeracyError(f"{path} is neither a file nor one of the sets {', '.join(TITLES)}.")
    file = open_rows(path, MOST_STREAMED)
    if "view" in file.columns(COLUMNS):
        return Listed.read(file_name(path), file)
    checked_size(path, MOST_BYTES)
    problems = read_problems(file)
    return Generated(file_name(path), file.checksum, seed, problems.copy)


def check_limits(limits: Limits) -> None:
    for limit in limits.values():
        if limit is not None:
            check_count("The limit", limit)


def file_name(path: Path) -> str:
    """The name under which a run records a user's file.

    A file that is called like a named set must not pass for it.
    """
    return f"./{path.name}" if path.name in TITLES else path.name


def items_of(problems: ProblemSet, limits: Limits) -> list[Item]:
    return [item for item in problems.select(limits) if isinstance(item, Item)]


# A published set takes seconds to parse, and one run after another asks for the same ones.
read_once = lru_cache(maxsize=8)(read_problems)


def read_published(name: str) -> list[Problem | Unusable]:
    """Reads SVAMP, MAWPS or GSM8K.

    MAWPS is the five development folds, whose ids get their fold's number.

    SVAMP's problems were written to need no number but those that they show.
    """
    source = PUBLISHED[name]
    files = sorted(source.checksums)
    return [
        problem._replace(shows_all=name == "svamp") if isinstance(problem, Problem) else problem
        for fold, path in enumerate(files)
        for problem in read_once(
            RecordFile.open(source.fetch(path)), f"{name}-{fold}-" if files[1:] else f"{name}-"
        )
    ]


Id = TypeVar("Id", int, str)


def spread(operation_of: Mapping[Id, str]) -> list[Id]:
    """Problems in an order whose every prefix holds the operations in proportion.

    The first few cover every operation. Inside an operation a hash sets the order, since
    neighbouring problems share their wording, and a hash is the same in every Python.
    """
    members = defaultdict(list)
    for problem in sorted(operation_of, key=lambda i: hashlib.sha256(str(i).encode()).digest()):
        members[operation_of[problem]].append(problem)
    place = {
        problem: Fraction(rank, len(group))
        for group in members.values()
        for rank, problem in enumerate(group)
    }
    return sorted(place, key=lambda problem: (place[problem], problem))
