"""Finding the numbers in a text, with their exact values. docs/scoring.md gives the rules."""

import re
import unicodedata
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from numeracy.errors import NumeracyError
from numeracy.numbers.words import FENCE, SCALES, spell_in_digits

MOST_CHARACTERS = 100_000

_GAP = r"[ \u00a0\u2009\u202f]"
_MINUS = r"[-\u2212\u2013]"
_SCALE = "|".join(SCALES)
_NUMBER = re.compile(
    rf"""
    (?<=[a-z])\^\d                                          # a unit's power, as in m^2
    |
    (?=[\d.$£€{FENCE}¼-¾⅐-⅞]|{_MINUS}|neg|min)              # for speed alone
    (?P<sign>
        (?<![\w)%.{FENCE}-]) (?<![\d)%{FENCE}]\ ) {_MINUS}  # after a number it subtracts
      | \bnegative[ ]
      | (?:^|(?<=\bis\ )|(?<=\bto\ )|(?<=\bwas\ )|(?<=[=:]\ )) minus[ ]
    )?
    [$£€]? {FENCE}?
    (?:
        (?:(?P<whole>\d+)\ )? (?<![\d/]) (?P<top>\d+) / (?P<bottom>[1-9]\d*) (?![\d/]|[.,]\d)
      | (?:(?P<units>\d+)\ ?)? (?P<glyph>[¼-¾⅐-⅞])
      | (?P<digits>
            (?: [1-9]\d{{0,2}} (?: (?:,\d{{3}})+ | (?:{_GAP}\d{{3}})+ ) (?!\d) | \d+ ) (?:\.\d+)?
          | (?<![\w.]) \.\d+
        )
        (?P<exponent>e[-+]?\d\d?(?!\d))?
    )
    {FENCE}?
    (?P<half>\ and\ a\ half\b)?
    (?P<scale>(?:\ (?a:{_SCALE})\b){{0,2}})
    """,
    re.IGNORECASE | re.VERBOSE,
)
_LATEX_FRACTION = re.compile(r"(\d?)\\[dt]?frac\{(\d+)\}\{(\d+)\}")


class Number(NamedTuple):
    """`places` is how many decimals it was written with."""

    value: Fraction
    places: int


def find_numbers(text: str) -> list[Number]:
    """Every number, in digits or in words, from left to right."""
    return [number for match in _NUMBER.finditer(_plain(text)) for number in _read(match)]


@lru_cache(maxsize=32768)
def parse_number(text: str) -> Number:
    """The value of a text that is one number and nothing else."""
    match = _NUMBER.fullmatch(_plain(text.strip()))
    if match is None or len(numbers := _read(match)) != 1:
        raise NumeracyError(f"{text[:40]!r} is not a number.")
    return numbers[0]


def round_half_up(value: Fraction, places: int) -> Fraction:
    rounded = Fraction(int(abs(value) * 10**places + Fraction(1, 2)), 10**places)
    return -rounded if value < 0 else rounded


def _plain(text: str) -> str:
    if len(text) > MOST_CHARACTERS:
        raise NumeracyError(
            f"The text has {len(text):,} characters, and the limit is {MOST_CHARACTERS:,}."
        )
    text = _LATEX_FRACTION.sub(lambda m: f"{m[1]} {m[2]}/{m[3]}".lstrip(), text)
    return spell_in_digits(text.replace("{,}", ","))


def _read(match: re.Match[str]) -> list[Number]:
    if match[0].startswith("^"):
        return []
    sign, places, before = -1 if match["sign"] else 1, 0, []
    if match["digits"]:
        written = Decimal(re.sub(r"[^\d.]", "", match["digits"]) + (match["exponent"] or ""))
        value, places = Fraction(written), -int(written.as_tuple().exponent)
    elif match["glyph"]:
        part = Fraction(unicodedata.numeric(match["glyph"])).limit_denominator(10)
        value = _integer(match["units"]) + part
    else:
        value = _integer(match["top"]) / _integer(match["bottom"])
        if value < 1:
            value += _integer(match["whole"])
        elif match["whole"]:  # "3 10/2" is not a mixed number, but two numbers
            before, sign = [Number(sign * _integer(match["whole"]), 0)], 1
    if match["half"]:
        value += Fraction(1, 2)
    for word in match["scale"].casefold().split():
        value, places = value * SCALES[word], 0
    return [*before, Number(sign * value, max(places, 0))]


def _integer(digits: str | None) -> Fraction:
    return Fraction(Decimal(digits or 0))  # int() refuses more than 4,300 digits
