"""What the first release stored, where that differs from what this one asks for.

Its runs keep their names as long as their inputs are unchanged, and its stores still make a book.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from numeracy.data.views import VIEWS
from numeracy.models.catalogue import FLAN_LARGE, SMOL

# The checksums of its named templates, and the revision of the model that wrote its data.
_INPUTS = {
    "659d4b8ebf2ad87d77d957fd4e41bc99e05f45893cd20945db23fa253e04bda5",  # expert
    "374b82e579f7651969901c9311912fd2055d055120b587cc8db21b01ca25e272",  # with its faulty rows
    "af236a185ee3e71d97724a27d8bf302e1ebd2acf9db587028bf4bdc9398620f8",  # diverse
    "5c773f7a5e0e1345bfc74c9914e77cd3ba0f728ac23e8b4360421c360337fbf7",  # with its faulty rows
    "edd505e23f8cf5f24978e25c84743817f931c80bb881b0bf7605dcb229e1445c",  # builtin
    "d55bcf9c5b9dc396e2f59ed2cae894e1160359c6e1c1fe7637fd9f8c8cff49ee",  # svamp
    "a10cc1512eabd3dde888204e902eca88bddb4951",  # SmolLM2-360M-Instruct
}
_LATER_SETTINGS = ("stop", "repeats", "spaced_digits", "early_stopping_gain")


def changed_inputs(inputs: Mapping[str, str]) -> dict[str, str]:
    """Those of the inputs that must enter a run's name, since the first release had others."""
    return {name: content for name, content in inputs.items() if content not in _INPUTS}


def forerunners(asked: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """Descriptions of the runs that the first release's profiles had in place of this one."""
    settings = {
        key: value for key, value in asked["settings"].items() if key not in _LATER_SETTINGS
    }
    if "training" in settings:  # only its early stopping can differ
        yield {**asked, "settings": settings}
        return
    run = {key: asked[key] for key in ("experiment", "model")}
    yield run | {"settings": settings}
    if asked["model"] == FLAN_LARGE and settings.get("limits") == dict.fromkeys(VIEWS):
        limits = dict.fromkeys(VIEWS, 200) | {"Original": None, "Commuted": None}
        yield run | {"settings": settings | {"limits": limits}}
    if asked["model"] == SMOL and settings.get("max_tokens") == 512:
        yield run | {"settings": settings | {"max_tokens": 256}}
    # T0 and NT5 got the bare question as their default prompt.
    yield run | {"method": asked["method"], "settings": settings | {"prompt": "{question}"}}
