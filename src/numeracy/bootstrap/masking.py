"""Backward questions: one number becomes an unknown, which the answer must determine."""

import re
from collections.abc import Iterator
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from numeracy.bootstrap.originals import Original
from numeracy.data.problems import NO_EQUATION
from numeracy.fermat.binding import REUSED, TWO_SOURCES, Binding, Unsound, bind
from numeracy.fermat.constants import is_hinted, is_implied
from numeracy.numbers.equations import Equation, Leaf, Linear, leaves, linear_form, show, substitute
from numeracy.numbers.mentions import Mention, find_mentions
from numeracy.numbers.writing import plain

_LETTERS = "xyznkpq"


class Masked(NamedTuple):
    """A question with `letter` in place of `value`, and the steps that find it again."""

    value: Fraction
    letter: str
    question: str
    solution: str


class Unmasked(NamedTuple):
    """A number that cannot become the unknown, and why."""

    value: Fraction | None
    reason: str


@lru_cache(maxsize=1)  # both backward kinds ask, one after the other
def maskings(original: Original) -> tuple[Masked | Unmasked, ...]:
    """Tries to make each different number of a question the unknown. Gives at least one result."""
    return tuple(_maskings(original))


def _maskings(original: Original) -> Iterator[Masked | Unmasked]:
    mentions = find_mentions(original.question)
    values = dict.fromkeys(mention.values[0] for mention in mentions if mention.values)
    if not values:
        yield Unmasked(None, "the question shows no number")
    try:
        binding = _trusted(original)
    except Unsound as refusal:
        yield from (Unmasked(value, refusal.reason) for value in values)
        return
    for value in values:
        try:
            yield _masked(original, binding, value)
        except Unsound as refusal:
            yield Unmasked(value, refusal.reason)


def _trusted(original: Original) -> Binding:
    """The match between a question's numbers and its equation's.

    A doubt about one number stops that number alone. Any other doubt stops them all.
    """
    if original.problem is None:
        raise Unsound(NO_EQUATION)
    binding = bind(original.problem)
    if doubt := next((each for each in binding.doubts if each not in (TWO_SOURCES, REUSED)), None):
        raise Unsound(doubt)
    return binding


def _masked(original: Original, binding: Binding, value: Fraction) -> Masked:
    """Makes one value the unknown.

    A value that is shown twice is masked in both places, or the other would give it away.
    """
    question = original.question
    free = (c for c in _LETTERS if not re.search(rf"(?i)(?<![a-z]){c}(?![a-z])", question))
    if (letter := next(free, None)) is None:
        raise Unsound("the question already uses every letter for an unknown")
    shown = [mention for mention in binding.mentions if value in mention.values]
    if all(mention.kind == "percent" for mention in shown):
        unknown = _percentage(question, binding, shown, letter)
    else:
        unknown = {_name(binding, shown): letter}
    known: dict[Leaf, Equation] = dict([*binding.values.items(), *unknown.items()])
    formula = substitute(binding.formula, lambda leaf: known.get(leaf, leaf))
    if len(shown) > leaves(formula).count(letter):
        raise Unsound("it is shown more often than it is used, so one may be a distractor")
    if (linear := linear_form(formula, original.answer)) is None:
        raise Unsound("the answer does not determine it by a linear equation")
    for mention in reversed(shown):
        before, after = question[: mention.start], question[mention.end :]
        question = before + letter + (" " if after[:1].isalpha() else "") + after  # 17ft is not xft
    return Masked(value, letter, question, _solution(formula, original.answer, linear, letter))


def _name(binding: Binding, shown: list[Mention]) -> Leaf:
    names = {binding.names.get(mention) for mention in shown}
    if any(mention.kind in ("label", "compound") for mention in shown):
        raise Unsound('it is an ordinal, a time, "one", or part of another number')
    if names == {None}:
        raise Unsound("the answer does not depend on it")
    name, *others = names
    if others or name is None or name in binding.doubtful:
        raise Unsound(TWO_SOURCES)
    return name


def _percentage(
    question: str, binding: Binding, shown: list[Mention], letter: str
) -> dict[Leaf, Equation]:
    """How the unknown enters the equation, where it is a percentage.

    20% may be 20 or 0.2 in the equation. If 0.8 is there too, x is hidden in that.
    """
    (rate,), used = shown[0].values, set(leaves(binding.formula))
    forms: dict[Leaf, Equation] = {rate: letter, rate / 100: ("/", letter, Fraction(100))}
    found = [form for form in (rate, rate / 100) if form in used]
    derived = {share / unit for share in (100 - rate, 100 + rate) for unit in (1, 100)}
    others = [mention for mention in binding.mentions if mention not in shown]
    if (
        len(found) != 1
        or derived & used
        or rate in (1, 100)
        or is_implied(found[0], question, others)
        or is_hinted(found[0], question)
    ):
        raise Unsound("it is a percentage that the equation does not show plainly")
    return {found[0]: forms[found[0]]}


def _solution(formula: Equation, answer: Fraction, linear: Linear, letter: str) -> str:
    slope, rest = (-part if linear.slope < 0 else part for part in linear)
    lines = [
        f"With {letter} for the unknown, the question gives {show(formula)} = {plain(answer)}."
    ]
    if slope != 1:
        factor = f"({plain(slope)})" if "/" in plain(slope) else plain(slope)
        lines.append(f"Collecting terms gives {factor}*{letter} = {plain(rest)}.")
    return "\n".join([*lines, f"So {letter} = {plain(rest / slope)}."])
