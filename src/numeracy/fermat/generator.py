"""One word problem in the 19 views. docs/problems.md gives the rules."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from fractions import Fraction
from functools import lru_cache, partial
from itertools import combinations
from random import Random
from typing import NamedTuple

from numeracy.data.problems import Problem, Unusable
from numeracy.data.views import NO_OPERATION, VIEWS, Item, operation_of
from numeracy.fermat.binding import Binding, Unsound, bind
from numeracy.fermat.conditions import breaks_story, narrowed, story_rules
from numeracy.fermat.drawing import Range, Rules, decimals, draw, rules_of
from numeracy.fermat.restyling import check_shows, edited, is_crowded, is_verbatim, restyled
from numeracy.numbers.equations import (
    MOST_CHARACTERS,
    MOST_DIGITS,
    evaluate,
    parse,
    show,
    solve,
    steps,
    substitute,
)
from numeracy.numbers.mentions import Mention, find_mentions
from numeracy.numbers.writing import decimal_places, plain

# Part of a run's name. Raise it with any change to what a problem and a seed give.
VERSION = 3
# The first version that keeps a story's conditions. The earlier ones' items are still made, since
# a run on a named set stores no questions.
_WITH_CONDITIONS = 3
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
    problem: Problem | Unusable,
    seed: int,
    views: Iterable[str] = VIEWS,
    version: int = VERSION,
    cautious: bool = True,
) -> Iterator[Item | Skip]:
    """For each view, its item or the reason why there is none.

    An earlier `version` knows a story only by its equation. If not `cautious`, numbers are changed
    in spite of any doubt. That serves only to make again the items of a stored run, whose hashes
    then prove them the same.
    """
    reads_story = version >= _WITH_CONDITIONS
    try:
        if isinstance(problem, Unusable):
            raise Unsound(problem.reason, problem.detail)
        maker = _Maker(problem, seed, version, cautious)
    except Unsound as fault:
        yield from _without_equation(problem, views, fault, reads_story)
        return
    for view in views:
        try:
            yield maker.item(view)
        except Unsound as fault:
            if view == "Original":
                yield from _without_equation(problem, [view], fault, reads_story)
            else:
                yield Skip(problem.id, problem.line, view, fault.reason, fault.detail)


def mended_views(
    problem: Problem | Unusable, seed: int, views: Iterable[str]
) -> Iterator[Item | Skip]:
    """The first version's items, but with today's in place of any that breaks its story."""
    for made in make_views(problem, seed, views, version=1):
        if (
            isinstance(problem, Problem)
            and isinstance(made, Item)
            and made.view not in SAME_VALUES
            and breaks_story(binding_of(problem, 1), problem.question, parse(made.equation))
        ):
            yield from make_views(problem, seed, [made.view])
        else:
            yield made


@lru_cache(maxsize=2)  # a report on a problem asks again, just after its views
def binding_of(problem: Problem, version: int) -> Binding:
    """The numbers of a problem that a version of the generator changes."""
    binding = bind(problem)
    return narrowed(binding, problem.question) if version >= _WITH_CONDITIONS else binding


def _without_equation(
    problem: Problem | Unusable, views: Iterable[str], fault: Unsound, reads_story: bool
) -> Iterator[Item | Skip]:
    """The views that keep a problem's values need only its answer."""
    if isinstance(problem, Unusable):
        asked = problem.asked
    elif reads_story or problem.inferred:
        asked = problem.question, evaluate(problem.equation, {})
    else:
        asked = None
    for view in views:
        try:
            if not asked or view not in SAME_VALUES:
                raise Unsound(fault.reason, fault.detail)
            question = _restyled_alone(asked[0], view, reads_story)
            yield Item(problem.id, view, NO_OPERATION, question, "", plain(asked[1]))
        except Unsound as cause:
            yield Skip(problem.id, problem.line, view, cause.reason, cause.detail)


def _restyled_alone(question: str, view: str, reads_story: bool) -> str:
    if view == "Original":
        return question
    mentions = find_mentions(question)
    if not (quantities := [m for m in mentions if _is_quantity(question, m, reads_story)]):
        raise Unsound("the question has no plain number in digits")
    written = restyled(question, quantities, view)
    if is_crowded(question, mentions):
        check_shows(written, (mention.values[0] for mention in quantities))
    return written


def _is_quantity(question: str, mention: Mention, reads_story: bool) -> bool:
    """Whether Fixed and Worded rewrite a number that no other view changes."""
    is_plain = mention.kind in ("digits", "percent")
    return is_plain and not (reads_story and is_verbatim(question, mention))


