"""Finding the numbers in a text, with their exact values. docs/scoring.md gives the rules."""

import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from numeracy.errors import NumeracyError
from numeracy.numbers.words import FENCE, SCALES, spell_in_digits

MOST_CHARACTERS = 100_000
CURRENCIES = r"$\u00a2-\u00a5\u20a0-\u20c0"
FRACTION_SLASH = "\u2044"
# Follows each digit of the part of a decimal that repeats for ever.
OVERLINE = "\u0305"

_GAP = r"[ \u00a0\u2009\u202f]"
_MINUS = r"[-\u2212\u2013]"
_SCALE = "|".join(SCALES)
_DIGITS = rf"""
    (?: (?!0) \d{{1,3}} (?: (?:,\d{{3}})+ | (?:{_GAP}\d{{3}})+ | (?:[_'\u2019]\d{{3}})+ ) (?!\d)
      | (?!0) (?<!\d,) \d{{1,2}} (?:,\d\d){{1,7}} ,\d{{3}} (?!\d)  # in India: 1,25,000
      | \d+
    )
"""
_NUMBER = re.compile(
    rf"""
    (?<=[a-z])\^-?\d                                        # a unit's power, as in m^2
    |
    (?=[\d.{CURRENCIES}{FENCE}¼-¾⅐-⅞]|{_MINUS}|neg|min)     # for speed alone
    (?P<sign>
        (?<![a-z\d_)%.{FENCE}-]) (?<![\d)%{FENCE}]\ ) {_MINUS}  # after a number it subtracts
      | \bnegative[ ]
      | (?:^|(?<=\bis\ )|(?<=\bto\ )|(?<=\bwas\ )|(?<=[=:]\ )) minus[ ]
    )?
    [{CURRENCIES}]? {FENCE}?
    (?:
        (?:(?P<whole>\d+)\ )? (?<![\d/]) (?P<top>\d+) / (?P<bottom>[1-9]\d*) (?![\d/]|[.,]\d)
      | (?:(?P<units>\d+)\ (?:and\ )?|(?P<joined>\d+))? (?P<glyph>[¼-¾⅐-⅞])
      | (?:(?P<mixed>\d+)\ )?
        (?P<above>(?>{_DIGITS}(?:\.\d+)?)) {FRACTION_SLASH} (?P<below>{_DIGITS}(?:\.\d+)?)
      | (?P<steady>{_DIGITS}?\.\d*?) (?P<cycle>(?:\d{OVERLINE})+|\(\d+\))
      | (?P<digits> {_DIGITS} (?:\.\d+)? | (?<![\w.]) \.\d+ )
        (?: (?: e | \ ?[x*\u00d7\u00b7\u22c5]\ ?10\^ ) (?P<exponent>[-+]?\d\d?) (?!\d)
          | (?<=10)(?<![\d.,]10) \^ (?P<power>[-+]?\d\d?) (?!\d)
        )?
    )
    {FENCE}?
    (?P<half>\ and\ a\ half\b)?
    (?P<scale>(?:\ (?a:{_SCALE})\b){{0,2}})
    """,
    re.IGNORECASE | re.VERBOSE,
)


class Number(NamedTuple):
    """An exact value, and the number of decimal `places` that it was written with."""

    value: Fraction
    places: int


class Located(NamedTuple):
    """A number, and where it starts and ends in a text."""

    start: int
    end: int
    number: Number


def find_numbers(text: str) -> list[Number]:
    """Every number, in digits or in words, from left to right."""
    check_length(text)
    return [found.number for found in locate_numbers(spell_in_digits(text))]


@lru_cache(maxsize=32768)
def question_values(question: str) -> tuple[Fraction, ...]:
    """The values that a question shows, in order. The scorer and the audit both ask for them."""
    return tuple(number.value for number in find_numbers(question))


def locate_numbers(text: str) -> Iterator[Located]:
    """Every number of a text whose number words `spell_in_digits` has already replaced."""
    for match in _NUMBER.finditer(text):
        yield from (Located(*match.span(), number) for number in _read(match))


@lru_cache(maxsize=32768)
def parse_number(text: str) -> Number:
    """The value of a text that is one number and nothing else."""
    check_length(text)
    match = _NUMBER.fullmatch(spell_in_digits(text.strip()))
    if match is None or len(numbers := _read(match)) != 1:
        raise NumeracyError(f"{text[:40]!r} is not a number.")
    return numbers[0]


def round_half_up(value: Fraction, places: int) -> Fraction:
    top, bottom = value.as_integer_ratio()
    units = (2 * abs(top) * 10**places + bottom) // (2 * bottom)
    return Fraction(-units if top < 0 else units, 10**places)


def check_length(text: str) -> None:
    if len(text) > MOST_CHARACTERS:
        raise NumeracyError(
            f"The text has {len(text):,} characters, and the limit is {MOST_CHARACTERS:,}."
        )


def _read(match: re.Match[str]) -> list[Number]:
    if match[0].startswith("^"):
        return []
    sign, places, before = -1 if match["sign"] else 1, 0, []
    if match["power"]:
        value = Fraction(10) ** int(match["power"])
    elif match["digits"]:
        value, places = _decimal(match["digits"], match["exponent"])
    elif match["cycle"]:
        steady, cycle = _bare(match["steady"]), _bare(match["cycle"])
        shift = 10 ** len(steady.partition(".")[2])
        value = _value(f"0{steady}") + _value(cycle) / (shift * (10 ** len(cycle) - 1))
    elif match["glyph"]:
        part = Fraction(unicodedata.numeric(match["glyph"])).limit_denominator(10)
        value = _value(match["units"] or match["joined"]) + part
    else:
        whole, bottom = match["whole"] or match["mixed"], _value(match["bottom"] or match["below"])
        if not bottom:
            return []
        value = _value(match["top"] or match["above"]) / bottom
        if value < 1:
            value += _value(whole)
        elif whole:  # "3 10/2" is not a mixed number, but two numbers
            before, sign = [Number(sign * _value(whole), 0)], 1
    if match["half"]:
        value += Fraction(1, 2)
    for word in match["scale"].casefold().split():
        value, places = value * SCALES[word], 0
    return [*before, Number(value if sign > 0 else -value, max(places, 0))]


@lru_cache(maxsize=1024)  # an item's numbers recur in its question, its output and its gold
def _decimal(digits: str, exponent: str | None) -> tuple[Fraction, int]:
    """The value of some digits, and their decimal places, which an exponent can make negative."""
    written = Decimal(f"{_bare(digits)}e{exponent or 0}")
    return Fraction(written), -int(written.as_tuple().exponent)


def _bare(digits: str) -> str:
    return re.sub(r"[^\d.]", "", digits)


def _value(digits: str | None) -> Fraction:
    return Fraction(Decimal(_bare(digits or "0")))  # int() refuses more than 4,300 digits
