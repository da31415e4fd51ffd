"""The verbs, on made-up rows with a known answer."""

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest, sem, ttest_rel

from numeracy import NumeracyError, accuracy, changes, differences


def made(method, rights, **labels):
    """For each seed, ten problems in two views, of which the first few are right in Original."""
    return pd.DataFrame(
        {"model": "m", "method": method, "seed": seed, "run": f"{method}-{seed}", "index": i}
        | {"view": view, "correct_strict": view == "Original" and i < right}
        | labels
        for seed, right in rights.items()
        for i in range(10)
        for view in ("Original", "Worded")
    )


def change(before, after, view=None, **options):
    rows = pd.concat([made("old", before), made("new", after)[::-1]])
    return changes(rows[rows["view"] == view] if view else rows, "old", **options).iloc[0]


def level(rights):
    return accuracy(made("any", rights).query("view == 'Original'")).iloc[0]


def test_changes_are_paired_by_seed_and_by_item():
    before, after = {1: 1, 2: 7, 3: 9}, {2: 9, 1: 3, 4: 0}
    assert list(change(before, after, "Original")[["value", "n"]]) == pytest.approx([20, 10])
    assert change(before, after).seeds == 2
    assert change(before, after, "Worded").value == 0
    assert change(before, after).value == pytest.approx(10)
    assert level(before).value == pytest.approx(170 / 3)


def test_one_seed_has_an_interval_over_problems():
    for view, gain in (("Original", 20), (None, 10)):
        found = change({1: 1}, {1: 3}, view)
        assert found.low < found.value == pytest.approx(gain)


def test_runs_that_agree_on_every_view_leave_a_change_possible():
    found, reach = change({1: 3}, {1: 3}), 100 * 1.959964 / 12  # ten problems, and two more
    assert (found.value, found.low, found.high) == pytest.approx((0, -reach, reach))


def test_the_correction_for_eight_arms_is_a_paired_test_at_an_eighth_of_the_level():
    old, new = [1, 2, 4, 3, 5], [3, 5, 5, 7, 6]
    found = change(dict(enumerate(old)), dict(enumerate(new)), "Original", corrected_for=8)
    theirs = ttest_rel(new, old).confidence_interval(1 - 0.05 / 8)
    assert (found.low, found.high) == pytest.approx((10 * theirs.low, 10 * theirs.high))


def test_seeds_that_agree_on_a_few_problems_show_no_clear_change():
    before, after = {1: 5, 2: 5, 3: 4}, {1: 7, 2: 7, 3: 6}
    found, gains = change(before, after, "Original"), [0, 0, 0, 0, 1 / 3, 1, 2 / 3, 0, 0, 0]
    assert found.high - found.value == pytest.approx(100 * 1.959964 * sem(gains, ddof=0))
    assert change(before, after, "Original", corrected_for=3).low < 0


def test_a_level_over_seeds_is_no_surer_than_its_problems_allow():
    rights = {1: 5, 2: 5, 3: 5, 4: 6}
    found, own = level(rights), [level({0: right}) for right in rights.values()]
    assert found.low == pytest.approx(sum(each.low for each in own) / 4)
    assert found.high == pytest.approx(sum(each.high for each in own) / 4)
    assert found.high - found.low > 50  # Student's interval alone is 16 points wide.


def test_one_model_under_several_seeds_keeps_its_interval_over_problems():
    interval = ["value", "low", "high"]
    same = change(dict.fromkeys((1, 2, 3), 1), dict.fromkeys((1, 2, 3), 3))
    assert same[interval].equals(change({1: 1}, {1: 3})[interval])
    assert level(dict.fromkeys((1, 2, 3), 3))[interval].equals(level({1: 3})[interval])


def test_a_model_that_was_not_trained_is_the_baseline_of_every_seed():
    assert change({None: 2}, {1: 3, 2: 5}, "Original").value == pytest.approx(20)


