"""Trained runs that differ only in their seed, and paired comparisons of two such sets."""

from collections.abc import Callable, Iterable, Mapping, Sequence

import pandas as pd

from numeracy.report.scores import Scores, frame
from numeracy.report.stats import (
    Estimate,
    accuracy,
    error_over_problems,
    over_seeds,
    pooled_change,
    resampled_mean,
    student,
)
from numeracy.runs.evidence import Evidence
from numeracy.runs.execute import Planned
from numeracy.runs.fine_tuned import FineTuned

BySeed = dict[int, Scores]
Figures = Callable[[Scores], dict[str, Estimate]]
Frames = dict[int, pd.DataFrame]
# For each seed, a measure of each item. The first level of its index is the item's problem.
Outcomes = dict[int, pd.Series]


def by_seed(evidence: Evidence, requests: Iterable[FineTuned]) -> BySeed:
    """Those that the store holds."""
    return {r.seed: Scores(run) for r in requests if (run := evidence.held(r))}


def frames(evidence: Evidence, requests: Iterable[Planned | None]) -> Frames:
    """The rows of those that the store holds."""
    return {r.seed or 0: frame(run) for r in requests if r and (run := evidence.held(r))}


def whole_arms(
    evidence: Evidence, asked: Mapping[str, Sequence[Planned | None]], baseline: str
) -> dict[str, Frames]:
    """The arms that the store holds for every seed, since a mean over fewer would not be
    comparable. Without the `baseline` there are none."""
    found = {name: frames(evidence, requests) for name, requests in asked.items()}
    whole = {name: found[name] for name in asked if len(found[name]) == len(asked[name])}
    return whole if baseline in whole else {}


def outcomes(found: Frames, measure: str, **where: object) -> Outcomes:
    """Of the rows that have these values. A seed that has no such row is left out."""
    chosen = {}
    for seed, rows in found.items():
        for column, value in where.items():
            rows = rows[rows[column] == value]
        if len(rows):
            keys = ["index", *rows.columns.intersection(["view", "place"])]
            chosen[seed] = rows.set_index(keys)[measure]
    return chosen


def mean_of(found: Outcomes) -> Estimate | None:
    each = [
        (accuracy if s.dtype == bool else resampled_mean)(s.reset_index(drop=True), _problems(s))
        for s in found.values()
    ]
    return over_seeds(each) if each else None


def change_of(before: Outcomes, after: Outcomes, comparisons: int = 1) -> Estimate | None:
    """After minus before, on the seeds and items that both have.

    With one seed, or seeds that agree on every item, the interval is over problems. It says nothing
    of how training varies, and is not widened for the number of `comparisons`.
    """
    pairs = [before[seed].align(after[seed], "inner") for seed in sorted(before.keys() & after)]
    gains = [new.astype(float) - old.astype(float) for old, new in pairs]
    if not gains:
        return None
    if not all(gain.equals(gains[0]) for gain in gains):
        error = error_over_problems([100 * (gain - gain.mean()) / len(gain) for gain in gains])
        return student([100 * gain.mean() for gain in gains], len(gains[0]), comparisons, error)
    return pooled_change(*pairs[0], _problems(gains[0]))


def _problems(found: pd.Series) -> pd.Series:
    return pd.Series(found.index.get_level_values(0))


def means(runs: BySeed, figures: Figures, columns: Sequence[str]) -> list[Estimate | None]:
    found = list(map(figures, runs.values()))
    return [over_seeds([f[c] for f in found]) if c in found[0] else None for c in columns]
