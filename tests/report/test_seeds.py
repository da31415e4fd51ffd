import pandas as pd
import pytest
from scipy.stats import sem, ttest_rel

from numeracy.report.seeds import change_of, mean_of, outcomes


def made(right, backwards=False):
    """Ten problems in two views, of which the first `right` are right in Original."""
    rows = [
        {"index": i, "view": view, "right": view == "Original" and i < right}
        for i in range(10)
        for view in ("Original", "Worded")
    ]
    return pd.DataFrame(rows[::-1] if backwards else rows)


def change(before, after, comparisons=1, **where):
    return change_of(*(outcomes(runs, "right", **where) for runs in (before, after)), comparisons)


def test_changes_are_paired_by_seed_and_by_item():
    before = {1: made(1), 2: made(7), 3: made(9)}
    after = {2: made(9, backwards=True), 1: made(3), 4: made(0)}
    assert change(before, after, view="Original")[::3] == pytest.approx((20, 10))
    assert change(before, after, view="Worded").value == 0
    assert change(before, after).value == pytest.approx(10)
    assert change(before, after, view="Commuted") is None
    assert mean_of(outcomes(before, "right", view="Original")).value == pytest.approx(170 / 3)


def test_one_seed_has_an_interval_over_problems():
    for where in ({"view": "Original"}, {}):
        found = change({1: made(1)}, {1: made(3)}, **where)
        assert found.low < found.value == pytest.approx(20 if where else 10)


def test_runs_that_agree_on_every_view_leave_a_change_possible():
    found = change({1: made(3)}, {1: made(3)})
    assert found[:3] == pytest.approx((0, -100 * 1.959964 / 22, 100 * 1.959964 / 22))


def test_the_correction_for_eight_arms_is_a_paired_test_at_an_eighth_of_the_level():
    old, new = [1, 2, 4, 3, 5], [3, 5, 5, 7, 6]
    found = change(*(dict(enumerate(map(made, runs))) for runs in (old, new)), 8, view="Original")
    theirs = ttest_rel(new, old).confidence_interval(1 - 0.05 / 8)
    assert (found.low, found.high) == pytest.approx((10 * theirs.low, 10 * theirs.high))


def test_seeds_that_agree_on_a_few_problems_show_no_clear_change():
    before, after = {1: made(5), 2: made(5), 3: made(4)}, {1: made(7), 2: made(7), 3: made(6)}
    found = change(before, after, view="Original")
    gains = [0, 0, 0, 0, 1 / 3, 1, 2 / 3, 0, 0, 0]
    assert found.high - found.value == pytest.approx(100 * 1.959964 * sem(gains, ddof=0))
    assert change(before, after, 3, view="Original").covers(0)


def test_a_level_over_seeds_is_no_surer_than_its_problems_allow():
    runs = {1: made(5), 2: made(5, backwards=True), 3: made(5), 4: made(6)}
    found = mean_of(outcomes(runs, "right", view="Original"))
    own = [mean_of(outcomes({0: run}, "right", view="Original")) for run in runs.values()]
    assert found.low == pytest.approx(sum(each.low for each in own) / 4)
    assert found.high == pytest.approx(sum(each.high for each in own) / 4)
    assert found.high - found.low > 50  # Student's interval alone is 16 points wide.


def test_one_model_under_several_seeds_keeps_its_interval_over_problems():
    before, after = (dict.fromkeys((1, 2, 3), made(right)) for right in (1, 3))
    assert change(before, after) == change({1: made(1)}, {1: made(3)})
    level = mean_of(outcomes(after, "right"))
    assert level == mean_of(outcomes({1: made(3)}, "right"))
    assert level.low < level.value < level.high
