"""Which numbers of a question its equation uses, and whether they can safely be changed."""

import re
from collections import Counter
from fractions import Fraction
from typing import NamedTuple

from numeracy.data.problems import Problem
from numeracy.fermat.constants import (
    is_common_knowledge,
    is_hinted,
    is_implied,
    needs_unstated_rate,
)
from numeracy.numbers.equations import Equation, Leaf, leaves, steps, substitute
from numeracy.numbers.mentions import Mention, find_mentions
from numeracy.numbers.writing import plain

MOST_CHANGED = 20
TWO_SOURCES = "a number of the equation has two possible sources"
REUSED = "the equation uses a number more often than the question shows it"


class Unsound(Exception):
    """A view cannot be made of a problem.

    Why a view cannot be made. The reason is the same for all problems of a kind.
    """

    def __init__(self, reason: str, detail: str = "") -> None:
        self.reason, self.detail = reason, detail


class Binding(NamedTuple):
    """A problem with a name for each value that it shows and uses. Constants stay in `formula`.

    All mentions of one value share a name, and so change together. That is right whichever of
    them the equation meant. `doubts` are reasons to leave values as they are, and `doubtful` holds
    the names with two possible sources.
    """

    formula: Equation
    values: dict[str, Fraction]
    mentions: list[Mention]
    names: dict[Mention, str]
    doubts: list[str]
    doubtful: set[str]

    @property
    def doubt(self) -> str:
        return self.doubts[0] if self.doubts else ""


def bind(problem: Problem) -> Binding:
    """Matches the numbers of a problem's equation with those of its question.

    Raises Unsound if the question neither shows nor implies some number of the equation.
    """
    mentions = find_mentions(problem.question)
    uses = Counter(leaf for leaf in leaves(problem.equation) if isinstance(leaf, Fraction))
    names: dict[Mention, str] = {}
    name_of: dict[Leaf, str] = {}
    values = {}
    doubts, doubtful = [problem.doubt] if problem.doubt else [], set()
    for value, count in uses.items():
        places = [mention for mention in mentions if value in mention.values]
        in_digits = [mention for mention in places if mention.kind in ("digits", "numbered")]
        in_words = [mention for mention in places if mention.kind == "words"]
        bound = in_digits or in_words
        implied = is_implied(value, problem.question, mentions)
        if not (places or implied or is_hinted(value, problem.question)):
            raise Unsound("the equation has a number that the question lacks", plain(value))
        if not bound or _counts_the_terms(value, problem):
            continue
        # A square with sides of 4 has a perimeter of 4*4, and only one of those is its side.
        # Even where all is shown, a 1 or a 2 may count the people of the story.
        reused = count > len(bound) and (value <= 2 or not problem.shows_all)
        rivalled = implied or (not problem.shows_all and _may_be_a_constant(value, problem))
        # Shown more often than used, "three" or "1" is seldom the same quantity each time.
        spare = len(places) > count and (in_words or value == 1)
        name_of[value] = name = f"n{len(name_of)}"
        if rivalled or reused or spare:
            doubts.append(TWO_SOURCES if rivalled or spare else REUSED)
            doubtful.add(name)
        names |= dict.fromkeys(bound, name)
        values[name] = value
    if problem.inferred and any(m.kind in ("digits", "words") and m not in names for m in mentions):
        doubts.append("the solution uses a number outside its calculator steps, or not at all")
    if len(values) > MOST_CHANGED:
        doubts.insert(0, f"the equation has more than {MOST_CHANGED} different numbers")
    formula = substitute(problem.equation, lambda leaf: name_of.get(leaf, leaf))
    return Binding(formula, values, mentions, names, doubts, doubtful)


def _may_be_a_constant(value: Fraction, problem: Problem) -> bool:
    """Whether the equation's number may be common knowledge, and the one shown a distractor."""
    question, hinted = problem.question, is_hinted(value, problem.question)
    parts = list(steps(problem.equation))
    multiplies = any(sign == "*" and value in sides for sign, *sides in parts)
    divides = any(sign == "/" and divisor == value for sign, _, divisor in parts)
    return (
        is_common_knowledge(value, question)
        or (hinted and (problem.inferred or multiplies or divides))
        or (multiplies and needs_unstated_rate(value, question))
    )


def _counts_the_terms(value: Fraction, problem: Problem) -> bool:
    """Whether a number only counts the terms of the equation.

    The 3 of "the average of the 3 scores" is fixed by the story.
    """
    return any(
        step[0] == "/"
        and step[2] == value
        and sum(inner[0] == "+" for inner in steps(step[1])) + 1 == value > 1
        and re.search(r"\b(?:average|mean)\b", problem.question, re.IGNORECASE)
        for step in steps(problem.equation)
    )