class _Maker:
    def __init__(self, problem: Problem, seed: int, version: int, cautious: bool) -> None:
        self.problem, self.seed, self.reads_story = problem, seed, version >= _WITH_CONDITIONS
        self.binding = binding_of(problem, version)
        self.formula, self.values, self.mentions, names, *_ = self.binding
        self.doubt = self.binding.doubt if cautious else ""
        self.bound = [(mention, names.get(mention)) for mention in self.mentions]
        self.rules: dict[bool, Rules] = {}
        self.answer = evaluate(self.formula, self.values)
        self.operation = operation_of(problem.equation)
        self.others = {v for mention, name in self.bound if not name for v in mention.values}
        self.crowded = is_crowded(problem.question, self.mentions)
        self.template = show(
            substitute(self.formula, lambda n: f"{{{n}}}" if isinstance(n, str) else n)
        )
        self.draws: dict[Range, Values | None] = {}
        self.shifted: dict[int, Values] = {}
        self.solved: dict[tuple[str, ...], tuple[str, str]] = {}

    def item(self, view: str) -> Item:
        values: Values
        question, values = self.problem.question, self.values
        if view != "Original":
            question, values = self._rewritten(view)
        equation, answer = self._solved(values)
        if self.crowded and view != "Original":
            check_shows(question, (values[name] for _, name in self.bound if name))
        return Item(self.problem.id, view, self.operation, question, equation, answer)

    def _solved(self, values: Values) -> tuple[str, str]:
        """The equation and its answer, worked out once for the views that share these values."""
        written = tuple(map(plain, values.values()))
        if written not in self.solved:
            is_checked = any(values is each for each in (self.values, *self.draws.values()))
            answer = evaluate(self.formula, values) if is_checked else self._answer(values)
            if answer is None:
                raise Unsound("a step of the story would not be positive, or not be whole")
            equation = self.template.format_map(dict(zip(values, written, strict=True)))
            if len(equation) > MOST_CHARACTERS or max(map(len, written), default=0) > MOST_DIGITS:
                raise Unsound("the equation would be too long")
            self.solved[written] = equation, plain(answer)
        return self.solved[written]

    def _rules(self, in_integers: bool) -> Rules:
        if in_integers not in self.rules:
            self.rules[in_integers] = (
                story_rules(self.binding, self.problem.question, in_integers)
                if self.reads_story
                else rules_of(self.formula, self.values)
            )
        return self.rules[in_integers]

    def _answer(self, values: Values) -> Fraction | None:
        """The answer, unless the new values break a rule or turn it from positive to not."""
        answer = self._rules(all(v.denominator == 1 for v in values.values())).answer(values)
        return None if answer is None or answer.numerator <= 0 < self.answer.numerator else answer

    def _rewritten(self, view: str) -> tuple[str, Values]:
        can_restyle = view in SAME_VALUES and (self.values or self.reads_story)
        if can_restyle and (quantities := self._quantities()):
            return restyled(self.problem.question, quantities, view), self.values
        if not self.values:
            raise Unsound("the equation uses no number of the question that may change")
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
        if places not in self.shifted:
            self.shifted[places] = self._same_digits(places)
        return self._with(self.shifted[places], lambda v: plain(v, places).removeprefix(zero))

    def _quantities(self) -> list[Mention]:
        """Distractors too, or their form would give them away."""
        text = self.problem.question
        return [m for m, name in self.bound if name or _is_quantity(text, m, self.reads_story)]

    def _commuted(self) -> tuple[str, Values]:
        """Two numbers change places if that leaves the answer the same for any values."""
        siblings = [step[1:] for step in steps(self.formula) if step[0] in "+*"]
        unrelated = {name: Fraction(1009**i + 7 * i, 13) for i, name in enumerate(self.values, 1)}
        for a, b in sorted(combinations(self.values, 2), key=lambda pair: pair not in siblings):
            swapped, probe = ({**v, a: v[b], b: v[a]} for v in (self.values, unrelated))
            if solve(self.formula, probe) == solve(self.formula, unrelated):
                if self._answer(swapped) != self.answer:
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
        if most and self._answer(values) is None:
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
            rules = self._rules(not numbers.places)
            self.draws[numbers] = draw(rules, numbers, Random(key), self.others)
        if (values := self.draws[numbers]) is None:
            raise Unsound("no draw in the view's range suits the story")
        return values

    def _with(self, values: Values, write: Callable[[Fraction], str]) -> tuple[str, Values]:
        edits = ((m.start, m.end, write(values[name])) for m, name in self.bound if name)
        return edited(self.problem.question, edits), values


def is_drawn(view: str) -> bool:
    """Whether a view's numbers depend on the seed."""
    return view in _REDRAWN


def _places(view: str) -> int:
    return 1 if "1dp" in view else 2
