"""Naming an equation's operation as the talk does."""

from fractions import Fraction
from functools import lru_cache
from itertools import count, permutations

from numeracy.data.views import OPERATIONS
from numeracy.numbers.equations import Equation, leaves, show, solve, substitute

LONG = "3 steps or more"
# Of a problem that has an answer but no equation.
NO_OPERATION = "unknown"
_UNRELATED = (Fraction(1009), Fraction(101), Fraction(7))


def operation_of(equation: Equation) -> str:
    """One of the talk's nine if the equation is that one rearranged, else its own shape."""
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
