"""Experiments on a model that the profile trains."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

from numeracy.data.fermat import read_view
from numeracy.digits.notes import ANSWER_TOKENS
from numeracy.fermat.examples import Example, Part
from numeracy.fermat.sets import Fermat, Limits, open_set
from numeracy.fermat.template_audit import resembler
from numeracy.models.checkpoint import Checkpoint
from numeracy.numbers.equations import operands
from numeracy.numbers.writing import plain
from numeracy.runs.answering import Answerer, Batches, checkpoint_answerer
from numeracy.runs.sheet import FINE_TUNED, Sheet, key_of
from numeracy.runs.store import Row
from numeracy.runs.trained import Trained
from numeracy.scoring.scorers import by_each_scorer

DECODING = {"decoding": "greedy", "max_tokens": ANSWER_TOKENS, "precision": "float32"}
# Its logits are held whole, for every place of every gold.
_MOST_EXAMINED = 32


@dataclass(frozen=True)
class OfTrained:
    trained: Trained

    @property
    def model(self) -> str:
        return self.trained.recipe.model

    @property
    def seed(self) -> int:
        return self.trained.recipe.seed

    @property
    def settings(self) -> dict[str, Any]:
        return DECODING | self.trained.settings

    def answerer(self, batch_size: int) -> Answerer:
        return self.trained.answerer(lambda at: checkpoint_answerer(at, self.settings, batch_size))

    def notes(self) -> dict[str, Any]:
        return {"training": self.trained.finish()}


@dataclass(frozen=True)
class FineTuned(OfTrained):
    """In the experiment `fine_tuned`, each item has its training dependency. On any set but FERMAT,
    it has whether FERMAT holds a problem like it."""

    limits: Limits
    experiment: str = FINE_TUNED
    method: str = "base"
    problems: str = Fermat.name

    @cached_property
    def sheet(self) -> Sheet:
        return Sheet(open_set(self.problems), self.limits)

    @property
    def settings(self) -> dict[str, Any]:
        return self.sheet.settings | {"prompt": "{question}"} | super().settings

    def prompts(self) -> dict[str, str]:
        return self.sheet.prompts("{question}")

    def rows(self, outputs: Mapping[str, Row]) -> list[Row]:
        rows = self.sheet.rows(outputs)
        items = [self.sheet.items[key_of(row["view"], row["index"])] for row in rows]
        if self.experiment == FINE_TUNED:
            index = self.trained.index_at(self.trained.finish()["best_step"])
            for row, item in zip(rows, items, strict=True):
                row["dependency"] = index.classify(item.operation, operands(item.equation))
        if self.problems != Fermat.name:
            resembles = resembler(item.question for item in read_view("Original"))
            for row, item in zip(rows, items, strict=True):
                row["in_fermat"] = resembles(item.question)
        return rows


@dataclass(frozen=True)
class Examined(FineTuned):
    """With the log-likelihood of each gold, which can tell models apart where accuracy cannot."""

    beams: int = 1

    @property
    def settings(self) -> dict[str, Any]:
        decoding = f"{self.beams} beams" if self.beams > 1 else "greedy"
        return super().settings | {"decoding": decoding, "log_likelihood": True}

    def prompts(self) -> dict[str, str]:
        """A question with its gold, which is written as in training: FERMAT's 13.0 is 13."""
        items = self.sheet.items.items()
        return {key: json.dumps([it.question, plain(Fraction(it.gold))]) for key, it in items}

    def answerer(self, batch_size: int) -> Answerer:
        return self.trained.answerer(lambda done: self._of(done, min(batch_size, _MOST_EXAMINED)))

    def _of(self, checkpoint: Checkpoint, batch_size: int) -> Answerer:
        def start(prompts: list[str]) -> tuple[dict[str, Any], Batches]:
            from numeracy.models.examining import Examiner

            examiner = Examiner(checkpoint, ANSWER_TOKENS, self.beams)
            items = [tuple(json.loads(prompt)) for prompt in prompts]
            return examiner.describe() | {"batch_size": batch_size}, (
                {
                    json.dumps(item): row | {"gold_digits": sum(map(str.isdigit, item[1]))}
                    for item, row in batch.items()
                }
                for batch in examiner.examine(items, batch_size)
            )

        return Answerer(checkpoint.name, checkpoint.revision, start)


@dataclass(frozen=True)
class HeldOut(OfTrained):
    """On a part of what training held out."""

    experiment: str = "held_out"
    method: str = "base"
    part: Part = "test"

    @cached_property
    def examples(self) -> dict[str, Example]:
        sets = self.trained.recipe.held_out(list(self.trained.corpus.templates), self.part)
        return {key_of(name, i): e for name, found in sets.items() for i, e in enumerate(found)}

    def prompts(self) -> dict[str, str]:
        return {key: example.question for key, example in self.examples.items()}

    def rows(self, outputs: Mapping[str, Row]) -> list[Row]:
        rows = []
        for key, example in self.examples.items():
            unseen, index = key.split("/")
            text, truncated = outputs[key]["output"], outputs[key]["truncated"]
            right = by_each_scorer(text, example.answer, example.question, truncated)
            about = {"size": example.size, "template": example.line, "operation": example.operation}
            rows.append({"index": int(index), "unseen": unseen} | about | outputs[key] | right)
        return rows
