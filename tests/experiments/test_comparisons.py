"""Each experiment's claims, and the rule for a missing run, on made-up rows with a known answer."""

from random import Random

import pytest
import scipy.stats

import numeracy
from numeracy.data.views import VIEWS
from numeracy.experiments import aggregation, pretraining, zero_shot
from numeracy.models.catalogue import FLAN_BASE, FLAN_LARGE, FLAN_SMALL, SMOL, T5_BASE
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


def answered(problems, right, view=None):
    """A stored line of a branch, whose first items of 1,000 are right."""
    bits = "".join(str(int(i < right)) for i in range(1000))
    row = {"problems": problems, "view": view, "index": list(range(1000)), "output": [""] * 1000}
    return row | {"truncated": "0" * 1000, "correct_fermat": bits, "correct_strict": bits}


@pytest.fixture
def miniatures(planned):
    """Each number method on eight trunks, but for the last of contrastive tying. A view that the
    talk's table lacks shows the opposite of each gain."""
    uneven = [0, 90, 10, 80, 0, 70, 20, 50]
    gains = {"agg": uneven, "odometer": uneven, "ntl": [70, 71] * 4, "aux": [-30, -31] * 4}
    plan = planned("aggregation")
    for spec in plan.specs:
        if spec.experiment == "testbed" and (spec.method, spec.seed) != ("cwt", 8):
            gain = gains.get(spec.method, [0] * 8)[spec.seed - 1]
            views = (("Original", gain), ("Worded", -gain))
            keep(plan, spec, [answered("fermat", 400 + 30 * spec.seed + g, v) for v, g in views])
    return plan.store.root


def test_only_the_methods_named_in_advance_are_judged_without_a_correction(miniatures):
    runs = numeracy.prepare("aggregation", {"store": miniatures})
    comparison, *_ = aggregation.comparisons(runs.selection)
    found = {
        m: comparison.change(runs, m, "correct_strict", view="Original")
        for m in ("agg", "odometer", "ntl")
    }
    assert found["agg"].value == found["odometer"].value == pytest.approx(4)
    assert [each.covers(0) for each in found.values()] == [False, True, False]
    assert dict(verdicts(runs)["verdict"]) == {"agg": "supported", "aux": "contradicted"}


def test_choosing_fewer_arms_buys_no_significance(miniatures):
    whole, alone = (
        numeracy.prepare("aggregation", {"store": miniatures, "methods": m}) for m in (None, "agg")
    )
    assert alone.arms_tried == whole.arms_tried == 10
    assert verdicts(alone).loc["agg"].equals(verdicts(whole).loc["agg"])
    assert verdicts(alone)["verdict"]["aux"] == "not run"


def test_an_arm_that_lacks_a_seed_is_not_run_and_the_page_says_why(miniatures):
    runs = numeracy.prepare("aggregation", {"store": miniatures})
    assert numeracy.predictions("aggregation", method="cwt", store=runs).empty
    assert "Only 7 of its 8 seeds are finished" in runs._repr_html_()
    fewer = numeracy.prepare("aggregation", {"store": miniatures, "seeds": [1, 2]})
    assert len(numeracy.predictions("aggregation", method="cwt", store=fewer)) == 4000


@pytest.mark.parametrize(
    ("retrained", "counts"),
    [
        (lambda spec: False, True),
        (lambda spec: spec.seed == 2, True),
        (lambda spec: (spec.seed, spec.method) == (2, "agg"), False),
    ],
)
def test_arms_are_paired_only_within_one_training_of_their_trunk(planned, retrained, counts):
    plan = planned("aggregation", model=FLAN_SMALL, seeds=[1, 2])
    for spec in plan.specs:
        curve = [{"step": 1, "loss": 2.0 + retrained(spec)}]
        keep(plan, spec, [], trunk={"settings": spec.trained.after.recipe.settings, "curve": curve})
    plan = planned("aggregation", model=FLAN_SMALL, seeds=[1, 2])
    assert len(plan.runs()) == (16 if counts else 0)
    assert counts or "seed 2 branch from different trainings" in plan.why_not(FLAN_SMALL)


