"""The trained models of the pretraining experiment, and their tests."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from numeracy.digits.tokenization import ANSWER_TOKENS
from numeracy.locations import cache_dir
from numeracy.pretraining.inputs import MARKERS, Masking, TaskData, TaskItem
from numeracy.pretraining.scores import bleu, measures
from numeracy.pretraining.tasks import TASKS
from numeracy.runs.answering import Answers, key_of
from numeracy.runs.spec import Figure
from numeracy.runs.store import Row, Run
from numeracy.runs.trained import Trained, TrainedRun, Untrained
from numeracy.training.corpus import Texts
from numeracy.training.recipe import USUAL_TOKENS
from numeracy.wording import counted

# After a task's name, this labels its masked numbers.
MASKED = "-masked"
_PRETRAINING = "pretraining"
_METRICS = ("accuracy", "em", "f1", "em_signed", "f1_signed", "rouge_l")
# The limit on a description, for a sample and for a full set. Nearly all of SciGen's fit in 768.
_DESCRIPTION_TOKENS = {False: 128, True: 768}
_RETRIEVAL_BATCH = 16


@dataclass(frozen=True, kw_only=True)
class OnTask(Trained):
    """A model that is trained on a task or on its `masked` numbers."""

    data: TaskData
    masked: Masking

    @property
    def settings(self) -> dict[str, Any]:
        return super().settings | {"material": self.data.settings | {"masked": self.masked}}

    @cached_property
    def inputs(self) -> dict[str, str]:
        """It has none that can change: a task's data is pinned, and its items have a version."""
        return {}

    @cached_property
    def corpus(self) -> Texts:
        return self.data.texts(self.recipe, self.masked)

    def cost(self, length: float = 1) -> dict[Path, float]:
        return super().cost(self.data.tokens / USUAL_TOKENS)


class Unextended(Untrained):
    """The pretrained model with its new tokens. No seed or data changes it, so one copy serves."""

    @cached_property
    def inputs(self) -> dict[str, str]:
        return {}

    @cached_property
    def corpus(self) -> Texts:
        return Texts(self.recipe, self.templates, [], [], markers=MARKERS)

    @property
    def folder(self) -> Path:
        assert self.start is not None
        return cache_dir() / "trained" / f"marked-{self.start.revision[-24:]}"


