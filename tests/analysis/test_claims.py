import pandas as pd
import pytest

from numeracy.analysis.claims import Claim, Effect, Scale
from numeracy.analysis.intervals import Estimate, error_over_problems
from numeracy.experiments.overlap import operand_lengths, overlap_gain
from numeracy.runs.plan import Plan, Selection

RISE, FALL, UNCLEAR = Estimate(2, 1, 3, 9), Estimate(-2, -3, -1, 9), Estimate(2, -1, 5, 9)


@pytest.mark.parametrize(
    ("found", "sign", "seeds", "verdict"),
    [
        (RISE, 1, 5, "supported"),
        (RISE, -1, None, "contradicted"),
        (FALL, -1, None, "supported"),
        (FALL, 0, None, "supported"),
        (UNCLEAR, 1, 5, "inconclusive"),
        (UNCLEAR, 0, None, "inconclusive"),
        (RISE, 1, 1, "inconclusive"),
        (Estimate(0, -0.1, 0.1, 9), -1, None, "inconclusive"),
        (Estimate(0.4, 0.1, 0.7, 9), 1, 8, "supported"),
    ],
)
def test_the_rule_for_a_verdict(found, sign, seeds, verdict):
    assert Effect(found, Scale.TALK, "", "", seeds=seeds).verdict(sign) == verdict


@pytest.mark.parametrize(
    ("high", "seeds", "baseline", "gain", "verdict"),
    [
        (0.9, 5, 10, {"claimed_gain": 0.1}, "negligible"),
        (0.9, 4, 10, {"claimed_gain": 0.1}, "inconclusive"),
        (1.1, 8, 10, {"claimed_gain": 0.1}, "inconclusive"),
        (1.1, 8, 20, {"claimed_gain": 0.1}, "negligible"),
        (0.4, 5, 10, {}, "negligible"),
        (0.6, 5, 10, {}, "inconclusive"),
        (0.0, 8, 0, {}, "inconclusive"),
    ],
)
def test_negligible_needs_five_seeds_that_rule_out_the_relative_gain(
    high, seeds, baseline, gain, verdict
):
    found = Estimate(0, -3, high, 9)
    effect = Effect(found, Scale.FAST, "", "", seeds=seeds, baseline=baseline, reported=9.6, **gain)
    assert effect.verdict(1) == verdict


def test_a_test_that_could_miss_the_effect_can_only_find_support():
    found = (RISE, FALL, UNCLEAR, Estimate(0, -0.1, 0.1, 9))
    effects = (Effect(f, Scale.FAST, "", "", seeds=8, baseline=10, can_refute=False) for f in found)
    assert [effect.verdict(1) for effect in effects] == ["supported", *["no verdict"] * 3]


@pytest.mark.parametrize("model", ["miniature", "miniature-large"])
def test_a_miniature_is_never_at_the_talks_scale(model):
    assert Scale.of_training(model, "paper") is Scale.MINIATURE


def test_a_claim_shows_every_scale_so_that_one_seed_hides_no_verdict():
    effects = [
        Effect(RISE, Scale.MINIATURE, "", "", seeds=8),
        Effect(FALL, Scale.TALK, "", "", seeds=1),
    ]
    claim = Claim("", "", "", "", 1, lambda _: iter(effects), "")
    shown = claim.all_effects(Plan(Selection(), None, []))
    assert [effect.verdict(1) for effect in shown] == ["inconclusive", "supported"]


def test_overlap_gets_no_credit_for_coming_with_an_easier_view():
    groups = [("easy", "Exact", 90, 0.8), ("easy", "Unseen", 10, 0.8)]
    groups += [("hard", "Exact", 10, 0.2), ("hard", "Unseen", 90, 0.1), ("new", "Unseen", 50, 0)]
    items = pd.DataFrame(
        {"index": i, "view": view, "dependency": name, "correct_fermat": i < share * n}
        for view, name, n, share in groups
        for i in range(n)
    ).assign(operation="a+b", lengths="1,1")
    assert overlap_gain(items)[0] == pytest.approx(5)
    assert overlap_gain(items[items["view"] == "new"]) is None


def test_overlap_gets_no_credit_for_coming_with_shorter_numbers():
    groups = [("3+4", "Exact", 90), ("30+0.04", "Unseen", 10)]
    groups += [("317+42", "Exact", 10), ("4.2+31700", "Unseen", 90)]
    items = pd.DataFrame(
        {"index": i, "lengths": operand_lengths(equation), "dependency": name}
        | {"correct_fermat": "7" not in equation}
        for equation, name, n in groups
        for i in range(n)
    ).assign(view="Original", operation="a+b")
    assert set(items["lengths"]) == {"1,1", "2,3"}
    assert overlap_gain(items)[0] == 0


def test_overlap_in_one_stratum_has_the_error_of_a_difference_of_two_shares():
    items = pd.DataFrame(
        {
            "index": range(150),
            "dependency": ["Exact"] * 50 + ["Unseen"] * 100,
            "correct_fermat": [i < 30 for i in range(50)] + [i < 20 for i in range(100)],
        }
    )
    gain, residuals = overlap_gain(items.assign(view="Original", operation="a+b", lengths="1,1"))
    assert gain == pytest.approx(40)
    expected = 100 * (0.6 * 0.4 / 50 + 0.2 * 0.8 / 100) ** 0.5
    assert error_over_problems([residuals] * 3) == pytest.approx(expected)
