"""Scoring a file of outputs that were made elsewhere, once it is clear which items they answer."""

import heapq
import json
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from itertools import islice
from pathlib import Path
from typing import Any

from numeracy.data.fermat import operations
from numeracy.data.records import Record, RecordFile, whole_characters
from numeracy.data.sources import DataUnavailable
from numeracy.data.spilling import SpillingDict, checksum_of_json
from numeracy.data.tool_outputs import COLUMNS, HASH, REPLY, open_outputs
from numeracy.data.views import Item, parse_view
from numeracy.environment import announce
from numeracy.errors import NumeracyError
from numeracy.fermat.audit import shown
from numeracy.fermat.generator import is_drawn
from numeracy.fermat.sets import (
    EVERYTHING,
    TITLES,
    Fermat,
    Generated,
    Listed,
    ProblemSet,
    file_name,
    open_set,
    spread,
)
from numeracy.files import Journal
from numeracy.models.completions import Reply
from numeracy.numbers.reading import find_numbers, parse_number
from numeracy.runs.answering import Answers, key_of, output_row
from numeracy.runs.evaluation import TestSet, ViewsRun, check_name
from numeracy.runs.store import Row, Run, Store
from numeracy.scoring.scorers import is_correct
from numeracy.wording import counted

_FLAGS = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False, "": None}
_FEWEST_SELECTED, _MOST_TRIED = 3, 2000


@dataclass(frozen=True)
class GivenOutputs(ViewsRun):
    """An evaluation whose outputs were made elsewhere. Their checksum stands for the revision."""

    model: str
    test_set: TestSet
    outputs: SpillingDict[Row]
    batch_notes: Mapping[str, Any]

    method = "external"
    seed = None

    def __post_init__(self) -> None:
        check_name(self.model)

    @property
    def settings(self) -> dict[str, Any]:
        return self.test_set.settings | {"prompt": None}

    def revision(self) -> str:
        pairs = self.outputs.pairs(by_key=True)
        members = (json.dumps({key: row}, sort_keys=True)[1:-1] for key, row in pairs)
        return f"sha256:{checksum_of_json(members, '{}')}"

    def prompts(self) -> dict[str, str]:
        return {}

    def answer(self, prompts: list[str]) -> Answers:
        return {}, iter(())

    def compute(self, journal: Journal) -> tuple[Iterator[Row], dict[str, Any]]:
        unanswered = len(self.test_set.items) - len(self.outputs)
        notes = self.notes() | {"provenance": [], "unanswered": unanswered, **self.batch_notes}
        return self.each_row(self.outputs), notes


def score_file(
    paths: Sequence[Path], problems: str | None, seed: int | None, name: str | None, store: Store
) -> Run:
    """Store the outputs in some files as one run. They may cover any part of the set."""
    file, path = open_outputs(paths), paths[0]
    present = file.columns(COLUMNS)
    if lacking := [column for column in COLUMNS if column not in present]:
        raise NumeracyError(f"{path} needs id, view and output, and has no {lacking[0]}.")
    file.check_commas(COLUMNS, "output")
    chosen = _set_of(file, seed or 0) if problems is None else open_set(problems, seed or 0)
    test_set = TestSet(chosen, EVERYTHING)
    outputs, unproven, batch_notes = _read_outputs(file, test_set)
    if unproven and problems is None and isinstance(chosen, Fermat):
        _check_is_fermat(test_set, outputs)
    if unproven and seed is None and isinstance(chosen, Generated):
        _check_seed(test_set, outputs, unproven)
    own_name = path.resolve().name if path.is_dir() else path.stem
    model = own_name if name is None else name
    return store.ensure(GivenOutputs(model, test_set, outputs, batch_notes))


def _check_is_fermat(test_set: TestSet, outputs: Mapping[str, Row]) -> None:
    """Anyone's problems may have plain numbers for ids. They are taken for FERMAT's only if they
    are just those that `numeracy views fermat` selects, or if the outputs show it."""
    asked: dict[str, set[str]] = defaultdict(set)
    for key in outputs:
        asked[test_set.items[key].view].add(key)
    view = max(asked, key=lambda view: (view != "Commuted", len(asked[view])))
    order = (key_of(view, problem) for problem in spread(operations()))
    selected = list(islice((key for key in order if key in test_set.items), len(asked[view])))
    is_selection = set(selected) == asked[view] and len(selected) >= _FEWEST_SELECTED
    if not is_selection and not _fits(test_set, outputs, _items_to_try(test_set, outputs)):
        raise NumeracyError(
            "The ids are plain numbers, which may be FERMAT's or your own. Say which with "
            "--problems: fermat, or the file that the outputs answer."
        )


