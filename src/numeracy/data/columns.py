"""The names that a file's columns may have. Every reader of rows uses this one table."""

from collections.abc import Iterable, Sequence
from typing import Any

# Our name for each column, and then the others in lower case. The first that a row has is taken.
OTHER_NAMES = {
    "question": ("questions", "squestion", "problem", "input"),
    "equation": ("equations", "lequations", "formula"),
    "answer": ("answers", "lsolutions", "target", "gold"),
    "output": ("outputs", "prediction", "response", "completion"),
    "template": ("templates",),
    "formula": ("formulas", "answers", "equation"),
    "text": ("texts",),
}


def is_header(cells: Iterable[object], needed: Sequence[str]) -> bool:
    """Whether a row names the first of the `needed` columns, and is more than a title."""
    names = [str(cell).strip().strip('"').strip().lower() for cell in cells if cell is not None]
    wanted = {needed[0], *OTHER_NAMES.get(needed[0], ())}
    return not wanted.isdisjoint(names) and sum(map(bool, names)) > 1


def with_our_names(fields: dict[str, Any], needed: Sequence[str]) -> dict[str, Any]:
    """A row that also has its fields under our names.

    One that has all that is `needed` stays as it is, so its other columns may mean anything.
    """
    if all(name in fields for name in needed):
        return fields
    ours = {
        name: fields[other]
        for name in (*needed, "answer")
        for other in reversed(OTHER_NAMES.get(name, ()))
        if other in fields
    }
    return ours | fields