@given(st.integers(0, 10), st.integers(0, 10), st.integers(0, 100))
def test_a_change_is_the_difference_of_the_levels_in_any_order_of_rows(old, new, order):
    rows = pd.concat([made("old", {1: old}), made("new", {1: new})])
    rows = rows.sample(frac=1, random_state=order)
    levels = accuracy(rows, by="view").set_index(["method", "view"])
    found = changes(rows, "old", by="view").set_index("view")["value"]
    assert dict(found) == pytest.approx(dict(levels["value"]["new"] - levels["value"]["old"]))
    wilson = binomtest(old, 10).proportion_ci(method="wilson")
    assert list(levels.loc["old", "Original"][["low", "high"]] / 100) == pytest.approx(wilson)


def test_models_and_sets_of_problems_are_kept_apart_unasked():
    sets = [made("a", {1: n}, problems=name) for name, n in (("fermat", 2), ("mawps", 8))]
    rows = pd.concat([*sets, made("a", {1: 4}, problems="fermat", model="other")])
    found = accuracy(rows[rows["view"] == "Original"], by="view")
    assert list(found["value"]) == [20, 80, 40]


def test_views_are_paired_by_problem_and_runs_only_on_the_same_question():
    rows = made("a", {1: 4}).assign(item=lambda rows: rows["view"] + rows["index"].astype(str))
    assert changes(rows, "Original", across="view")["value"].item() == -40
    redrawn = rows.assign(method="b", item=rows["item"].mask(rows["view"] == "Worded", "other"))
    assert changes(pd.concat([rows, redrawn]), "a")["n"].item() == 10


def test_a_log_likelihood_stays_in_nats_and_a_difference_is_newcombes():
    rows = made("a", {1: 4}, log_likelihood=-2.5)
    assert accuracy(rows, measure="log_likelihood")["value"].item() == pytest.approx(-2.5)
    sets = pd.DataFrame(
        {"problems": name, "index": i, "correct_strict": i < right}
        for name, right, n in (("new", 56, 70), ("old", 48, 80))
        for i in range(n)
    )
    found = differences(accuracy(sets), "old", across="problems").iloc[0]
    assert (found.value, found.low, found.high) == pytest.approx((20, 5.24, 33.39), abs=0.01)


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_a_change_says_if_its_arms_differ_in_arithmetic(precision):
    arms = [made("old", {1: 1}, trained_in=precision), made("new", {1: 3}, trained_in="bfloat16")]
    said = "trained in bfloat16, but the baseline in float32" if precision == "float32" else ""
    assert changes(pd.concat(arms), "old")["conditions"].item() == said


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda rows: accuracy(rows, by="veiw"), "Did you mean 'view'"),
        (lambda rows: accuracy(rows, measure="index"), "verdicts, or shares"),
        (lambda rows: accuracy(rows.assign(n=1), by="n"), "its own column 'n'"),
        (lambda rows: accuracy(rows.drop(columns="method")), "would pool the runs"),
        (lambda rows: accuracy(rows["view"]), "not a Series"),
        (lambda rows: changes(rows, "odl"), "Did you mean 'old'"),
        (lambda rows: changes(rows, "old", corrected_for=0), "number of arms"),
        (lambda rows: changes(pd.concat([rows, rows]), "old"), "same item twice"),
        (lambda rows: accuracy(pd.concat([rows, rows[:1]])), "same item twice"),
        (lambda rows: accuracy(rows.assign(flags=[[]] * 40), by="flags"), "holds lists"),
        (lambda rows: changes(rows, ["old"]), "one value"),
        (lambda rows: changes(rows, "old", by="method"), "paired on"),
        (lambda rows: changes(rows.assign(problems=rows["method"]), "old"), "Nothing can be"),
    ],
)
def test_a_wrong_call_is_explained(call, message):
    with pytest.raises(NumeracyError, match=message):
        call(pd.concat([made("old", {1: 1}), made("new", {1: 3})]))
