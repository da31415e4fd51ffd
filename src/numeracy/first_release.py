"""What the first release stored, wherever that differs from what this release would store.

The store applies this as it loads a run, so that no other code sees an old format. The exception
is `changed_inputs`, by which a run keeps its name while its inputs are unchanged.
"""

import json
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


def upgraded_rows(manifest: Mapping[str, Any], lines: bytes) -> bytes:
    """A run's JSON lines. The first scorer had no kind "cut off" for an evaluation's outputs."""
    if manifest.get("scoring", VERSION) != VERSION or "limits" not in manifest["settings"]:
        return lines
    each = lines.splitlines(keepends=True)
    return b"".join(_with_kind(line) if b'"truncated": true' in line else line for line in each)


def _with_kind(line: bytes) -> bytes:
    row = json.loads(line)
    is_cut_off = "kind" in row and not row["correct_strict"]
    return f"{json.dumps(row | {'kind': 'cut off'})}\n".encode() if is_cut_off else line
