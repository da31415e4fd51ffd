"""English number words, turned into digits."""

import re
from decimal import Decimal

from text_to_num import alpha2digit

# Stands on both sides of a converted number, so that "five 300" is not read as 5 300.
FENCE = "\x00"
SCALES = {
    "hundred": 10**2,
    "thousand": 10**3,
    "lakh": 10**5,
    "million": 10**6,
    "crore": 10**7,
    "billion": 10**9,
    "trillion": 10**12,
}

_DIGIT = "zero|one|two|three|four|five|six|seven|eight|nine"
_SMALL = (
    f"{_DIGIT}|ten|eleven|twelve|thirteen|fourteen|fifteen|sixteen|seventeen|eighteen|nineteen"
    "|twenty|thirty|forty|fifty|sixty|seventy|eighty|ninety"
)
_SCALE = "|".join(SCALES)
_RUN = re.compile(
    rf"""
    \b(?:
      (?:each|every|no|any|which|this|that|another)\ one\b(?![ -](?:{_SCALE}|point)\b)
    | one\ another\b
    | (?P<run>
          (?:{_SMALL}|a(?=\ (?:{_SCALE})\b))\b
          (?: [ -](?:{_SCALE})\b (?:\ and(?=\ (?:{_SMALL})\b))?
            | (?:(?<=thousand)|(?<=illion)),(?=\ (?:{_SMALL})\b)
            | [ -](?:{_SMALL})\b
          )*
          (?:\ point(?:\ (?:{_DIGIT})\b)+)?
      )
    )
    """,
    re.IGNORECASE | re.VERBOSE,
)


def cardinals(text: str) -> list[tuple[int, int]]:
    """Where each run of number words starts and ends."""
    return [match.span() for match in _RUN.finditer(text) if match["run"]]


def spell_in_digits(text: str) -> str:
    """The text with its number words replaced by digits.

    Cardinals become fenced digits. Ordinals, and "one" as a pronoun, stay words.
    """

    def convert(match: re.Match[str]) -> str:
        if not match["run"]:
            return match[0]
        return " ".join(FENCE + number + FENCE for number in _in_digits(match["run"].lower()))

    return _RUN.sub(convert, text)


def _in_digits(run: str) -> list[str]:
    """text2num leaves some scales as words, so those are multiplied out here."""
    written = alpha2digit(run.replace(",", "").replace("-", " "), "en", 0)
    numbers: list[Decimal] = []
    last_scale = 0
    for digits, word in re.findall(rf"([\d.]*\d|\ba(?= [a-z])) ?({_SCALE})?", written):
        value = Decimal(1 if digits == "a" else digits) * SCALES.get(word, 1)
        numbers.append(value + (numbers.pop() if value < last_scale else 0))
        last_scale = SCALES.get(word, 0)
    return [f"{number:f}" for number in numbers]
