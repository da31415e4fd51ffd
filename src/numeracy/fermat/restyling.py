"""Writing a question's numbers in another form, with their values kept: 5 as 5.0, 5.00 or five."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from itertools import pairwise

from numeracy.fermat.binding import Unsound
from numeracy.numbers.mentions import Mention
from numeracy.numbers.reading import find_numbers
from numeracy.numbers.writing import in_words, plain

_CURRENCIES = {"$": "dollars", "£": "pounds", "€": "euros"}
_SIGN = re.compile(r"(?<![A-Za-z])[$£€] ?$")
_ARTICLE = re.compile(r"\b(?:an?|many) $", re.IGNORECASE)  # "a $5 bill"
_TOUCHING = re.compile(r"[\s,.-]*(?:and |point |a )?", re.IGNORECASE)
_YEAR = re.compile(r"(?<![$£€])(?<![$£€] )(?:19|20)\d\d")
_BEFORE_A_YEAR = re.compile(r"\b(?:in|since|until|year) $", re.IGNORECASE)
_ABBREVIATED = re.compile(
    r"[$£€] ?[\d.,]+ ?(?i:[mbt]|k)\b|[\d.,]+(?:[MB]| ?(?i:[mbt]n|mil|trillion|lakhs?|crores?))\b"
)
_TABLE_ROW = re.compile(r"[^\d\s],\S|\d,[^\d\s]|\d,\d\d?\b|\d{4},\d")
_PLACES = {"Fixed 1dp": 1, "Fixed 2dp": 2}

# The start and end of some text, and what replaces it.
Edit = tuple[int, int, str]


def is_money(question: str, mention: Mention) -> bool:
    return mention.kind == "digits" and bool(_sign_before(question, mention.start))


def _sign_before(text: str, start: int) -> str:
    found = _SIGN.search(text[max(start - 3, 0) : start])
    return found[0] if found else ""


def is_year_or_abbreviated(question: str, mention: Mention) -> bool:
    """Whether a number may be a year, or has a scale that is written short, as in $1.2M."""
    start, end = mention.start, mention.end
    if _YEAR.fullmatch(question, start, end):
        return mention.values[0] % 50 > 0 or bool(_BEFORE_A_YEAR.search(question, 0, start))
    starts = range(max(start - 2, 0), start + 1)
    return any((m := _ABBREVIATED.match(question, at)) and m.end() > end for at in starts)


def is_verbatim(question: str, mention: Mention) -> bool:
    """Whether a number that no equation vouches for must be left as it is written.

    320,410 may be two cells of a table, and so may 320 410.
    """
    written = question[mention.start : mention.end]
    is_cells = re.search(r"\d\s\d", written) or ("," in written and _TABLE_ROW.search(question))
    return bool(is_cells) or is_year_or_abbreviated(question, mention)


def restyled(question: str, quantities: Sequence[Mention], view: str) -> str:
    """A question in a Fixed view or in Worded. A number with more decimals keeps them."""
    if view == "Worded":
        return edited(question, _worded(question, quantities))
    return edited(
        question, ((m.start, m.end, plain(m.values[0], _PLACES[view])) for m in quantities)
    )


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
        if money := _sign_before(text, start):
            start, unit = start - len(money), _CURRENCIES[money[0]]
            if not text[end:].lstrip().startswith(unit[:-1]):
                single = mention.values[0] == 1 or _ARTICLE.search(text, 0, start)
                words += " " + (unit[:-1] if single else unit)
        elif percent := re.match(r"\s?%", text[end:]):
            end, words = end + len(percent[0]), f"{words} percent"
        yield start, end, words + (" " if text[end : end + 1].isalpha() else "")
