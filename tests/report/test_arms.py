"""The chapters of arms, on made-up rows with a known answer."""

from random import Random

import pytest

from numeracy.fermat.examples import SMALL_SIZES
from numeracy.report import context
from numeracy.report.chapters import aggregation, bootstrap_training, pretraining
from numeracy.report.seeds import whole_arms
from numeracy.runs.evidence import Evidence
from numeracy.runs.execute import describe
from numeracy.runs.store import finish


def keep(evidence, request, rows, **notes):
    folder = evidence.store.folder(describe(request))
    folder.mkdir(parents=True)
    finish(folder, describe(request) | {"profile": "cpu", "finished": "2026"} | notes, rows)


@pytest.mark.parametrize("lacking", [None, "cwt"])
def test_only_a_gain_that_survives_the_correction_meets_the_target(tmp_path, lacking):
    evidence = Evidence.open("cpu", store=tmp_path)
    gains = {"ntl": [7, 8, 7, 8, 7], "agg": [2, 9, 5, 12, 7], "aux": [-3, -3, -4, -3, -3]}
    plan = evidence.profile.aggregation()
    for base in plan.bases[:5]:
        for name, arm in plan.arms(base).items():
            right = (
                40
                + 3 * base.seed
                + gains.get(name, [0, 1, -1, 0, 0])[base.seed - 1] * (name != "digits")
            )
            row = {"unseen": "combinations", "size": SMALL_SIZES[0]}
            if (name, base.seed) != (lacking, 5):
                keep(
                    evidence,
                    arm.held_out,
                    [row | {"index": i, "correct_strict": i < right} for i in range(100)],
                )
    page = aggregation.verdict(evidence).source
    if lacking:
        assert "no verdict" in page and "It is met" not in page
    else:
        assert "and better: Number Token Loss." in page
        assert "and worse: Digits + Aux Loss." in page
        assert "It is met by Number Token Loss." in page
    assert "Digits scores from 43.0 to 55.0." in page
    assert "+7.00*" in page  # [AGG], before the correction
    verdicts = [next(aggregation.of_method(evidence, name)).verdict(1) for name in gains]
    assert verdicts == ["supported", "inconclusive", "contradicted"]
    alone = Evidence.open("cpu", store=tmp_path, methods=["agg"])
    assert next(aggregation.of_method(alone, "agg")) == next(aggregation.of_method(evidence, "agg"))


def test_an_arm_counts_only_with_every_seed_and_its_baseline(tmp_path):
    evidence = Evidence.open("cpu", store=tmp_path)
    plan = evidence.profile.aggregation()
    asked = {
        name: [plan.arms(base)[name].held_out for base in plan.bases[:2]]
        for name in ("digits", "agg", "ntl")
    }
    for request in (*asked["digits"], asked["agg"][0], *asked["ntl"]):
        keep(evidence, request, [{"index": 0}])
    held = whole_arms(evidence, asked, "digits")
    assert {name: list(seeds) for name, seeds in held.items()} == {"digits": [1, 2], "ntl": [1, 2]}
    assert whole_arms(evidence, asked, "agg") == {}


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_a_comparison_says_if_its_arms_differ_in_arithmetic(tmp_path, precision):
    evidence = Evidence.open("cpu", "facebook/bart-base", store=tmp_path)
    plan = evidence.profile.aggregation()
    row = {"view": "Original", "log_likelihood": -1.0, "digit_match": 0.5, "copied": False}
    rows = [row | {"index": i, "correct_strict": i < 3} for i in range(10)]
    for name, arm in plan.arms(plan.bases[0]).items():
        training = {"precision": precision if name == "digits" else "bfloat16"}
        keep(evidence, arm.fermat, rows, training=training)
    page = aggregation.graded(evidence).source
    said = "[AGG] + Digits and Digits + Aux Loss in bfloat16; Digits in float32."
    assert (said in page) == ("arithmetic" in page) == (precision == "float32")


def test_a_runs_gpu_is_named_with_its_hardware(tmp_path):
    evidence = Evidence.open("cpu", store=tmp_path)
    request = evidence.profile.fine_tuned()[0]
    sitting = {"hardware": {"cpu": "Xeon", "cores": 4}, "libraries": {"torch": "2"}}
    keep(evidence, request, [{}], provenance=[sitting | {"device": d} for d in ("cpu", "H100")])
    said = "Hardware: Xeon (4 cores), Xeon (4 cores) with H100. Software: torch 2."
    assert context.machines([evidence.held(request)]) == said


def test_pretraining_is_judged_over_all_test_sets(tmp_path):
    evidence, random = Evidence.open("cpu", store=tmp_path), Random(0)
    for track in evidence.profile.tracks[:3]:
        for arm in evidence.profile.extensions:
            right = 20 + 20 * (arm == "both") + random.randrange(2)
            rows = [
                {"index": i // 5, "place": i, "test_set": name, "input_cut": i < 3}
                | {"accuracy": i < right, "baseline": i % 3 == 0}
                for name in ("alpha1", "alpha2")
                for i in range(50)
            ]
            keep(evidence, track.on_task(arm), rows)
    lines = pretraining.on_task(evidence).source.split("<li>")[1:]
    assert ["better" in line for line in lines] == [False, False, True]
    assert [effect.verdict(1) for effect in pretraining.of_both(evidence)] == ["supported"]


def test_masked_numbers_are_shown_by_reason_and_against_copying(tmp_path):
    evidence = Evidence.open("cpu", store=tmp_path)
    for track in evidence.profile.tracks[:3]:
        for arm, right in {"none": 0, "inp": 59 + track.recipe.seed}.items():
            rows = [
                {"index": i, "test_set": "INP", "input_cut": False, "baseline": 0.25}
                | {"em": i < right, "reason": "copy" if i < 80 else "difference"}
                for i in range(100)
            ]
            keep(evidence, track.on_masks(arm), rows)
    page = pretraining.on_masks(evidence).source
    assert page.index("+61.00*") < page.index("+76.25*")  # of all, and of the copies
    assert "INP only: +36.00 points" in page


def test_transfer_is_the_mean_gain_on_the_other_sets(tmp_path):
    evidence = Evidence.open("paper", "google/flan-t5-base", rerun=True, store=tmp_path)
    evidence.computes, tracks = False, evidence.profile.tracks

    def rows(right):
        return [{"index": i, "em": i < right} for i in range(100)]

    for place, other in enumerate(tracks):
        keep(evidence, other.on_masks("none"), rows(10 * place))
        for one in tracks:
            keep(
                evidence,
                one.on_masks("both", other),
                rows(10 * place + (50 if one is other else 4)),
            )
    (effect,) = pretraining.of_transfer(evidence)
    assert (effect.estimate.value, effect.estimate.n) == (pytest.approx(4), 12)
    assert effect.verdict(1) == "inconclusive"  # one seed


def test_bootstrapping_is_judged_on_forward_questions_alone(tmp_path):
    evidence = Evidence.open("cpu", "miniature", store=tmp_path)
    for request in evidence.profile.bootstrap_arms():
        gain = (request.method == "all") * (10 + request.seed % 2)
        rows = [
            {"index": i, "test_set": name, "correct_strict": i < 30 + sign * gain}
            for name, sign in (("forward", -1), ("backward", 4))
            for i in range(100)
        ]
        keep(evidence, request, rows)
    (effect,) = bootstrap_training.of_all_kinds(evidence)
    assert (effect.estimate.value, effect.verdict(1)) == (pytest.approx(-10.6), "contradicted")
