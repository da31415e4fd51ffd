"""Do diverse templates beat more examples of the same ones?"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from numeracy.analysis.claims import Claim, Comparison, Effect
from numeracy.experiments import fine_tuned, testbed, zero_shot
from numeracy.experiments.experiment import Experiment
from numeracy.experiments.fine_tuned import BASE, FineTuned
from numeracy.fermat.sets import Fermat
from numeracy.models.catalogue import BASE_MODELS, model_title
from numeracy.runs.branch import Arm, Branch
from numeracy.runs.evaluation import TALK
from numeracy.runs.plan import Plan, Selection
from numeracy.runs.spec import RunSpec
from numeracy.runs.store import Run
from numeracy.runs.trained import TrainedEvaluation
from numeracy.training.recipe import Extra

SCALED = "scaled"
# Each arm that has more examples than Base, and where those come from.
EXTRA_EXAMPLES: dict[str, Extra] = {
    SCALED: "same",
    "diversified": "diverse",
    "diversified-svamp": "svamp",
}
# The pretrained models that get the arms, as the testbed always does.
PRETRAINED: dict[str, Sequence[str]] = {
    "smoke": [],
    "cpu": [],
    "gpu": BASE_MODELS,
    "paper": BASE_MODELS,
}
_HARDLY_READS = "The miniature hardly reads, and nearly half of its training words are dropped."


class Augmented(TrainedEvaluation):
    experiment = "augmentation"


def arms(base: FineTuned) -> dict[str, TrainedEvaluation]:
    """A pretrained model's Base, and arms that have its very examples and half as many again, for
    as many epochs."""
    trained, recipe = base.trained, base.trained.recipe
    more = recipe.examples // 2
    grown = trained.but(examples=recipe.examples + more, extra_examples=more)
    return {BASE: base} | {
        name: Augmented(
            grown.but(extra=extra), name, base.limits, likelihood=base.likelihood, beams=base.beams
        )
        for name, extra in EXTRA_EXAMPLES.items()
    }


def comparisons(selection: Selection) -> Iterator[Comparison]:
    """Each model's arms against Scaled, which has as many examples and steps as the diverse ones.

    Only Diversified tests the talk's claim, so its interval needs no correction.
    """
    larger = (Arm(name, extra=extra) for name, extra in EXTRA_EXAMPLES.items())
    if branches := testbed.branches(selection, [testbed.DIGITS, *larger]):
        yield Comparison(SCALED, branches)
    for setup in fine_tuned.SIZES[selection.profile].others:
        if setup.recipe.model in PRETRAINED[selection.profile] and (runs := setup.runs(selection)):
            seeds = list(map(arms, runs))
            yield Comparison(SCALED, {name: [each[name] for each in seeds] for name in seeds[0]})


def plan(selection: Selection) -> Iterator[RunSpec]:
    for comparison in comparisons(selection):
        yield from comparison.specs
        if comparison.model != Branch.model:
            yield zero_shot.headline(selection, comparison.model)


def _borrowed(runs: Sequence[Run]) -> list[Run]:
    """The fine-tuned models that have arms, and the testbed's arms, whose Base is its Digits."""

    def of_model(run: Run) -> tuple[str, int]:
        return run.manifest["model"], run.manifest["seed"]

    augmented = {of_model(run) for run in runs if run.experiment == Augmented.experiment}
    tuned = [r for r in runs if r.experiment == FineTuned.experiment and of_model(r) in augmented]
    digits = testbed.branches_among(runs, [testbed.DIGITS.name])
    bases = [replace(run, manifest=run.manifest | {"method": BASE}) for run in digits]
    return [*bases, *testbed.branches_among(runs, EXTRA_EXAMPLES), *tuned]


def _effects_of_diversity(plan: Plan) -> Iterator[Effect]:
    for comparison in comparisons(plan.selection):
        tested_on = f"{model_title(comparison.model)} on FERMAT"
        reads = comparison.model != Branch.model
        for found in comparison.effect(
            plan, "diversified", "correct_strict", tested_on, problems=Fermat.name
        ):
            yield found if reads else found._replace(note=_HARDLY_READS, can_refute=False)


EXPERIMENT = Experiment(
    plan,
    profiles=list(PRETRAINED),
    stores={Augmented.experiment: Augmented},
    comparisons=comparisons,
    borrows=_borrowed,
    titles={
        TALK: "Zero-shot",
        BASE: "Base",
        SCALED: "Scaled",
        "diversified": "Diversified",
        "diversified-svamp": "SVAMP",
    },
    claims=[
        Claim(
            "diversity",
            "diverse templates",
            "Newly worded training problems help more than more of the same",
            "accuracy with extra examples in new wordings, compared with as many in the old ones",
            1,
            _effects_of_diversity,
            "augmentation",
        )
    ],
)
