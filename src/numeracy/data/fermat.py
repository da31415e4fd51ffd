"""The reader of FERMAT's released test sets."""

import json
import re
from functools import cache
from pathlib import Path
from typing import Any

from numeracy.data.sources import FERMAT
from numeracy.data.views import VIEWS, Item

PLACEHOLDER = "Not commutable"


def read_view(view: str) -> list[Item]:
    """A view's items in index order, without Commuted's placeholder rows.

    A question keeps its spaces, as the authors' models saw it.
    """
    questions = _by_index(f"test_sets/questions/{VIEWS[view].file}.q")
    answers = _by_index(f"test_sets/answers/{VIEWS[view].file}.a")
    operation = operations()
    return [
        Item(i, view, operation[i], questions[i]["question"], row["equation"], row["answer"])
        for i, row in sorted(answers.items())
        if row["answer"] != PLACEHOLDER
    ]


def operations() -> dict[int, str]:
    """Each problem's operation, read off the shape of its equation in Original."""
    rows = _by_index("test_sets/answers/Original.a")
    return {index: _shape(row["equation"]) for index, row in sorted(rows.items())}


@cache
def _shape(equation: str) -> str:
    letters = iter("abc")
    return re.sub(r"[\d.]+", lambda _: next(letters), equation)[1:-1]


def _by_index(path: str) -> dict[int, dict[str, Any]]:
    return _parsed(FERMAT.fetch(path))


@cache  # a file that has passed its checksum is the same as before
def _parsed(file: Path) -> dict[int, dict[str, Any]]:
    return {row["index"]: row for row in map(json.loads, file.read_bytes().splitlines())}
