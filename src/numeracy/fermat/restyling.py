"""Writing a question's numbers in another form, with their values kept: 5 as 5.0, 5.00 or five."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from itertools import pairwise

from numeracy.fermat.binding import Unsound
from numeracy.numbers.mentions import Mention, find_mentions
from numeracy.numbers.reading import find_numbers
from numeracy.numbers.writing import in_words, plain

_CURRENCIES = {"$": "dollars", "£": "pounds", "€": "euros"}
_ARTICLE = re.compile(r"\b(?:an?|many) $", re.IGNORECASE)  # "a $5 bill"
_TOUCHING = re.compile(r"[\s,.-]*(?:and |point |a )?", re.IGNORECASE)
_PLACES = {"Fixed 1dp": 1, "Fixed 2dp": 2}

# The start and end of some text, and what replaces it.
Edit = tuple[int, int, str]


def restyled(question: str, quantities: Sequence[Mention], view: str) -> str:
    """A question in a Fixed view or in Worded. A number with more decimals keeps them."""
    if view == "Worded":
        return edited(question, _worded(question, quantities))
    return edited(
        question, ((m.start, m.end, plain(m.values[0], _PLACES[view])) for m in quantities)
    )


def restyled_alone(question: str, view: str) -> str:
    """The same for a question with no equation, of which every quantity in digits is rewritten."""
    mentions = find_mentions(question)
    if not (quantities := [m for m in mentions if m.kind in ("digits", "percent")]):
        raise Unsound("the question has no plain number in digits")
    written = restyled(question, quantities, view)
    if is_crowded(question, mentions):
        check_shows(written, (mention.values[0] for mention in quantities))
    return written


def is_crowded(question: str, mentions: Sequence[Mention]) -> bool:
    """Whether two numbers stand side by side, so that 20 and 5 would become "twenty five"."""
    return any(_TOUCHING.fullmatch(question, a.end, b.start) for a, b in pairwise(mentions))


def check_shows(question: str, needed: Iterable[Fraction]) -> None:
    if Counter(needed) - Counter(number.value for number in find_numbers(question)):
        raise Unsound("two neighbouring numbers would read as one")


def edited(text: str, edits: Iterable[Edit]) -> str:
    pieces, at = [], 0
    for start, end, written in edits:
        before = text[start - 1 : start]  # "rope.5 m" and "3x4" need a space in some views
        gap = " " if before == "." or (before.isalpha() and not written[0].isdigit()) else ""
        pieces += [text[at:start], gap, written]
        at = end
    return "".join([*pieces, text[at:]])


def _worded(text: str, quantities: Sequence[Mention]) -> Iterator[Edit]:
    for mention in quantities:
        start, end, words = mention.start, mention.end, in_words(mention.values[0])
        if money := re.search(r"(?<![A-Za-z])[$£€] ?$", text[max(start - 3, 0) : start]):
            start, unit = start - len(money[0]), _CURRENCIES[money[0][0]]
            if not text[end:].lstrip().startswith(unit[:-1]):
                single = mention.values[0] == 1 or _ARTICLE.search(text, 0, start)
                words += " " + (unit[:-1] if single else unit)
        elif percent := re.match(r"\s?%", text[end:]):
            end, words = end + len(percent[0]), f"{words} percent"
        yield start, end, words + (" " if text[end : end + 1].isalpha() else "")
