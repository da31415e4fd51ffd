"""The readers of DROP, InfoTabs, SciGen and WikiBio, in their official formats."""

import gzip
import hashlib
import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

from numeracy.data.documents import Context, Document
from numeracy.data.records import RecordFile
from numeracy.errors import NumeracyError

MOST_BYTES = 2_000_000_000
LABELS = {"E": "yes", "C": "no", "N": "maybe"}


@contextmanager
def _as(name: str, path: Path) -> Iterator[None]:
    try:
        yield
    except NumeracyError:
        raise
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise NumeracyError(f"{path} is not in the format of {name}: {cause}.") from error


def _text(path: Path) -> str:
    return RecordFile.open(path, MOST_BYTES).content


def _lines(path: Path) -> list[str]:
    return _text(path).rstrip("\n").split("\n")


def _passage(passage: str) -> tuple[str, Context]:
    return hashlib.sha256(passage.encode()).hexdigest()[:12], Context.of_passage(passage)


def read_drop(path: Path) -> list[Document]:
    def spans(answer: dict[str, Any]) -> tuple[str, ...]:
        date = " ".join(answer["date"].get(part, "") for part in ("day", "month", "year")).split()
        number = str(answer["number"]).split()
        return tuple(filter(None, number or answer["spans"] or [" ".join(date)]))

    documents = []
    with _as("DROP", path):
        for entry in json.loads(_text(path)).values():
            passage = _passage(entry["passage"])
            for pair in entry["qa_pairs"]:
                given = map(spans, [pair["answer"], *pair.get("validated_answers", ())])
                answers = tuple(dict.fromkeys(filter(None, given)))
                documents.append(Document(*passage, pair["question"].strip(), answers))
    return documents


def read_flat_drop(path: Path) -> list[Document]:
    """A copy of DROP's development set in which an answer's spans are one text. Without repeats."""
    documents, passage = {}, cache(_passage)
    for row in map(json.loads, gzip.decompress(path.read_bytes()).splitlines()):
        asked = row["context"].removeprefix("Passage: ").removesuffix("\nAnswer:")
        text, question = asked.split("\nQuestion: ")
        answers = tuple((answer,) for answer in row["ref_text"].split("|") if answer.strip())
        documents[asked] = Document(*passage(text), question.strip(), answers)
    return list(documents.values())


def read_infotabs(path: Path, table_file: Callable[[str], Path] | None = None) -> list[Document]:
    """Reads a file of InfoTabs' hypotheses, with their tables.

    The tables are in ../tables/json, as in the release. Some have two ids, so a title names the
    group.
    """

    @cache
    def table(name: str) -> Context:
        if not re.fullmatch(r"\w+", name):
            raise ValueError(f"{name[:40]!r} is not a table's id")
        beside = path.resolve().parents[1] / "tables" / "json" / f"{name}.json"
        file = table_file(name) if table_file else beside
        with _as("an InfoTabs table", file):
            box = {key.strip(): _joined(value) for key, value in json.loads(_text(file)).items()}
            title = box.pop("title")
            return Context(tuple(box.items()), caption=title)

    header, *lines = (line.split("\t") for line in _lines(path) if line.strip())
    rows = (dict(zip((h.strip().lower() for h in header), line, strict=True)) for line in lines)
    with _as("InfoTabs", path):
        return [
            Document(
                table(row["table_id"]).caption,
                table(row["table_id"]),
                row["hypothesis"].strip(),
                ((LABELS[row["label"].strip().upper()],),),
            )
            for row in rows
        ]


def _joined(values: list[str]) -> str:
    return " ".join("; ".join(value.strip() for value in values).split())


def read_scigen(path: Path) -> list[Document]:
    def bare(text: str) -> str:
        return " ".join(
            re.sub(
                r"\[(?:BOLD|ITALIC|EMPTY|CONTINUE)\]|</?(?:bold|italic|ref)\b[^<>]*>", " ", text
            ).split()
        )

    with _as("SciGen", path):
        return [
            Document(
                re.sub(r"v\d+$", "", entry["paper_id"]),
                Context(
                    tuple(tuple(map(bare, row)) for row in entry["table_content_values"]),
                    tuple(map(bare, entry["table_column_names"])),
                    bare(entry["table_caption"]),
                ),
                bare(entry["text"]),
                ((bare(entry["text"]),),),
            )
            for entry in json.loads(_text(path)).values()
        ]


def read_wikibio(path: Path) -> list[Document]:
    """Reads WikiBio's infoboxes and biographies.

    A .box file, with the first sentences from .sent and .nb beside it, or from .summary.
    """
    with _as("WikiBio", path):
        if path.with_suffix(".summary").exists():
            texts = _lines(path.with_suffix(".summary"))
        else:
            rest = iter(_lines(path.with_suffix(".sent")))
            counts = map(int, _lines(path.with_suffix(".nb")))
            texts = [first for n in counts for first in list(islice(rest, n))[:1]]
        if len(texts) != len(boxes := _lines(path)):
            raise ValueError(f"it has {len(boxes):,} infoboxes for {len(texts):,} biographies")
        return [_biography(box, _unescaped(text)) for box, text in zip(boxes, texts, strict=True)]


def _biography(box: str, text: str) -> Document:
    fields: dict[str, list[str]] = {}
    for name, word in (token.split(":", 1) for token in box.split("\t") if ":" in token):
        if word != "<none>":
            fields.setdefault(re.sub(r"_\d+$", "", name).replace("_", " "), []).append(word)
    cells = {name: _unescaped(" ".join(words)) for name, words in fields.items()}
    title = cells.pop("article title")
    return Document(title, Context(tuple(cells.items()), caption=title), text, ((text,),))


def _unescaped(text: str) -> str:
    return text.replace("-lrb-", "(").replace("-rrb-", ")").strip()
