"""A text with the table or passage that it is about, and the reader of a user's own table."""

import csv
import io
import re
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from numeracy.data.records import RecordFile
from numeracy.errors import NumeracyError

_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\b[A-Z]\.)(?<!\bSt\.)(?<!\bvs\.)\s+(?=[A-Z\"'(])")


class Context(NamedTuple):
    """What a text is about: a table, or a passage of `prose` with one row for each sentence."""

    rows: tuple[tuple[str, ...], ...]
    header: tuple[str, ...] = ()
    caption: str = ""
    prose: bool = False

    @classmethod
    def of_passage(cls, passage: str) -> "Context":
        return cls(tuple((sentence,) for sentence in sentences(passage)), prose=True)

    def __str__(self) -> str:
        """The context as a model reads it."""
        if self.prose:
            return " ".join(sentence for (sentence,) in self.rows)
        rows = (" ".join(["<R>", *(f"<C> {c}" for c in row)]) for row in (self.header, *self.rows))
        return " ".join(
            [*(r for r in rows if r != "<R>"), *([f"<CAP> {self.caption}"] if self.caption else [])]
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
    """A text with its context, which is one example of a downstream task.

    `group` names its passage, table or paper. Each of the `answers` is right, and has spans.
    """

    group: str
    context: Context
    text: str
    answers: tuple[tuple[str, ...], ...] = ()


def sentences(text: str) -> list[str]:
    parts = (part for block in re.split(r"\n\s*\n", text) for part in _SENTENCE_END.split(block))
    return [" ".join(part.split()) for part in parts if part.strip()]


def _words(text: str) -> set[str]:
    """A text's words, cut to five letters so that "release" finds "released"."""
    return {word[:5] for word in re.findall(r"[^\W\d_]{3,}", text.lower())} - _COMMON


_COMMON = {"the", "and", "was", "were", "how", "many", "for", "has", "had", "that", "with", "than"}


MOST_CELLS = 2000
_MOST_BYTES = 1_000_000
_DECIMAL_COMMA = re.compile(r"[^\w,]*(?:\d[\d.]*,(?:\d\d?|\d{4,})|0,\d+)[^\w,]*")


def read_own(table: Path, text: Path) -> list[Document]:
    described = RecordFile.open(text, _MOST_BYTES).content
    return [Document(table.name, read_table(table), described)]


def read_table(path: Path) -> Context:
    """Reads a user's table of figures.

    Rows of one cell above the header are its caption. Empty rows and columns are left out.
    """
    content = RecordFile.open(path, _MOST_BYTES).content
    try:
        readings = [_rows(content, separator) for separator in "\t;|,"]
    except csv.Error as error:
        raise NumeracyError(f"{path} cannot be read as a table ({error}).") from error
    rows = max(readings, key=_regularity)
    top = next((i for i, (_, cells) in enumerate(rows) if sum(map(bool, cells)) > 1), len(rows))
    if len(rows) < top + 2:
        raise NumeracyError(f"{path} needs a header of two or more cells, and a row below it.")
    if sum(sum(map(bool, cells)) for _, cells in rows) > MOST_CELLS:
        raise NumeracyError(f"{path} has more than {MOST_CELLS:,} cells. Split it.")
    header = rows[top][1]
    for line, cells in rows[top + 1 :]:
        if any(cells[len(header) :]):
            raise NumeracyError(f"{path}, line {line}: it has more cells than the header.")
        if cell := next(filter(_DECIMAL_COMMA.fullmatch, cells), None):
            raise NumeracyError(f"{path}, line {line}: write {cell!r} with a decimal point.")
    body = [cells + [""] * (len(header) - len(cells)) for _, cells in rows[top + 1 :]]
    filled = [i for i in range(len(header)) if any(row[i] for row in [header, *body])]
    kept = [tuple(row[i] for i in filled) for row in [header, *body]]
    caption = " ".join(max(cells) for _, cells in rows[:top])
    return Context(tuple(row for row in kept[1:] if row != kept[0]), kept[0], caption)


def _rows(content: str, separator: str) -> list[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(content), delimiter=separator, skipinitialspace=True)
    rows = ((reader.line_num, [" ".join(cell.split()) for cell in cells]) for cells in reader)
    return list(islice((row for row in rows if any(row[1])), MOST_CELLS + 1))


def _regularity(rows: list[tuple[int, list[str]]]) -> int:
    """How many rows have the commonest width above one."""
    widths = [len(cells) for _, cells in rows if len(cells) > 1]
    return max(map(widths.count, set(widths)), default=0)
