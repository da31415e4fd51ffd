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
# These words stand more often without their number than with it. It could only be a factor.
_FACTORS = (
    ("2 0.5", "half halves pairs? couple both twins"),
    ("7", _WEEK),
)
_COINS = (
    ("4 0.25 25", "quarters?"),
    ("10 0.1", "dimes?"),
    ("5 0.05", "nickels?"),
    ("100 0.01", "cents? penny pennies pence"),
)
# How many parts a well-known thing has.
_PARTS_OF_THINGS = (
    ("3", "tricycles? triangles?"),
    ("2 4 6 8", "legs paws"),
    ("2 4", "wheels tires tyres"),
)
# As those, but too loose to show that a number which the question lacks is no mistake.
_RIVALS = (
    ("2", "eyes ears wings horns hands arms bicycles?"),
    ("3 4", "hooves wheels tires tyres"),
    (
        "2 4",
        "feet",
        "animals? birds? cats? chickens? cows? dogs? ducks? hens? horses? people pigs?",
    ),
    ("8", "octopus(?:es)? spiders? tentacles"),
    ("5 10 20", "fingers toes"),
    ("4", "squares? rectangles?", "perimeter sides corners around"),
    ("5", "pentagons?"),
    ("6", "hexagons?"),
    ("8", "octagons?"),
    ("6 8 12", "cubes? dice", "faces sides edges corners surface"),
    ("14", "fortnights?"),
    ("4 13 52", "decks?"),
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
_HINTED = _by_value(_FACTORS + _COINS + _PARTS_OF_THINGS)
_KNOWN = _by_value(_COINS + _PARTS_OF_THINGS + _RIVALS)
_SMALL_COUNTS = range(2, 25)
_COUNTED = re.compile(
    r"\bhow many (?:more |total )?([a-z]{3,})\b[^.?]*\b(?:have|has|there)\b", re.IGNORECASE
)
_STATES_A_RATE = re.compile(r"\b(?:each|every|per|apiece|times|rows?)\b", re.IGNORECASE)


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
    """Whether words of the question explain a constant that it does not show.

    This is a weaker test than `is_implied`.
    """
    return any(pattern.match(question) for pattern in _HINTED.get(value, ()))


def needs_unstated_rate(value: Fraction, question: str) -> bool:
    """Whether a small factor may be a fact about the world, as in "how many arms do 6 starfish
    have?". The thing that is counted is then new to the story, and no word states a rate."""
    counted = _COUNTED.findall(question)
    return (
        value in _SMALL_COUNTS
        and bool(counted)
        and question.lower().count(counted[-1].lower()[:-2]) == 1
        and not _STATES_A_RATE.search(question)
    )


def is_common_knowledge(value: Fraction, question: str) -> bool:
    """Whether the question names a thing that has this value, as a cat has 4 legs."""
    return any(pattern.match(question) for pattern in _KNOWN.get(value, ()))
