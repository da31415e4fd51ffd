"""A notebook's parameters, checked. papermill itself only warns about a misspelt one."""

import ast
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, Field, ValidationError

from numeracy.errors import NumeracyError, unknown
from numeracy.models.endpoint import refuse_credential
from numeracy.runs.evidence import Evidence

T = TypeVar("T")


def _listed(given: object) -> object:
    """papermill's -p gives a list as text, such as "[3, 4]" or "3,4", and one value as it is."""
    if isinstance(given, str):
        return re.findall(r"""[^\s,\[\]'"]+""", given)
    return given if isinstance(given, list | tuple) else [given]


def _not_a_flag(given: object) -> object:
    if isinstance(given, bool):
        raise ValueError("it is not a number")
    return given


_Seed = Annotated[int, BeforeValidator(_not_a_flag), Field(ge=0, lt=2**32)]
_Several = Annotated[list[T], Field(min_length=1), BeforeValidator(_listed)]


class Parameters(BaseModel):
    """Every notebook takes them all, though its parameters cell shows only those that it uses."""

    profile: str
    model: str | None
    rerun: bool
    store: Path | None
    seeds: _Several[_Seed] | None = None
    methods: _Several[str] | None = None
    writer: str | None = None
    base_url: str | None = None


def load_evidence(notebook: Mapping[str, Any]) -> Evidence:
    """The runs that a notebook's parameters ask for. Pass its `globals()`."""
    names = [*_injected(notebook.get("In", [])), *Parameters.model_fields.keys() & notebook.keys()]
    return evidence_for({name: notebook.get(name) for name in names})


def evidence_for(given: Mapping[str, Any]) -> Evidence:
    for name, value in given.items():
        refuse_credential(str(value))
        if name not in Parameters.model_fields:
            raise unknown("parameter", name, Parameters.model_fields)
    try:
        return Evidence.open(**dict(Parameters(**given)))
    except ValidationError as error:
        fault = error.errors()[0]
        name = str(fault["loc"][0])
        raise NumeracyError(
            f"The parameter {name} cannot be {given.get(name)!r}. {fault['msg']}."
        ) from None


def _injected(cells: list[str]) -> list[str]:
    """The names that papermill assigned, in the cell that it heads with "# Parameters"."""
    return [
        node.id
        for cell in cells
        if cell.startswith("# Parameters\n")
        for node in ast.walk(ast.parse(cell))
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
    ]
