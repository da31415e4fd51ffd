from fractions import Fraction

import pytest

from numeracy import NumeracyError
from numeracy.numbers.equations import operands, solve


def test_arithmetic_is_exact():
    assert solve("(0.1+0.2)*10") == 3
    assert solve("b/a", {"a": Fraction(3), "b": Fraction(10)}) == Fraction(10, 3)
    assert solve("1/(2-2)") is None
    assert operands("((12+.5)*4.0)") == [12, Fraction(1, 2), 4]


@pytest.mark.parametrize("equation", ["9**9**9", "print(1)", "x+1", "1+", "'1'", "1e9", "1+" * 200])
def test_anything_else_is_refused(equation):
    with pytest.raises(NumeracyError):
        solve(equation)
