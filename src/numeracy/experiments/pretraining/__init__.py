"""Does Arithmetic-Based Pretraining help: on masked numbers, downstream, and out of domain?"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from numeracy.analysis.claims import Claim, Comparison, Effect, Scale, rows_of
from numeracy.experiments.experiment import Experiment
from numeracy.experiments.pretraining.checks import ChanceCheck, SplitsCheck
from numeracy.experiments.pretraining.specs import MASKED, OnTask, Retrieval, TaskRun, Unextended
from numeracy.models.catalogue import BART_LARGE, FLAN_BASE, FLAN_SMALL, T5_BASE, model_title
from numeracy.pretraining.command import LOSSES
from numeracy.pretraining.inputs import TaskData
from numeracy.pretraining.tasks import TASKS
from numeracy.runs.plan import Plan, Selection
from numeracy.runs.spec import RunSpec
from numeracy.runs.trained import Trained
from numeracy.training.recipe import Recipe
from numeracy.wording import counted

NONE, BOTH = "none", "both"
ARMS = (NONE, *LOSSES)
# The control out of domain: as long a pretraining on the same sentences, with masks on words.
WORDS = "words"
# The measure by which each task is judged.
_DECIDING = {"drop": "f1", "infotabs": "accuracy", "scigen": "rouge_l", "wikibio": "rouge_l"}


@dataclass(frozen=True)
class Pipeline:
    """One model on one task: pretraining on `masks` masked numbers, then fine-tuning."""

    recipe: Recipe  # of the fine-tuning
    data: TaskData
    masks: int
    seeds: Sequence[int] | None = None  # None is the recipe's own
    is_demonstration: bool = False  # too small for any verdict

    def by_seed(self, selection: Selection) -> list["Pipeline"]:
        return [replace(self, recipe=r) for r in selection.recipes(self.recipe, self.seeds)]

    def pretrained(self, arm: str) -> Trained:
        recipe, task = self.recipe, self.data.task
        if arm == NONE:
            return Unextended(Recipe(recipe.model, seed=recipe.seed), task)
        recipe = replace(recipe, examples=self.masks, keep="last")
        if arm == WORDS:
            return OnTask(recipe, task, data=self.data, masked="words")
        return OnTask(replace(recipe, contrastive=LOSSES[arm]), task, data=self.data, masked=True)

    def on_masks(self, arm: str) -> TaskRun:
        """A test straight after pretraining, on its own task's masks."""
        return TaskRun(self.pretrained(arm), arm, self.data, masked=True)

    def out_of_domain(self, arm: str, target: TaskData) -> TaskRun:
        """A test on another task's masks, in which every arm is made to answer with a number."""
        return TaskRun(self.pretrained(arm), arm, target, masked=True, starts_number=True)

    def retrieval(self, arm: str) -> Retrieval:
        return Retrieval(self.pretrained(arm), arm, self.data, masked=True)

    def on_task(self, arm: str) -> TaskRun:
        """A test on the task itself, after fine-tuning."""
        after = None if arm == NONE else self.pretrained(arm)
        tuned = OnTask(self.recipe, self.data.task, data=self.data, masked=False, after=after)
        return TaskRun(tuned, arm, self.data, masked=False)


def _tuning(model: str, examples: int, task: str) -> Recipe:
    """Settings that are usual for a short run of FLAN, and were not tuned. Only a label can be
    checked by exact match, so the other tasks keep the step with the lowest loss."""
    recipe = Recipe(model, examples, epochs=1, learning_rate=3e-4, batch_size=16, seed=1)
    return recipe if task == "infotabs" else replace(recipe, keep="loss")


def _in_full(model: str, task: str, examples: int, masks: int, epochs: int) -> Pipeline:
    recipe = replace(
        _tuning(model, examples, task), epochs=epochs, learning_rate=3e-5, batch_size=32
    )
    return Pipeline(recipe, TaskData(task, None, 512, None, full=True), masks, seeds=(1, 2, 3))


def _demonstration(task: str) -> Pipeline:
    data = TaskData(task, 3, 192, 64)
    return Pipeline(_tuning(FLAN_SMALL, 192, task), data, 192, is_demonstration=True)


class Transfer(NamedTuple):
    """One model is pretrained on each source, and then tested on every other set's masks."""

    sources: Sequence[Pipeline]
    targets: Sequence[TaskData]


class Size(NamedTuple):
    pipelines: Sequence[Pipeline]
    transfers: Sequence[Transfer]
    arms: Sequence[str] = ARMS
    checks_data: bool = True


