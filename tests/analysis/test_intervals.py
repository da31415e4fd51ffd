import numpy as np
import pandas as pd
import pytest
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from numeracy.analysis.intervals import (
    balanced_proportion,
    change,
    pooled_change,
    proportion,
    student,
    unpaired_change,
)


def paired_change(before, after):
    return change({None: before}, {None: after})


@given(st.lists(st.booleans(), min_size=1, max_size=300))
def test_the_interval_is_wilsons(correct):
    expected = binomtest(sum(correct), len(correct)).proportion_ci(method="wilson")
    found = proportion(pd.Series(correct))
    assert (found.low / 100, found.high / 100) == pytest.approx(expected, abs=1e-9)


def test_repeating_a_problem_does_not_narrow_the_interval():
    once = pd.Series([True] * 20 + [False] * 180)
    repeated = once.repeat(19).reset_index()
    found = proportion(repeated[0], repeated["index"])
    assert found[:3] == pytest.approx(proportion(once)[:3], rel=0.01)
    assert found.n == 3800


def test_the_paired_interval_covers_the_true_change():
    random = np.random.default_rng(0)
    covered = 0
    for _ in range(400):
        draw = pd.Series(random.random(500))
        covered += paired_change(draw < 0.05, (draw > 0.02) & (draw < 0.10)).covers(3.0)
    assert 0.92 < covered / 400 < 0.98


def test_a_change_over_views_counts_problems_and_doubts_a_few():
    before, problems = pd.Series([False] * 2000), pd.Series(np.arange(2000) // 10)
    few = pooled_change(before, pd.Series(np.arange(2000) % 700 == 0), problems)
    assert few.low < 0 < few.value  # three gains in three problems: McNemar's p is 0.25
    whole = pooled_change(before, problems < 40, problems)
    assert whole[:3] == pytest.approx((20, 14.5, 25.5), abs=0.6)  # binomial, of 200 problems


@given(st.lists(st.tuples(st.booleans(), st.booleans()), min_size=1), st.integers(2, 19))
def test_views_that_only_repeat_their_problem_do_not_narrow_a_change(pairs, views):
    once = pd.DataFrame(pairs)
    repeated = once.loc[once.index.repeat(views)].reset_index()
    found = pooled_change(repeated[0], repeated[1], repeated["index"])
    assert found[:3] == pytest.approx(paired_change(once[0], once[1])[:3])


def test_the_paired_interval_gives_agresti_and_mins_formula():
    before = pd.Series([True] * 53 + [False] * 8 + [True] * 16 + [False] * 9)
    after = pd.Series([True] * 61 + [False] * 25)
    reach = 1.959964 * (8.5 + 16.5 - 8**2 / 88) ** 0.5
    expected = (100 * (-8 - reach) / 88, 100 * (-8 + reach) / 88)
    assert paired_change(before, after)[1:3] == pytest.approx(expected)


def test_pairs_are_matched_by_problem():
    before = pd.Series([True, False, False], index=[1, 2, 3])
    found = paired_change(before, pd.Series([True, True], index=[3, 1]))
    assert (found.value, found.n) == (50, 2)


def test_balanced_accuracy_weights_groups_equally():
    correct, groups = pd.Series([True] * 90 + [False] * 10), pd.Series(["a"] * 90 + ["b"] * 10)
    found = balanced_proportion(correct, groups)
    assert found[:3] == pytest.approx(proportion(pd.Series([True, False] * 18))[:3])


def test_unpaired_change_gives_newcombes_worked_example():
    after, before = (
        proportion(pd.Series([True] * k + [False] * (n - k))) for k, n in [(56, 70), (48, 80)]
    )
    assert unpaired_change(before, after)[:3] == pytest.approx((20, 5.24, 33.39), abs=0.01)


def test_a_mean_change_over_seeds_has_students_interval():
    theirs = scipy.stats.ttest_1samp([1, 4, -2, 3, 5], 0).confidence_interval()
    assert student([1, 4, -2, 3, 5], 9)[1:3] == pytest.approx(tuple(theirs))
