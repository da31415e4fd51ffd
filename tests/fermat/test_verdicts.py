from fractions import Fraction

import pytest

from numeracy import is_correct
from numeracy.data.views import Item
from numeracy.fermat.verdicts import digit_match, verdicts

OWLS = Item(-1, "Original", "a/b", "4 owls share 12 mice in 2 barns.", "(12/4)", "3.0")


@pytest.mark.parametrize(
    ("output", "kind", "error"),
    [
        ("three", "correct", 0),
        ("mice", "no number", None),
        ("12", "copied", 3),
        ("48", "wrong operation", 15),
        ("300", "wrong scale", 99),
        ("3.01", "near miss", 0.0033),
        ("7", "other", 1.3),
        ("9" * 400, "other", 1e99),
    ],
)
def test_each_kind_of_output(output, kind, error):
    found = verdicts(OWLS, output)
    assert (found["kind"], found["relative_error"]) == (kind, error)


@pytest.mark.parametrize(
    ("equation", "gold", "output"),
    [("20+11-4", "27", "35"), ("(20+11)*4-3", "121", "127")],
)
def test_one_wrong_sign_is_a_wrong_operation(equation, gold, output):
    item = Item("p", "Original", "", "20, 11, 4 and 3", equation, gold)
    assert verdicts(item, output)["kind"] == "wrong operation"


@pytest.mark.parametrize(
    ("answer", "gold", "share"),
    [
        ("1284", "1234", 0.75),
        ("34", "1234", 0.5),
        ("1234", "34", 0.5),
        ("12.5", "12.55", 0.75),
        ("0.25", "0.75", 0.5),
        ("125", "12.5", 0),
        ("-12", "12", 0),
    ],
)
def test_digit_match(answer, gold, share):
    assert digit_match(Fraction(answer), Fraction(gold)) == share


@pytest.mark.parametrize(
    ("output", "right"), [("10/3", True), ("3.33", True), ("3.3", False), ("3.34", False)]
)
def test_an_endless_gold_accepts_two_rounded_decimals(output, right):
    assert is_correct(output, "10/3") is right
