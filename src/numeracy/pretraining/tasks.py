"""The four tasks, and their parts. No passage, table or paper of a test is in training."""

import zlib
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from numeracy.data import downstream
from numeracy.data.documents import Document
from numeracy.data.sources import DROP_FLAT, FULL_DROP, FULL_WIKIBIO, INFOTABS, SCIGEN, WIKIBIO
from numeracy.pretraining.masking import Rule

Parts = dict[str, list[Document]]
TRAIN, DEV = "train", "dev"


class Task(NamedTuple):
    """One of the four downstream tasks.

    `read` takes whether the full set is wanted. A task that `describes` writes the text.
    """

    title: str
    rule: Rule
    instruction: str
    read: Callable[[bool], Parts]
    describes: bool = False


def fold(group: str, count: int) -> int:
    return zlib.crc32(group.encode()) % count


def _drop(full: bool) -> Parts:
    """DROP's parts. DROP's test answers are not public, so its development set is the test."""
    if full:
        known, test = (
            downstream.read_drop(FULL_DROP.fetch(f"drop_dataset_{part}.json"))
            for part in (TRAIN, DEV)
        )
    else:
        found = downstream.read_flat_drop(DROP_FLAT.only_file())
        known, test = found, [each for each in found if fold(each.group, 20) >= 16]
    return {TRAIN: known, DEV: [each for each in known if fold(each.group, 20) == 0], "test": test}


def _infotabs(_: bool) -> Parts:
    names = {TRAIN: TRAIN, DEV: DEV} | {f"alpha{i}": f"test_alpha{i}" for i in (1, 2, 3)}
    return {
        part: downstream.read_infotabs(
            INFOTABS.fetch(f"data/maindata/infotabs_{name}.tsv"),
            lambda table: INFOTABS.fetch(f"data/tables/json/{table}.json"),
        )
        for part, name in names.items()
    }


def _scigen(_: bool) -> Parts:
    """SciGen's parts in its few-shot setting, which experts annotated."""
    names = {TRAIN: "train/few-shot/train", DEV: "development/few-shot/dev"}
    names |= {part: f"test/test-{part}" for part in ("CL", "Other")}
    return {p: downstream.read_scigen(SCIGEN.fetch(f"dataset/{n}.json")) for p, n in names.items()}


def _wikibio(full: bool) -> Parts:
    parts = {}
    for part, name in {TRAIN: TRAIN, DEV: "valid", "test": "test"}.items():
        if full:
            file = FULL_WIKIBIO.fetch(f"{name}/{name}.box")
        else:
            _, file = (
                WIKIBIO.fetch(f"original_data_sample/{name}.{e}") for e in ("summary", "box")
            )
        parts[part] = downstream.read_wikibio(file)
    return parts


TASKS = {
    "drop": Task("DROP", "copy", "Answer:", _drop),
    "infotabs": Task("InfoTabs", "years", "Does it follow? Yes, no or maybe:", _infotabs),
    "scigen": Task("SciGen", "arithmetic", "Describe the table:", _scigen, describes=True),
    "wikibio": Task("WikiBio", "copy", "Begin the biography:", _wikibio, describes=True),
}


@cache
def parts_of(task: str, full: bool) -> Parts:
    """A task's documents, by part.

    A group that the release has in two parts stays in the test, or else in development.
    """
    parts = TASKS[task].read(full)
    for part in (DEV, TRAIN):
        later = (found for name, found in parts.items() if name not in (TRAIN, part))
        taken = {each.group for found in later for each in found}
        parts[part] = [each for each in parts[part] if each.group not in taken]
    return {part: [each for each in found if each.answers] for part, found in parts.items()}
