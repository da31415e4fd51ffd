"""Fine-tuning on the teachers' templates, and how much of its success is overlap with training."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

from numeracy.analysis.claims import Claim, Effect, Scale
from numeracy.data.views import VIEWS
from numeracy.experiments import weaknesses, zero_shot
from numeracy.experiments.experiment import Experiment
from numeracy.experiments.overlap import effect_of_overlap, operand_lengths
from numeracy.fermat.sets import EVERYTHING, Limits
from numeracy.models.catalogue import (
    BART_BASE,
    BASE_MODELS,
    FLAN_BASE,
    FLAN_LARGE,
    FLAN_SMALL,
    T5_BASE,
    TALK_MODELS,
)
from numeracy.numbers.equations import operands
from numeracy.runs.answering import Tally, accuracies, key_of, split, tally
from numeracy.runs.evaluation import TALK, items_behind, problems_of, scored
from numeracy.runs.plan import Plan, Selection
from numeracy.runs.spec import Figure, RunSpec
from numeracy.runs.store import Row, Run
from numeracy.runs.trained import Trained, TrainedEvaluation, TrainedRun
from numeracy.scoring.scorers import by_each_scorer
from numeracy.training.examples import Example, Part, TrainingIndex
from numeracy.training.recipe import (
    FROM_SCRATCH,
    LARGE_RECIPE,
    MINIATURE_RECIPE,
    Recipe,
    fast_recipe,
)

BASE = "base"
SEEDS = (1, 2, 3, 4, 5)
# The talk's own seed, and two more, since one seed can decide no claim.
PAPER_SEEDS = (42, 43, 44)
_DEPENDENCY = "training_dependency"
_TALK_BEAMS = 3
# Far from the branches' seeds, which would otherwise draw a trunk's examples again.
_TRUNK_SEED = 1000
_BRANCH_EXAMPLES = 6400


class FineTuned(TrainedEvaluation):
    """A fine-tuned model on FERMAT. Each item is also classed by what it shares with training."""

    experiment = "fine_tuned"
    fills_a_table = True
    also_under = (_DEPENDENCY,)
    columns: ClassVar[Mapping[str, type]] = {
        **TrainedEvaluation.columns,
        **dict.fromkeys(("dependency", "lengths"), str),
    }
    grouped_by = (*TrainedEvaluation.grouped_by, "dependency")

    def rows(self, outputs: Mapping[str, Row]) -> list[Row]:
        rows, seen = super().rows(outputs), self.seen_by(self.trained.train()["best_step"])
        for row in rows:
            item = self.test_set.items[key_of(row["view"], row["index"])]
            row["dependency"] = seen.classify(item.operation, operands(item.equation))
            row["lengths"] = operand_lengths(item.equation)
        return rows

    @classmethod
    def rescored(cls, run: Run) -> list[Row]:
        """Also adds `lengths`, which the runs of earlier releases lack."""
        items = items_behind(run, rows := run.rows())
        pairs = zip(scored(problems_of(run.manifest), rows, items), items, strict=True)
        return [row | {"lengths": operand_lengths(item.equation)} for row, item in pairs]

    def seen_by(self, step: int) -> TrainingIndex:
        """An index of the examples that the model had seen by this step, with its trunk's."""
        from numeracy.training.job import examples_seen

        seen = examples_seen(self.trained.corpus, self.trained.start, step)
        if trunk := self.trained.after:
            seen += examples_seen(trunk.corpus, trunk.start, trunk.recipe.steps)
        return TrainingIndex(seen)

    @classmethod
    def test_sets(cls, run: Run, counts: Tally) -> dict[tuple[str, str], Tally]:
        classes = sorted(split(counts, "dependency").items())
        return super().test_sets(run, counts) | {(_DEPENDENCY, n): part for n, part in classes}


class OnBuiltin(TrainedEvaluation):
    """A fine-tuned model on the built-in problems, which the book may show, unlike FERMAT's."""

    experiment = "fine_tuned_builtin"