def _check_seed(test_set: TestSet, outputs: Mapping[str, Row], keys: Iterable[str]) -> None:
    drawn = _items_to_try(test_set, (key for key in keys if is_drawn(test_set.items[key].view)))
    if drawn and not _fits(test_set, outputs, drawn):
        raise NumeracyError(
            f"The numbers of views such as {drawn[0].view} depend on a "
            "seed, which these rows do not show. Give --seed (numeracy views uses 0 unless told "
            "otherwise), or give the views file as --problems."
        )


def _items_to_try(test_set: TestSet, keys: Iterable[str]) -> list[Item]:
    """The items whose outputs `_fits` looks at: the first of these keys, sorted by view."""
    return heapq.nsmallest(_MOST_TRIED, map(test_set.items.__getitem__, keys), lambda it: it.view)


def _fits(test_set: TestSet, outputs: Mapping[str, Row], items: list[Item]) -> bool:
    """Whether the outputs hold these items' own numbers more often than chance can explain.

    Chance is how often they hold those of the next item of their view. A number that a drawn view
    has whatever its seed shows nothing.
    """

    def numbers_of(item: Item) -> set[Fraction]:
        original = test_set.items.get(key_of("Original", item.id), item)
        kept = shown(original) if is_drawn(item.view) else ()
        return {parse_number(item.gold).value, *shown(item)}.difference(kept)

    texts = [outputs[key_of(item.view, item.id)]["output"] for item in items]
    if len(items) > 1 and all(map(is_correct, texts, (item.gold for item in items))):
        return True
    said = [{number.value for number in find_numbers(text)} for text in texts]
    own = list(map(numbers_of, items))
    hits, chance = (
        sum(bool(a & b) for a, b in zip(said, numbers, strict=True))
        for numbers in (own, own[1:] + own[:1])
    )
    return hits - chance >= max(3 * math.sqrt(hits + chance), len(items) / 10)


def _set_of(file: RecordFile, seed: int) -> ProblemSet:
    """The file's own items if it has them, else the set that its ids belong to."""
    first = next(file.records(COLUMNS))
    problem, has = first.text("id"), first.fields.keys()
    prefix = problem.partition("-")[0].replace("chal", "svamp")
    if {"question", "equation"} <= has or ({"question", "answer"} <= has and prefix not in TITLES):
        listed = Listed.read(file_name(file.path), file)
        return Fermat() if _is_from_fermat(listed) else listed
    name = "fermat" if problem.isdigit() else prefix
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


def _read_outputs(
    file: RecordFile, test_set: TestSet
) -> tuple[SpillingDict[Row], Mapping[str, None], dict[str, Any]]:
    """The outputs; the keys of those whose rows do not show which item they answer; and for a
    batch, how many requests `failed` and the `served_model` that its replies name."""
    failures, notes = dict[str, str](), dict[str, Any]()
    outputs, lines, unproven = SpillingDict[Row](), SpillingDict[int](), SpillingDict[None]()
    items, title = test_set.items, TITLES.get(test_set.problems.name, test_set.problems.name)

    def take(record: Record) -> None:
        problem, view = record.required("id"), parse_view(record.required("view"))
        key = key_of(view, problem)
        if not (item := items.get(key)):
            raise NumeracyError(f"There is no item {problem[:40]!r} in the view {view} of {title}.")
        if HASH in record.fields and record.fields[HASH] != item.digest:
            raise NumeracyError(
                f"The request was not for {title}. Are --problems and --seed right?"
            )
        if HASH in record.fields and "failed" in record.fields:
            failures[key] = record.text("failed")[:300]
            return
        if key in lines:
            raise NumeracyError(f"This id and view are already on line {lines[key]}.")
        lines[key] = record.line
        if record.text("question") not in ("", item.question.strip()):
            raise NumeracyError(f"The question is not that of {title}. Is --seed right?")
        is_shown = HASH in record.fields or record.text("question")
        if not is_shown and record.text("answer") != item.gold:
            unproven[key] = None
        output = record.value("output", ())  # a row that lacks one has a fault
        if isinstance(output, str | bool | Decimal | None):
            output = whole_characters("" if output is None else str(output))
        if (flag := record.text("truncated").lower()) not in _FLAGS:
            raise NumeracyError("truncated must be true or false.")
        fault = ""
        if isinstance(reply := record.fields.get(REPLY), Reply):
            fault = reply.fault
            if reply.model and notes.setdefault("served_model", reply.model) != reply.model:
                raise NumeracyError(f"This reply names {reply.model}, not {notes['served_model']}.")
        outputs[key] = output_row(output, _FLAGS[flag], fault)

    file.feed(COLUMNS, take)
    if causes := [cause for key, cause in failures.items() if key not in outputs]:
        notes["failed"] = len(causes)
        announce(f"Left out: {counted(len(causes), 'failed request')}. The first: {causes[0]}")
    if not outputs:
        raise NumeracyError(f"Every request in {file.path} failed, so there is nothing to score.")
    return outputs, unproven, notes
