"""The arms that ask what each kind of bootstrapped question adds, at an equal size."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from numeracy.bootstrap.course import ORIGINAL
from numeracy.bootstrap.kinds import KINDS
from numeracy.bootstrap.on_gsm8k import OnGsm8k
from numeracy.bootstrap.on_templates import OnTemplates
from numeracy.fermat.examples import Example
from numeracy.fermat.verdicts import digit_match
from numeracy.models.catalogue import EMBEDDER
from numeracy.numbers.reading import parse_number
from numeracy.runs.fine_tuned import OfTrained
from numeracy.runs.released import changed_inputs
from numeracy.runs.sheet import key_of
from numeracy.runs.store import Row
from numeracy.runs.studies import Study
from numeracy.runs.trained import Trained
from numeracy.scoring.scorers import answer_of, by_each_scorer
from numeracy.training.corpus import Texts
from numeracy.training.recipe import Recipe

BOOTSTRAP = "bootstrap"
YIELD = "bootstrap_kinds"
ARMS = {ORIGINAL: (), **{kind: (kind,) for kind in KINDS}, "all": tuple(KINDS)}

Course = OnTemplates | OnGsm8k


@dataclass(frozen=True, kw_only=True)
class OnCourse(Trained):
    course: Course
    kinds: tuple[str, ...]

    @property
    def settings(self) -> dict[str, Any]:
        return super().settings | {"bootstrap": self.course.settings(self.kinds)}

    @cached_property
    def inputs(self) -> dict[str, str]:
        return changed_inputs(self.course.inputs(self.kinds))

    @cached_property
    def corpus(self) -> Texts:
        return self.course.texts(self.recipe, self.kinds)


@dataclass(frozen=True)
class Bootstrapped(OfTrained):
    trained: OnCourse
    method: str
    experiment: str = BOOTSTRAP

    @classmethod
    def of(cls, recipe: Recipe, course: Course, arm: str) -> "Bootstrapped":
        return cls(OnCourse(recipe, course.name, course=course, kinds=ARMS[arm]), arm)

    @cached_property
    def examples(self) -> dict[str, Example]:
        sets = self.trained.course.tests(self.trained.recipe)
        return {key_of(name, i): e for name, found in sets.items() for i, e in enumerate(found)}

    @property
    def settings(self) -> dict[str, Any]:
        return super().settings | {"max_tokens": self.trained.course.answer_tokens}

    def prompts(self) -> dict[str, str]:
        return {key: example.question for key, example in self.examples.items()}

    def rows(self, outputs: Mapping[str, Row]) -> list[Row]:
        rows = []
        for key, example in self.examples.items():
            (name, index), text = key.split("/"), outputs[key]["output"]
            row: Row = {"index": int(index), "test_set": name} | outputs[key]
            row |= by_each_scorer(text, example.answer, example.question, row["truncated"])
            number = answer_of(text, example.question, row["truncated"])
            said = number.value if number else None
            row["digit_match"] = round(digit_match(said, parse_number(example.answer).value), 2)
            rows.append(row)
        return rows

    def notes(self) -> dict[str, Any]:
        """`new_examples` counts those that the arm of originals lacks."""
        old = {e[:2] for e in self.trained.course.texts(self.trained.recipe, ()).examples}
        new = sum(example[:2] not in old for example in self.trained.corpus.examples)
        return super().notes() | {"new_examples": new}


def yield_study(course: Course) -> Study:
    settings = course.settings(list(KINDS)) | {"embedder": EMBEDDER}
    return Study(
        YIELD, course.name, settings, partial(_yields, course), inputs=partial(course.inputs, KINDS)
    )


def _yields(course: Course) -> list[Row]:
    """For each kind, its rejections, its diversity gain, and on our own templates an example."""
    from numeracy.models.sentences import nearest_distances

    def texts(kind: str) -> list[str]:
        return [f"{each.question} {each.answer}" for each in course.samples_of(kind)]

    rows: list[Row] = []
    for kind in KINDS:
        distances = nearest_distances(EMBEDDER, texts(kind), texts(ORIGINAL))
        gain = round(sum(distances) / len(distances), 5) if distances else None
        shown = course.samples_of(kind)[: isinstance(course, OnTemplates)]
        outcomes = dict(Counter(course.rejections(kind)).most_common())
        rows.append({"kind": kind, "outcomes": outcomes, "diversity_gain": gain})
        rows[-1]["example"] = [text for each in shown for text in each[:2]]
    return rows