class HeldOut(TrainedRun):
    """A miniature on the examples that its training held out: unseen combinations of operands,
    unseen numbers and unseen templates."""

    experiment = "held_out"
    part: ClassVar[Part] = "test"
    columns: ClassVar[Mapping[str, type]] = {
        **TrainedRun.columns,
        **{"unseen": str, "size": str, "template": int, "operation": str},
        **dict.fromkeys(("correct_fermat", "correct_strict"), bool),
    }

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

    @classmethod
    def rescored(cls, run: Run) -> list[Row]:
        return cls(Trained.behind(run), run.manifest["method"]).scored_again(run)

    @classmethod
    def figures(cls, run: Run) -> Iterator[Figure]:
        """Listed under the experiment that trained the model. An arm also has them by size."""
        is_arm, test_sets = run.manifest["method"] != BASE, {}
        experiment = "aggregation" if is_arm else FineTuned.experiment
        for unseen, counts in sorted(split(tally(run, "unseen", "size"), "unseen").items()):
            test_sets[experiment, f"unseen {unseen}"] = counts
            for size, part in sorted(split(counts, "size").items()) if is_arm else ():
                test_sets[experiment, f"unseen {unseen}, {size}"] = part
        return accuracies(test_sets)


@dataclass(frozen=True)
class Setup:
    """How one model is trained and tested, for any seed.

    With `trunk`, a model is trained first from which all arms branch. That argument holds the
    fields in which the trunk's recipe differs from `recipe`. If "seed" is one of them, every seed
    shares one trunk. As in the testbed, half of a trunk's examples have a placebo [AGG], so that
    neither format is new to it. It thus learns to ignore the token.
    """

    recipe: Recipe
    limits: Limits
    seeds: Sequence[int] | None = None  # None is the recipe's own
    templates: str = "expert"
    keep_faulty: bool = False
    likelihood: bool = True
    beams: int = 1
    trunk: Mapping[str, Any] | None = None

    def runs(self, selection: Selection) -> list[FineTuned]:
        """One for each seed, or none if another model was chosen."""
        return [
            FineTuned(
                self._trained(recipe),
                BASE,
                self.limits,
                likelihood=self.likelihood,
                beams=self.beams,
            )
            for recipe in selection.recipes(self.recipe, self.seeds)
        ]

    def _trained(self, recipe: Recipe) -> Trained:
        own = Trained(recipe, self.templates, self.keep_faulty)
        if self.trunk is None:
            return own
        return replace(own, after=own.but(**self.trunk, method="placebo", without_slot=0.5))


def from_one_trunk(model: str, sums: int, stories: int, seeds: Sequence[int]) -> Setup:
    """The fast recipe in two parts. A trunk takes so many bare sums and then stories, at a steady
    rate. Each seed draws new stories, on which an arm lets the rate fall to zero."""
    recipe = replace(fast_recipe(model), examples=_BRANCH_EXAMPLES, bare=0, steady=0)
    examples = sums + stories
    trunk = {"examples": examples, "bare": sums / examples, "steady": 1, "seed": _TRUNK_SEED}
    return Setup(recipe, EVERYTHING, seeds, likelihood=False, trunk=trunk)


def from_the_first_step(model: str) -> Setup:
    """The fast recipe as it is, with no trunk. Its one seed fills a row of the talk's tables."""
    return Setup(fast_recipe(model), EVERYTHING, SEEDS[:1], likelihood=False)


def in_a_night(model: str) -> Setup:
    """The talk's data for a few epochs. The rates are usual for so short a run, not tuned."""
    recipe = Recipe(
        model, epochs=1, learning_rate=1e-4 if model == BART_BASE else 3e-4, keep="last"
    )
    return Setup(recipe, EVERYTHING, SEEDS, trunk={"epochs": 4})


def in_full(model: str, seeds: Sequence[int] | None = PAPER_SEEDS) -> Setup:
    """The talk's recipe, with its templates as they were released."""
    return Setup(Recipe(model), EVERYTHING, seeds, keep_faulty=True, beams=_TALK_BEAMS)


class Size(NamedTuple):
    miniatures: Sequence[Setup]  # which are also tested on what their training held out
    others: Sequence[Setup]


