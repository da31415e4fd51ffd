"""Inferable Number Prediction: which numbers of a text follow from its table or passage, and why.

Each such number can be masked, to make one example. docs/pretraining.md has the rules.
"""

import math
import re
from collections import Counter
from collections.abc import Iterator
from fractions import Fraction
from functools import cached_property, lru_cache
from itertools import combinations
from random import Random
from typing import Literal, NamedTuple

from numeracy.data.documents import Context, Document, sentences
from numeracy.data.downstream import LABELS
from numeracy.numbers.mentions import Mention, find_mentions

# What may follow besides a copy: nothing, the years between two dates, or any of four operations.
Rule = Literal["copy", "years", "arithmetic"]
Place = tuple[int, int]

_FIGURE = re.compile(
    r"[^\w.]*?([-\u2212]?)(\d{1,3}(?:,\d{3})+(?:\.\d+)?|\d*\.?\d+(?:[eE][-+]?\d\d?)?)"
    r"(?:\W*| ?[a-zA-Z]{1,3})"
)
_SPREAD = re.compile(r"\s*(?:±|\+/-|\().*")
_YEAR = re.compile(r"(?<![\d,.])(?:1\d|20)\d\d(?![,.]?\d)")
_POINTER = re.compile(
    r"(?i)\b(?:tables?|fig(?:ure)?s?\.?|sections?|experiments?|tasks?|rows?|columns?"
    r"|eq(?:uation)?\.?|al\.,?) ?\(?$"
)
_EXTREMES = {
    "maximum": (
        max,
        re.compile(r"(?i)\b(?:highest|largest|greatest|most|best|top|max\w*|longest)\b"),
    ),
    "minimum": (
        min,
        re.compile(r"(?i)\b(?:lowest|smallest|least|fewest|worst|best|min(?:im\w+)?|shortest)\b"),
    ),
}
_TOTAL = re.compile(r"(?i)(?:grand )?totals?\W*")
_FULL_WIDTH = {code + 0xFEE0: code for code in range(0x21, 0x7F)}
_LONGEST = 30


class Reason(NamedTuple):
    """How a number follows from a context: the kind of inference, and its cells.

    `cells` are the rows and columns of its sources, counted from 0, in the operation's order.
    """

    kind: str
    cells: tuple[Place, ...]


def quantities(text: str) -> list[Mention]:
    """The numbers in digits, but for "Table 3" and its like, and the parts of names or dates."""
    return [
        mention
        for mention in find_mentions(text)
        if mention.kind in ("digits", "percent", "numbered")
        and not text[mention.start].isalpha()
        and not _POINTER.search(text, max(mention.start - 12, 0), mention.start)
    ]


class Inferences:
    """All that follows from one context."""

    def __init__(self, context: Context, rule: Rule) -> None:
        self.rule = rule
        self._cells = {
            (r, c): text.translate(_FULL_WIDTH)
            for r, row in enumerate(context.rows)
            for c, text in enumerate(row)
        }

    @cached_property
    def copies(self) -> dict[Fraction, list[Place]]:
        found: dict[Fraction, list[Place]] = {}
        for place, text in self._cells.items():
            for mention in find_mentions(text):
                before = text[max(mention.start - 1, 0) : mention.start]
                for value in () if before.isalpha() else dict.fromkeys(mention.values):
                    found.setdefault(value, []).append(place)
        return found

    def reason(self, value: Fraction, sentence: str = "") -> Reason | None:
        """The simplest way in which a value follows, if any does.

        A copy is a maximum or minimum if it is one, and the sentence says so.
        """
        if value not in self.copies:
            hundredths = 100 * value
            return self._results.get(int(hundredths)) if hundredths.denominator == 1 else None
        for kind, (extreme, cue) in _EXTREMES.items():
            for place in self.copies[value] if cue.search(sentence) else ():
                column = self._column(place[1])
                if len(column) > 1 and self._figures.get(place) == extreme(column) == float(value):
                    return Reason(kind, (place,))
        return Reason("copy", (self.copies[value][0],))

    def _column(self, column: int) -> set[float]:
        """A column's figures, but for a total."""
        own = ((row, figure) for (row, c), figure in self._figures.items() if c == column)
        return {figure for row, figure in own if not _TOTAL.fullmatch(self._cells[row, 0])}

    @cached_property
    def _figures(self) -> dict[Place, float]:
        """The cells that operations may use: a lone figure, or under "years" a lone year."""
        figures = {}
        for place, text in self._cells.items() if self.rule != "copy" else ():
            if self.rule == "years":
                if len(years := set(_YEAR.findall(text))) == 1:
                    figures[place] = float(years.pop())
            elif len(bare := _SPREAD.sub("", text)) <= _LONGEST and (
                found := _FIGURE.fullmatch(bare)
            ):
                figures[place] = float(("-" if found[1] else "") + found[2].replace(",", ""))
        return figures

    @cached_property
    def _results(self) -> dict[int, Reason]:
        """What the operations on two cells give, by value in hundredths.

        Zero is left out, since any tiny quotient would give it.
        """
        results: dict[int, Reason] = {}
        for kind in ("difference", "sum", "quotient", "product")[
            : 1 if self.rule == "years" else 4
        ]:
            for first, second in self._pairs():
                a, b = self._figures[first], self._figures[second]
                if kind == "difference":
                    made = [(a - b, first, second) if a > b else (b - a, second, first)]
                elif kind == "quotient":
                    made = [(a / b, first, second), (b / a, second, first)] if a and b else []
                else:
                    made = [(a + b if kind == "sum" else a * b, first, second)]
                for result, *cells in made:
                    key = math.floor(100 * result + 0.5 + 1e-7)  # a half goes up, as on paper
                    if key > 0 and key not in results:
                        results[key] = Reason(kind, tuple(cells))
        return results

    def _pairs(self) -> Iterator[tuple[Place, Place]]:
        """The pairs of cells within each column, and then within each row."""
        for axis in (1, 0):
            lines: dict[int, list[Place]] = {}
            for place in self._figures:
                lines.setdefault(place[axis], []).append(place)
            for line in lines.values():
                yield from combinations(line, 2)


