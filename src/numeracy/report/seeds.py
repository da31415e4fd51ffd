"""Trained runs that differ only in their seed, and paired comparisons of two such sets."""

from collections.abc import Callable, Iterable, Sequence

import pandas as pd

from numeracy.report.scores import Scores
from numeracy.report.stats import Estimate, over_seeds, resampled_mean, student
from numeracy.runs.evidence import Evidence
from numeracy.runs.fine_tuned import FineTuned

BySeed = dict[int, Scores]
Figures = Callable[[Scores], dict[str, Estimate]]


def by_seed(evidence: Evidence, requests: Iterable[FineTuned]) -> BySeed:
    """Those that the store holds."""
    return {r.seed: Scores(run) for r in requests if (run := evidence.held(r))}


def means(runs: BySeed, figures: Figures, columns: Sequence[str]) -> list[Estimate | None]:
    found = list(map(figures, runs.values()))
    return [over_seeds([f[c] for f in found]) if c in found[0] else None for c in columns]


def changes(before: BySeed, after: BySeed, correct: str, by: str | None) -> dict[str, Estimate]:
    """After minus before, on the seeds that both have, for each value of the column `by`.

    With one seed, the interval is over problems, and says nothing of how training varies.
    """
    gains: dict[str, list[pd.DataFrame]] = {}
    for seed in sorted(before.keys() & after.keys()):
        old, new = (runs[seed].items.set_index(["index", "view"]) for runs in (before, after))
        gain = new[correct].astype(float) - old[correct].astype(float)
        items = new.assign(gain=gain, everything="All").dropna(subset="gain").reset_index()
        for name, group in items.groupby(by or "everything"):
            gains.setdefault(str(name), []).append(group)
    return {
        name: student([100 * g["gain"].mean() for g in groups], len(groups[0]))
        if len(groups) > 1
        else resampled_mean(groups[0]["gain"], groups[0]["index"])
        for name, groups in gains.items()
    }
