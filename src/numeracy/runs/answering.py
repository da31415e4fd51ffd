"""Runs in which a model answers prompts: getting its outputs resumably, and counting verdicts."""

import time
from abc import abstractmethod
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

from tqdm import tqdm

from numeracy import environment
from numeracy.files import Journal
from numeracy.models.checkpoint import Checkpoint
from numeracy.models.protocol import Protocol, joined_digits
from numeracy.numbers.reading import MOST_CHARACTERS
from numeracy.runs.prompting import earlier_turns
from numeracy.runs.spec import Figure, RunSpec
from numeracy.runs.store import Row, Run
from numeracy.scoring import scorers
from numeracy.scoring.answers import without_thinking

if TYPE_CHECKING:
    from numeracy.models.generation import Generator

BATCH_SIZE = 128

# How a model generates, for the run's provenance, and its batches as they end. A batch maps each
# of its prompts to a row with the `output` and whether that was `truncated`.
Answers = tuple[dict[str, Any], Iterator[dict[str, Row]]]
# How often each distinct row occurs, where a row has only the fields that figures need.
Tally = Mapping[Any, int]


class ModelRun(RunSpec):
    """A run in which a model answers prompts. A killed one resumes after its last batch."""

    columns: ClassVar[Mapping[str, type]] = {"index": int, "output": str, "truncated": bool}
    versions: ClassVar[dict[str, int]] = {"scoring": scorers.VERSION}

    @abstractmethod
    def prompts(self) -> dict[str, str]:
        """Each item's prompt, under a key of the run's own choice."""

    @abstractmethod
    def answer(self, prompts: list[str]) -> Answers:
        """Loads or trains the model, and starts it on these prompts."""

    @abstractmethod
    def rows(self, outputs: Mapping[str, Row]) -> list[Row]:
        """What the store keeps, given the output under each key."""

    def notes(self) -> dict[str, Any]:
        """What else its manifest should say."""
        return {}

    def check_inputs(self) -> None:
        _ = self._prompts

    def compute(self, journal: Journal) -> tuple[Iterable[Row], dict[str, Any]]:
        done = {key for entry in journal.entries for key in entry.get("outputs", ())}
        waiting = defaultdict(list)
        for key, prompt in self._prompts.items():
            if key not in done:
                waiting[prompt].append(key)
        if done and waiting:
            environment.announce(
                f"Resuming: {len(done):,} stored outputs of {self.model} are reused."
            )
        if waiting:
            how, batches = self.answer(list(waiting))
            journal.append({"sitting": environment.describe() | how})
            total = len(self._prompts)
            with tqdm(desc=self.model, total=total, initial=len(done), unit="q") as bar:
                clock = time.monotonic()
                for batch in batches:
                    outputs = {key: row for prompt, row in batch.items() for key in waiting[prompt]}
                    journal.append({"outputs": outputs, "seconds": time.monotonic() - clock})
                    clock = time.monotonic()
                    bar.update(len(outputs))
        outputs, sittings = _read_journal(journal)
        return self.rows(outputs), {"provenance": sittings} | self.notes()

    @cached_property
    def _prompts(self) -> dict[str, str]:
        return self.prompts()


def copy_outputs(source: Run, outputs: Mapping[str, Row], journal: Journal) -> None:
    """Enters another run's outputs in a journal, as a sitting that took no time."""
    name = source.folder.name
    environment.announce(f"Copying {len(outputs):,} outputs from the run {name}.")
    journal.append({"sitting": source.manifest["provenance"][-1] | {"taken_from": name}})
    journal.append({"outputs": outputs, "seconds": 0})


def _read_journal(journal: Journal) -> tuple[dict[str, Row], list[dict[str, Any]]]:
    """The output under each key, and the provenance of each sitting that made some."""
    outputs: dict[str, Row] = {}
    sittings: list[dict[str, Any]] = []
    for entry in journal.entries:
        if "sitting" in entry:
            sittings.append(entry["sitting"] | {"items": 0, "seconds": 0.0})
        else:
            outputs |= entry["outputs"]
            sittings[-1]["items"] += len(entry["outputs"])
            sittings[-1]["seconds"] = round(sittings[-1]["seconds"] + entry["seconds"], 2)
    return outputs, [sitting for sitting in sittings if sitting["items"]]


