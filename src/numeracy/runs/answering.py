"""Getting a model's output for every prompt, resumably."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from tqdm import tqdm

from numeracy import provenance
from numeracy.journal import Journal
from numeracy.models.catalogue import SUGGESTED
from numeracy.models.checkpoint import Checkpoint, locate
from numeracy.runs.store import Row

BATCH_SIZE = 128

# Each batch maps a prompt to its `output` and whether that was `truncated`.
Batches = Iterator[dict[str, Row]]


class Answerer(NamedTuple):
    """`start` takes the prompts, and gives its own provenance and their batches."""

    name: str
    revision: str
    start: Callable[[list[str]], tuple[dict[str, Any], Batches]]


def named_answerer(model: str, settings: Mapping[str, Any], batch_size: int) -> Answerer:
    return checkpoint_answerer(locate(model, SUGGESTED), settings, batch_size)


def checkpoint_answerer(
    checkpoint: Checkpoint, settings: Mapping[str, Any], batch_size: int
) -> Answerer:
    def start(prompts: list[str]) -> tuple[dict[str, Any], Batches]:
        from numeracy.models.generation import Generator

        generator = Generator(checkpoint, settings["max_tokens"], settings["precision"])
        return generator.describe() | {"batch_size": batch_size}, (
            {prompt: {"output": o.text, "truncated": o.truncated} for prompt, o in batch.items()}
            for batch in generator.answer(prompts, batch_size)
        )

    return Answerer(checkpoint.name, checkpoint.revision, start)


def answer_all(
    answerer: Answerer, prompts: Mapping[str, str], journal: Journal
) -> tuple[dict[str, Row], list[dict[str, Any]]]:
    """The output under each key of `prompts`, and the provenance of each sitting that made some."""
    done = {key for entry in journal.entries for key in entry.get("outputs", ())}
    waiting = defaultdict(list)
    for key, prompt in prompts.items():
        if key not in done:
            waiting[prompt].append(key)
    if waiting:
        how, batches = answerer.start(list(waiting))
        journal.append({"sitting": provenance.environment() | how})
        with tqdm(desc=answerer.name, total=len(prompts), initial=len(done), unit="q") as bar:
            clock = time.monotonic()
            for batch in batches:
                outputs = {key: row for prompt, row in batch.items() for key in waiting[prompt]}
                journal.append({"outputs": outputs, "seconds": time.monotonic() - clock})
                clock = time.monotonic()
                bar.update(len(outputs))
    return _gather(journal)


def _gather(journal: Journal) -> tuple[dict[str, dict[str, Any]], list[dict[str, Any]]]:
    outputs: dict[str, dict[str, Any]] = {}
    sittings: list[dict[str, Any]] = []
    for entry in journal.entries:
        if "sitting" in entry:
            sittings.append(entry["sitting"] | {"items": 0, "seconds": 0.0})
        else:
            outputs |= entry["outputs"]
            sittings[-1]["items"] += len(entry["outputs"])
            sittings[-1]["seconds"] = round(sittings[-1]["seconds"] + entry["seconds"], 2)
    return outputs, [sitting for sitting in sittings if sitting["items"]]
