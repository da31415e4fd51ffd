"""Getting a model's output for every prompt, resumably."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

from tqdm import tqdm

from numeracy import provenance
from numeracy.journal import Journal
from numeracy.models.catalogue import SUGGESTED
from numeracy.models.checkpoint import Checkpoint, locate
from numeracy.models.protocol import Protocol, joined_digits
from numeracy.runs.store import Row

BATCH_SIZE = 128

# Each batch maps a prompt to its `output` and whether that was `truncated`.
Batches = Iterator[dict[str, Row]]


class Answerer(NamedTuple):
    """`start` takes the prompts, and gives its own provenance and their batches.

    `inputs` is what else made the model, where that is not as in the first release.
    """

    name: str
    revision: str
    start: Callable[[list[str]], tuple[dict[str, Any], Batches]]
    inputs: Mapping[str, Any] = MappingProxyType({})


def named_answerer(
    model: str, settings: Mapping[str, Any], batch_size: int, as_talk: bool = False
) -> Answerer:
    return checkpoint_answerer(locate(model, SUGGESTED), settings, batch_size, as_talk)


def checkpoint_answerer(
    checkpoint: Checkpoint, settings: Mapping[str, Any], batch_size: int, as_talk: bool = False
) -> Answerer:
    def row(text: str, truncated: bool) -> Row:
        output = joined_digits(text) if "spaced_digits" in settings else text
        return {"output": output, "truncated": truncated}

    def start(prompts: list[str]) -> tuple[dict[str, Any], Batches]:
        from numeracy.models.generation import Generator

        generator = Generator(checkpoint, settings["max_tokens"], settings["precision"], as_talk)
        return generator.describe() | {"batch_size": batch_size}, (
            {prompt: row(*output) for prompt, output in batch.items()}
            for batch in generator.answer(prompts, batch_size)
        )

    return Answerer(checkpoint.name, checkpoint.revision, start)


def decoding_changes(protocol: Protocol, as_talk: bool = False) -> dict[str, str]:
    """The settings that say where decoding departs from the checkpoint's own. Most have none."""
    changes = {
        "stop": "at any end token" if protocol.adds_stop_tokens else "",
        "repeats": "allowed" if protocol.bans_repeats and not as_talk else "",
        "spaced_digits": "joined" if protocol.spaces_digits else "",
    }
    return {name: change for name, change in changes.items() if change}


def answer_all(
    answerer: Answerer, prompts: Mapping[str, str], journal: Journal
) -> tuple[dict[str, Row], list[dict[str, Any]]]:
    """The output under each key of `prompts`, and the provenance of each sitting that made some."""
    done = {key for entry in journal.entries for key in entry.get("outputs", ())}
    waiting = defaultdict(list)
    for key, prompt in prompts.items():
        if key not in done:
            waiting[prompt].append(key)
    if done:
        provenance.announce(
            f"Resuming: {len(done):,} stored outputs of {answerer.name} are reused."
        )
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
