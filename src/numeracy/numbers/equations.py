"""Exact arithmetic on infix equations, which are parsed and never executed."""

import operator
import re
from collections.abc import Callable, Iterator, Mapping
from fractions import Fraction
from functools import lru_cache
from itertools import zip_longest
from typing import NamedTuple

from numeracy.errors import NumeracyError
from numeracy.numbers.writing import plain

MOST_CHARACTERS = 500
MOST_DIGITS = 30
MOST_BRACKETS = 20

# A number, a name, (operator, left, right), or ("-", operand).
Equation = Fraction | str | tuple[str, "Equation", "Equation"] | tuple[str, "Equation"]
Leaf = Fraction | str

OPERATORS: dict[str, Callable[[Fraction, Fraction], Fraction]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
}
_TYPESET = str.maketrans("\u00d7\u00f7\u2212\u2013", "*/--")
_NUMBER = r"(?:[1-9][0-9]{0,2}(?:,[0-9]{3})+(?![0-9])|[0-9]+)(?:\.[0-9]*)?|\.[0-9]+"
_TOKEN = re.compile(rf"(?P<number>{_NUMBER})|(?P<name>[a-z]\w*)|\*\*|//|\S")


def check_length(text: str) -> None:
    if len(text) > MOST_CHARACTERS:
        raise NumeracyError(f"An equation may have at most {MOST_CHARACTERS} characters.")


def parse(text: str, names: bool = False) -> Equation:
    """The tree of `(12+3)*4`. With `names`, that of `(a+b)*c` too."""
    check_length(text)
    tokens = list(_TOKEN.finditer(text.translate(_TYPESET)))[::-1]

    def refusal(cause: str) -> NumeracyError:
        return NumeracyError(
            f"The equation {text[:60]!r} {cause}. It may hold plain numbers, brackets and + - * /."
        )

    def chain(operators: tuple[str, str], part: Callable[[], Equation]) -> Equation:
        tree = part()
        while tokens and tokens[-1][0] in operators:
            tree = (tokens.pop()[0], tree, part())
        return tree

    def expression(depth: int) -> Equation:
        return chain(("+", "-"), lambda: chain(("*", "/"), lambda: operand(depth)))

    def operand(depth: int) -> Equation:
        if depth > MOST_BRACKETS:
            raise refusal(f"is nested more than {MOST_BRACKETS} deep")
        if not tokens:
            raise refusal("ends too soon")
        token = tokens.pop()
        if token["number"]:
            if len(token[0]) > MOST_DIGITS:
                raise refusal(f"has a number of more than {MOST_DIGITS} characters")
            whole, _, decimals = token[0].replace(",", "").partition(".")
            return Fraction(int(whole + decimals), 10 ** len(decimals))
        if token["name"] and names:
            return token[0]
        if token[0] in ("+", "-"):
            return operand(depth + 1) if token[0] == "+" else ("-", operand(depth + 1))
        if token[0] != "(":
            raise refusal(f"has an unexpected {token[0][:20]!r}")
        tree = expression(depth + 1)
        if not tokens:
            raise refusal("lacks a closing bracket")
        if (closing := tokens.pop()[0]) != ")":
            raise refusal(f"has an unexpected {closing[:20]!r}")
        return tree

    tree = expression(0)
    if tokens:
        raise refusal(f"has an unexpected {tokens[-1][0][:20]!r}")
    return tree


def evaluate(tree: Equation, values: Mapping[str, Fraction | int]) -> Fraction:
    """The exact value of an equation, with these values for its names.

    Raises ZeroDivisionError if the equation divides by zero.
    """
    return Fraction(*unreduced(tree, values))


def unreduced(tree: Equation, values: Mapping[str, Fraction | int]) -> tuple[int, int]:
    """The same value as a numerator and a denominator, of either sign, which is much faster."""
    if not isinstance(tree, tuple):
        return (values[tree] if isinstance(tree, str) else tree).as_integer_ratio()
    a, b = unreduced(tree[1], values)
    if len(tree) == 2:
        return -a, b
    c, d = unreduced(tree[2], values)
    if tree[0] in "+-":
        return a * d + c * b if tree[0] == "+" else a * d - c * b, b * d
    if tree[0] == "/" and not c:
        raise ZeroDivisionError
    return (a * c, b * d) if tree[0] == "*" else (a * d, b * c)


def solve(equation: Equation, values: Mapping[str, Fraction] | None = None) -> Fraction | None:
    """The value of a tree or a text. None if it divides by zero."""
    tree = _parsed(equation, bool(values)) if isinstance(equation, str) else equation
    try:
        return evaluate(tree, values or {})
    except ZeroDivisionError:
        return None


_parsed = lru_cache(maxsize=4096)(parse)


def operands(equation: str) -> list[Fraction]:
    """The equation's numbers, from left to right."""
    return [leaf for leaf in leaves(_parsed(equation, False)) if isinstance(leaf, Fraction)]


def leaves(tree: Equation) -> list[Leaf]:
    if not isinstance(tree, tuple):
        return [tree]
    return [leaf for branch in tree[1:] for leaf in leaves(branch)]


def steps(tree: Equation) -> Iterator[tuple[str, Equation, Equation]]:
    """Each operation on two values, after the operations that it needs."""
    if isinstance(tree, tuple):
        for branch in tree[1:]:
            yield from steps(branch)
        if len(tree) == 3:
            yield tree


def substitute(tree: Equation, replace: Callable[[Leaf], Equation]) -> Equation:
    """The tree with each leaf replaced, from left to right."""
    if not isinstance(tree, tuple):
        return replace(tree)
    if len(tree) == 2:
        return (tree[0], substitute(tree[1], replace))
    return (tree[0], substitute(tree[1], replace), substitute(tree[2], replace))


def show(tree: Equation) -> str:
    """The text that parses to this tree, with no needless brackets."""
    if not isinstance(tree, tuple):
        return tree if isinstance(tree, str) else plain(tree)
    if len(tree) == 2:
        return f"(-{_bracketed(tree[1], 3)})"
    return _bracketed(tree[1], _rank(tree)) + tree[0] + _bracketed(tree[2], _rank(tree) + 1)


def _rank(tree: Equation) -> int:
    if isinstance(tree, tuple) and len(tree) == 3:
        return 1 if tree[0] in "+-" else 2
    return 3


def _bracketed(tree: Equation, least: int) -> str:
    return show(tree) if _rank(tree) >= least else f"({show(tree)})"


# Coefficients, from the constant upward, with no zero at the end.
_Polynomial = tuple[Fraction, ...]
_ONE = (Fraction(1),)


class Linear(NamedTuple):
    """A linear equation in one unknown.

    slope * x = rest. It has every solution of the equation that it came from, and only one.
    """

    slope: Fraction
    rest: Fraction


def linear_form(formula: Equation, result: Fraction) -> Linear | None:
    """The linear equation that `formula = result` comes to, where every name stands for x.

    None if x cancels, or has a higher power.
    """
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
