"""Every experiment of the book, at three sizes."""

from dataclasses import replace
from typing import Literal

from numeracy.data.views import VIEWS
from numeracy.errors import unknown
from numeracy.fermat.sets import EVERYTHING
from numeracy.models.catalogue import (
    BART_BASE,
    BART_LARGE,
    CAPABLE_WRITER,
    FLAN_BASE,
    FLAN_LARGE,
    FLAN_SMALL,
    FLAN_XL,
    T5_BASE,
    TALK_MODELS,
)
from numeracy.pretraining.material import Material
from numeracy.runs.aggregation import TALK_METHODS
from numeracy.runs.fine_tuned import Examined
from numeracy.runs.pretraining import Track
from numeracy.runs.profile import SAMPLE, SEEDS, Profile
from numeracy.runs.trained import Trained
from numeracy.training.recipe import LARGE_RECIPE, MINIATURE_RECIPE, Recipe

_T0, _BHASKARA, _NT5 = (TALK_MODELS[name] for name in ("T0", "Bhaskara", "NT5"))
_ALL_MODELS = (FLAN_SMALL, *reversed(TALK_MODELS.values()))
# If the hub does not serve one of these, the book says so. Any other missing model is an error.
OPTIONAL = (_T0, FLAN_XL, _BHASKARA, _NT5)
_TALK_BEAMS = 3


def _briefly(model: str, examples: int, keep: Literal["loss"] | None = None) -> Examined:
    """The talk's recipe for one pass over few examples. Commuted has about half of the problems."""
    limits = dict.fromkeys(VIEWS, SAMPLE) | {"Commuted": 2 * SAMPLE}
    return Examined(Trained(Recipe(model, examples, epochs=1, keep=keep), "expert"), limits)


def _in_full(model: str) -> Examined:
    trained = Trained(Recipe(model), "expert", keep_faulty=True)
    return Examined(trained, EVERYTHING, beams=_TALK_BEAMS)


def _tuning(model: str, examples: int, task: str, seed: int = 1) -> Recipe:
    """These settings are usual for a short run of FLAN, and were not tuned. Only a label can be
    checked by exact match, so the other tasks keep the step with the lowest loss."""
    keep: Literal["loss"] | None = None if task == "infotabs" else "loss"
    return Recipe(
        model, examples, epochs=1, learning_rate=3e-4, batch_size=16, seed=seed, keep=keep
    )


def _track_in_full(model: str, task: str, examples: int, masks: int, epochs: int) -> Track:
    recipe = replace(
        _tuning(model, examples, task), epochs=epochs, learning_rate=3e-5, batch_size=32
    )
    return Track(recipe, Material(task, None, 512, None, full=True), masks)


# About as many as each training set has of examples and of masked numbers, and the most epochs.
_FULL_TASKS = {
    "drop": (73_000, 17_000, 10),
    "infotabs": (16_000, 1_400, 10),
    "scigen": (200, 160, 30),
    "wikibio": (580_000, 580_000, 2),
}

PROFILES = {
    profile.name: profile
    for profile in (
        Profile(
            "smoke",
            "a few problems, to test the plumbing. The measured figures mean nothing",
            models=(FLAN_SMALL,),
            opening_models=(FLAN_SMALL,),
            own_models=(FLAN_SMALL,),
            own_sets=(("builtin", 9),),
            covered=(),
            embedded=(FLAN_SMALL,),
            writer=FLAN_SMALL,
            writer_samples=2,
            writer_tokens=16,
            number_sets=("2 digit", "3 digit"),
            trained=(Trained(replace(MINIATURE_RECIPE, examples=128, epochs=1), "builtin"),),
            larger=(
                Examined(
                    Trained(Recipe(FLAN_SMALL, examples=8, epochs=1, batch_size=8), "builtin"),
                    dict.fromkeys(VIEWS, 2),
                    beams=_TALK_BEAMS,
                ),
            ),
            methods=TALK_METHODS,
            tried_weights=(0.9,),
            bootstrapped=(replace(MINIATURE_RECIPE, examples=128, epochs=1, keep="last"),),
            arms=("original", "all"),
            tracks=(
                Track(
                    Recipe(FLAN_SMALL, 4, epochs=1, batch_size=4), Material("infotabs", 2, 48, 4), 4
                ),
            ),
            extensions=("none", "both"),
            limit=9,
        ),
        Profile(
            "cpu",
            "what two processor cores can do. Each reduction is stated beside its figures",
            models=_ALL_MODELS,
            opening_models=(FLAN_BASE, FLAN_LARGE),
            # Each is about an hour of one core.
            larger=(_briefly(FLAN_BASE, 3072), _briefly(T5_BASE, 3072), _briefly(BART_BASE, 6144)),
            # By accuracy, one lucky answer would decide which step an arm keeps.
            aggregated=(_briefly(BART_BASE, 6144, "loss"), _briefly(FLAN_BASE, 3072, "loss")),
            tracks=(
                *(
                    Track(
                        _tuning(FLAN_SMALL, 3200, "infotabs", seed),
                        Material("infotabs", 3, 128, 600),
                        1200,
                    )
                    for seed in (1, 2, 3)
                ),
                *(
                    Track(
                        _tuning(FLAN_SMALL, 192, task),
                        Material(task, 3, 192, 64),
                        192,
                        demonstration=True,
                    )
                    for task in ("drop", "scigen", "wikibio")
                ),
            ),
            sampled=(FLAN_XL, _T0, _BHASKARA),
            sampled_long=(FLAN_LARGE,),
            headline_only=(T5_BASE, BART_BASE, _T0, _BHASKARA, _NT5),
        ),
        Profile(
            "paper",
            "the talk's models on all of its data",
            models=_ALL_MODELS,
            opening_models=(FLAN_BASE, FLAN_LARGE),
            own_sets=(("builtin", None), ("svamp", None)),
            larger=(
                *map(_in_full, (FLAN_LARGE, FLAN_BASE, T5_BASE, BART_BASE, _NT5)),
                *(
                    Examined(Trained(replace(LARGE_RECIPE, seed=seed), "expert"), EVERYTHING)
                    for seed in SEEDS
                ),
            ),
            augmented=(FLAN_BASE, T5_BASE, BART_BASE),
            aggregated=tuple(map(_in_full, (BART_BASE, FLAN_BASE, FLAN_LARGE))),
            writer=CAPABLE_WRITER,
            writer_samples=4,
            writer_tokens=512,
            on_gsm8k=(
                Recipe(FLAN_BASE, 60_000, "talk", "subword", 3, learning_rate=3e-4, keep="last"),
            ),
            tracks=tuple(
                _track_in_full(model, task, *sizes)
                for model in (BART_LARGE, T5_BASE, FLAN_BASE)
                for task, sizes in _FULL_TASKS.items()
            ),
            long_views=tuple(VIEWS),
            chat_views=tuple(VIEWS),
        ),
    )
}


def get_profile(name: str) -> Profile:
    if name not in PROFILES:
        raise unknown("profile", name, PROFILES)
    return PROFILES[name]
