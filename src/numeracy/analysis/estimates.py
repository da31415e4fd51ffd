"""The verbs that turn rows of predictions into figures with 95% intervals, by any grouping."""

from collections.abc import Hashable, Iterator, Sequence
from typing import Any

import pandas as pd

from numeracy.analysis import intervals
from numeracy.analysis.intervals import BySeed, Estimate
from numeracy.errors import NumeracyError, check_count, unknown

Names = str | Sequence[str]

# Rows that differ in one of these are never pooled.
LABELS = ("model", "problems", "method")
# The columns of a result that belong to a figure. All others say which figure it is.
STATISTICS = ("value", "low", "high", "n", "seeds", "is_change", "against", "runs", "conditions")
# Together these name an item within a run. The first is its problem, passage or table.
ITEM = ("index", "view", "test_set", "unseen", "place", "item")
_OF_A_RUN = ("run", "conditions", "trained_in")
_IN_NATS = "log_likelihood"


def accuracy(
    rows: pd.DataFrame,
    by: Names = (),
    measure: Names = "correct_strict",
    *,
    balance: str | None = None,
) -> pd.DataFrame:
    """Accuracy in percent, with its 95% interval, for each model, method and set of problems.

    rows: what `numeracy.predictions` gives, or any part of it.
    by: further columns to group by, such as "view".
    measure: the columns to average. Each holds verdicts, or shares from 0 to 1, such as
        "digit_match". "log_likelihood" is allowed too, and stays in nats.
    balance: a column, such as "operation", whose groups then count equally whatever their size.

    Seeds are averaged. The result has a row for each figure, with its `value`, the interval from
    `low` to `high`, the `n` items of one seed, and the `runs` behind it.
    """
    by, measures = _names(rows, by), _names(rows, measure)
    keys, figures = _keys(rows, by), []
    for labels, group in _groups(rows, keys, by, [*measures, *_names(rows, balance or ())]):
        for name in measures:
            if values := _by_seed(
                group, name, ["index", *([balance] if balance else [])], is_paired=False
            ):
                found = intervals.level(values, balanced=bool(balance))
                figures.append(labels | _figure(name, found, group))
    return _table(figures, keys, rows)


def changes(
    rows: pd.DataFrame,
    baseline: Hashable,
    by: Names = (),
    measure: Names = "correct_strict",
    *,
    across: str = "method",
    corrected_for: int = 1,
    with_baseline: bool = False,
) -> pd.DataFrame:
    """Each method's change from a baseline, in points, paired by item and by seed.

    baseline: the value of the column `across` that the others are measured against.
    across: what differs between the two sides. With "view" and the baseline "Original", each
        view is compared with Original on the problems that both have.
    corrected_for: how many arms were tried. Bonferroni's rule widens an interval over seeds for it.
    with_baseline: also give the baseline's own accuracy, in rows whose `is_change` is false.

    The other arguments, and the result, are those of `accuracy`.
    """
    by, measures, (across,) = _names(rows, by), _names(rows, measure), _names(rows, across)
    check_count("The number of arms", corrected_for)
    _check_baseline(rows, across, baseline)
    if across in (*by, "seed"):
        raise NumeracyError(f"The two sides cannot differ in {across!r}, which they are paired on.")
    # Two models seldom share a method's name, and two views never share an item's hash.
    unpaired = {across, {"model": "method", "view": "item"}.get(across)} - set(by)
    keys, figures = [key for key in _keys(rows, by) if key not in unpaired], []
    for labels, group in _groups(rows, keys, by, [across, *measures]):
        named = [name for name in ITEM[1:] if name in group and name not in (*unpaired, *keys)]
        item = ["index", *(name for name in named if group[name].notna().all())]
        arms: dict[Any, pd.DataFrame] = dict(list(group.groupby(across, sort=False, observed=True)))
        if (base := arms.pop(baseline, None)) is None:
            continue
        for name in measures:
            before = _by_seed(base, name, item)
            if before and with_baseline:
                level = _figure(name, intervals.level(before), base)
                figures.append(labels | {across: baseline} | level)
            for arm, own in arms.items():
                after = _by_seed(own, name, item)
                if found := intervals.change(before, after, corrected_for):
                    if None not in before | after:  # only the seeds that both have are used
                        own = own[own["seed"].isin(list(before))]
                    figure = _figure(name, found, own, base, with_baseline) | {"against": baseline}
                    figures.append(labels | {across: arm} | figure)
    _check_any_pair(rows, across, any(figure["is_change"] for figure in figures))
    run = [key for key in LABELS if key in (*keys, across)]
    return _table(figures, list(dict.fromkeys([*run, *keys, across])), rows)


