"""English number words, turned into digits."""

import re

from text_to_num import alpha2digit

# Stands on both sides of a converted number, so that "five 300" is not read as 5 300.
FENCE = "\x00"
SCALES = {"hundred": 10**2, "thousand": 10**3, "million": 10**6, "billion": 10**9}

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
    """Cardinals become fenced digits. Ordinals, and "one" as a pronoun, stay words."""

    def convert(match: re.Match[str]) -> str:
        if not match["run"]:
            return match[0]
        digits = alpha2digit(match["run"].lower().replace(",", "").replace("-", " "), "en", 0)
        return " ".join(FENCE + number + FENCE for number in re.findall(r"[\d.]+", digits))

    return _RUN.sub(convert, text)
