"""How the values of a DataFrame's labels are named and ordered in a table or a plot."""

import math
import re
from typing import Any

import pandas as pd

from numeracy.data.views import OPERATIONS, VIEWS
from numeracy.errors import NumeracyError
from numeracy.fermat.verdicts import KINDS
from numeracy.models.catalogue import MODEL_TITLES, model_title, unmarked
from numeracy.runs.plan import Plan

_TITLES = {
    "correct_strict": "Accuracy (strict scorer)",
    "correct_fermat": "Accuracy (authors' scorer)",
    "copied": "Answer is in the question",
    "truncated": "Cut off",
    "log_likelihood": "Log-likelihood",
    "loss": "Training loss",
    "dev_loss": "Development loss",
    "dev_accuracy": "Development accuracy (%)",
    "fermat": "FERMAT",
    "builtin": "Built-in",
    "svamp": "SVAMP",
    "mawps": "MAWPS",
    "gsm8k": "GSM8K",
}
_KIND_RANKS = {name: rank for rank, name in enumerate(KINDS)}
_RANKS = {name: rank for rank, name in enumerate([*MODEL_TITLES, *VIEWS, *OPERATIONS])}


def check_is_prepared(store: object) -> None:
    if store is not None and not isinstance(store, Plan):
        raise NumeracyError("Here `store` takes only what numeracy.prepare gave. Leave it out.")


def title_of(value: Any, column: Any = "", plan: Plan | None = None) -> str:
    """The title of a value in a column, or of a column's name. A plan knows its arms' titles."""
    if pd.isna(value):
        return ""
    if column == "model":
        return model_title(value)
    if not isinstance(value, str):
        return f"Seed {value}" if column == "seed" else str(value)
    titles = ({} if column == "kind" else _TITLES) | dict(plan.titles if plan else {})
    if value in titles:
        return titles[value]
    if column in ("method", "problems", "prompt", "run") or not re.match(
        r"[a-z]{2,}([ _,:]|$)|a ", value
    ):
        return value
    return value[0].upper() + value[1:].replace("_", " ")


def in_order(values: pd.Series) -> list[Any]:
    """The distinct values: the talk's in its order, and others as they come."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        return list(values.sort_values().unique())
    ranks = _KIND_RANKS if values.name == "kind" else _RANKS
    others = -1 if values.name == "test_set" else math.inf  # the talk has MAWPS before the views
    return sorted(values.unique(), key=lambda value: ranks.get(_unmarked(value), others))


def _unmarked(value: Any) -> Any:
    return unmarked(value) if isinstance(value, str) else value