MASK = "<mask>"
_SIGNS = {"difference": "minus", "sum": "plus", "quotient": "divided by", "product": "times"}
_NOT_ENTAILED = {((LABELS["C"],),), ((LABELS["N"],),)}
_LONGEST_SENTENCE = 5000
_WORD = re.compile(r"\b[^\W\d_]+\b")

inferences = lru_cache(maxsize=8)(Inferences)  # neighbouring texts share a context


class Masked(NamedTuple):
    """A sentence with one number masked, its context, and how the number follows."""

    group: str
    context: Context
    text: str
    answer: str
    reason: Reason

    @property
    def explanation(self) -> str:
        named = [self._named(place) for place in self.reason.cells]
        if self.reason.kind in _SIGNS:
            return f" {_SIGNS[self.reason.kind]} ".join(named)
        return (
            f"a copy from {named[0]}"
            if self.reason.kind == "copy"
            else f"the {self.reason.kind} of its column, {named[0]}"
        )

    def _named(self, place: Place) -> str:
        (r, c), context = place, self.context
        if context.prose:
            return f"sentence {r + 1}"
        labels = [
            context.rows[r][0] if c else "",
            context.header[c] if c < len(context.header) else "",
        ]
        return f"{context.rows[r][c]} ({', '.join(filter(None, labels)) or f'row {r + 1}'})"


def with_word_masked(masked: Masked) -> Masked:
    """A control for an example: the mask falls at random on one of its sentence's words.

    The word is one that the context has, and the number counts as one. Without that, a model would
    never learn that a mask may hide a number, and any number at all would beat it.
    """
    sentence = masked.text.replace(MASK, masked.answer)
    numbers, known = find_mentions(sentence), set(_WORD.findall(str(masked.context).lower()))
    counts = Counter(_WORD.findall(sentence.lower()))
    words = [
        word
        for word in _WORD.finditer(sentence)
        if word[0].lower() in known
        and counts[word[0].lower()] == 1
        and not any(n.start < word.end() and word.start() < n.end for n in numbers)
    ]
    if not (word := Random(masked.text).choice([None, *words])):
        return masked
    text = sentence[: word.start()] + MASK + sentence[word.end() :]
    return masked._replace(text=text, answer=word[0], reason=Reason("word", ()))


def maskings(document: Document, rule: Rule, rows: int | None = None) -> Iterator[Masked | str]:
    """For each number of the text, its example or the reason why it has none.

    With `rows`, the context is first cut to that many, so the number follows from what is left.
    """
    for sentence in sentences(document.text):
        if len(sentence) > _LONGEST_SENTENCE:
            yield f"its sentence has more than {_LONGEST_SENTENCE:,} characters"
            continue
        numbers = quantities(sentence)
        context = document.context.about(sentence, rows) if rows and numbers else document.context
        for mention in numbers:
            value, before, after = (
                mention.values[0],
                sentence[: mention.start],
                sentence[mention.end :],
            )
            if rule == "years" and document.answers in _NOT_ENTAILED:
                yield "its hypothesis is not entailed"
            elif MASK in sentence:
                yield f"its sentence already has a {MASK}"
            elif (reason := inferences(context, rule).reason(value, sentence)) is None:
                yield "it does not follow from the context"
            elif sum(value in other.values for other in find_mentions(sentence)) > 1:
                yield "its sentence shows it again, which would give it away"
            else:
                written = sentence[mention.start : mention.end]
                yield Masked(document.group, context, before + MASK + after, written, reason)
