"""What the first release stored, wherever that differs from what this release would store.

Its runs keep their names while their inputs are unchanged, its folders of runs still make a book,
and a new build still replaces a book that it built.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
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
# Sphinx names these after their content, so another build may not have them.
_HASHED_FILE = re.compile(r"_(?:images|static)/(?:\w+\.)?[0-9a-f]{64}\.\w+")

# The version of anything whose manifest names none.
VERSION = 1


def changed_inputs(inputs: Mapping[str, str]) -> dict[str, str]:
    """Those of a run's inputs that must enter its name, since the first release had others."""
    return {name: content for name, content in inputs.items() if content not in _INPUTS}


def forerunners(description: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """Descriptions of the runs that the first release's profiles had in place of this one."""
    settings = {k: v for k, v in description["settings"].items() if k not in _LATER_SETTINGS}
    run = {key: description[key] for key in ("experiment", "model")}
    if "training" in settings:  # only its early stopping can differ
        yield {**description, "settings": settings}
    elif run["experiment"] == "bootstrap_example":  # its replies were shorter
        yield run
    elif "decoding" in settings:
        yield run | {"settings": settings}
        if run["model"] == FLAN_LARGE and settings.get("limits") == dict.fromkeys(VIEWS):
            limits = dict.fromkeys(VIEWS, 200) | {"Original": None, "Commuted": None}
            yield run | {"settings": settings | {"limits": limits}}
        if run["model"] == SMOL and settings.get("max_tokens") == 512:
            yield run | {"settings": settings | {"max_tokens": 256}}
        # T0 and NT5 got the bare question as their default prompt.
        bare = settings | {"prompt": "{question}"}
        yield run | {"method": description["method"], "settings": bare}


def with_cut_off_kind(table: dict[str, list[Any]]) -> dict[str, list[Any]]:
    """An evaluation's columns, with "cut off" as the kind of every wrong output that was."""
    rows = zip(table["kind"], table["truncated"], table["correct_strict"], strict=True)
    return table | {"kind": ["cut off" if cut and not right else kind for kind, cut, right in rows]}


def is_in_book(name: str, names: Iterable[str], is_built_now: bool) -> bool:
    """Whether a file belongs to one of its books, which have no listing of their files."""
    is_book = "notebooks/fermat_zero_shot.html" in names
    return is_book and (is_built_now or bool(_HASHED_FILE.fullmatch(name)))
