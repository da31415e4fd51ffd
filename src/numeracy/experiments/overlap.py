"""How much better a trained model does on problems whose numbers it has met in training."""

from collections.abc import Iterator, Sequence
from functools import partial
from statistics import NormalDist
from typing import TYPE_CHECKING
from warnings import warn

from numeracy.analysis.claims import Effect, Scale, rows_of
from numeracy.analysis.intervals import Estimate, error_over_problems, student
from numeracy.models.catalogue import model_title
from numeracy.numbers.equations import operands
from numeracy.numbers.writing import plain
from numeracy.runs.plan import Plan
from numeracy.runs.spec import RunSpec
from numeracy.wording import listed

if TYPE_CHECKING:
    import pandas as pd

_MATCHED_ON = ["view", "operation", "lengths"]
_ASSOCIATION = "It compares different problems, so it is an association and not a cause."


def operand_lengths(equation: str) -> str:
    """The significant digits of each operand, from the fewest: "1,3" for 0.125 * 400."""
    digits = (plain(abs(number)).replace(".", "").strip("0") for number in operands(equation))
    return ",".join(map(str, sorted(map(len, digits))))


def overlap_gain(items: "pd.DataFrame") -> "tuple[float, pd.Series] | None":
    """Accuracy in the class Exact minus that in the others, and what each item adds to its error.

    Short numbers are both met more often and easier. So items are compared only with others of the
    same view, operation and operand lengths. It is a regression with a constant for each such
    stratum, which gives the strata Mantel and Haenszel's weights.
    """
    both = items.assign(exact=items["dependency"] == "Exact").set_index("index")
    columns = ["exact", "correct_fermat"]
    centred = both[columns] - both.groupby(_MATCHED_ON)[columns].transform("mean")
    exact, right = centred["exact"], 100 * centred["correct_fermat"]
    if not (weight := (exact**2).sum()):
        return None
    gain = float((exact * right).sum() / weight)
    return gain, exact * (right - gain * exact) / weight


def effect_of_overlap(plan: Plan, specs: Sequence[RunSpec], scale: Scale) -> Iterator[Effect]:
    """The gain of one model, given its run for each seed. There is none if it is not run.

    With several seeds, the interval counts their spread. With one, it is over problems alone, and
    describes that one trained model, as a zero-shot interval describes one checkpoint.
    """
    rows = rows_of(plan, specs, "operation", "lengths", "dependency", "correct_fermat")
    if rows["lengths"].isna().any():
        warn(f"Overlap is not judged in {specs[0].model} until numeracy rescore.", stacklevel=1)
        return
    seeds = [items for _, items in rows.groupby("seed")]
    if not (found := list(filter(None, map(overlap_gain, seeds)))):
        return
    gains, residuals = zip(*found, strict=True)
    model, size, error = str(specs[0].model), len(seeds[0]), error_over_problems(residuals)
    made = partial(Effect, scale=scale, model=model, problems=rows["index"].nunique())
    if len(gains) > 1:
        yield made(
            student(gains, size, error=error),
            tested_on=f"{model_title(model)} on FERMAT",
            seeds=len(gains),
            parts=f"the seeds' gains are {listed(f'{gain:+.1f}' for gain in gains)}",
            note=_ASSOCIATION,
        )
    elif error:  # a model that is never right would show no gain, whatever the truth
        reach, met = NormalDist().inv_cdf(0.975) * error, (rows["dependency"] == "Exact").sum()
        yield made(
            Estimate(gains[0], gains[0] - reach, gains[0] + reach, size),
            tested_on=f"{model_title(model)}, trained once and tested on FERMAT",
            parts=f"it had met the numbers and operation of {met:,} items",
            note=_ASSOCIATION,
        )
