"""Do diverse templates beat more examples of the same ones?"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from numeracy.analysis.claims import Claim, Comparison, Effect
from numeracy.experiments import fine_tuned, zero_shot
from numeracy.experiments.experiment import Experiment
from numeracy.experiments.fine_tuned import BASE, FineTuned
from numeracy.models.catalogue import BART_BASE, FLAN_BASE, T5_BASE, model_title
from numeracy.runs.evaluation import TALK
from numeracy.runs.plan import Plan, Selection
from numeracy.runs.spec import RunSpec
from numeracy.runs.store import Run
from numeracy.runs.trained import TrainedEvaluation, Untrained
from numeracy.training.recipe import Extra

UNTRAINED, SCALED = "untrained", "scaled"
# Each arm that has more examples than Base, and where those come from.
EXTRA_EXAMPLES: dict[str, Extra] = {
    SCALED: "same",
    "diversified": "diverse",
    "diversified-svamp": "svamp",
}
# The pretrained models that get the arms, as the miniature always does.
PRETRAINED = {"smoke": [], "cpu": [], "paper": [FLAN_BASE, T5_BASE, BART_BASE]}


class Augmented(TrainedEvaluation):
    experiment = "augmentation"


def arms(base: FineTuned) -> dict[str, TrainedEvaluation]:
    """Base, and arms that have its very examples and half as many again, for as many epochs.

    A miniature has an untrained arm too. For a pretrained model, that is its zero-shot run.
    """
    trained, recipe = base.trained, base.trained.recipe
    more = recipe.examples // 2
    grown = replace(recipe, examples=recipe.examples + more, extra_examples=more)
    models = {
        n: replace(trained, recipe=replace(grown, extra=e)) for n, e in EXTRA_EXAMPLES.items()
    }
    if recipe.is_miniature:
        models[UNTRAINED] = Untrained(recipe, trained.templates, trained.keep_faulty)
    return {BASE: base} | {
        name: Augmented(model, name, base.limits, likelihood=base.likelihood, beams=base.beams)
        for name, model in models.items()
    }


def comparisons(selection: Selection) -> Iterator[Comparison]:
    """Each model's arms against Scaled, which has as many examples and steps as the diverse ones.

    Only Diversified tests the talk's claim, so its interval needs no correction.
    """
    size = fine_tuned.SIZES[selection.profile]
    chosen = (each for each in size.others if each.recipe.model in PRETRAINED[selection.profile])
    for setup in (size.miniature, *chosen):
        if seeds := [arms(base) for base in setup.runs(selection)]:
            yield Comparison(SCALED, {name: [each[name] for each in seeds] for name in seeds[0]})


def plan(selection: Selection) -> Iterator[RunSpec]:
    for comparison in comparisons(selection):
        yield from comparison.specs
        if UNTRAINED not in comparison.arms:
            yield zero_shot.headline(selection, comparison.model)


def _bases(runs: Sequence[Run]) -> list[Run]:
    def of_model(run: Run) -> tuple[str, int]:
        return run.manifest["model"], run.manifest["seed"]

    augmented = {of_model(run) for run in runs if run.experiment == Augmented.experiment}
    return [r for r in runs if r.experiment == FineTuned.experiment and of_model(r) in augmented]


def _effects_of_diversity(plan: Plan) -> Iterator[Effect]:
    for comparison in comparisons(plan.selection):
        tested_on = f"{model_title(comparison.model)} on FERMAT"
        yield from comparison.effect(plan, "diversified", "correct_fermat", tested_on)


EXPERIMENT = Experiment(
    plan,
    stores={Augmented.experiment: Augmented},
    comparisons=comparisons,
    borrows=_bases,
    titles={
        TALK: "Zero-shot",
        UNTRAINED: "Untrained",
        BASE: "Base",
        SCALED: "Scaled",
        "diversified": "Diversified",
        "diversified-svamp": "SVAMP",
    },
    claims=[
        Claim(
            "diversity",
            "Diverse templates beat more of the same",
            "accuracy on FERMAT with examples of new templates, minus that with as many of the old",
            1,
            _effects_of_diversity,
            "augmentation.html#the-answer",
        )
    ],
)
