"""FERMAT's views and operations, in the talk's order and under its names."""

import hashlib
from collections.abc import Iterable
from fractions import Fraction
from functools import lru_cache
from itertools import count, permutations
from typing import NamedTuple

from numeracy.errors import NumeracyError, unknown
from numeracy.numbers.equations import Equation, leaves, show, solve, substitute


class View(NamedTuple):
    """One way of changing a problem's numbers, with FERMAT's file for it and an example."""

    name: str
    group: str
    file: str
    example: str


class Item(NamedTuple):
    """One problem in one view. FERMAT's ids are numbers, and all others are text."""

    id: int | str
    view: str
    operation: str
    question: str
    equation: str
    gold: str

    @property
    def digest(self) -> str:
        """A short hash, by which two runs can prove that they asked the same question."""
        return hashlib.sha256(f"{self.question}\n{self.gold}".encode()).hexdigest()[:8]


VIEWS = {
    view.name: view
    for view in (
        View("Original", "Same numbers", "Original", "5 and 25"),
        View("Fixed 1dp", "Same numbers", "Original_as_1dp", "5.0 and 25.0"),
        View("Fixed 2dp", "Same numbers", "Original_as_2dp", "5.00 and 25.00"),
        View("Worded", "Same numbers", "Worded", "five and twenty-five"),
        View("Commuted", "Same numbers", "Commuted", "25 and 5"),
        View("Original 1dp", "Same digits", "Original_made_1dp", "0.5 and 2.5"),
        View("Original 2dp", "Same digits", "Original_made_2dp", "0.05 and 0.25"),
        View("Original 1dp no 0", "Same digits", "Original_made_1dp_without_0", ".5 and 2.5"),
        View("Original 2dp no 0", "Same digits", "Original_made_2dp_without_0", ".05 and .25"),
        View("Original 1000+", "Same digits", "1000+_sam", "5000 and 25000"),
        View("1000+ comma", "Grouping", "1000+_comma", "623,359"),
        View("1000+ space", "Grouping", "1000+_spac", "623 359"),
        View("1000+ random", "Integers", "1000+", "623359"),
        View("Integers 0 to 1000", "Integers", "Integers_0_to_1000", "319 and 26"),
        View("2 digit", "Integers", "2_digit_integer", "88"),
        View("3 digit", "Integers", "3_digit_integer", "886"),
        View("4 digit", "Integers", "4_digit_integer", "2132"),
        View("1dp random", "Decimals", "1dp_random", "73.9"),
        View("2dp random", "Decimals", "2dp_random", "9.41"),
    )
}
# The views that keep the values of a problem's numbers, and so its answer.
SAME_NUMBERS = [view.name for view in VIEWS.values() if view.group == "Same numbers"]

# Each operation, with its number of steps ("hops").
OPERATIONS = {
    "a+b": 1,
    "a-b": 1,
    "a*b": 1,
    "a/b": 1,
    "(a+b)-c": 2,
    "a*(b+c)": 2,
    "(a+b)/c": 2,
    "a*(b-c)": 2,
    "(a-b)/c": 2,
}


def _key(name: str) -> str:
    return " ".join(name.casefold().split())


_BY_KEY = {_key(name): name for name in VIEWS}


def parse_view(name: str) -> str:
    if _key(name) not in _BY_KEY:
        raise unknown("view", name[:40], VIEWS)
    return _BY_KEY[_key(name)]


def parse_views(names: str | Iterable[str] | None) -> list[str]:
    """View names in any letter case, listed or comma-separated, put in the talk's order."""
    if names is None:
        return list(VIEWS)
    chosen = {
        parse_view(name)
        for entry in ([names] if isinstance(names, str) else names)
        for name in filter(None, map(str.strip, str(entry).split(",")))
    }
    if not chosen:
        raise NumeracyError(f"No view was named. Choose from: {', '.join(VIEWS)}.")
    return [name for name in VIEWS if name in chosen]


LONG = "3 steps or more"
# Of a problem that has an answer but no equation.
NO_OPERATION = "unknown"
_UNRELATED = (Fraction(1009), Fraction(101), Fraction(7))


def in_order_of_operations(names: Iterable[str]) -> list[str]:
    """The distinct names: the talk's operations in its order, then others, and the long last."""
    present = set(names)
    ordered = dict.fromkeys([*OPERATIONS, *sorted(present - {LONG}), LONG])
    return [name for name in ordered if name in present]


def operation_of(equation: Equation) -> str:
    """The name of an equation's operation.

    One of the talk's nine if the equation is that one rearranged, else its own shape.
    """
    if len(leaves(equation)) > len(_UNRELATED):
        return LONG
    place = count()
    return _named(substitute(equation, lambda _: "abc"[next(place)]))


@lru_cache(maxsize=1024)
def _named(shape: Equation) -> str:
    numbers = _UNRELATED[: len(leaves(shape))]
    results = {solve(shape, dict(zip("abc", o, strict=False))) for o in permutations(numbers)}
    for name in (*OPERATIONS, "a+b+c", "a-b-c", "a*b*c", "a*b/c", "a*b+c"):
        if solve(name, dict(zip("abc", _UNRELATED, strict=True))) in results:
            return name
    return show(shape)
