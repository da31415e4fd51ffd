"""Inferable Number Prediction: a sentence with one number masked, and why it follows."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from numeracy.data.documents import Context, Document, sentences
from numeracy.data.downstream import LABELS
from numeracy.numbers.mentions import find_mentions
from numeracy.pretraining.inference import Inferences, Place, Reason, Rule, quantities

MASK = "<mask>"
_SIGNS = {"difference": "minus", "sum": "plus", "quotient": "divided by", "product": "times"}
_NOT_ENTAILED = {((LABELS["C"],),), ((LABELS["N"],),)}
_LONGEST_SENTENCE = 5000

inferences = lru_cache(maxsize=8)(Inferences)  # neighbouring texts share a context


class Masked(NamedTuple):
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
