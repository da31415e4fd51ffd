import pandas as pd
import pytest

from numeracy.analysis.claims import Claim, Effect, Scale
from numeracy.analysis.intervals import Estimate, error_over_problems
from numeracy.experiments.overlap import overlap_gain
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
        (Estimate(0.2, -1.5, 1.5, 9), 1, 8, "negligible"),
        (Estimate(0.2, -1.5, 1.5, 9), 1, 1, "inconclusive"),
        (Estimate(0.2, -1.1, 1.51, 9), 1, 8, "inconclusive"),
        (Estimate(0.4, 0.1, 0.7, 9), 1, 8, "supported"),
    ],
)
def test_the_rule_for_a_verdict(found, sign, seeds, verdict):
    assert Effect(found, Scale.TALK, "", "", seeds).verdict(sign) == verdict


@pytest.mark.parametrize(
    ("found", "reported", "verdict"),
    [
        (UNCLEAR, 9.6, "smaller than reported"),
        (UNCLEAR, 5, "inconclusive"),
        (RISE, 9.6, "supported"),
        (Estimate(0, -0.5, 0.5, 9), 1, "negligible"),
    ],
)
def test_a_reported_size_decides_only_an_interval_that_nothing_else_does(found, reported, verdict):
    assert Effect(found, Scale.SHORT, "", "", 3, reported).verdict(1) == verdict


@pytest.mark.parametrize("model", ["miniature", "miniature-large"])
def test_a_miniature_is_never_at_the_talks_scale(model):
    assert Scale.of_training(model, "paper") is Scale.MINIATURE


def test_a_claim_shows_every_scale_so_that_one_seed_hides_no_verdict():
    effects = [Effect(RISE, Scale.MINIATURE, "", "", 8), Effect(FALL, Scale.TALK, "", "", 1)]
    claim = Claim("", "", "", 1, lambda _: iter(effects), "")
    shown = claim.all_effects(Plan(Selection(), None, []))
    assert [effect.verdict(1) for effect in shown] == ["inconclusive", "supported"]


def test_overlap_gets_no_credit_for_coming_with_an_easier_view():
    groups = [("easy", "Exact", 90, 0.8), ("easy", "Unseen", 10, 0.8)]
    groups += [("hard", "Exact", 10, 0.2), ("hard", "Unseen", 90, 0.1), ("new", "Unseen", 50, 0)]
    items = pd.DataFrame(
        {"index": i, "view": view, "dependency": name, "correct_fermat": i < share * n}
        for view, name, n, share in groups
        for i in range(n)
    ).assign(operation="a+b")
    assert overlap_gain(items)[0] == pytest.approx(5)
    assert overlap_gain(items[items["view"] == "new"]) is None


def test_overlap_in_one_stratum_has_the_error_of_a_difference_of_two_shares():
    items = pd.DataFrame(
        {
            "index": range(150),
            "dependency": ["Exact"] * 50 + ["Unseen"] * 100,
            "correct_fermat": [i < 30 for i in range(50)] + [i < 20 for i in range(100)],
        }
    )
    gain, residuals = overlap_gain(items.assign(view="Original", operation="a+b"))
    assert gain == pytest.approx(40)
    expected = 100 * (0.6 * 0.4 / 50 + 0.2 * 0.8 / 100) ** 0.5
    assert error_over_problems([residuals] * 3) == pytest.approx(expected)
