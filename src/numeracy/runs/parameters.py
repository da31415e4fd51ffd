"""A notebook's parameters, checked. papermill itself only warns about a misspelt one."""

import ast
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from numeracy.errors import NumeracyError, unknown
from numeracy.runs.evidence import Evidence


class Parameters(BaseModel):
    profile: str
    model: str | None
    rerun: bool
    store: Path | None


def load_evidence(notebook: Mapping[str, Any]) -> Evidence:
    """The runs that a notebook's parameters ask for. Pass its `globals()`."""
    names = list(Parameters.model_fields)
    for name in _injected(notebook.get("In", [])):
        if name not in names:
            raise unknown("parameter", name, names)
    try:
        given = Parameters(**{name: notebook[name] for name in names if name in notebook})
    except ValidationError as error:
        fault = error.errors()[0]
        name = str(fault["loc"][0])
        raise NumeracyError(
            f"The parameter {name} cannot be {notebook.get(name)!r}. {fault['msg']}."
        ) from None
    return Evidence.open(given.profile, given.model, given.rerun, given.store)


def _injected(cells: list[str]) -> list[str]:
    """The names that papermill assigned, in the cell that it heads with "# Parameters"."""
    return [
        node.id
        for cell in cells
        if cell.startswith("# Parameters\n")
        for node in ast.walk(ast.parse(cell))
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
    ]
