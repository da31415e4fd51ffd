"""What does each kind of bootstrapped question add, against as many of the original questions?"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from numeracy.analysis.claims import Claim, Comparison, Effect, Scale
from numeracy.bootstrap.curricula import ORIGINAL, OnGsm8k, OnTemplates
from numeracy.experiments import testbed
from numeracy.experiments.bootstrap.specs import (
    ARMS,
    BackwardCheck,
    Bootstrapped,
    RuleYield,
    TalkExample,
    Yields,
)
from numeracy.experiments.experiment import Experiment
from numeracy.experiments.fine_tuned import PAPER_SEEDS
from numeracy.fermat.sets import Fermat
from numeracy.models.catalogue import CAPABLE_WRITER, FLAN_BASE, FLAN_SMALL, WRITER, model_title
from numeracy.runs.branch import Arm
from numeracy.runs.plan import Plan, Selection
from numeracy.runs.spec import RunSpec
from numeracy.testbed.examples import BUILTIN
from numeracy.training.recipe import Recipe

REPEATED = "repeated"
TITLES = {
    ORIGINAL: "Originals only",
    REPEATED: "Originals twice",
    "answer": "Answer augmentation",
    "rephrase": "Rephrasing",
    "sv": "Self-verification",
    "fobar": "FOBAR",
    "all": "All four",
    OnTemplates.name: "the built-in templates",
    OnGsm8k.name: "GSM8K",
}


class Student(NamedTuple):
    """A model that is trained on each arm. The model that makes the new questions is the writer."""

    recipe: Recipe
    curriculum: type[OnTemplates | OnGsm8k] = OnTemplates
    seeds: Sequence[int] | None = None  # None is the recipe's own


class Size(NamedTuple):
    writer: str
    samples: int  # replies for each problem
    reply_tokens: int
    students: Sequence[Student]
    arms: Sequence[str] = tuple(ARMS)
    limit: int | None = None  # of the problems that the writer gets
    checks_gsm8k: bool = True


_ON_TEMPLATES = (
    Student(
        Recipe(FLAN_SMALL, 6400, "small", epochs=1, learning_rate=3e-4, batch_size=16, keep="last")
    ),
)
_ON_GSM8K = Student(
    Recipe(FLAN_BASE, 60_000, "talk", "subword", 3, learning_rate=3e-4, keep="last"),
    OnGsm8k,
    PAPER_SEEDS,
)
SIZES = {
    "smoke": Size(
        FLAN_SMALL,
        2,
        16,
        [],
        arms=(ORIGINAL, "all"),
        limit=9,
        checks_gsm8k=False,
    ),
    "cpu": Size(WRITER, 8, 256, _ON_TEMPLATES),
    "paper": Size(CAPABLE_WRITER, 4, 512, [*_ON_TEMPLATES, _ON_GSM8K]),
}


def writer(selection: Selection) -> str:
    """The chosen writer. Else a chosen model writes, unless it is one of the students."""
    size = SIZES[selection.profile]
    is_student = any(student.recipe.model == selection.model for student in size.students)
    return selection.writer or (None if is_student else selection.checkpoint) or size.writer


def _students(selection: Selection) -> Iterator[tuple[OnTemplates | OnGsm8k, Comparison]]:
    size = SIZES[selection.profile]
    written = (writer(selection), size.samples, size.reply_tokens, size.limit, selection.base_url)
    for student in size.students:
        curriculum = student.curriculum(*written)
        if recipes := selection.recipes(student.recipe, student.seeds):
            arms = {
                arm: [Bootstrapped.of(recipe, curriculum, arm) for recipe in recipes]
                for arm in selection.arms(ARMS, size.arms)
            }
            yield curriculum, Comparison(ORIGINAL, arms, corrected_for=len(ARMS) - 1)


def _in_testbed(selection: Selection) -> list[Comparison]:
    """Each arm adds a new question for every original, so one set of runs serves two contrasts.

    Against the originals alone it is the paper's, and against them twice the sizes are equal.
    """
    originals = Arm(ORIGINAL, length=0.5, templates=BUILTIN)
    chosen = selection.arms(ARMS, SIZES[selection.profile].arms)[1:]
    asked_again = {REPEATED: ()} | {arm: ARMS[arm] for arm in chosen}
    arms = [replace(originals, name=name, again=kinds) for name, kinds in asked_again.items()]
    branches = testbed.branches(selection, [originals, *arms])
    return [Comparison(REPEATED, branches, len(ARMS) - 1, uncorrected=["all"])] if branches else []


def comparisons(selection: Selection) -> list[Comparison]:
    return [*_in_testbed(selection), *(comparison for _, comparison in _students(selection))]


def plan(selection: Selection) -> Iterator[RunSpec]:
    size = SIZES[selection.profile]
    if size.checks_gsm8k:
        yield from (RuleYield(), BackwardCheck())
    for comparison in _in_testbed(selection):
        yield from comparison.specs
    for curriculum, comparison in _students(selection):
        yield from comparison.specs
        yield Yields(curriculum)
    yield TalkExample(writer(selection), selection.base_url, size.samples, size.reply_tokens)


def _effects_in_testbed(plan: Plan, baseline: str) -> Iterator[Effect]:
    for comparison in _in_testbed(plan.selection):
        tested_on = f"{model_title(comparison.model)} on FERMAT"
        yield from replace(comparison, baseline=baseline).effect(
            plan, "all", "correct_strict", tested_on, problems=Fermat.name
        )


def _effects_when_added(plan: Plan) -> Iterator[Effect]:
    note = "As in the paper, the model with the extra questions also trains for longer."
    return (found._replace(note=note) for found in _effects_in_testbed(plan, ORIGINAL))


def _effects_at_equal_size(plan: Plan) -> Iterator[Effect]:
    """The paper's model has seven billion weights, so no run here is at its scale."""
    yield from _effects_in_testbed(plan, REPEATED)
    for curriculum, comparison in _students(plan.selection):
        tested_on = f"{model_title(comparison.model)} on {TITLES[curriculum.name]}"
        for found in comparison.effect(
            plan, "all", "correct_strict", tested_on, test_set="forward"
        ):
            yield found._replace(scale=Scale.SHORT) if found.scale is Scale.TALK else found


EXPERIMENT = Experiment(
    plan,
    stores={k.experiment: k for k in (Bootstrapped, Yields, TalkExample, RuleYield, BackwardCheck)},
    comparisons=comparisons,
    borrows=partial(testbed.branches_among, arms=[*ARMS, REPEATED]),
    arms=list(ARMS),
    titles=TITLES,
    claims=[
        Claim(
            "bootstrapping",
            "extra training on bootstrapped questions",
            "Adding reworded and reversed questions helps",
            "accuracy with all four kinds of new question added, compared with the originals alone",
            1,
            _effects_when_added,
            "bootstrap",
        ),
        Claim(
            "bootstrapping",
            "bootstrapping at equal size",
            "Reworded and reversed questions help more than as many original ones",
            "accuracy with all four kinds of new question, compared with as many original ones",
            1,
            _effects_at_equal_size,
            "bootstrap",
        ),
    ],
)