@dataclass(frozen=True)
class TaskRun(TrainedRun):
    """A model on the test sets of a task, or on their `masked` numbers.

    With `starts_number`, each output is opened as a number for it, so that a model gains nothing
    by having learnt that a mask always hides one.
    """

    data: TaskData
    masked: bool
    starts_number: bool = False

    experiment = _PRETRAINING
    columns: ClassVar[Mapping[str, type]] = {
        **TrainedRun.columns,
        **dict.fromkeys(("problems", "trained_on", "test_set", "reason"), str),
        **dict.fromkeys((*_METRICS, "baseline", "bleu_counts"), object),
        **{"place": int, "input_cut": bool, "numbers": float, "supported": float},
    }

    @cached_property
    def items(self) -> dict[str, TaskItem]:
        sets = self.data.tests(self.model, self.masked)
        return {key_of(name, i): each for name in sets for i, each in enumerate(sets[name])}

    @property
    def settings(self) -> dict[str, Any]:
        is_long = TASKS[self.data.task].describes and not self.masked
        return super().settings | {
            **({"starts_number": True} if self.starts_number else {}),
            "test": self.data.settings | {"masked": self.masked},
            "max_tokens": _DESCRIPTION_TOKENS[self.data.full] if is_long else 2 * ANSWER_TOKENS,
        }

    def prompts(self) -> dict[str, str]:
        return {key: each.prompt.text for key, each in self.items.items()}

    def rows(self, outputs: Mapping[str, Row]) -> list[Row]:
        """Each item's scores. Its `index` is its passage or table, the unit of an interval."""
        rows, groups = [], dict[str, int]()
        for key, each in self.items.items():
            name, place = key.split("/")
            row: Row = {"index": groups.setdefault(each.group, len(groups)), "place": int(place)}
            row |= {"test_set": name, "input_cut": each.prompt.is_cut} | outputs[key]
            rows.append(
                row | (measures(self.data.task, each, row["output"]) if "output" in row else {})
            )
        return rows

    @classmethod
    def rescored(cls, run: Run) -> list[Row] | None:
        test, trained = run.settings["test"], Trained.behind(run)
        data = TaskData(**{key: test[key] for key in TaskData.__annotations__})
        model = Unextended(trained.recipe, trained.templates)  # the items depend only on its name
        return cls(model, run.manifest["method"], data, test["masked"]).scored_again(run)

    @classmethod
    def labels(cls, manifest: Mapping[str, Any]) -> dict[str, Any]:
        test, source = manifest["settings"]["test"], manifest["settings"]["training"]["templates"]
        return {"problems": test["task"] + (MASKED if test["masked"] else ""), "trained_on": source}

    @classmethod
    def conditions(cls, run: Run) -> list[str]:
        test, training = run.settings["test"], run.settings["training"]
        said = [f"inputs of at most {test['tokens']} tokens"]
        if test["rows"] and (test["masked"] or not TASKS[test["task"]].describes):
            said.append(f"contexts cut to {test['rows']} rows or sentences")
        if not test["masked"]:
            epochs = counted(training["epochs"], "epoch")
            said.append(f"fine-tuned on {training['examples']:,} examples for {epochs}")
        if run.settings.get("starts_number"):
            said.append("made to answer with a number")
        first = run.settings.get("after", run.settings)
        if first.get("material", {}).get("masked"):
            said.append(f"pretrained on {first['training']['examples']:,} examples")
        return [*said, *super().conditions(run)]

    @classmethod
    def figures(cls, run: Run) -> Iterator[Figure]:
        task, source = run.settings["test"]["task"], run.settings["training"]["templates"]
        test_sets = defaultdict(list)
        for row in run.rows():
            test_sets[row["test_set"]].append(row)
        for name, rows in test_sets.items():
            test_set = f"{task}: {name}" + ("" if source == task else f", after {source}")
            yield from (Figure(_PRETRAINING, test_set, *each) for each in cls.metrics(rows))

    @staticmethod
    def metrics(rows: list[Row]) -> Iterator[tuple[int, str, float]]:
        """The n, name and value of each figure of one test set."""
        for metric in (name for name in rows[0] if name in _METRICS):
            yield len(rows), metric, 100 * np.float64(np.mean([row[metric] for row in rows]))
        if "bleu_counts" in rows[0]:
            yield len(rows), "bleu", bleu(row["bleu_counts"] for row in rows)
            if numbers := sum(row["numbers"] for row in rows):
                yield numbers, "supported", 100 * sum(row["supported"] for row in rows) / numbers


class Retrieval(TaskRun):
    """How often a number's digit form is nearest to a subword form of the same value."""

    experiment = "retrieval"
    columns: ClassVar[Mapping[str, type]] = {
        **{"index": int, "place": int, "problems": str, "trained_on": str, "test_set": str},
        **dict.fromkeys(("numbers", "retrieved", "chance"), float),
    }
    versions: ClassVar[dict[str, int]] = {}

    def answer(self, prompts: list[str]) -> Answers:
        from numeracy.models.embeddings import retrieve
        from numeracy.models.hardware import best_device, device_name

        how = {"engine": "transformers", "device": device_name(best_device())}
        batches = retrieve(self.checkpoint(), prompts, _RETRIEVAL_BATCH)
        return how | {"batch_size": _RETRIEVAL_BATCH}, batches

    def notes(self) -> dict[str, Any]:
        return {}

    @classmethod
    def rescored(cls, run: Run) -> None:
        return None

    @staticmethod
    def metrics(rows: list[Row]) -> Iterator[tuple[int, str, float]]:
        shares = [row["retrieved"] / row["numbers"] for row in rows if row["numbers"]]
        if shares:
            yield len(rows), "retrieval", 100 * np.float64(np.mean(shares))
