"""The statistics behind every figure: 95% intervals, in percent. docs/scoring.md lists them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from statistics import NormalDist, fmean
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

if TYPE_CHECKING:
    import pandas as pd

_Z = NormalDist().inv_cdf(0.975)
RESAMPLES = 2000

# Each seed's verdict or share for each item. The first level of an index is the item's problem.
BySeed = dict[Any, "pd.Series"]


class Estimate(NamedTuple):
    """A figure with its interval, and the number of items behind it."""

    value: float
    low: float
    high: float
    n: int

    def covers(self, figure: float) -> bool:
        """Whether a figure given to two decimals lies in the interval."""
        return round(self.low, 2) <= figure <= round(self.high, 2)

    def __str__(self) -> str:
        return f"{self.value:.2f} ({self.low:.2f} to {self.high:.2f})"


def level(seeds: BySeed, balanced: bool = False) -> Estimate:
    """The mean of a measure over items and seeds. If `balanced`, the groups in the second level of
    the index count equally."""

    def of_seed(values: pd.Series) -> Estimate:
        plain, problems = values.reset_index(drop=True), _level_of(values, 0)
        if balanced:
            return balanced_proportion(plain, _level_of(values, 1))
        if values.dtype != bool:
            mean = resampled_mean(plain, problems)
            return mean._replace(low=max(mean.low, 0)) if mean.value >= 0 else mean
        return proportion(plain, None if problems.is_unique else problems)

    return over_seeds([of_seed(values) for values in seeds.values()])


def change(before: BySeed, after: BySeed, comparisons: int = 1) -> Estimate | None:
    """After minus before, on the seeds and items that both have. None if they share none.

    A side that has no seed, since it was not trained, is paired with every seed of the other. With
    one seed, or seeds that agree on every item, the interval is over problems. It says nothing of
    how training varies, and is not widened for the number of `comparisons`.
    """
    seeds = [seed for seed in before | after if seed is not None] or [None]
    sides = ((before.get(s, before.get(None)), after.get(s, after.get(None))) for s in seeds)
    pairs = [old.align(new, "inner") for old, new in sides if old is not None and new is not None]
    gains = [new.astype(float) - old.astype(float) for old, new in pairs]
    if not gains or not all(map(len, gains)):
        return None
    if not all(gain.equals(gains[0]) for gain in gains):
        error = error_over_problems([100 * (gain - gain.mean()) / len(gain) for gain in gains])
        size = round(fmean(map(len, gains)))
        return student([100 * gain.mean() for gain in gains], size, comparisons, error)
    return pooled_change(*pairs[0], _level_of(gains[0], 0))


def _level_of(values: pd.Series, level: int) -> pd.Series:
    return values.index.get_level_values(level).to_series().reset_index(drop=True)


def proportion(correct: pd.Series, problems: pd.Series | None = None) -> Estimate:
    """The share of right verdicts, with Wilson's interval.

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


def balanced_proportion(correct: pd.Series, groups: pd.Series) -> Estimate:
    """The mean of the groups' accuracies, with Wilson's interval at Kish's effective n."""
    grouped = correct.groupby(groups)
    size = grouped.ngroups**2 / float((1 / grouped.size()).sum())
    return _wilson(float(grouped.mean().mean()), size, len(correct))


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
    from scipy.special import stdtrit  # the quantiles of Student's t

    mean, quantile, count = fmean(values), 1 - 0.025 / comparisons, len(values)
    of_seeds = float(stdtrit(count - 1, quantile) * np.std(values, ddof=1)) / math.sqrt(count)
    reach = max(of_seeds, NormalDist().inv_cdf(quantile) * error)
    return Estimate(mean, mean - reach, mean + reach, n)


def error_over_problems(residuals: Sequence[pd.Series]) -> float:
    """The standard error of a mean over seeds, with whole problems as the units. Each seed gives
    what each item adds to the error of its figure, indexed first by the item's problem."""
    import pandas as pd

    by_problem = pd.concat(residuals).groupby(level=0).sum()
    return math.sqrt((by_problem**2).sum()) / len(residuals)


def unpaired_change(before: Estimate, after: Estimate) -> Estimate:
    """After minus before, on different problems, with Newcombe's interval."""
    change = after.value - before.value
    below = math.hypot(after.value - after.low, before.high - before.value)
    above = math.hypot(after.high - after.value, before.value - before.low)
    return Estimate(change, change - below, change + above, before.n + after.n)


def resampled_mean(shares: pd.Series, problems: pd.Series) -> Estimate:
    """A percentile bootstrap that draws whole problems, since their views are not independent."""
    grouped = shares.astype(float).groupby(problems.factorize(sort=True)[0])
    sums, counts = grouped.sum().to_numpy(), grouped.size().to_numpy()
    random = np.random.default_rng(0)
    draws = (random.integers(len(sums), size=len(sums)) for _ in range(RESAMPLES))
    low, high = np.quantile([sums[d].sum() / counts[d].sum() for d in draws], [0.025, 0.975])
    if len(sums) == 1:  # one problem tells nothing of how problems vary
        low, high = -1.0, 1.0
    return Estimate(100 * float(shares.mean()), 100 * float(low), 100 * float(high), len(shares))


def pooled_change(before: pd.Series, after: pd.Series, problems: pd.Series) -> Estimate:
    """After minus before, on the same items, of which a problem may have several.

    Verdicts get Agresti and Min's interval, with whole problems as the units. It adds two problems
    of the mean size: half of one gains on every item, half of one loses, and one does neither. So
    it has a width even if no problem differs. A graded measure is resampled.
    """
    gains = after.astype(float) - before.astype(float)
    if not before.dtype == after.dtype == bool:
        return resampled_mean(gains, problems)
    codes, _ = problems.factorize()
    sums, sizes = np.bincount(codes, gains.to_numpy()), np.bincount(codes)
    mean_size = sizes.mean()
    total = len(gains) + 2 * mean_size
    centre = sums.sum() / total
    squares = ((sums - centre * sizes) ** 2).sum() + mean_size**2 * (1 + 2 * centre**2)
    reach = _Z * math.sqrt(squares) / total
    low, high = float(max(centre - reach, -1)), float(min(centre + reach, 1))
    return Estimate(100 * float(sums.sum()) / len(gains), 100 * low, 100 * high, len(gains))
