"""Models that numeracy does not load: a Python function, or outputs that were made elsewhere."""

import hashlib
import json
import uuid
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numeracy import provenance
from numeracy.data.records import Record, RecordFile
from numeracy.data.sources import DataUnavailable
from numeracy.data.views import parse_view
from numeracy.errors import NumeracyError
from numeracy.fermat.prompts import PROMPTS, check_prompt
from numeracy.fermat.sets import EVERYTHING, TITLES, Fermat, Listed, ProblemSet, file_name, open_set
from numeracy.numbers.reading import MOST_CHARACTERS
from numeracy.runs.answering import Answerer, Batches
from numeracy.runs.execute import describe
from numeracy.runs.sheet import Sheet, key_of
from numeracy.runs.store import Row, Run, Store, finish, is_finished, working_on

Function = Callable[[list[str]], Iterable[str]]

_COLUMNS = ("output", "id", "view")
_FLAGS = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False, "": None}


@dataclass(frozen=True)
class External:
    """`prompt` is None where numeracy did not make the prompts."""

    model: str
    sheet: Sheet
    prompt: str | None

    seed = None

    def __post_init__(self) -> None:
        if not isinstance(self.model, str) or not self.model.strip():
            raise NumeracyError(f"The model's name must be some text, not {self.model!r}.")
        check_prompt(self.prompt)

    @property
    def experiment(self) -> str:
        return self.sheet.experiment

    @property
    def method(self) -> str:
        return "external" + f"+prompt-{self.prompt}" * (self.prompt not in (None, "none"))

    @property
    def settings(self) -> dict[str, Any]:
        return self.sheet.settings | {"prompt": PROMPTS.get(self.prompt or "")}

    def prompts(self) -> dict[str, str]:
        return self.sheet.prompts(PROMPTS[self.prompt or "none"])

    def rows(self, outputs: Mapping[str, Row]) -> list[Row]:
        return self.sheet.rows(outputs)

    def notes(self) -> dict[str, Any]:
        return self.sheet.notes()


def function_answerer(function: Function, name: str | None, batch_size: int) -> Answerer:
    """Nothing can tell whether a function has changed, so only a named one's outputs are reused."""

    def batches(prompts: list[str]) -> Batches:
        for first in range(0, len(prompts), batch_size):
            batch = prompts[first : first + batch_size]
            outputs = _checked(function(list(batch)), len(batch))
            yield {p: {"output": o, "truncated": None} for p, o in zip(batch, outputs, strict=True)}

    return Answerer(
        name if name is not None else getattr(function, "__name__", type(function).__name__),
        "named" if name is not None else f"call:{uuid.uuid4().hex}",
        lambda prompts: ({"engine": "function", "batch_size": batch_size}, batches(prompts)),
    )


def _checked(returned: object, count: int) -> list[str]:
    rule = "A model must take a list of prompts and return one string for each"
    if isinstance(returned, str | Mapping) or not isinstance(returned, Iterable):
        raise NumeracyError(f"{rule}, but it returned a {type(returned).__name__}.")
    outputs = list(returned)
    if len(outputs) != count:
        raise NumeracyError(f"{rule}, but it returned {len(outputs)} for {count}.")
    for output in outputs:
        if not isinstance(output, str):
            raise NumeracyError(f"{rule}, but one was a {type(output).__name__}.")
        _check_length(output)
    return outputs


def _check_length(output: str) -> None:
    if len(output) > MOST_CHARACTERS:
        raise NumeracyError(f"An output may have at most {MOST_CHARACTERS:,} characters.")


def score_file(path: Path, problems: str | None, seed: int, name: str | None, store: Store) -> Run:
    """Store a file's outputs as a run. It may cover any part of the set."""
    file = RecordFile.open(path)
    present = file.columns(_COLUMNS)
    if lacking := [column for column in _COLUMNS if column not in present]:
        raise NumeracyError(f"{path} needs id, view and output, and has no {lacking[0]}.")
    sheet = Sheet(_set_of(file, seed) if problems is None else open_set(problems, seed), EVERYTHING)
    request = External(path.stem if name is None else name, sheet, None)
    outputs = _read_outputs(file, sheet)
    digest = hashlib.sha256(json.dumps(outputs, sort_keys=True).encode()).hexdigest()
    identity = describe(request) | {"revision": f"sha256:{digest}"}
    folder = store.folder(identity)
    with working_on(folder):
        if not is_finished(folder):
            made = {"profile": "custom", "finished": provenance.now(), "provenance": []}
            notes = request.notes() | {"unanswered": len(sheet.items) - len(outputs)}
            finish(folder, identity | made | notes, request.rows(outputs))
    return Run.open(folder)


def _set_of(file: RecordFile, seed: int) -> ProblemSet:
    """The file's own items if it has them, else the set that its ids belong to."""
    first = next(file.records(_COLUMNS))
    if {"question", "equation"} <= first.fields.keys():
        listed = Listed.read(file_name(file.path), file)
        return Fermat() if _is_from_fermat(listed) else listed
    problem = first.text("id")
    name = "fermat" if problem.isdigit() else problem.partition("-")[0].replace("chal", "svamp")
    if name not in TITLES:
        raise NumeracyError(
            f"The id {problem[:40]!r} is not from a named set. Say with --problems which file "
            "the outputs answer."
        )
    return open_set(name, seed)


def _is_from_fermat(listed: Listed) -> bool:
    """Such outputs can then be ranked beside the recorded ones."""
    if not all(str(item.id).isdigit() for item in listed.items):
        return False
    try:
        released = {(str(i.id), i.view, i.question.strip()) for i in Fermat().select(EVERYTHING)}
    except DataUnavailable:
        return False
    return all((item.id, item.view, item.question.strip()) in released for item in listed.items)


def _read_outputs(file: RecordFile, sheet: Sheet) -> dict[str, Row]:
    lines: dict[str, int] = {}
    items, title = sheet.items, TITLES.get(sheet.problems.name, sheet.problems.name)

    def convert(record: Record) -> tuple[str, Row]:
        problem, view = record.required("id"), parse_view(record.required("view"))
        key = key_of(view, problem)
        if key not in items:
            raise NumeracyError(f"There is no item {problem[:40]!r} in the view {view} of {title}.")
        if key in lines:
            raise NumeracyError(f"This id and view are already on line {lines[key]}.")
        lines[key] = record.line
        if record.text("question") not in ("", items[key].question.strip()):
            raise NumeracyError(f"The question is not that of {title}. Is --seed right?")
        if "output" not in record.fields:
            raise NumeracyError("The output is missing.")
        _check_length(output := record.raw("output"))
        if (flag := record.text("truncated").lower()) not in _FLAGS:
            raise NumeracyError("truncated must be true or false.")
        return key, {"output": output, "truncated": _FLAGS[flag]}

    return dict(file.read(_COLUMNS, convert))
