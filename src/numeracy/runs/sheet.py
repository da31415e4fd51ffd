"""The items that a run asks, and the rows that it stores for their outputs."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

from numeracy.data.fermat import read_view
from numeracy.data.records import whole_characters
from numeracy.data.views import Item
from numeracy.errors import NumeracyError
from numeracy.fermat.audit import flags
from numeracy.fermat.generator import Skip, make_views
from numeracy.fermat.sets import (
    TITLES,
    Fermat,
    Generated,
    Limits,
    ProblemSet,
    check_limits,
    open_set,
)
from numeracy.fermat.verdicts import verdicts
from numeracy.runs.store import Row, Run

ON_FERMAT = "zero_shot"
ON_OTHERS = "problems"
FINE_TUNED = "fine_tuned"
AUGMENTATION = "augmentation"
AGGREGATION = "aggregation"
EVALUATIONS = (ON_FERMAT, ON_OTHERS, FINE_TUNED, AUGMENTATION, AGGREGATION)


@dataclass(frozen=True)
class Sheet:
    problems: ProblemSet
    limits: Limits

    def __post_init__(self) -> None:
        check_limits(self.limits)

    @property
    def experiment(self) -> str:
        return ON_FERMAT if self.problems.name == Fermat.name else ON_OTHERS

    @property
    def settings(self) -> dict[str, Any]:
        return self.problems.settings(self.limits) | {"limits": dict(self.limits)}

    @cached_property
    def _made(self) -> list[Item | Skip]:
        return list(self.problems.select(self.limits))

    @cached_property
    def items(self) -> dict[str, Item]:
        items = {key_of(it.view, it.id): it for it in self._made if isinstance(it, Item)}
        if not items:
            reasons = {skip.reason for skip in self._made if isinstance(skip, Skip)}
            why = f"They were skipped: {'; '.join(sorted(reasons))}." if reasons else ""
            raise NumeracyError(
                f"These views hold none of the problems asked for. {why or 'Raise the limit.'}"
            )
        return items

    def prompts(self, template: str) -> dict[str, str]:
        return {key: template.format(question=item.question) for key, item in self.items.items()}

    def rows(self, outputs: Mapping[str, Row]) -> list[Row]:
        """A run on a user's file keeps its items, so that it stays whole without the file."""
        asked = [(item, outputs[key]) for key, item in self.items.items() if key in outputs]
        rows = [{"index": item.id, "view": item.view, **output} for item, output in asked]
        if self.problems.name not in TITLES:
            for row, (item, _) in zip(rows, asked, strict=True):
                row.update(question=item.question, equation=item.equation, answer=item.gold)
        return scored(self.problems.name, rows, [item for item, _ in asked])

    def notes(self) -> dict[str, Any]:
        """For each reason, how many items of each view the generator skipped."""
        skipped: dict[str, Counter[str]] = defaultdict(Counter)
        for skip in self._made:
            if isinstance(skip, Skip):
                skipped[skip.reason][skip.view] += 1
        return {"skipped": skipped} if skipped else {}


def key_of(view: str, problem: int | str) -> str:
    return f"{view}/{problem}"


def scored(problems: str, rows: Iterable[Row], items: Iterable[Item]) -> list[Row]:
    """The rows, with all that follows from each item and its output derived afresh."""
    originals = cache(lambda: {item.id: item for item in read_view("Original")})
    return [
        row
        | {"output": whole_characters(row["output"])}
        | verdicts(item, row["output"], bool(row["truncated"]))
        | (
            {"flags": flags(item, originals()[item.id])}
            if problems == Fermat.name
            else {"item": _digest(item)}
        )
        for row, item in zip(rows, items, strict=True)
    ]


def problems_of(run: Run) -> str:
    """The name of the set that an evaluation asked."""
    return str(run.manifest["settings"].get("problems", Fermat.name))


def items_behind(run: Run, rows: list[Row]) -> list[Item]:
    """The item of each row: from the row itself, or from its named set."""
    settings, name = run.manifest["settings"], problems_of(run)
    if name not in TITLES:
        fields = ("index", "view", "operation", "question", "equation", "answer")
        return [Item(*(row[field] for field in fields)) for row in rows]
    problems = open_set(name, settings.get("views_seed", 0))
    views: dict[int | str, list[str]] = defaultdict(list)
    for row in rows:
        views[row["index"]].append(row["view"])
    made: Iterable[Item | Skip]
    if isinstance(problems, Generated):  # an earlier release may have had fewer doubts
        asked = (problem for problem in problems.problems if problem.id in views)
        made = (
            it for p in asked for it in make_views(p, problems.seed, views[p.id], cautious=False)
        )
    else:
        made = problems.select(dict.fromkeys(row["view"] for row in rows))
    by_key = {(item.id, item.view): item for item in made if isinstance(item, Item)}
    items = []
    for row in rows:
        item = by_key.get((row["index"], row["view"]))
        if item is None or row.get("item", _digest(item)) != _digest(item):
            raise NumeracyError(f"This release makes other items than those of {run.folder}.")
        items.append(item)
    return items


def _digest(item: Item) -> str:
    """Lets two runs prove that they asked the same question."""
    return hashlib.sha256(f"{item.question}\n{item.gold}".encode()).hexdigest()[:8]
