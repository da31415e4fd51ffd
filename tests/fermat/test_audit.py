from collections import Counter
from fractions import Fraction

import pytest

from numeracy.data.fermat import read_view
from numeracy.data.views import Item
from numeracy.fermat.audit import STORIES, audit_rows, flags, story_answer, story_formulas
from numeracy.numbers.equations import solve

ORIGINAL = Item(-1, "Original", "a/b", "4 owls share 12 mice in 2 barns.", "(12/4)", "3.0")


@pytest.mark.parametrize(
    ("question", "equation", "gold", "expected"),
    [
        ("five owls share thirty mice in two barns.", "(30/5)", "6.0", []),
        ("5 owls share 12 mice in 2 barns.", "(30/5)", "6.0", ["missing_operand"]),
        ("5 owls share 12 mice in 2 barns.", "(5/5)", "1.0", ["missing_repeat"]),
        ("30 owls share 5 mice in 2 barns.", "(30/5)", "6.0", ["swapped_operands"]),
        ("5 owls.0 share 30 mice in 2 barns.", "(30/5)", "6.0", ["stray_number"]),
        ("3 owls share 20 mice in 2 barns.", "(20/3)", "6.666667", ["rounded_gold"]),
        ("5 owls share 30 mice in 2 barns.", "(30/5)", "7.0", ["wrong_gold"]),
    ],
)
def test_each_fault_is_found(question, equation, gold, expected):
    assert flags(Item(-1, "2 digit", "a/b", question, equation, gold), ORIGINAL) == expected


def test_the_known_faults_of_the_release(data):
    rows = audit_rows()

    def count(flag):
        return Counter(row["view"] for row in rows if flag in row["flags"])

    assert count("missing_operand") == {
        "Commuted": 75,
        "2 digit": 24,
        "Integers 0 to 1000": 7,
        "1dp random": 3,
        "3 digit": 3,
        "2dp random": 1,
        "4 digit": 1,
    }
    rounded = count("rounded_gold")
    assert [rounded[view] for view in ("1000+ comma", "1000+ space", "4 digit")] == [237, 237, 19]
    assert not count("wrong_gold")
    assert count("swapped_operands")["Original"] == 0


def test_labelled_stories_fit_original_and_cover_every_doubt(data):
    for item in read_view("Original"):
        assert story_answer(item, item) == solve(item.equation)
        # Any unequal numbers tell two readings apart.
        numbers = dict(zip("abcdefg", map(Fraction, (2, 7, 19, 53, 131, 347, 883)), strict=True))
        readings = {solve(formula, numbers) for formula in story_formulas(item)}
        assert (item.id in STORIES) == (len(readings) > 1), item.id
