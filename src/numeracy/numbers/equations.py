"""Exact arithmetic on infix equations, which are parsed and never executed."""

import ast
import operator
import re
from collections.abc import Callable, Mapping
from fractions import Fraction

from numeracy.errors import NumeracyError

MOST_CHARACTERS = 200

_OPERATORS: dict[type, Callable[[Fraction, Fraction], Fraction]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
}


def operands(equation: str) -> list[Fraction]:
    """The equation's numbers, from left to right."""
    return [Fraction(number) for number in re.findall(r"\d*\.?\d+", equation)]


def solve(equation: str, names: Mapping[str, Fraction] | None = None) -> Fraction | None:
    """The value of `(12+3)*4`, or of `(a+b)*c` given `names`. None if it divides by zero."""
    if len(equation) > MOST_CHARACTERS:
        raise NumeracyError(f"An equation may have at most {MOST_CHARACTERS} characters.")
    refusal = f"{equation!r} is not an equation of plain numbers, brackets and + - * /."

    def value(node: ast.expr) -> Fraction:
        if isinstance(node, ast.BinOp) and type(node.op) in _OPERATORS:
            return _OPERATORS[type(node.op)](value(node.left), value(node.right))
        if isinstance(node, ast.Name) and names and node.id in names:
            return names[node.id]
        written = equation[node.col_offset : node.end_col_offset]
        if isinstance(node, ast.Constant) and re.fullmatch(r"[\d.]+", written):
            return Fraction(written)
        raise NumeracyError(refusal)

    try:
        return value(ast.parse(equation, mode="eval").body)
    except SyntaxError as error:
        raise NumeracyError(refusal) from error
    except ZeroDivisionError:
        return None