def test_without_its_baseline_no_arm_has_a_change(miniatures):
    (Store(miniatures).find(method="digits").folder / "run.json").unlink()
    runs = numeracy.prepare("aggregation", {"store": miniatures})
    rows = numeracy.predictions("aggregation", store=runs)
    assert len(rows) and numeracy.changes(rows, "digits").empty
    assert set(verdicts(runs)["verdict"]) == {"not run"}
    with pytest.raises(numeracy.NumeracyError, match="Unknown baseline"):
        numeracy.changes(rows, "digit")


def test_a_pretrained_models_branches_lead_the_miniature_and_need_no_correction(miniatures):
    plan = plan_of(["aggregation"], Selection(model=FLAN_SMALL), Store(miniatures))
    for spec in (s for each in aggregation.comparisons(plan.selection) for s in each.specs):
        right = 20 + (spec.method == "agg") * (20, 4, 12, 2, 22)[spec.seed - 1]
        rows = [{"index": i, "view": "Original", "correct_strict": i < right} for i in range(200)]
        keep(plan, spec, rows)
    found = verdicts(numeracy.prepare("aggregation", {"store": miniatures})).loc["agg"]
    assert list(found["scale"]) == ["a reduced training", "a miniature"]
    alone = scipy.stats.ttest_1samp([10, 2, 6, 1, 11], 0).confidence_interval()
    assert list(found.iloc[0][["low", "high"]]) == pytest.approx(list(alone))


def test_one_fine_tuned_model_is_judged_on_overlap_and_steps_over_problems(planned):
    plan = planned("fine_tuned")
    items = [
        ({"operation": operation, "dependency": dependency}, i < base + gain)
        for operation, base in (("a+b", 40), ("(a+b)-c", 10))
        for dependency, gain in (("Exact", 20), ("Unseen", 0))
        for i in range(100)
    ]
    for spec in (s for s in plan.specs if s.experiment == "fine_tuned" and s.model != "miniature"):
        rows = [
            {"index": i, "view": "Original", "lengths": "1,1", **item}
            | dict.fromkeys(
                ("correct_fermat", "correct_strict"), right and spec.model == FLAN_SMALL
            )
            for i, (item, right) in enumerate(items)
        ]
        keep(plan, spec, rows)
    found = verdicts(plan)
    assert set(found[found["model"] != FLAN_SMALL]["verdict"]) == {"no verdict"}  # never right
    found = found[found["model"] == FLAN_SMALL]
    assert dict(found["effect"]) == pytest.approx({"overlap": 20, "steps": -30})
    assert found[["model", "verdict"]].to_numpy().tolist() == [[FLAN_SMALL, "supported"]] * 2
    error = 100 * (sum(p * (1 - p) / 100 for p in (0.6, 0.4, 0.3, 0.1)) / 4) ** 0.5
    assert found["high"]["overlap"] == pytest.approx(20 + 1.96 * error, abs=0.01)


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
    assert list(verdicts(plan).loc["pretraining", ["verdict", "n", "items"]]) == [
        "supported",
        10,
        100,
    ]


def test_transfer_is_the_gain_over_masks_on_words_on_the_other_sets(planned):
    plan = planned("pretraining")
    for spec in plan.specs:
        if spec.experiment == "pretraining" and spec.masked:
            gain = 50 if spec.trained.templates == spec.data.task else 18 + spec.seed
            right = {"none": 0, "both": 20 + gain}.get(spec.method, 20)
            keep(plan, spec, [{"index": i, "place": i, "em": i < right} for i in range(100)])
    found = verdicts(plan).loc["transfer"]
    assert (found.effect, found["items"], found.seeds) == (pytest.approx(20), 600, 3)
    assert found.verdict == "supported"


def test_bootstrapping_is_judged_against_both_baselines_on_forward_questions(planned):
    plan = planned("bootstrap", model="miniature")
    for spec in (spec for spec in plan.specs if spec.experiment == "testbed"):
        gain = {"all": 100 + spec.seed % 2 * 10, "original": 300}.get(spec.method, 0)
        rows = [answered("fermat", 400 - gain, "Original"), answered("backward, SV", 3 * gain)]
        keep(plan, spec, rows)
    found = verdicts(plan).loc["bootstrapping"]
    assert list(found["effect"]) == pytest.approx([19.5, -10.5])
    assert list(found["verdict"]) == ["supported", "contradicted"]


