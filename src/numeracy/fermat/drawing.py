"""Drawing new numbers for a formula, so that its answer is positive and has an exact decimal."""

import math
import operator
from collections.abc import Collection, Mapping
from fractions import Fraction
from functools import lru_cache
from random import Random
from typing import NamedTuple

from numeracy.numbers.equations import Equation, evaluate, leaves, steps, unreduced
from numeracy.numbers.writing import decimal_places

_TRIES = 400
# A divisor is kept in proportion to the dividends that suit it, up to this many. Otherwise most
# large divisions would be by a number that only its own double suits.
_ENOUGH_DIVIDENDS = 12


class Range(NamedTuple):
    """A range to draw from: uniform from `low` to one of `highs`, in units of the last decimal
    place.
    """

    low: int
    highs: tuple[int, ...]
    places: int = 0


def decimals(places: int) -> Range:
    """The talk's range for numbers with decimals: a uniform draw times 1, 10, 100 or 1,000."""
    return Range(1, tuple(10 ** (places + power) for power in range(4)), places)


class Rules(NamedTuple):
    """What new numbers for a formula must satisfy.

    Some steps must stay `positive`, and some `whole`. Each division comes with the name that can
    make it exact: its quotient is then whole, or has at most `quotient_places` decimals.
    """

    formula: Equation
    names: tuple[str, ...]
    positive: tuple[Equation, ...]
    divisions: tuple[tuple[Equation, str], ...]
    quotient_places: int = 4
    whole: tuple[Equation, ...] = ()

    def answer(self, values: Mapping[str, Fraction | int]) -> Fraction | None:
        """The formula's value for these numbers, or None if they break a rule."""
        try:
            for step in self.positive:
                if math.prod(unreduced(step, values)) <= 0:
                    return None
            for step in self.whole:
                if operator.mod(*unreduced(step, values)):
                    return None
            return evaluate(self.formula, values)
        except ZeroDivisionError:
            return None


def rules_of(formula: Equation, values: Mapping[str, Fraction]) -> Rules:
    """The rules that a story's own numbers imply.

    A difference that is positive in the story stays so: nobody eats more than there is.
    """
    positive = tuple(s for s in steps(formula) if s[0] == "-" and evaluate(s, values) > 0)
    return Rules(formula, tuple(values), positive, _divisions(formula))


def open_rules(formula: Equation, quotient_places: int) -> Rules:
    """The rules for a formula with no story to go by: every difference must be positive."""
    names = tuple(dict.fromkeys(leaf for leaf in leaves(formula) if isinstance(leaf, str)))
    positive = tuple(step for step in steps(formula) if step[0] == "-")
    return Rules(formula, names, positive, _divisions(formula), quotient_places)


def draw(
    rules: Rules, numbers: Range, random: Random, avoid: Collection[Fraction] = ()
) -> dict[str, Fraction] | None:
    """Draws a value for each name of a formula, within its rules.

    Distinct values, none of them in `avoid`. None if the range seems to hold no such values.
    """
    return _search(rules, numbers, random, avoid) if is_possible(rules, numbers) else None


@lru_cache(maxsize=65536)
def is_possible(rules: Rules, numbers: Range) -> bool:
    """Whether a formula can keep its rules in a range.

    Asked once for all problems of a shape: a-b*c has no positive answer in 3-digit numbers.
    """
    return _search(rules, numbers, Random(0), ()) is not None


def _search(
    rules: Rules, numbers: Range, random: Random, avoid: Collection[Fraction]
) -> dict[str, Fraction] | None:
    unit = 10**numbers.places
    for _ in range(_TRIES):
        highs = {name: numbers.highs[_below(len(numbers.highs), random)] for name in rules.names}
        values = {
            name: _value(numbers.low + _below(high - numbers.low + 1, random), unit)
            for name, high in highs.items()
        }
        for division, name in rules.divisions:
            suitable = _dividends(division, name, values, numbers, highs[name], rules)
            if len(suitable) <= random.random() * _ENOUGH_DIVIDENDS:
                break
            values[name] = _value(suitable[_below(len(suitable), random)], unit)
        else:
            if (
                (answer := rules.answer(values)) is not None
                and answer.numerator > 0
                and decimal_places(answer) is not None
                and len(drawn := set(values.values())) == len(values)
                and drawn.isdisjoint(avoid)
            ):
                return {name: Fraction(value) for name, value in values.items()}
    return None


def _value(units: int, unit: int) -> Fraction | int:
    return Fraction(units, unit) if unit > 1 else units  # an int is much faster


def _below(count: int, random: Random) -> int:
    return int(random.random() * count)  # the one method whose sequence Python promises to keep


def _dividends(
    division: Equation,
    name: str,
    values: dict[str, Fraction | int],
    numbers: Range,
    high: int,
    rules: Rules,
) -> range:
    """The values of `name`, in units, that end the quotient's decimals in time.

    One draw in thousands divides six-digit numbers exactly. But the quotient is linear in `name`,
    so those draws solve a congruence: slope * units = -start, modulo their common denominator.
    """
    try:
        a, b = unreduced(division, values | {name: 0})
        c, d = unreduced(division, values | {name: _value(1, 10**numbers.places)})
    except ZeroDivisionError:
        return range(0)
    start, slope, modulus = a * d, c * b - a * d, abs(b * d)
    shift = 1 if division in rules.whole else 10**rules.quotient_places
    factor, target = slope * shift, -start * shift
    shared = math.gcd(factor, modulus)
    if target % shared:
        return range(0)
    period = modulus // shared
    root = target // shared * pow(factor // shared, -1, period)
    return range(numbers.low + (root - numbers.low) % period, high + 1, period)


@lru_cache(maxsize=4096)
def _divisions(formula: Equation) -> tuple[tuple[Equation, str], ...]:
    found: list[tuple[Equation, str]] = []
    settled: set[object] = set()
    for step in steps(formula):
        if step[0] == "/":
            free = (n for n in leaves(step[1]) if isinstance(n, str) and n not in settled)
            if name := next((n for n in free if _degree(step, n) == 1), None):
                found.append((step, name))
                settled.update(leaves(step))
    return tuple(found)


def _degree(tree: Equation, name: str) -> float:
    """A formula's degree as a polynomial in `name`. It is infinite if the formula divides by it."""
    if not isinstance(tree, tuple):
        return int(tree == name)
    degrees = [_degree(branch, name) for branch in tree[1:]]
    if tree[0] == "/":
        return math.inf if degrees[1] else degrees[0]
    return sum(degrees) if tree[0] == "*" else max(degrees)
