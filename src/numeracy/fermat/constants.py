"""The numbers that a question implies without showing them: 7 for days and weeks, 2 for "twice"."""

import re
from collections import defaultdict
from fractions import Fraction

from numeracy.numbers.mentions import Mention

_DAY = "days? daily nights?"
_WEEK = "weeks? weekly"
_MONTH = "months? monthly"
_YEAR = "years? yearly annual(?:ly)?"
_HOUR = "hours? hourly mph"
_MINUTE = "minutes? mins?"
_FOOT = "foot feet"

# The values, and the words that imply them: one word of each group must be in the question.
_CUES = (
    ("2 0.5", "twice doubled? doubles halved perimeter"),
    ("3", "thrice tripled? triples thirds"),
    ("4", "quadrupled? quadruples"),
    ("12", "dozens?"),
    ("10", "decades?"),
    ("100", "century centuries"),
    ("100 0.01", "percent percentage"),
    ("100 0.01", "cents? penny pennies pence", r"dollars? euros? pounds? [$£€]"),
    ("7", _DAY, _WEEK),
    ("5", "weekdays?"),
    ("2", "weekends?"),
    ("30", _DAY, _MONTH),
    ("365", _DAY, _YEAR),
    ("4", _WEEK, _MONTH),
    ("52", _WEEK, _YEAR),
    ("12", _MONTH, _YEAR),
    ("24", _HOUR, _DAY),
    ("60", _MINUTE, _HOUR),
    ("60", "seconds", _MINUTE),
    ("3600", "seconds", _HOUR),
    ("12", "inch inches", _FOOT),
    ("3", "yards?", _FOOT),
    ("16", "ounces? oz", "pounds? lbs?"),
    ("100", "centimet(?:er|re)s? cm", "met(?:er|re)s? m"),
    ("1000", "kilomet(?:er|re)s? km", "met(?:er|re)s? m"),
    ("1000", "kilograms? kg", "grams? g"),
    ("1000", "millilit(?:er|re)s? ml", "lit(?:er|re)s?"),
)
# These words stand more often without their number than with it.
_HINTS = (
    ("2 0.5", "half halves pairs? couple both"),
    ("3", "tricycles? triangles?"),
    ("4 0.25 25", "quarters?"),
    ("10 0.1", "dimes?"),
    ("5 0.05", "nickels?"),
    ("100 0.01", "cents? penny pennies pence"),
    ("7", _WEEK),
    ("2 4 6 8", "legs paws"),
    ("2 4", "wheels tires tyres"),
)


def _by_value(cues: tuple[tuple[str, ...], ...]) -> dict[Fraction, list[re.Pattern[str]]]:
    patterns = defaultdict(list)
    for values, *groups in cues:
        each = (rf"(?=.*(?<![a-z])(?:{'|'.join(words.split())})(?![a-z]))" for words in groups)
        pattern = re.compile("".join(each), re.IGNORECASE | re.DOTALL)
        for value in values.split():
            patterns[Fraction(value)].append(pattern)
    return dict(patterns)


_PARTS = ("third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth")
_IMPLIED = _by_value(
    _CUES + tuple((str(n), rf"(?:a|one|two|three)\W{part}s?") for n, part in enumerate(_PARTS, 3))
)
_HINTED = _by_value(_HINTS)


def is_implied(value: Fraction, question: str, mentions: list[Mention]) -> bool:
    """Whether words, a percentage or a fraction of the question could be the source of a value."""
    for mention in mentions:
        if mention.kind == "compound" and value in mention.values:
            return True
        if mention.kind == "percent":
            (rate,) = mention.values
            shares = (rate, 100 - rate, 100 + rate, 100, 1)
            if value in shares or 100 * value in shares:
                return True
    return any(pattern.match(question) for pattern in _IMPLIED.get(value, ()))


def is_hinted(value: Fraction, question: str) -> bool:
    """Weaker: enough to explain a constant, but not to rival a number that the question shows."""
    return any(pattern.match(question) for pattern in _HINTED.get(value, ()))
