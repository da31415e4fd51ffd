"""A text with the table or passage that it is about."""

import re
from typing import NamedTuple

_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\b[A-Z]\.)(?<!\bSt\.)(?<!\bvs\.)\s+(?=[A-Z\"'(])")


class Context(NamedTuple):
    """A table. A passage is `prose`, with a row of one cell for each sentence."""

    rows: tuple[tuple[str, ...], ...]
    header: tuple[str, ...] = ()
    caption: str = ""
    prose: bool = False

    @classmethod
    def of_passage(cls, passage: str) -> "Context":
        return cls(tuple((sentence,) for sentence in sentences(passage)), prose=True)

    def __str__(self) -> str:
        """As a model reads it."""
        if self.prose:
            return " ".join(sentence for (sentence,) in self.rows)
        rows = (" ".join(["<R>", *(f"<C> {c}" for c in row)]) for row in (self.header, *self.rows))
        return " ".join(
            [*(r for r in rows if r != "<R>"), *[f"<CAP> {self.caption}"] * bool(self.caption)]
        )

    def about(self, text: str, most: int | None) -> "Context":
        """The rows that share most words with the text, in their order.

        Numbers do not count, so a masked one does not pick its own source.
        """
        wanted = _words(text) - _words(self.caption)
        shared = [len(wanted & _words(" ".join(row))) for row in self.rows]
        best = sorted(range(len(shared)), key=lambda row: -shared[row])[:most]
        return self._replace(rows=tuple(self.rows[row] for row in sorted(best)))


class Document(NamedTuple):
    """`group` names its passage, table or paper. Each of the `answers` is right, and has spans."""

    group: str
    context: Context
    text: str
    answers: tuple[tuple[str, ...], ...] = ()


def sentences(text: str) -> list[str]:
    parts = (part for block in re.split(r"\n\s*\n", text) for part in _SENTENCE_END.split(block))
    return [" ".join(part.split()) for part in parts if part.strip()]


def _words(text: str) -> set[str]:
    """Their first five letters, so that "release" finds "released"."""
    return {word[:5] for word in re.findall(r"[^\W\d_]{3,}", text.lower())} - _COMMON


_COMMON = {"the", "and", "was", "were", "how", "many", "for", "has", "had", "that", "with", "than"}