# About as many as each training set has of examples and of masked numbers, and the most epochs.
_FULL_TASKS = {
    "drop": (73_000, 17_000, 10),
    "infotabs": (16_000, 1_400, 10),
    "scigen": (200, 160, 30),
    "wikibio": (580_000, 580_000, 2),
}
_ONE_STEP = Pipeline(
    Recipe(FLAN_SMALL, 4, epochs=1, batch_size=4), TaskData("infotabs", 2, 48, 4), 4
)
_SHORT = Pipeline(
    _tuning(FLAN_SMALL, 3200, "infotabs"), TaskData("infotabs", 3, 128, 600), 1200, seeds=(1, 2, 3)
)
_SHORT_ON_DROP = replace(_SHORT, data=replace(_SHORT.data, task="drop", tokens=192))
_BY_MODEL = [
    [_in_full(model, task, *sizes) for task, sizes in _FULL_TASKS.items()]
    for model in (BART_LARGE, T5_BASE, FLAN_BASE)
]
SIZES = {
    "smoke": Size(
        [_ONE_STEP],
        [Transfer([_ONE_STEP], [replace(_ONE_STEP.data, task="wikibio")])],
        arms=(NONE, BOTH),
        checks_data=False,
    ),
    "cpu": Size(
        [_SHORT, *map(_demonstration, ("drop", "scigen", "wikibio"))],
        [Transfer([_SHORT, _SHORT_ON_DROP], [TaskData(task, 3, 192, 300) for task in TASKS])],
    ),
    "paper": Size(
        [pipeline for own in _BY_MODEL for pipeline in own],
        [Transfer(own[:2], [pipeline.data for pipeline in own]) for own in _BY_MODEL],
    ),
}


def _arms(selection: Selection) -> Sequence[str]:
    return selection.arms(ARMS, SIZES[selection.profile].arms)


def transfers(selection: Selection) -> Iterator[Comparison]:
    """For each model, both losses against the control, on each pair of a source and a target."""
    for transfer in SIZES[selection.profile].transfers if BOTH in _arms(selection) else ():
        pairs = [
            (seeded, target)
            for source in transfer.sources
            for seeded in source.by_seed(selection)
            for target in transfer.targets
            if target.task != source.data.task
        ]
        if pairs:
            arms = {
                arm: [s.out_of_domain(arm, target) for s, target in pairs] for arm in (WORDS, BOTH)
            }
            yield Comparison(WORDS, arms)


def _downstream(selection: Selection) -> Iterator[tuple[Pipeline, Comparison]]:
    for pipeline in SIZES[selection.profile].pipelines:
        if not pipeline.is_demonstration and (seeds := pipeline.by_seed(selection)):
            arms = {arm: [each.on_task(arm) for each in seeds] for arm in _arms(selection)}
            yield pipeline, Comparison(NONE, arms, corrected_for=len(ARMS) - 1)


def comparisons(selection: Selection) -> list[Comparison]:
    return [comparison for _, comparison in _downstream(selection)]


def plan(selection: Selection) -> Iterator[RunSpec]:
    size = SIZES[selection.profile]
    if size.checks_data:
        yield from (SplitsCheck(), ChanceCheck())
    for pipeline in (each for found in size.pipelines for each in found.by_seed(selection)):
        for arm in _arms(selection):
            yield from (pipeline.on_masks(arm), pipeline.on_task(arm))
            if not pipeline.is_demonstration:
                yield pipeline.retrieval(arm)
    for comparison in transfers(selection):
        yield from comparison.specs


def _effects_downstream(plan: Plan) -> Iterator[Effect]:
    for pipeline, comparison in _downstream(plan.selection):
        task, steps = pipeline.data.task, pipeline.pretrained(BOTH).recipe.steps
        tested_on = f"{model_title(comparison.model)} on {TASKS[task].title}"
        for found in comparison.effect(plan, BOTH, _DECIDING[task], tested_on):
            note = f"The pretraining took only {counted(steps, 'step')}."
            yield found._replace(note=note) if found.scale is Scale.SHORT else found


def _effects_out_of_domain(plan: Plan) -> Iterator[Effect]:
    """The gain on all pairs' items together. A passage is one unit, whatever the source."""
    for comparison in transfers(plan.selection):
        if all(map(plan.run, specs := list(comparison.specs))):
            rows = rows_of(plan, specs, "index", "place", "em")
            passage = rows["problems"] + " " + rows["index"].astype(str)
            pooled = rows[["method", "seed", "place", "em"]].assign(
                index=passage, test_set=rows["trained_on"]
            )
            tested_on = f"{model_title(comparison.model)} on other sets' masked numbers"
            yield from comparison.effect_in(pooled, plan, "em", tested_on)


EXPERIMENT = Experiment(
    plan,
    stores={kind.experiment: kind for kind in (TaskRun, Retrieval, SplitsCheck, ChanceCheck)},
    comparisons=comparisons,
    arms=ARMS,
    titles={
        **{
            NONE: "No extension",
            "contrastive": "Contrastive only",
            "inp": "INP only",
            BOTH: "Both",
            WORDS: "Masks on words",
        },
        **{name: task.title for name, task in TASKS.items()},
        **{name + MASKED: f"{task.title}, masked" for name, task in TASKS.items()},
        **{"f1": "F1", "em": "Exact match", "rouge_l": "ROUGE-L"},
        **{"f1_signed": "F1, signed", "em_signed": "Exact match, signed"},
    },
    claims=[
        Claim(
            "pretraining",
            "arithmetic-based pretraining",
            "Pretraining to fill in missing numbers helps on later tasks",
            "a task's score after that pretraining, compared with none",
            1,
            _effects_downstream,
            "pretraining",
        ),
        Claim(
            "transfer",
            "pretraining out of domain",
            "Filling in numbers carries over to other kinds of text",
            "how often other sets' missing numbers are filled, compared with pretraining on words",
            1,
            _effects_out_of_domain,
            "pretraining",
        ),
    ],
)
