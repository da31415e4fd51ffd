"""A sweep's file, checked, and the jobs that it asks for. docs/sweeps.md has the format."""

import hashlib
import json
import math
import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from numeracy.book.notebook import Parameters
from numeracy.data.records import RecordFile
from numeracy.digits.own_methods import get_method, is_reference
from numeracy.errors import NumeracyError, unknown
from numeracy.locations import project_root

MOST_JOBS = 10_000
_MOST_BYTES = 1_000_000
_Values = Annotated[
    list[Any], Field(min_length=1), BeforeValidator(lambda v: v if isinstance(v, list) else [v])
]


class Grid(BaseModel):
    """The sections of a sweep's file."""

    model_config = ConfigDict(extra="forbid")

    notebooks: _Values
    parameters: dict[str, Any] = {}
    grid: dict[str, _Values] = {}
    slurm: dict[str, str | int | bool] = {}


class Job(NamedTuple):
    """One notebook with one set of parameters. Its `name` changes with either."""

    name: str
    notebook: Path
    parameters: dict[str, Any]


class _Loader(yaml.SafeLoader):
    """Reads YAML more strictly.

    YAML itself lets a repeated key replace the first in silence, and reads 2:00:00 as 7200.
    """

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        keys = [key.value for key, _ in node.value]
        if twice := [key for key in keys if keys.count(key) > 1]:
            raise yaml.YAMLError(f"{twice[0]!r} is given twice")
        for _, value in node.value:
            if value.tag.endswith(":int") and ":" in value.value:
                value.tag = "tag:yaml.org,2002:str"
        return super().construct_mapping(node, deep)


def read_grid(file: Path) -> Grid:
    try:
        return Grid.model_validate(yaml.load(RecordFile.open(file, _MOST_BYTES).content, _Loader))
    except yaml.MarkedYAMLError as error:  # its own message quotes the line, which may hold a key
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise NumeracyError(f"{file} is not valid YAML: {error.problem} (line {line}).") from None
    except yaml.YAMLError as error:
        raise NumeracyError(f"{file} is not valid YAML: {error}") from None
    except ValidationError as error:
        fault = max(error.errors(), key=lambda fault: fault["type"] == "extra_forbidden")
        if fault["type"] == "extra_forbidden":
            raise unknown("section", fault["loc"][0], Grid.model_fields) from None
        where = ".".join(map(str, fault["loc"])) or "the whole file"
        raise NumeracyError(f"{file}, {where}: {fault['msg']}.") from None


def jobs_of(grid: Grid, beside: Path, store: Path) -> list[Job]:
    """A grid's jobs. Every job's parameters are checked here, before any starts."""
    if both := grid.grid.keys() & grid.parameters.keys():
        raise NumeracyError(f"{min(both)} is under both parameters and grid. Keep one.")
    if (count := math.prod(map(len, [grid.notebooks, *grid.grid.values()]))) > MOST_JOBS:
        raise NumeracyError(f"The grid has {count:,} jobs, and the limit is {MOST_JOBS:,}.")
    jobs, notebooks = {}, [_notebook(str(name), beside) for name in grid.notebooks]
    for values in product(*grid.grid.values()):
        varied = dict(zip(grid.grid, values, strict=True))
        given = {"profile": "cpu", "model": None, "rerun": True, "store": store}
        given |= grid.parameters | varied
        for notebook in notebooks:
            job = _job(notebook, given, values, store)
            jobs[job.name] = job
    return list(jobs.values())


def pooled_jobs(jobs: list[Job], grid: Grid, store: Path) -> list[Job]:
    """For each group of jobs that differ only in their seeds, the job that has all those seeds."""
    groups, varied = defaultdict(list), [name for name in grid.grid if name != "seeds"]
    for job in jobs:
        groups[job.notebook, repr([job.parameters[name] for name in varied])].append(job)
    pooled = []
    for first, *others in groups.values():
        each = [Parameters(**job.parameters).seeds or [] for job in (first, *others)]
        if len(seeds := sorted(set().union(*each))) > max(map(len, each)):
            labels = [*(first.parameters[name] for name in varied), "pooled"]
            pooled.append(_job(first.notebook, first.parameters | {"seeds": seeds}, labels, store))
    return pooled


def _job(notebook: Path, given: dict[str, Any], labels: Sequence[object], store: Path) -> Job:
    checked = Parameters.checked(given)
    given = given | {"store": str(checked.folder.root.resolve())}
    sources = "".join(get_method(m).source for m in checked.methods or () if is_reference(m))
    content = json.dumps(given | {"store": None}, sort_keys=True).encode() + sources.encode()
    digest = hashlib.sha256(content + notebook.read_bytes() + _own(given, store))
    label = "_".join([notebook.stem, *(str(each).rpartition("/")[2] for each in labels)])
    label = re.sub(r"[^\w.]+", "-", label, flags=re.ASCII)[:100].strip("-.")
    return Job(f"{label}_{digest.hexdigest()[:8]}", notebook, given)


def _own(given: dict[str, Any], store: Path) -> bytes:
    """What a job's store adds to its name.

    The sweep's own store is no part of a name, so that its folder can be moved.
    """
    return b"" if given["store"] == str(store.resolve()) else str(given["store"]).encode()


def _notebook(name: str, beside: Path) -> Path:
    """A file beside the grid's, or one of the book's by its name."""
    known = {file.stem: file for file in sorted(project_root().glob("notebooks/*.ipynb"))}
    if name.endswith(".ipynb") and (beside / name).is_file():
        return (beside / name).resolve()
    if (stem := name.removeprefix("notebooks/").removesuffix(".ipynb")) not in known:
        raise unknown("notebook", name, known)
    return known[stem]
