import pytest

from numeracy import is_correct
from numeracy.experiments.protocol import ScorerCheck


@pytest.mark.parametrize(
    ("output", "gold", "strict", "fermat"),
    [
        ("The van cost $1,204,500.", "1204500", True, False),
        ("667,488", "488", False, True),
        ("667 488", "667488", True, True),
        ("Mina keeps 46 shells, then, smiling, leaves.", "46", True, True),
        ("The fare is $14.00.", "14", True, True),
        ("8", "-8", False, False),
        ("-8", "8", False, True),
        ("138", "38", False, False),
        ("7.6", "8", False, False),
        ("It fell to \u22128 overnight", "-8", True, False),
        ("9-4", "-4", False, False),
        ("We get (63)!", "63", True, True),
        ("She has 31 left...", "31", True, True),
        ("17ft", "17", True, True),
        ("042", "42", True, True),
        (".8", "0.8", True, False),
        ("3/8", "0.375", True, False),
        ("3 1/2", "3.5", True, False),
        ("twenty-five", "25", True, False),
        ("Of 200 seats she filled 35%", "35", True, True),
        ("3.33", "3.333333", True, False),
        ("3.3", "3.333333", False, False),
        ("0.67", "0.666667", True, False),
        ("0.66", "0.666667", False, False),
        ("3.33333333", "3.33333", True, False),
        ("1.68", "1.6758", False, False),
        ("", "0", False, False),
        ("1 2", "12", False, True),
        ("1\n2", "12", False, True),
        ("1200", "1,200", True, True),
        ("70", "70.0", True, True),
        ("9007199254740993", "9007199254740992", False, True),
    ],
)
def test_verdicts(output, gold, strict, fermat):
    assert is_correct(output, gold) is strict
    assert is_correct(output, gold, scorer="fermat") is fermat


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("5", "5", "lax"), "fermat, strict"),
        (("5", 5), "gold must be a string"),
        ((None, "5"), "output must be a string"),
        (("5", "Not commutable"), "not a number"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        is_correct(*arguments)


def test_against_gsm8ks_published_verdicts(data):
    rows = ScorerCheck().rows()
    assert len(rows) == 5276
    assert [row for row in rows if row["correct_strict"] != row["published"]] == []
    forms = {row["form"] for row in rows if row["correct_fermat"] != row["published"]}
    assert forms == {"a negative answer", "an answer with a comma"}
