"""The figures that the talk reports. Nothing here is measured."""

from functools import cache
from importlib.resources import files

import pandas as pd

from numeracy.models.catalogue import BART_LARGE, FLAN_SMALL, SMOL, TALK_MODELS
from numeracy.training.recipe import LARGE_MINIATURE, MINIATURE

_ROW_NAMES = {model: name for name, model in TALK_MODELS.items()}
_OTHER_NAMES = {
    FLAN_SMALL: "FLAN small",
    BART_LARGE: "BART large",
    SMOL: "SmolLM2",
    MINIATURE: "Miniature",
    LARGE_MINIATURE: "Large miniature",
}


@cache
def reported_table(name: str) -> pd.DataFrame:
    with files(__package__).joinpath("reported", f"{name}.csv").open(encoding="utf-8") as stream:
        return pd.read_csv(stream)


def reported_zero_shot(model: str, by: str) -> dict[str, float]:
    """A model's accuracy for each `"view"` or `"operation"`. Empty if the talk lacks the model."""
    table = reported_table(f"fermat_{by}s")
    rows = table[(table["setting"] == "zero-shot") & (table["model"] == _ROW_NAMES.get(model))]
    return dict(zip(rows[by], rows["accuracy"], strict=True))


def short_name(model: str) -> str:
    """The talk's name for a model, or one in its style."""
    return _ROW_NAMES.get(model) or _OTHER_NAMES.get(model, model)
