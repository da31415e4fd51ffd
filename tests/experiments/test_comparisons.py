"""Each experiment's claims, and the rule for a missing run, on made-up rows with a known answer."""

from random import Random

import pytest

import numeracy
from numeracy.experiments import pretraining
from numeracy.runs.plan import Selection
from numeracy.runs.store import Store, finish
from numeracy.tables import plan_of


@pytest.fixture
def planned(tmp_path):
    return lambda name, **chosen: plan_of([name], Selection(**chosen), Store(tmp_path))


def keep(plan, spec, rows, **notes):
    made = {"profile": plan.selection.profile, "finished": "2026"} | spec.versions
    finish(plan.store.folder(spec.description), spec.description | made | notes, rows)


def verdicts(plan):
    return numeracy.claims(plan).set_index("claim")


@pytest.fixture
def miniatures(planned):
    """Five seeds of each number method, but for the last seed of contrastive tying."""
    gains = {"ntl": [7, 8, 7, 8, 7], "agg": [2, 9, 5, 12, 7], "aux": [-3, -3, -4, -3, -3]}
    gains["digits"], plan = [0] * 5, planned("aggregation")
    for spec in plan.specs:
        if spec.experiment == "held_out" and (spec.method, spec.seed) != ("cwt", 5):
            right = 40 + 3 * spec.seed + gains.get(spec.method, [0, 1, -1, 0, 0])[spec.seed - 1]
            row = {"unseen": "combinations"}
            keep(plan, spec, [row | {"index": i, "correct_strict": i < right} for i in range(100)])
    return plan.store.root


def test_only_a_change_that_survives_the_correction_decides(miniatures):
    runs = numeracy.prepare("aggregation", {"store": miniatures})
    rows = numeracy.predictions("held_out", store=runs)
    for arms, clear in ((1, {"ntl", "agg", "aux"}), (runs.arms_tried, {"ntl", "aux"})):
        found = numeracy.changes(rows, "digits", corrected_for=arms)
        assert set(found["method"][found["low"] * found["high"] > 0]) == clear
    assert dict(verdicts(runs)["verdict"]) == {"agg": "inconclusive", "aux": "contradicted"}


def test_choosing_fewer_arms_buys_no_significance(miniatures, planned):
    whole, alone = (verdicts(planned("aggregation", methods=m)) for m in (None, ["agg"]))
    assert alone.loc["agg"].equals(whole.loc["agg"])
    assert alone["verdict"]["aux"] == "not run"


def test_an_arm_that_lacks_a_seed_is_not_run_and_the_page_says_why(miniatures):
    runs = numeracy.prepare("aggregation", {"store": miniatures})
    assert numeracy.predictions("held_out", method="cwt", store=runs).empty
    assert "Only 4 of its 5 seeds are finished" in runs._repr_html_()
    fewer = numeracy.prepare("aggregation", {"store": miniatures, "seeds": [1, 2]})
    assert len(numeracy.predictions("held_out", method="cwt", store=fewer)) == 200


def test_without_its_baseline_no_arm_has_a_change(miniatures):
    (Store(miniatures).find(method="digits").folder / "run.json").unlink()
    runs = numeracy.prepare("aggregation", {"store": miniatures})
    rows = numeracy.predictions("held_out", store=runs)
    assert len(rows) and numeracy.changes(rows, "digits").empty
    assert set(verdicts(runs)["verdict"]) == {"not run"}
    with pytest.raises(numeracy.NumeracyError, match="Unknown baseline"):
        numeracy.changes(rows, "digit")


def test_a_runs_gpu_is_named_with_its_hardware(planned):
    plan = planned("opening")
    sitting = {"hardware": {"cpu": "Xeon", "cores": 4}, "libraries": {"torch": "2"}}
    sittings = [sitting | {"engine": "e", "seconds": 1, "device": d} for d in ("cpu", "H100")]
    keep(plan, plan.specs[0], [{}], provenance=sittings)
    page = numeracy.prepare("opening", {"store": plan.store.root}).show_provenance().source
    assert "Hardware: Xeon (4 cores), Xeon (4 cores) with H100. Software: torch 2." in page


def test_pretraining_is_judged_over_all_test_sets(planned):
    plan, random = planned("pretraining"), Random(0)
    for spec in (s for each in pretraining.comparisons(plan.selection) for s in each.specs):
        right = (40 if spec.method == "both" else 20) + random.randrange(2)
        rows = [
            {"index": i // 5, "place": i, "test_set": name, "accuracy": i < right}
            for name in ("alpha1", "alpha2")
            for i in range(50)
        ]
        keep(plan, spec, rows)
    assert list(verdicts(plan).loc["pretraining", ["verdict", "n"]]) == ["supported", 100]


def test_transfer_is_the_mean_gain_on_the_other_sets(planned):
    plan = planned("pretraining", profile="paper", model="google/flan-t5-base")
    for spec in plan.specs:
        if spec.experiment == "pretraining" and spec.masked:
            gain = 50 if spec.trained.templates == spec.data.task else 4
            right = len(spec.data.task) * 5 + (gain if spec.method == "both" else 0)
            keep(plan, spec, [{"index": i, "em": i < right} for i in range(100)])
    found = verdicts(plan).loc["transfer"]
    assert (found.effect, found.n) == (pytest.approx(4), 12)
    assert found.verdict == "inconclusive"  # one seed


def test_bootstrapping_is_judged_on_forward_questions_alone(planned):
    plan = planned("bootstrap", model="miniature")
    for spec in (spec for spec in plan.specs if spec.experiment == "bootstrap"):
        gain = 10 + spec.seed % 2 if spec.method == "all" else 0
        rows = [
            {"index": i, "test_set": name, "correct_strict": i < 30 + sign * gain}
            for name, sign in (("forward", -1), ("backward", 4))
            for i in range(100)
        ]
        keep(plan, spec, rows)
    found = verdicts(plan).loc["bootstrapping"]
    assert (found.effect, found.verdict) == (pytest.approx(-10.6), "contradicted")