def differences(figures: pd.DataFrame, baseline: Hashable, across: str) -> pd.DataFrame:
    """Each figure of `accuracy` minus a baseline's, where the two rest on different items.

    Use it for two sets of problems, or two kinds of problem. Where the items are the same,
    `changes` gives a narrower interval. The result has the columns of `figures`.
    """
    (across,) = _names(figures, across)
    _check_baseline(figures, across, baseline)
    keys = [key for key in figures if key not in (*STATISTICS, across)]
    found: list[dict[Any, Any]] = []
    for _, group in figures.groupby(keys, sort=False, dropna=False):
        is_baseline = group[across] == baseline
        for before in _records(group[is_baseline]):
            for after in _records(group[~is_baseline]):
                gap = intervals.unpaired_change(estimate_of(before), estimate_of(after))
                runs = tuple(dict.fromkeys([*before["runs"], *after["runs"]]))
                about = {"is_change": True, "against": baseline, "runs": runs}
                found.append(after | gap._asdict() | about)
    _check_any_pair(figures, across, bool(found))
    return pd.DataFrame(found, columns=figures.columns)


def estimate_of(figure: Any) -> Estimate:
    """The figure in one row of a result."""
    return Estimate(*(figure[name] for name in Estimate._fields))


def estimates_by(figures: pd.DataFrame, column: str) -> dict[str, Estimate]:
    """The figures of a result, each under its value in a column that tells them apart."""
    return {figure[column]: estimate_of(figure) for figure in _records(figures)}


def _records(table: pd.DataFrame) -> list[dict[Any, Any]]:
    return table.to_dict("records")


def _names(rows: pd.DataFrame, given: Names) -> list[str]:
    if not isinstance(rows, pd.DataFrame):
        raise NumeracyError(f"Give a DataFrame, not a {type(rows).__name__}.")
    names = [given] if isinstance(given, str) else list(given)
    for name in names:
        if name not in rows:
            raise unknown("column", name, map(str, rows.columns))
    return names


def _check_baseline(rows: pd.DataFrame, across: str, baseline: Hashable) -> None:
    """Refuses a baseline that no row has, unless the rows are of a plan in which it is not run."""
    if not pd.api.types.is_scalar(baseline):
        raise NumeracyError(f"The baseline must be one value of the column {across!r}.")
    present = rows[across].dropna().unique()
    if (
        len(present)
        and baseline not in set(present)
        and baseline not in rows.attrs.get("planned", ())
    ):
        raise unknown(f"baseline {across}", baseline, map(str, present))


def _check_any_pair(rows: pd.DataFrame, across: str, is_found: bool) -> None:
    if not is_found and rows[across].nunique() > 1 and "planned" not in rows.attrs:
        raise NumeracyError(
            f"Nothing can be compared across {across!r}: the sides differ in their model, method "
            "or problems too, or share no item. For different items, use numeracy.differences."
        )


def _keys(rows: pd.DataFrame, by: list[str]) -> list[str]:
    if taken := set(by) & {"measure", *STATISTICS}:
        raise NumeracyError(f"The result has its own column {min(taken)!r}. Rename yours first.")
    for name in (name for name in by if rows[name].head(1).map(pd.api.types.is_list_like).any()):
        raise NumeracyError(f"The column {name!r} holds lists. Explode it to group by it.")
    return [*(label for label in LABELS if label in rows and label not in by), *by]