def generate(
    checkpoint: Checkpoint,
    prompts: list[str],
    settings: Mapping[str, Any],
    batch_size: int = BATCH_SIZE,
    as_talk: bool = False,
    **template: bool,
) -> Answers:
    """A checkpoint's greedy answers, with the token limit and precision of a run's settings."""
    from numeracy.models.generation import Generator

    limit, precision = settings["max_tokens"], settings["precision"]
    generator = Generator.open(checkpoint, limit, precision, as_talk, **template)
    if settings.get("starts_number"):
        generator = generator.starting_a_number()
    return answers_of(generator, prompts, settings, batch_size)


def answers_of(
    generator: "Generator", prompts: list[str], settings: Mapping[str, Any], batch_size: int
) -> Answers:
    """A generator's answers, after any system message and shots that the settings have."""

    def row(text: str, truncated: bool) -> Row:
        if "shots" in settings and not generator.codec.is_chat:
            text, line_end, _ = text.lstrip().partition("\n")  # it goes on to invent more shots
            truncated = truncated and not line_end
        return output_row(joined_digits(text) if "spaced_digits" in settings else text, truncated)

    return generator.describe() | {"batch_size": batch_size}, (
        {prompt: row(*output) for prompt, output in batch.items()}
        for batch in generator.answer(prompts, batch_size, earlier_turns(settings))
    )


def output_row(output: object, truncated: bool | None = None, fault: str = "") -> Row:
    """An output as a run stores it. One that cannot be scored is wrong, and has a `fault`."""
    if isinstance(output, str) and len(output) > MOST_CHARACTERS:
        output = without_thinking(output)
    if not isinstance(output, str):
        fault = "not text"
    elif len(output) > MOST_CHARACTERS:
        fault = f"over {MOST_CHARACTERS:,} characters"
    row = {"output": output, "truncated": truncated}
    return row | {"output": "", "fault": fault} if fault else row


def decoding_changes(protocol: Protocol, as_talk: bool = False) -> dict[str, Any]:
    """The settings that say where decoding departs from the checkpoint's own. Most have none."""
    changes = {
        "stop": "at any end token" if protocol.adds_stop_tokens else "",
        "repeats": "allowed" if protocol.bans_repeats and not as_talk else "",
        "spaced_digits": "joined" if protocol.spaces_digits else "",
    }
    return {name: change for name, change in changes.items() if change} | protocol.template


def key_of(test_set: str, item: int | str) -> str:
    return f"{test_set}/{item}"


def tally(run: Run, *fields: str) -> Tally:
    """A run's verdicts, counted for each combination of these fields."""
    return Counter(run.records([*fields, *(f"correct_{scorer}" for scorer in scorers.SCORERS)]))


def split(counts: Tally, field: str, order: Iterable[str] = ()) -> dict[Any, Tally]:
    """A tally for each value of a field: first those in `order`, then the others as they come."""
    parts: dict[str, dict[Any, int]] = {value: {} for value in order}
    for row, count in counts.items():
        parts.setdefault(getattr(row, field), {})[row] = count
    return {value: part for value, part in parts.items() if part}


def accuracies(test_sets: Mapping[tuple[str, str], Tally]) -> Iterator[Figure]:
    """Each scorer's accuracy on each tally, whose key is its experiment and its test set."""
    for scorer in scorers.SCORERS:
        for (experiment, name), counts in test_sets.items():
            right = sum(n for row, n in counts.items() if getattr(row, f"correct_{scorer}"))
            total = sum(counts.values())
            yield Figure(experiment, name, total, f"accuracy_{scorer}", 100 * (right / total))