def test_the_zero_shot_claims_are_judged_model_by_model(planned):
    plan, rights = planned("zero_shot"), {FLAN_LARGE: (30, 0), FLAN_BASE: (9, 9), T5_BASE: (0, 0)}
    for model, (small, large) in rights.items():
        rows = [
            {"index": i, "view": view, "operation": ("a+b", "(a+b)-c")[i % 2], "truncated": False}
            | {"correct_strict": i < (large if view == "1000+ random" else small)}
            for view in VIEWS
            for i in range(300)
        ]
        keep(plan, zero_shot.headline(plan.selection, model), rows)
    found = verdicts(plan).loc["magnitude"].set_index("model")
    assert list(found["verdict"][list(rights)]) == ["supported", "inconclusive", "no verdict"]
    assert "floor" in found["note"][FLAN_BASE] and "never right" in found["note"][T5_BASE]
    assert found["effect"][FLAN_LARGE] == pytest.approx(-10)


def test_a_chat_model_is_a_further_test_of_the_same_claims(tmp_path):
    plan = plan_of(["zero_shot", "chat_models"], Selection(), Store(tmp_path))
    assert list(verdicts(plan)["verdict"]) == ["not run"] * 3
    for spec in plan.specs:
        if spec.model in (FLAN_LARGE, SMOL) and spec.experiment == "zero_shot":
            gap = 30 if spec.model == SMOL else 0
            rows = [
                {"index": i, "view": view, "operation": ("a+b", "(a+b)-c")[i % 2]}
                | {"correct_strict": i < 9 + gap * (view == "2 digit"), "truncated": False}
                for view, limit in spec.limits.items()
                for i in range(limit or 300)
            ]
            keep(plan, spec, rows)
    found = numeracy.claims(tmp_path).query("claim == 'magnitude'")
    assert found[["model", "scale", "verdict", "page"]].to_numpy().tolist() == [
        [FLAN_LARGE, "the talk's scale", "inconclusive", "fermat_zero_shot.html#claim-magnitude"],
        [SMOL, "a later model", "supported", "chat_models.html#claim-magnitude"],
    ]
    assert list(found["effect"]) == pytest.approx([0, -10])


def test_a_view_that_is_mostly_cut_off_supports_no_weakness(planned):
    plan = planned("chat_models", model=SMOL)
    rows = [
        {"index": i, "view": view, "operation": ("a+b", "(a+b)-c")[i % 2]}
        | {"correct_strict": view != "1000+ random", "truncated": view == "1000+ random"}
        for view in VIEWS
        for i in range(100)
    ]
    keep(plan, plan.specs[0], rows)
    found = verdicts(plan)["verdict"]
    assert (found["magnitude"], found["formatting"]) == ("no verdict", "inconclusive")


def test_only_a_chat_model_is_given_room_to_answer(planned):
    def limits(model):
        return {spec.token_limit for spec in planned("chat_models", model=model).specs}

    assert (limits(FLAN_BASE), limits(SMOL)) == ({16}, {256})


def test_a_users_runs_stand_beside_the_recorded_ones_with_the_seeds_that_are_whole(planned):
    """A rerun on a GPU was stopped during its third seed."""
    plan = planned("aggregation", profile="gpu", model=FLAN_BASE, methods=["agg"])
    for spec in (s for each in aggregation.comparisons(plan.selection) for s in each.specs):
        right = 20 + (spec.method == "agg") * (20 + spec.seed % 2)
        if spec.seed < 3 or (spec.seed, spec.method) == (3, "digits"):
            rows = [
                {"index": i, "view": "Original", "correct_strict": i < right} for i in range(100)
            ]
            keep(plan, spec, rows)
    alone, both = (numeracy.prepare("aggregation", {"add": add}) for add in (None, plan.store.root))
    theirs, found = f"{FLAN_BASE} (yours, gpu)", numeracy.claims(both)
    assert found[found["model"] != theirs].reset_index(drop=True).equals(numeracy.claims(alone))
    (added,) = found[found["model"] == theirs].itertuples()
    assert (added.claim, added.effect, added.seeds) == ("agg", pytest.approx(20.5), 2)
    assert (added.verdict, added.scale) == ("supported", "a few epochs")
    rows = numeracy.predictions("aggregation", [theirs, "miniature"], "agg", store=both)
    seeds = rows.groupby("model")["seed"].unique().map(list)
    assert dict(seeds) == {"miniature": list(range(1, 9)), theirs: [1, 2]}
