"""Figures with 95% intervals, in percent."""

import math
from collections.abc import Sequence
from statistics import NormalDist, fmean
from typing import NamedTuple

import numpy as np
import pandas as pd

_Z = NormalDist().inv_cdf(0.975)
RESAMPLES = 2000


class Estimate(NamedTuple):
    value: float
    low: float
    high: float
    n: int

    def covers(self, figure: float) -> bool:
        """Whether a figure given to two decimals lies in the interval."""
        return round(self.low, 2) <= figure <= round(self.high, 2)

    def __str__(self) -> str:
        return f"{self.value:.2f} ({self.low:.2f} to {self.high:.2f})"


def accuracy(correct: pd.Series, problems: pd.Series | None = None) -> Estimate:
    """Wilson's interval.

    Views of one problem are not independent. Given each item's problem, n is first divided by
    the design effect: the variance with problems as the units, over that with items as the units.
    """
    n, share = len(correct), float(correct.mean())
    size = float(n)
    if problems is not None and problems.nunique() > 1 and 0 < share < 1:
        residuals = (correct - share).groupby(problems).sum()
        effect = float((residuals**2).sum()) / (n * share * (1 - share))
        size /= max(effect * len(residuals) / (len(residuals) - 1), 1)
    elif problems is not None:
        size = problems.nunique()  # no variance to go by, so a problem counts once
    return _wilson(share, size, n)


def balanced_accuracy(correct: pd.Series, groups: pd.Series) -> Estimate:
    """The mean of the groups' accuracies, with Wilson's interval at Kish's effective n."""
    grouped = correct.groupby(groups)
    size = grouped.ngroups**2 / float((1 / grouped.size()).sum())
    return _wilson(float(grouped.mean().mean()), size, len(correct))


def share_of(share: float, n: int) -> Estimate:
    return _wilson(share, n, n)


def _wilson(share: float, size: float, n: int) -> Estimate:
    centre = (share + _Z**2 / (2 * size)) / (1 + _Z**2 / size)
    reach = _Z * math.sqrt(share * (1 - share) / size + (_Z / (2 * size)) ** 2) / (1 + _Z**2 / size)
    return Estimate(100 * share, 100 * max(centre - reach, 0), 100 * min(centre + reach, 1), n)


def over_seeds(found: Sequence[Estimate]) -> Estimate:
    """The mean of several runs' levels. Student's interval is widened to hold the mean of the
    runs' own, which are over problems."""
    if len(set(found)) == 1:
        return found[0]
    values, lows, highs, sizes = zip(*found, strict=True)
    mean = student(values, round(fmean(sizes)))
    low, high = min(mean.low, fmean(lows)), max(mean.high, fmean(highs))
    if mean.value >= 0:
        low, high = max(low, 0), min(high, 100)
    return mean._replace(low=low, high=high)


def student(values: Sequence[float], n: int, comparisons: int = 1, error: float = 0) -> Estimate:
    """A mean over seeds, which may be below zero. Bonferroni's rule widens it for `comparisons`.

    Seeds that share a test set can agree on its accidents. So the interval is never narrower than
    the normal one at `error`, the mean's standard error over problems.
    """
    from scipy.stats import norm, sem, t

    mean, level = fmean(values), 1 - 0.025 / comparisons
    reach = float(max(t.ppf(level, len(values) - 1) * sem(values), norm.ppf(level) * error))
    return Estimate(mean, mean - reach, mean + reach, n)


def error_over_problems(residuals: Sequence[pd.Series]) -> float:
    """The standard error of a mean over seeds, with whole problems as the units. Each seed gives
    what each item adds to the error of its figure, indexed first by the item's problem."""
    by_problem = pd.concat(residuals).groupby(level=0).sum()
    return math.sqrt((by_problem**2).sum()) / len(residuals)


def paired_change(before: pd.Series, after: pd.Series) -> Estimate:
    """After minus before, on the items that both index, with Agresti and Min's interval."""
    before, after = before.align(after, join="inner")
    n, gained, lost = len(before), int((after & ~before).sum()), int((before & ~after).sum())
    centre = (gained - lost) / (n + 2)
    reach = _Z * math.sqrt(gained + lost + 1 - (gained - lost) ** 2 / (n + 2)) / (n + 2)
    low, high = max(centre - reach, -1), min(centre + reach, 1)
    return Estimate(100 * (gained - lost) / n, 100 * low, 100 * high, n)


def unpaired_change(before: Estimate, after: Estimate) -> Estimate:
    """After minus before, on different problems, with Newcombe's interval."""
    change = after.value - before.value
    below = math.hypot(after.value - after.low, before.high - before.value)
    above = math.hypot(after.high - after.value, before.value - before.low)
    return Estimate(change, change - below, change + above, before.n + after.n)


def resampled_mean(shares: pd.Series, problems: pd.Series) -> Estimate:
    """A percentile bootstrap that draws whole problems, since their views are not independent."""
    grouped = shares.astype(float).groupby(problems.to_numpy())
    sums, counts = grouped.sum().to_numpy(), grouped.size().to_numpy()
    random = np.random.default_rng(0)
    draws = (random.integers(len(sums), size=len(sums)) for _ in range(RESAMPLES))
    low, high = np.quantile([sums[d].sum() / counts[d].sum() for d in draws], [0.025, 0.975])
    if len(sums) == 1:  # one problem tells nothing of how problems vary
        low, high = -1.0, 1.0
    return Estimate(100 * float(shares.mean()), 100 * float(low), 100 * float(high), len(shares))


def pooled_change(before: pd.Series, after: pd.Series, problems: pd.Series) -> Estimate:
    """After minus before, on the same items, of which a problem may have several.

    Resampling is too sure if few problems differ, and has no width if none does. So for verdicts
    the interval also holds the one that independent items would have.
    """
    if before.dtype == bool and problems.is_unique:
        return paired_change(before, after)
    found = resampled_mean(after.astype(float) - before.astype(float), problems)
    if before.dtype != bool:
        return found
    least = paired_change(before, after)
    return found._replace(low=min(found.low, least.low), high=max(found.high, least.high))


def rank_correlation(first: list[float], second: list[float]) -> float | None:
    """Spearman's, with ties sharing a rank. None if either side is constant."""
    from scipy.stats import spearmanr

    if len(set(first)) < 2 or len(set(second)) < 2:
        return None
    return float(spearmanr(first, second).statistic)


def is_count(figure: float, n: int) -> bool:
    """Whether a percentage given to two decimals can be a whole count out of n."""
    return abs(100 * round(figure * n / 100) / n - figure) <= 0.005 + 1e-9
