"""How many changes in the talk's aggregation table stand out from sampling noise."""

import math
from statistics import NormalDist

import pandas as pd

from numeracy.data.views import VIEWS
from numeracy.report import markup
from numeracy.report.markup import Html, TableRow
from numeracy.report.talk import reported_table

_ITEMS = 1111
_CORRELATIONS = {"Unrelated answers": 0.0, "Correlation 0.5": 0.5, "Best case": 1.0}


def z_score(accuracy: float, change: float, correlation: float) -> float:
    """McNemar's, for two runs on the same items whose verdicts have this correlation.

    The runs disagree on at least the items that make up the change, whatever the correlation.
    """
    before, after = accuracy / 100, (accuracy + change) / 100
    spread = math.sqrt(before * (1 - before) * after * (1 - after))
    disagree = before + after - 2 * (before * after + correlation * spread)
    return abs(after - before) * math.sqrt(_ITEMS / max(disagree, abs(after - before), 1e-12))


def _critical(comparisons: int) -> float:
    return NormalDist().inv_cdf(1 - 0.025 / comparisons)


def least_gain(accuracy: float, correlation: float) -> float:
    """In points: the fewest whole items whose gain is significant at 5%."""
    gains = (100 * items / _ITEMS for items in range(1, _ITEMS))
    return next(g for g in gains if z_score(accuracy, g, correlation) > _critical(1))


def _changes() -> pd.DataFrame:
    """Those on single views, each with the accuracy that it is a change from."""
    reported = reported_table("aggregation")
    views = reported[reported["test_set"].isin(list(VIEWS))]
    digits = views[views["kind"] == "accuracy"].set_index(["model", "test_set"])["value"]
    return views[views["kind"] == "change"].join(digits.rename("from"), on=["model", "test_set"])


def thresholds() -> Html:
    rows: list[TableRow] = [
        (name, [f"{least_gain(accuracy, correlation):.1f}" for accuracy in (5, 15, 30, 50)])
        for name, correlation in _CORRELATIONS.items()
    ]
    return markup.table(
        f"The least gain, in points, that is significant at 5% on {_ITEMS:,} items. Calculated, "
        "not measured.",
        "Assumption",
        [f"From {accuracy}%" for accuracy in (5, 15, 30, 50)],
        rows,
    )


def standing_out() -> Html:
    changes = _changes()
    sections: dict[str, list[TableRow]] = {}
    for method, group in changes.groupby("method", sort=False):
        rows: list[TableRow] = []
        for name, correlation in _CORRELATIONS.items():
            pairs = zip(group["from"], group["value"], strict=True)
            scores = [math.copysign(z_score(a, change, correlation), change) for a, change in pairs]
            counts = [
                sum(sign * z > _critical(comparisons) for z in scores)
                for comparisons in (1, len(changes))
                for sign in (1, -1)
            ]
            rows.append((name, list(map(str, counts))))
        gains, losses = (group["value"] > 0).sum(), (group["value"] < 0).sum()
        sections[f"{method}: {gains} gains and {losses} losses in {len(group)} cells"] = rows
    return markup.table(
        "How many of the talk's changes on single FERMAT views are significant at 5%. Calculated "
        "from the reported figures.",
        "Assumption",
        ["Gains", "Losses"] * 2,
        sections,
        groups=["Each alone"] * 2 + [f"Bonferroni, over all {len(changes)}"] * 2,
    )
