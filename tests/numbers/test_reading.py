from decimal import Decimal
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st
from num2words import num2words

from numeracy import NumeracyError
from numeracy.numbers.reading import find_numbers, parse_number, round_half_up


def values(text):
    return [number.value for number in find_numbers(text)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1,2,3", "1 2 3"),
        ("12,34", "12 34"),
        ("100, 200", "100 200"),
        ("1234,567", "1234 567"),
        ("1,2345", "1 2345"),
        ("12 34", "12 34"),
        ("in 2020 100 came", "2020 100"),
        ("1\u202f204\u202f500.5", "1204500.5"),
        ("0,500", "0 500"),
        ("9 - 4", "9 4"),
        ("9 -4", "9 4"),
        ("(2+3)-4", "2 3 4"),
        ("5%-4", "5 4"),
        ("9-4=-5", "9 4 -5"),
        ("5--3", "5 3"),
        ("COVID-19", "19"),
        ("- 8", "8"),
        ("-$5 or $-6", "-5 -6"),
        ("-.5", "-0.5"),
        ("3\u20135", "3 5"),
        ("negative five", "-5"),
        ("It is minus 8", "-8"),
        ("nine minus four", "9 4"),
        ("left...8", "8"),
        ("done.8", "8"),
        ("-3 1/2", "-3.5"),
        ("3 10/2", "3 5"),
        ("12/25/2020", "12 25 2020"),
        ("3/0", "3 0"),
        ("7.5/2.5", "7.5 2.5"),
        ("6/1,000", "6 1000"),
        ("1,000/8", "1000 8"),
        ("3 / 8", "3 8"),
        ("2½", "2.5"),
        ("two and a half", "2.5"),
        ("1,25,000 and 4_500", "125000 4500"),
        ("two trillion and five", "2000000000005"),
        ("0.1(6)", "1/6"),
        ("4 x 10^3", "4000"),
        ("1.2e-05", "0.000012"),
        ("5 eggs", "5"),
        ("12 m^2", "12"),
        ("$1.5 million", "1500000"),
        ("two point five million", "2500000"),
        ("A hundred and five", "105"),
        ("five and six", "5 6"),
        ("five 300", "5 300"),
        ("one two three hundred", "1 2 300"),
        ("one, two", "1 2"),
        ("4 for each one", "4"),
        ("someone often went first, per second", ""),
        ("seventeen", "17"),
    ],
)
def test_numbers_are_read_as_a_person_would(text, expected):
    assert values(text) == [Fraction(number) for number in expected.split()]


@given(st.integers(-(10**12), 10**12), st.integers(0, 6), st.sampled_from(["", ",", " "]))
def test_any_written_number_comes_back_exactly(digits, places, separator):
    number = Decimal(digits).scaleb(-places)
    written = f"{number:,f}".replace(",", separator)
    assert find_numbers(f"It comes to {written}. Done!") == [(Fraction(number), places)]


@given(st.integers(0, 10**11))
def test_any_worded_integer_comes_back(number):
    assert values(f"I count {num2words(number)} hens.") == [number]


@given(
    st.lists(
        st.sampled_from(
            [*"0123456789 .,/-^e$½\n\x00٣İ\u017f", "one", "\u017fix", " point", " hundred", " and "]
        )
    )
)
def test_no_text_crashes_the_reader(pieces):
    assert all(isinstance(value, Fraction) for value in values("".join(pieces)))


def test_a_number_too_long_for_int_is_read():
    assert values("9" * 5000) == [10**5000 - 1]


def test_an_oversized_text_is_refused():
    with pytest.raises(NumeracyError, match="limit is 100,000"):
        find_numbers("1" * 100_001)


@pytest.mark.parametrize("text", ["", "Not commutable", "5 apples", "1 2", "nan", "3 10/2"])
def test_only_a_lone_number_parses(text):
    with pytest.raises(NumeracyError, match="not a number"):
        parse_number(text)


def test_halves_round_away_from_zero():
    assert round_half_up(Fraction("0.125"), 2) == Fraction("0.13")
    assert round_half_up(Fraction("-0.125"), 2) == Fraction("-0.13")
