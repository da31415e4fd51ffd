"""Counts from the audit's rows."""

import pandas as pd

from numeracy.data.views import VIEWS
from numeracy.fermat.audit import FLAGS


def flag_counts(items: pd.DataFrame) -> pd.DataFrame:
    """Items, each fault, and clean items, for each view and for all."""
    marks = pd.DataFrame(
        {
            "items": True,
            **{flag: [flag in found for found in items["flags"]] for flag in FLAGS},
            "clean": [not found for found in items["flags"]],
        },
        index=items["view"].rename(None),
    )
    counts = marks.groupby(level=0).sum().reindex(list(VIEWS))
    counts.loc["All views"] = counts.sum()
    return counts


def commuted_denominators(items: pd.DataFrame) -> tuple[int, int]:
    """How many problems there are, and how many of them Commuted has."""
    return int((items["view"] == "Original").sum()), int((items["view"] == "Commuted").sum())
