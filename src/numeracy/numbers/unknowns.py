"""Solving an equation for its one unknown, exactly."""

from fractions import Fraction
from itertools import zip_longest
from typing import NamedTuple

from numeracy.numbers.equations import Equation

# Coefficients, from the constant upward, with no zero at the end.
_Polynomial = tuple[Fraction, ...]
_ONE = (Fraction(1),)


class Linear(NamedTuple):
    """slope * x = rest. It has every solution of the equation that it came from, and only one."""

    slope: Fraction
    rest: Fraction


def linear_form(formula: Equation, result: Fraction) -> Linear | None:
    """Of `formula = result`, in which every name is x. None if x cancels, or has a higher power."""
    top, bottom = _ratio(formula)
    cleared = _sum(top, _product(bottom, (-result,)))
    return Linear(cleared[1], -cleared[0]) if len(cleared) == 2 else None


def _ratio(tree: Equation) -> tuple[_Polynomial, _Polynomial]:
    if not isinstance(tree, tuple):
        return (Fraction(0), Fraction(1)) if isinstance(tree, str) else _sum((tree,), ()), _ONE
    if len(tree) == 2:
        return _ratio(("-", Fraction(0), tree[1]))
    (a, b), (c, d) = _ratio(tree[1]), _ratio(tree[2])  # a/b and c/d
    if tree[0] == "*":
        top, bottom = _product(a, c), _product(b, d)
    elif tree[0] == "/":
        top, bottom = _product(a, d), _product(b, c)
    else:
        c = _product(c, (Fraction(-1),)) if tree[0] == "-" else c
        top = _sum(a, c) if b == d else _sum(_product(a, d), _product(c, b))
        bottom = b if b == d else _product(b, d)
    scale = (1 / bottom[-1],)  # so that equal denominators look equal
    return _product(top, scale), _product(bottom, scale)


def _sum(first: _Polynomial, second: _Polynomial) -> _Polynomial:
    terms = [a + b for a, b in zip_longest(first, second, fillvalue=Fraction(0))]
    while terms and not terms[-1]:
        terms.pop()
    return tuple(terms)


def _product(first: _Polynomial, second: _Polynomial) -> _Polynomial:
    if second == _ONE:
        return first
    terms = [Fraction(0)] * (len(first) + len(second))
    for i, a in enumerate(first):
        for j, b in enumerate(second):
            terms[i + j] += a * b
    return _sum(tuple(terms), ())
