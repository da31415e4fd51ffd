"""A set's items as JSON lines, with an account of what was skipped."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from numeracy.data.problems import Problem
from numeracy.data.views import Item, parse_views
from numeracy.errors import NumeracyError
from numeracy.fermat.generator import Skip, skipped_line
from numeracy.fermat.sets import Generated, Limits, ProblemSet, check_limits, open_set
from numeracy.numbers.equations import leaves
from numeracy.numbers.writing import plain

FIELDS = ("id", "view", "question", "equation", "answer")
_EXAMPLES = 3


@dataclass
class _Group:
    """Problems that have something in common, and the first few of them by name."""

    ids: set[str] = field(default_factory=set)
    examples: list[str] = field(default_factory=list)
    views: Counter[str] = field(default_factory=Counter)

    def add(self, problem: str, line: int, detail: str) -> None:
        if problem not in self.ids and len(self.examples) < _EXAMPLES:
            self.examples.append(f"line {line}, id {problem!r}" + (f": {detail}" if detail else ""))
        self.ids.add(problem)

    def listing(self) -> str:
        more = len(self.ids) - len(self.examples)
        lines = [*self.examples, f"and {more:,} more"] if more else self.examples
        return "".join(f"\n    {line}" for line in lines)


class ViewsExport:
    """Passes a set's items through, and counts what the generator left out or left alone."""

    def __init__(self, problems: ProblemSet, limits: Limits) -> None:
        self.problems, self.limits = problems, limits
        self.made: Counter[int | str] = Counter()
        self.skipped: dict[str, _Group] = defaultdict(_Group)
        self.constants = _Group()

    @classmethod
    def of(
        cls, problems: str, seed: int, views: list[str] | None, limit: int | None
    ) -> "ViewsExport":
        limits = dict.fromkeys(parse_views(views), limit)
        check_limits(limits)
        return cls(open_set(problems, seed), limits)

    def items(self) -> Iterator[Item]:
        read = self.problems.problems if isinstance(self.problems, Generated) else []
        waiting = {problem.id: problem for problem in read if isinstance(problem, Problem)}
        for made in self.problems.select(self.limits):
            if isinstance(made, Skip):
                self.skipped[made.reason].add(made.id, made.line, made.detail)
                self.skipped[made.reason].views[made.view] += 1
            else:
                self.made[made.id] += 1
                if made.equation and (problem := waiting.pop(str(made.id), None)):
                    self._note_constants(problem)
                yield made
        if not self.made:
            raise NumeracyError("\n".join(["No item could be made.", *self._skips()]))

    def summary(self, target: Path) -> str:
        wrote = f"Wrote {self.made.total():,} items of {len(self.made):,} problems to {target}"
        kept = (
            "Kept a constant, percentage or fraction the same in every view of "
            f"{len(self.constants.ids):,} of the problems{self.constants.listing()}"
        )
        return "\n".join([wrote, *self._skips(), *([kept] if self.constants.ids else [])])

    def _skips(self) -> Iterator[str]:
        for reason, group in self.skipped.items():
            yield f"{skipped_line(reason, group.views)}{group.listing()}"

    def _note_constants(self, problem: Problem) -> None:
        assert isinstance(self.problems, Generated)
        formula = self.problems.formula_of(problem)
        if kept := [leaf for leaf in leaves(formula) if not isinstance(leaf, str)]:
            self.constants.add(problem.id, problem.line, ", ".join(map(plain, kept)))


def as_row(item: Item) -> dict[str, str]:
    values = (str(item.id), item.view, item.question, item.equation, item.gold)
    return dict(zip(FIELDS, values, strict=True))
