from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from numeracy import NumeracyError
from numeracy.numbers.equations import operands, parse, show, solve


def test_arithmetic_is_exact():
    assert solve("(0.1+0.2)*10") == 3
    assert solve("b/a", {"a": Fraction(3), "b": Fraction(10)}) == Fraction(10, 3)
    assert solve("1/(2-2)") is None
    assert operands("((12+.5)*4.0)") == [12, Fraction(1, 2), 4]


@pytest.mark.parametrize(
    "equation",
    [
        "9**9**9",
        "print(1)",
        "x+1",
        "1+",
        "'1'",
        "1e9",
        "(1",
        "1 2",
        "5,5+1",
        "7//2",
        "1+" * 300 + "1",
        "(" * 99 + "1" + ")" * 99,
        "-" * 99 + "1",
        "9" * 99,
    ],
)
def test_anything_else_is_refused(equation):
    with pytest.raises(NumeracyError):
        solve(equation)


@pytest.mark.parametrize(
    ("equation", "value"),
    [("1,200 \u00d7 2", 2400), ("007+1", 8), ("8-2-1", 5), ("8/2/2", 2), ("2+3*-4", -10)],
)
def test_equations_as_people_type_them(equation, value):
    assert solve(equation) == value


TREES = st.recursive(
    st.decimals(0, 999, places=2).map(Fraction),
    lambda tree: st.tuples(st.sampled_from("+-*/"), tree, tree) | st.tuples(st.just("-"), tree),
    max_leaves=6,
)


@given(TREES)
def test_a_shown_equation_parses_to_the_same_tree(tree):
    assert parse(show(tree)) == tree
