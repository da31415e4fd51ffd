"""Getting a model's output for every prompt, resumably."""

import time
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from tqdm import tqdm

from numeracy.models.checkpoint import Checkpoint
from numeracy.runs import provenance
from numeracy.runs.journal import Journal

BATCH_SIZE = 128


def answer_all(
    checkpoint: Checkpoint,
    prompts: Mapping[str, str],
    settings: Mapping[str, Any],
    journal: Journal,
    batch_size: int,
) -> tuple[dict[str, dict[str, Any]], list[dict[str, Any]]]:
    """The output under each key of `prompts`, and the provenance of each sitting that made some."""
    done = {key for entry in journal.entries for key in entry.get("outputs", ())}
    waiting = defaultdict(list)
    for key, prompt in prompts.items():
        if key not in done:
            waiting[prompt].append(key)
    if waiting:
        from numeracy.models.generation import Generator

        generator = Generator(checkpoint, settings["max_tokens"], settings["precision"])
        sitting = provenance.environment() | generator.describe() | {"batch_size": batch_size}
        journal.append({"sitting": sitting})
        with tqdm(desc=checkpoint.name, total=len(prompts), initial=len(done), unit="q") as bar:
            clock = time.monotonic()
            for batch in generator.answer(waiting, batch_size):
                outputs = {
                    key: {"output": output.text, "truncated": output.truncated}
                    for prompt, output in batch.items()
                    for key in waiting[prompt]
                }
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
