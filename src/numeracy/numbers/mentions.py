"""Where a question's numbers stand, and which of them are quantities that a view may rewrite."""

import re
from collections.abc import Iterator
from fractions import Fraction
from typing import Literal, NamedTuple

from numeracy.numbers.reading import find_numbers
from numeracy.numbers.words import cardinals

# digits: 12, 1,200, $5.50.  words: twelve.  numbered: room 12, in 2019, which may be a name.
# percent: 20%.  compound: 3/4, -5, 2 million, which are quantities of more than one part.
# label: 3rd, 7:30, mp3, 12/05/2020, "one", "those two", which are not quantities.
Kind = Literal["digits", "words", "numbered", "percent", "compound", "label"]

_PLAIN = r"(?:[1-9]\d{0,2}(?:(?:,\d{3})+|(?:\ \d{3})+)(?!\d)|\d+)(?:\.\d+)?|\.\d+"
# Fewer than words.SCALES, since another would change which numbers the recorded runs masked.
_SCALE = "hundred|thousand|million|billion"
_MENTION = re.compile(
    rf"""
    (?=[-\d.\u2212¼-¾⅐-⅞])  # for speed alone
    (?: (?P<label>
        (?: (?<=[a-z^]) (?<!\dx) | (?<=[a-z]-) ) \d+ (?:[.,]\d+)*
      | \d+ (?: (?::\d+)+ | (?:/\d+){{2,}} | (?:-\d+){{2,}} | (?:\.\d+){{2,}} )
      | \d[\d,]* (?:st|nd|rd|th)\b
      | \d\d? (?:\.\d\d)? (?=\ ?(?:[ap]\.?m\b|o['\u2019]clock))
    )
    | (?P<compound>
        (?:\d+\ )? \d+\ ?/\ ?\d+ | (?:\d+\ ?)? [¼-¾⅐-⅞]
      | (?<![^\s(]) (?<!\d\ ) [-\u2212] [$£€]? (?:{_PLAIN})
      | (?>{_PLAIN}) (?: \ (?:{_SCALE}|and\ a\ half)\b | e[-+]?\d+ | k\b | (?=\^) )
    )
    | (?:(?<![\w.])|(?!\.)) (?P<digits>{_PLAIN}) )
    """,
    re.IGNORECASE | re.VERBOSE,
)
_PERCENT = re.compile(r" ?(?:%|per ?cent\b)", re.IGNORECASE)
_NUMBERED = re.compile(
    r"(?:#|\b(?:no\.|room|route|grade|chapter|page|level|platform|gate|flight|size"
    r"|january|february|march|april|june|july|august|september|october|november"
    r"|december)) ?$",
    re.IGNORECASE,
)
_YEAR = re.compile(r"\b(?:in|since|by|from|until|of) (?:1[5-9]|20)\d\d$", re.IGNORECASE)
_PART_OF_MORE = re.compile(
    r"[ -](?:halves|half|(?:third|quarter|fourth|fifth|sixth|seventh|eighth|ninth|tenth)s?"
    r"|first|and a half|o['\u2019]clock|[ap]\.m\.|pm)(?!\w)",
    re.IGNORECASE,
)
_SUMS_UP = re.compile(r"\b(?:the|these|those) two$", re.IGNORECASE)
_LONGEST = 40


class Mention(NamedTuple):
    """A number as a question shows it: where it stands, its kind and its value.

    `values` holds one value, or for a compound or a label each value that it could give.
    """

    start: int
    end: int
    kind: Kind
    values: tuple[Fraction, ...]


def find_mentions(question: str) -> list[Mention]:
    """Every number, from left to right."""
    question = re.sub(r"[^\S\n\t]", " ", question)  # no-break spaces, from a web page
    found = list(_in_digits(question))
    found += [
        word
        for word in _in_words(question)
        if not any(word.start < other.end and other.start < word.end for other in found)
    ]
    return sorted(found)


def _in_digits(question: str) -> Iterator[Mention]:
    for match in _MENTION.finditer(question):
        start, end = match.span()
        if end - start > _LONGEST:
            yield Mention(start, end, "label", ())
        elif match["digits"]:
            kind: Kind = "digits"
            if _PERCENT.match(question, end):
                kind = "percent"
            elif _NUMBERED.search(question, max(start - 12, 0), start) or _YEAR.search(
                question, max(start - 8, 0), end
            ):
                kind = "numbered"
            yield Mention(start, end, kind, (Fraction(re.sub(r"[^\d.]", "", match[0])),))
        else:
            yield Mention(start, end, "label" if match["label"] else "compound", _parts(match[0]))


def _in_words(question: str) -> Iterator[Mention]:
    for start, end in cardinals(question):
        values = tuple(number.value for number in find_numbers(question[start:end]))
        kind: Kind = "words"
        if len(values) != 1 or _PART_OF_MORE.match(question, end):
            kind = "compound"
        elif _PERCENT.match(question, end):
            kind = "percent"
        elif values[0] == 1 or _SUMS_UP.search(question, max(start - 7, 0), end):
            kind = "label"
        yield Mention(start, end, kind, values)


def _parts(text: str) -> tuple[Fraction, ...]:
    parts = [Fraction(part) for part in re.findall(r"\d+(?:\.\d+)?", text.replace(",", ""))]
    whole = [abs(number.value) for number in find_numbers(re.sub(" ?/ ?", "/", text))]
    if ":" in text:
        whole.append(parts[0] + parts[1] / 60)
    if text[-1] in "kK":
        whole.append(1000 * parts[0])
    return (*whole, *parts)
