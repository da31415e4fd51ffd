"""The names that a file's columns may have. Every reader of rows uses this one table."""

from collections.abc import Iterable, Sequence
from typing import Any

from numeracy.errors import NumeracyError

# Our name for each column, and then the others in lower case.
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

    Our own name outranks the others, unless that would pass over a story: beside Problem, the
    column Question may hold a label or just the last sentence. An ambiguous field is an error,
    which whoever uses it raises.
    """
    ours: dict[str, Any] = {}
    is_whole = all(name in fields for name in needed)
    for name in needed if is_whole else (*needed, "answer"):
        if not (rivals := [other for other in OTHER_NAMES.get(name, ()) if other in fields]):
            continue
        if name in fields:
            may_be_story = name == "question" and "view" not in fields
            stories = (r for r in rivals if may_be_story and len(str(fields[r]).split()) > 1)
            rivals = [name, *stories]
        filled = [rival for rival in rivals if fields[rival] not in (None, "")] or rivals
        if any(fields[rival] != fields[filled[0]] for rival in filled if fields[rival]):
            ours[name] = NumeracyError(
                f"The {name} is ambiguous: it may be in the column {' or '.join(filled)}. Rename "
                "or remove the one that does not hold it."
            )
        elif filled:
            ours[name] = fields[filled[0]]
    return fields | ours