# The cpu profile's pretrained models that have number methods, from the largest.
BRANCHED = (
    from_one_trunk(FLAN_BASE, sums=19_200, stories=6400, seeds=SEEDS[:2]),
    from_one_trunk(BART_BASE, sums=48_000, stories=19_200, seeds=SEEDS[:2]),
    from_one_trunk(FLAN_SMALL, sums=48_000, stories=19_200, seeds=SEEDS),
)
_MINIATURE = Setup(MINIATURE_RECIPE, EVERYTHING, SEEDS, likelihood=False)
# Batches of 64 would leave a GPU idle. docs/training.md has the trials behind this size and rate.
_LARGE_MINIATURE = replace(
    _MINIATURE, recipe=replace(LARGE_RECIPE, batch_size=1000, learning_rate=0.01)
)
SIZES = {
    "smoke": Size(
        [
            Setup(
                replace(MINIATURE_RECIPE, examples=128, epochs=1),
                dict.fromkeys(VIEWS, 9),
                templates="builtin",
                likelihood=False,
            )
        ],
        [
            Setup(
                Recipe(FLAN_SMALL, examples=8, epochs=1, batch_size=8),
                dict.fromkeys(VIEWS, 2),
                templates="builtin",
                beams=_TALK_BEAMS,
            )
        ],
    ),
    # One seed is tested on all views. The aggregation tests every seed on its own ten.
    "cpu": Size(
        [_MINIATURE, _LARGE_MINIATURE],
        [*(replace(setup, seeds=SEEDS[:1]) for setup in BRANCHED), from_the_first_step(T5_BASE)],
    ),
    "gpu": Size([_LARGE_MINIATURE], list(map(in_a_night, BASE_MODELS))),
    "paper": Size(
        [_MINIATURE],
        [
            *map(in_full, (FLAN_LARGE, FLAN_BASE, T5_BASE, BART_BASE)),
            in_full(TALK_MODELS["NT5"], seeds=None),
            Setup(LARGE_RECIPE, EVERYTHING, SEEDS),
        ],
    ),
}


def on_builtin(selection: Selection) -> Iterator[OnBuiltin]:
    """The runs that the explorer shows: the first seed of each model that takes the fast recipe
    with no trunk, on the built-in problems."""
    for setup in SIZES[selection.profile].others:
        for run in setup.runs(selection)[:1] if setup.recipe.fast and not setup.trunk else ():
            yield OnBuiltin(run.trained, BASE, run.limits, "builtin")


def plan(selection: Selection) -> Iterator[RunSpec]:
    size = SIZES[selection.profile]
    for setup in size.miniatures:
        for run in setup.runs(selection):
            yield from (run, HeldOut(run.trained, BASE))
    for setup in size.others:
        for run in setup.runs(selection):
            yield run
            if not setup.recipe.is_miniature:  # to show what fine-tuning changed
                yield zero_shot.headline(selection, run.model)
    yield from on_builtin(selection)
    if selection.profile == "cpu" and not selection.model:  # the control for overlap
        yield zero_shot.headline(selection, FLAN_LARGE)


def scale_of(model: str, profile: str) -> Scale:
    """How near this model's training in this profile comes to the talk's."""
    if profile == "cpu" and model not in FROM_SCRATCH:
        return Scale.FAST
    return Scale.of_training(model, profile)


def _effects_of_overlap(plan: Plan) -> Iterator[Effect]:
    size = SIZES[plan.selection.profile]
    for setup in (*size.miniatures, *size.others):
        if specs := setup.runs(plan.selection):
            scale = scale_of(setup.recipe.model, plan.selection.profile)
            yield from effect_of_overlap(plan, specs, scale)


def _first_seeds(selection: Selection) -> Iterator[tuple[RunSpec, Scale]]:
    """The first seed of each pretrained model, on which the two-step effect is judged."""
    for setup in SIZES[selection.profile].others:
        if not setup.recipe.is_miniature:
            scale = scale_of(setup.recipe.model, selection.profile)
            yield from ((run, scale) for run in setup.runs(selection)[:1])


EXPERIMENT = Experiment(
    plan,
    profiles=list(SIZES),
    stores={kind.experiment: kind for kind in (FineTuned, OnBuiltin, HeldOut)},
    titles={TALK: "Zero-shot", BASE: "Fine-tuned"},
    claims=[
        Claim(
            "overlap",
            "overlap with training",
            "A model does better on numbers that it has met in training",
            "accuracy on problems whose very numbers and operation were in training, compared with "
            "others of the same view and operation whose numbers are as long",
            1,
            _effects_of_overlap,
            "fine_tuning",
            is_remedy=False,
        ),
        weaknesses.claims(_first_seeds, "trained once and tested", "fine_tuning").steps,
    ],
)