def _groups(
    rows: pd.DataFrame, keys: list[str], by: list[str], needed: list[str]
) -> Iterator[tuple[dict[str, Any], pd.DataFrame]]:
    """Each group with its labels. A row that has no value to be grouped `by` is left out."""
    _names(rows, "index")
    kept = rows.columns.intersection([*keys, *needed, *ITEM, "seed", *_OF_A_RUN])
    rows = rows[kept].dropna(subset=by)
    rows.attrs = {}  # which pandas would copy into every group
    if not keys:
        yield from [({}, rows)] if len(rows) else []
        return
    for values, group in rows.groupby(keys, sort=False, dropna=False, observed=True):
        yield dict(zip(keys, values, strict=True)), group


def _by_seed(group: pd.DataFrame, measure: str, item: list[str], is_paired: bool = True) -> BySeed:
    """Each seed's values, indexed by item. An untrained model has the seed None."""
    has_value, found = group[measure].notna(), {}
    group = group if has_value.all() else group[has_value]
    seeds = group.groupby("seed", dropna=False) if "seed" in group else [(None, group)]
    for seed, own in seeds:
        if "run" in own and len(runs := own["run"].unique()) > 1:
            raise NumeracyError(
                f"One figure would pool the runs {runs[0]} and {runs[1]}. Select one of them, or "
                'group by what tells them apart, such as "run".'
            )
        if len(own):
            keys = own[item]
            index = pd.MultiIndex.from_frame(keys) if item[1:] else pd.Index(keys["index"])
            if index.has_duplicates and (is_paired or _repeats_an_item(own)):
                raise NumeracyError("These rows hold the same item twice. Select one of the two.")
            found[None if pd.isna(seed) else seed] = _as_shares(own[measure].set_axis(index))
    return found


def _repeats_an_item(rows: pd.DataFrame) -> bool:
    """Whether one run has an item twice. Rows with no `run` were pooled on purpose."""
    return "run" in rows and bool(rows.duplicated(rows.columns.intersection(list(ITEM))).any())


def _as_shares(values: pd.Series) -> pd.Series:
    values = values.infer_objects()
    if pd.api.types.is_bool_dtype(values):
        return values.astype(bool)
    if values.name == _IN_NATS:
        return values.astype(float) / 100  # since every figure is given times 100
    if not pd.api.types.is_numeric_dtype(values) or not values.between(0, 1).all():
        raise NumeracyError(f"The measure {values.name!r} must hold verdicts, or shares of 0 to 1.")
    return values.astype(float)


def _figure(
    measure: str,
    found: Estimate,
    rows: pd.DataFrame,
    baseline: pd.DataFrame | None = None,
    shows_baseline: bool = False,
) -> dict[str, Any]:
    def distinct(column: str, *parts: pd.DataFrame | None) -> list[str]:
        held = (p[column].dropna().unique() for p in parts if p is not None and column in p)
        return list(dict.fromkeys(t for texts in held for text in texts for t in text.split("; ")))

    conditions = distinct("conditions", rows)
    if not shows_baseline:
        others = (each for each in distinct("conditions", baseline) if each not in conditions)
        conditions += [f"baseline: {each}" for each in others if each]
    ours, theirs = (" and ".join(sorted(distinct("trained_in", part))) for part in (rows, baseline))
    if ours and theirs and ours != theirs:  # the change then includes that of the arithmetic
        conditions.append(f"trained in {ours}, but the baseline in {theirs}")
    return {"measure": measure, **found._asdict()} | {
        "seeds": rows["seed"].nunique() if "seed" in rows else 0,
        "is_change": baseline is not None,
        "runs": tuple(distinct("run", baseline, rows)),
        "conditions": "; ".join(filter(None, conditions)),
    }


def _table(figures: list[dict[str, Any]], keys: list[str], rows: pd.DataFrame) -> pd.DataFrame:
    types = {"value": float, "low": float, "high": float, "n": int, "seeds": int, "is_change": bool}
    table = pd.DataFrame(figures, columns=[*keys, "measure", *STATISTICS]).astype(types)
    table.attrs = rows.attrs
    return table
