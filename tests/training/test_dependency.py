from fractions import Fraction

import pytest

from numeracy.training.examples import Example, TrainingIndex

SEEN = [("a+b", (5, 25)), ("a*b", (3, 7))]
INDEX = TrainingIndex(Example("", "", "", 0, op, tuple(map(Fraction, ns))) for op, ns in SEEN)


@pytest.mark.parametrize(
    ("operation", "operands", "expected"),
    [
        ("a+b", ("25.0", "5"), "Exact"),
        ("a-b", ("25", "5"), "All Numbers"),
        ("a+b", ("5", "5"), "All Numbers"),
        ("a+b", ("5", "7"), "All Numbers"),
        ("a+b", ("5", "8"), "Number & Operation"),
        ("a+b", ("3", "8"), "One Number"),
        ("a+b", ("0.5", "2.5"), "Unseen"),
    ],
)
def test_an_item_is_in_the_first_class_that_fits(operation, operands, expected):
    assert INDEX.classify(operation, list(map(Fraction, operands))) == expected
