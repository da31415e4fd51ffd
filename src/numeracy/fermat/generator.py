"""One word problem in the 19 views. docs/problems.md gives the rules."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from fractions import Fraction
from functools import partial
from itertools import combinations, pairwise
from random import Random
from typing import NamedTuple

from numeracy.data.problems import Problem, Unusable
from numeracy.data.views import NO_OPERATION, VIEWS, Item, operation_of
from numeracy.fermat.binding import Unsound, bind
from numeracy.fermat.drawing import Range, decimals, draw, rules_of
from numeracy.numbers.equations import (
    MOST_CHARACTERS,
    MOST_DIGITS,
    evaluate,
    show,
    solve,
    steps,
    substitute,
)
from numeracy.numbers.mentions import Mention
from numeracy.numbers.reading import find_numbers
from numeracy.numbers.writing import decimal_places, in_words, plain

# Part of a run's name. Raise it with any change to what a problem and a seed give.
VERSION = 2
# The views that keep the original's values.
SAME_VALUES = ("Original", "Fixed 1dp", "Fixed 2dp", "Worded")

_LARGE = Range(1000, (999_999,))
# The views that share a range share its draw too, so that only the writing differs.
_REDRAWN = {
    "1000+ comma": (_LARGE, ","),
    "1000+ space": (_LARGE, " "),
    "1000+ random": (_LARGE, ""),
    "Integers 0 to 1000": (Range(1, (1000,)), ""),
    "2 digit": (Range(10, (99,)), ""),
    "3 digit": (Range(100, (999,)), ""),
    "4 digit": (Range(1000, (9999,)), ""),
    "1dp random": (decimals(1), ""),
    "2dp random": (decimals(2), ""),
}
_CURRENCIES = {"$": "dollars", "£": "pounds", "€": "euros"}
_ARTICLE = re.compile(r"\b(?:an?|many) $", re.IGNORECASE)  # "a $5 bill"
_TOUCHING = re.compile(r"[\s,.-]*(?:and |point |a )?", re.IGNORECASE)

Values = Mapping[str, Fraction]


class Skip(NamedTuple):
    """An item that the generator did not make, and why."""

    id: str
    line: int
    view: str
    reason: str
    detail: str


def skipped_line(reason: str, views: Mapping[str, int]) -> str:
    """A sentence on the items skipped for one reason, given how many each view lost."""
    count = sum(views.values())
    where = ", ".join(views) if len(views) <= 3 else f"{len(views)} views"
    return f"Skipped {count:,} item{'' if count == 1 else 's'} in {where}: {reason}"


def make_views(
    problem: Problem | Unusable, seed: int, views: Iterable[str] = VIEWS, cautious: bool = True
) -> Iterator[Item | Skip]:
    """For each view, its item or the reason why there is none.

    If not `cautious`, numbers are changed even where it is in doubt which the equation means. That
    serves only to make again the items of a stored run, whose hashes then prove them the same.
    """
    try:
        if isinstance(problem, Unusable):
            raise Unsound(problem.reason, problem.detail)
        maker = _Maker(problem, seed, cautious)
    except Unsound as fault:
        original = _as_published(problem)
        for view in views:
            skip = Skip(problem.id, problem.line, view, fault.reason, fault.detail)
            yield original if original and view == "Original" else skip
        return
    for view in views:
        try:
            yield maker.item(view)
        except Unsound as fault:
            yield Skip(problem.id, problem.line, view, fault.reason, fault.detail)


def _as_published(problem: Problem | Unusable) -> Item | None:
    """The Original item of a problem that has an answer but no usable equation.

    Original needs no equation, where a set gives its answers apart from any, as GSM8K does.
    """
    if isinstance(problem, Unusable):
        asked = problem.asked
    else:
        asked = (problem.question, evaluate(problem.equation, {})) if problem.inferred else None
    return asked and Item(problem.id, "Original", NO_OPERATION, asked[0], "", plain(asked[1]))


class _Maker:
    def __init__(self, problem: Problem, seed: int, cautious: bool) -> None:
        self.problem, self.seed = problem, seed
        binding = bind(problem)
        self.formula, self.values, self.mentions, names, *_ = binding
        self.doubt = binding.doubt if cautious else ""
        self.bound = [(mention, names.get(mention)) for mention in self.mentions]
        self.rules = rules_of(self.formula, self.values)
        self.answer = evaluate(self.formula, self.values)
        self.operation = operation_of(problem.equation)
        self.others = {v for mention, name in self.bound if not name for v in mention.values}
        self.crowded = any(
            _TOUCHING.fullmatch(problem.question, left.end, right.start)
            for left, right in pairwise(self.mentions)
        )
        self.template = show(
            substitute(self.formula, lambda n: f"{{{n}}}" if isinstance(n, str) else n)
        )
        self.draws: dict[Range, Values | None] = {}
        self.solved: dict[tuple[str, ...], tuple[str, str]] = {}

    def item(self, view: str) -> Item:
        values: Values
        question, values = self.problem.question, self.values
        if view != "Original":
            question, values = self._rewritten(view)
        equation, answer = self._solved(values)
        # Side by side, 20 and 5 would become "twenty five".
        if self.crowded and view != "Original":
            needed = Counter(values[name] for _, name in self.bound if name)
            if needed - Counter(number.value for number in find_numbers(question)):
                raise Unsound("two neighbouring numbers would read as one")
        return Item(self.problem.id, view, self.operation, question, equation, answer)

    def _solved(self, values: Values) -> tuple[str, str]:
        """The equation and its answer, worked out once for the views that share these values."""
        written = tuple(map(plain, values.values()))
        if written not in self.solved:
            answer = self.answer if values is self.values else self._positive(values)
            if answer is None:
                raise Unsound("the answer, or a step towards it, would not be positive")
            equation = self.template.format_map(dict(zip(values, written, strict=True)))
            if len(equation) > MOST_CHARACTERS or max(map(len, written), default=0) > MOST_DIGITS:
                raise Unsound("the equation would be too long")
            self.solved[written] = equation, plain(answer)
        return self.solved[written]

    def _positive(self, values: Values) -> Fraction | None:
        """The answer, unless the new values have turned it or a step from positive to not."""
        answer = self.rules.answer(values)
        return None if answer is None or answer.numerator <= 0 < self.answer.numerator else answer

    def _rewritten(self, view: str) -> tuple[str, Values]:
        if not self.values:
            raise Unsound("the equation uses no plain number of the question")
        if view == "Worded":
            return self._worded(), self.values
        if view.startswith("Fixed"):
            return self._fixed(_places(view)), self.values
        if self.doubt:
            raise Unsound(self.doubt)
        if view == "Commuted":
            return self._commuted()
        if view in _REDRAWN:
            numbers, group = _REDRAWN[view]
            return self._with(
                self._drawn(numbers), partial(plain, places=numbers.places, group=group)
            )
        if view == "Original 1000+":
            return self._with(self._lifted(), plain)
        places, zero = _places(view), "0" if view.endswith("no 0") else ""
        values = self._same_digits(places)
        return self._with(values, lambda value: plain(value, places).removeprefix(zero))

    def _fixed(self, places: int) -> str:
        """A number with more decimals keeps them, as in FERMAT."""
        return self._text((m.start, m.end, plain(m.values[0], places)) for m in self._quantities())

    def _worded(self) -> str:
        text, edits = self.problem.question, []
        for mention in self._quantities():
            start, end, words = mention.start, mention.end, in_words(mention.values[0])
            if money := re.search(r"(?<![A-Za-z])[$£€] ?$", text[max(start - 3, 0) : start]):
                start, unit = start - len(money[0]), _CURRENCIES[money[0][0]]
                if not text[end:].lstrip().startswith(unit[:-1]):
                    single = mention.values[0] == 1 or _ARTICLE.search(text, 0, start)
                    words += " " + (unit[:-1] if single else unit)
            elif percent := re.match(r"\s?%", text[end:]):
                end, words = end + len(percent[0]), f"{words} percent"
            edits.append((start, end, words + (" " if text[end : end + 1].isalpha() else "")))
        return self._text(edits)

    def _quantities(self) -> list[Mention]:
        """Distractors too, or their form would give them away."""
        return [m for m, name in self.bound if name or m.kind in ("digits", "percent")]

    def _commuted(self) -> tuple[str, Values]:
        """Two numbers change places if that leaves the answer the same for any values."""
        siblings = [step[1:] for step in steps(self.formula) if step[0] in "+*"]
        unrelated = {name: Fraction(1009**i + 7 * i, 13) for i, name in enumerate(self.values, 1)}
        for a, b in sorted(combinations(self.values, 2), key=lambda pair: pair not in siblings):
            swapped, probe = ({**v, a: v[b], b: v[a]} for v in (self.values, unrelated))
            if solve(self.formula, probe) == solve(self.formula, unrelated):
                if self.rules.answer(swapped) != self.answer:
                    continue
                text = self.problem.question
                written = {self.values[n]: text[m.start : m.end] for m, n in self.bound if n}
                return self._with(swapped, written.__getitem__)
        raise Unsound("no two different numbers can change places")

    def _same_digits(self, places: int) -> Values:
        """4.28 gives 42.8. If 5 - 4.28 would so turn negative, 5 is taken as 5.00."""
        own = {name: decimal_places(value) or 0 for name, value in self.values.items()}
        most = max(own.values())
        values = {n: Fraction(v * 10 ** own[n], 10**places) for n, v in self.values.items()}
        if most and self._positive(values) is None:
            return {n: Fraction(v * 10**most, 10**places) for n, v in self.values.items()}
        return values

    def _lifted(self) -> Values:
        least, factor = min(self.values.values()), 1
        if not least:
            raise Unsound("no power of ten lifts zero")
        while least * factor < 1000:
            factor *= 10
        return {name: value * factor for name, value in self.values.items()}

    def _drawn(self, numbers: Range) -> Values:
        if numbers not in self.draws:
            key = f"{self.seed} {tuple(numbers)} {self.problem.id} {self.problem.question}"
            self.draws[numbers] = draw(self.rules, numbers, Random(key), self.others)
        if (values := self.draws[numbers]) is None:
            raise Unsound("no draw in the view's range gave a positive, exact answer")
        return values

    def _with(self, values: Values, write: Callable[[Fraction], str]) -> tuple[str, Values]:
        return self._text((m.start, m.end, write(values[n])) for m, n in self.bound if n), values

    def _text(self, edits: Iterable[tuple[int, int, str]]) -> str:
        text, pieces, at = self.problem.question, [], 0
        for start, end, written in edits:
            before = text[start - 1 : start]  # "rope.5 m" and "3x4" need a space in some views
            gap = " " if before == "." or (before.isalpha() and not written[0].isdigit()) else ""
            pieces += [text[at:start], gap, written]
            at = end
        return "".join([*pieces, text[at:]])


def is_drawn(view: str) -> bool:
    """Whether a view's numbers depend on the seed."""
    return view in _REDRAWN


def _places(view: str) -> int:
    return 1 if "1dp" in view else 2
