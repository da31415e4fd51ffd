"""The arms that ask whether diverse templates beat more examples of the same ones."""

from dataclasses import replace

from numeracy.runs.fine_tuned import FineTuned
from numeracy.runs.sheet import AUGMENTATION
from numeracy.runs.trained import Untrained
from numeracy.training.recipe import Extra

UNTRAINED = "untrained"
LARGER: dict[str, Extra] = {
    "scaled": "same",
    "diversified": "diverse",
    "diversified-svamp": "svamp",
}


def arms(base: FineTuned) -> dict[str, FineTuned]:
    """Each larger arm has Base's very examples and half as many again, for as many epochs.

    A pretrained model has no untrained arm here, since that is its zero-shot run.
    """
    trained, recipe = base.trained, base.trained.recipe
    more = recipe.examples // 2
    grown = replace(recipe, examples=recipe.examples + more, extra_examples=more)
    models = {name: replace(trained, recipe=replace(grown, extra=LARGER[name])) for name in LARGER}
    if recipe.is_miniature:
        models[UNTRAINED] = Untrained(recipe, trained.templates, trained.keep_faulty)
    return {
        name: replace(base, trained=model, experiment=AUGMENTATION, method=name)
        for name, model in models.items()
    }
