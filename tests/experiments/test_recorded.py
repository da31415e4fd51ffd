"""The committed results are complete, and follow from the data and the raw outputs."""

import gzip
import json
import re
import shutil
from collections import Counter
from random import Random

import pytest

import numeracy
from numeracy.analysis.claims import Scale
from numeracy.analysis.evaluations import StoredEvaluation, accuracy_by
from numeracy.bootstrap import curricula
from numeracy.bootstrap.writers import LocalWriter
from numeracy.digits.methods import METHODS
from numeracy.experiments import EXPERIMENTS, bootstrap, knn, testbed, zero_shot
from numeracy.experiments.place_variants import VARIANTS
from numeracy.experiments.pretraining.checks import SplitsCheck
from numeracy.models.catalogue import (
    BART_BASE,
    FLAN_BASE,
    FLAN_SMALL,
    SMOL_360M,
    T5_BASE,
    model_title,
)
from numeracy.numbers.equations import operands
from numeracy.render import verdicts
from numeracy.runs.branch import Branch
from numeracy.runs.evaluation import items_behind, problems_of, scored
from numeracy.runs.plan import Selection
from numeracy.runs.spec import DataCheck
from numeracy.runs.store import PREDICTIONS, Store
from numeracy.tables import plan_of
from numeracy.training.examples import DEPENDENCIES
from numeracy.training.recipe import LARGE_MINIATURE


@pytest.fixture(scope="module")
def plan(root):
    return plan_of(list(EXPERIMENTS), Selection(), Store(root / "results"))


@pytest.fixture(scope="module")
def claims(plan):
    return numeracy.claims(plan)


def lines_of(run):
    return gzip.decompress((run.folder / PREDICTIONS).read_bytes()).splitlines()


def specs_of(plan, experiment):
    return [spec for spec in plan.specs if spec.experiment == experiment]


def pretrained(plan):
    return [s for s in specs_of(plan, "fine_tuned") if s.model != "miniature" and plan.run(s)]


def by_view(run):
    return accuracy_by(StoredEvaluation.read(run).rows, "view", "fermat")


def headlines(plan):
    runs = {spec.model: plan.run(spec) for spec in zero_shot.headlines(plan.selection)}
    return {model: by_view(run) for model, run in runs.items() if run}


def test_results_hold_all_that_the_cpu_profile_shows_and_nothing_else(plan):
    assert [spec for spec, cause in plan.not_run() if "model hub" not in cause] == []
    stored = [run for run in plan.store.runs() if run.experiment != "not_run"]
    assert {run.folder for run in map(plan.find, plan.shown) if run} == {r.folder for r in stored}


def test_the_headline_runs_are_full_size(plan):
    sizes = {
        model_title(model): {view: found.n for view, found in scores.items()}
        for model, scores in headlines(plan).items()
    }
    for name in ("FLAN small", "FLAN base", "FLAN large", "T5 base", "BART base"):
        assert sum(sizes[name].values()) == 18 * 1111 + 611


@pytest.mark.slow
def test_all_that_is_derived_follows_from_the_data(plan, data, checkpoint):
    """Of a long run, a seeded sample of its rows."""
    checkpoint("facebook/bart-base")  # the echo needs its tokeniser
    for run in plan.runs():
        if "limits" in run.settings:
            sample = Random(run.folder.name).sample(lines_of(run), min(run.manifest["items"], 200))
            rows = list(map(json.loads, sample))
            kept = (
                "index",
                "view",
                "output",
                "truncated",
                "dependency",
                "lengths",
                "log_likelihood",
                "gold_digits",
                "in_fermat",
            )
            raw = ({key: row[key] for key in kept if key in row} for row in rows)
            assert scored(problems_of(run.manifest), raw, items_behind(run, rows)) == rows, (
                run.folder
            )
    for spec in plan.specs:
        if isinstance(spec, DataCheck) and type(spec) is not SplitsCheck:  # which takes minutes
            assert spec.rows() == plan.run(spec).rows()


def test_every_recorded_run_is_of_this_releases_scorer_and_code(plan):
    assert not [s for s in plan.shown if (run := plan.run(s)) and run.is_outdated(s.versions)]


def test_no_recorded_run_holds_a_question_or_its_answer(plan):
    for run in plan.store.runs():
        if run.experiment != "bootstrap_example":  # its question is our own
            assert not {"question", "equation", "answer"} & json.loads(lines_of(run)[0]).keys()


def test_the_readmes_figures_are_the_recorded_ones(root, plan):
    readme = (root / "README.md").read_text(encoding="utf-8")
    for model, scores in headlines(plan).items():
        talk = numeracy.reported("zero_shot").set_index(["model", "test_set"])["value"]
        reported = f"{talk[model, 'Original']:.2f}" if model in talk else "none"
        cells = [reported, str(scores["Original"])]
        assert f"| {model_title(model)} | {' | '.join(cells)} |" in readme


def test_a_fine_tuned_model_answers_all_of_fermat_and_records_its_training(root, plan):
    readme, specs = (root / "README.md").read_text(encoding="utf-8"), pretrained(plan)
    assert {spec.model for spec in specs} == {FLAN_SMALL, FLAN_BASE, BART_BASE, T5_BASE}
    for spec in specs:
        manifest, recipe = plan.run(spec).manifest, spec.trained.first.recipe
        first = manifest.get("trunk", manifest["training"])
        assert manifest["items"] == 18 * 1111 + 611
        assert first["settings"].items() >= recipe.settings.items()
        assert first["last_step"] == recipe.steps
        original = by_view(plan.run(spec))["Original"]
        assert f"measures {original} on" in readme


@pytest.mark.parametrize(
    ("model", "shares_by_seed"),
    [
        (FLAN_SMALL, {(1, True), (2, True), (3, True), (4, True), (5, False)}),
        (FLAN_BASE, {(1, True), (2, True)}),
        (BART_BASE, {(1, True), (2, True)}),
    ],
)
def test_the_branches_share_the_trunk_of_their_models_fine_tuned_row(plan, model, shares_by_seed):
    """The book says so, and that FLAN small's fifth seed has a second training of that trunk."""
    (row,) = (plan.run(spec).manifest for spec in pretrained(plan) if spec.model == model)
    runs = (plan.run(spec) for spec in specs_of(plan, "aggregation") if spec.model == model)
    arms = [run.manifest for run in runs if run]
    shares = {(arm["seed"], arm["trunk"]["curve"] == row["trunk"]["curve"]) for arm in arms}
    assert shares == shares_by_seed
    first = [arm for arm in arms if (arm["method"], arm["seed"]) == ("digits", 1)]
    assert [arm["training"]["curve"] for arm in first] == [row["training"]["curve"]] * 2


def test_the_auxiliary_loss_changes_few_of_barts_answers_and_half_of_flan_bases(plan):
    def share_unchanged(model):
        rows = numeracy.predictions("aggregation", model=model, store=plan)
        item = ["problems", "seed", "view", "index"]
        outputs = rows.pivot(index=item, columns="method", values="output")
        return (outputs["aux"] == outputs["digits"]).groupby(["problems", "seed"]).mean()

    assert share_unchanged(BART_BASE).between(0.9, 1, inclusive="neither").all()
    assert list(share_unchanged(FLAN_BASE)["fermat"]) == pytest.approx([0.5, 0.5], abs=0.1)


def test_only_the_models_that_the_readme_names_were_recorded_on_a_gpu(plan):
    def used_a_gpu(run):
        parts = [*run.manifest.get("provenance", ()), run.manifest.get("training", {})]
        return any(part.get("device", "").startswith("NVIDIA") for part in parts)

    on_a_gpu = [run for run in plan.store.runs() if used_a_gpu(run)]
    assert {run.manifest["model"] for run in on_a_gpu} == {FLAN_BASE, LARGE_MINIATURE}
    assert {run.experiment for run in on_a_gpu} == {"fine_tuned", "held_out", "aggregation"}


def test_the_large_miniature_is_the_gpu_profiles_and_learns_what_the_book_says(plan):
    on_a_card = plan_of(["fine_tuned"], Selection("gpu", LARGE_MINIATURE), plan.store)
    assert on_a_card.runs() == [r for r in plan.runs() if r.manifest["model"] == LARGE_MINIATURE]
    assert [run.manifest["training"]["last_step"] for run in on_a_card.runs()] == [6000] * 10
    rows = numeracy.predictions("held_out", model=LARGE_MINIATURE, store=plan)
    right = rows.groupby(["unseen", "operation"])["correct_strict"].mean()
    assert right["combinations"][["a+b", "a-b"]].min() > 0.98
    assert right["combinations"]["a*b"] < 0.25
    assert right["templates"][["a+b", "a-b"]].max() < 0.5

    ours = numeracy.predictions("fine_tuned", store=plan)
    ours = ours.pivot_table("correct_fermat", "view", "model").rank()
    talk = numeracy.reported("fine_tuned").pivot_table("value", "view", "model").rank()
    assert sum(ours.corrwith(talk[model]) for model in talk).idxmax() == LARGE_MINIATURE


def test_the_cpu_profile_computes_no_large_miniature_and_says_why_one_is_missing(tmp_path):
    fresh = plan_of(list(EXPERIMENTS), Selection(), Store(tmp_path))
    assert LARGE_MINIATURE not in {spec.model for spec in fresh.specs}
    assert "needs a GPU" in fresh.why_not(LARGE_MINIATURE)


def test_the_recorded_verdicts_are_the_cpu_profiles_whichever_run_came_last(plan, tmp_path):
    runs = [plan.run(spec) for spec in specs_of(plan, "fine_tuned")]
    runs.append(plan.store.find(model=LARGE_MINIATURE))
    for run in runs:
        copy = shutil.copytree(run.folder, tmp_path / run.experiment / run.folder.name)
    last = run.manifest | {"finished": "2099-01-01T00:00:00+00:00"}
    (copy / "run.json").write_text(json.dumps(last))
    assert FLAN_SMALL in set(numeracy.claims(tmp_path)["model"])


def test_what_is_derived_from_a_seeds_training_follows_from_its_templates(plan, data):
    spec, held_out = specs_of(plan, "fine_tuned")[0], specs_of(plan, "held_out")[0]
    run = plan.run(spec)
    index, rows = spec.seen_by(run.manifest["training"]["best_step"]), run.rows()
    classes = [index.classify(i.operation, operands(i.equation)) for i in items_behind(run, rows)]
    assert classes == [row["dependency"] for row in rows]
    assert set(classes) == set(DEPENDENCIES)
    earlier = run.with_rows([{k: v for k, v in row.items() if k != "lengths"} for row in rows])
    assert spec.rescored(earlier) == rows
    assert held_out.rescored(plan.run(held_out)) == plan.run(held_out).rows()


def test_the_downstream_scores_follow_from_the_data(plan, data, flan):
    specs = [s for s in specs_of(plan, "pretraining") if (s.method, s.seed) == ("both", 1)]
    own = [spec for spec in specs if spec.trained.templates == spec.data.task]
    assert len(own) == 8
    for spec in own:
        assert spec.rescored(plan.run(spec)) == plan.run(spec).rows(), spec.data.task


def test_the_chat_models_have_100_problems_in_every_view(plan):
    specs = [s for s in specs_of(plan, "zero_shot") if s.method == "tokens-256"]
    assert len(specs) == 2
    for spec in specs:
        found = by_view(plan.run(spec))
        assert len(found) == 19
        assert min(each.n for each in found.values()) >= 100


def test_the_recorded_f1_follows_from_the_recorded_geometry(plan):
    for model in knn.models(plan.selection):
        digits = [row["point"] for row in plan.run(knn.Geometry(model)).rows()]
        for name in ("talk", "odometer"):
            rows = plan.run(knn.KnnF1(name, tuple(knn.NUMBER_SETS), model)).rows()
            (f1,) = (row["f1"] for row in rows if (row["set"], row["k"]) == ("3 digit", 10))
            assert numeracy.knn_f1(digits, range(100, 1000), name) == pytest.approx(f1, abs=1e-3)


def test_the_recorded_settings_are_those_that_the_trials_chose(plan):
    trials = numeracy.predictions("testbed_trials", store=plan).fillna({"ce_weight": 1})
    by_test = trials.groupby(["method", "ce_weight", "problems"])["correct_strict"].mean()
    merit = by_test.groupby(["method", "ce_weight"]).mean()
    chosen = {method.name: method.ce_weight for method in METHODS.values() if method.ce_weight}
    assert {method: merit[method].idxmax() for method in chosen} == chosen
    best = max(VARIANTS, key=lambda variant: merit[variant.name, 1])
    ours = METHODS["places"]
    assert (best.aggregator, best.embedding.args, best.loss) == (
        ours.aggregator,
        ours.embedding.args,
        ours.loss,
    )


def test_the_testbed_tells_nothing_from_something_and_is_precise_enough(plan, claims):
    checks, *_ = testbed.comparisons(plan.selection)
    nothing, something = (
        checks.change(plan, arm, "correct_strict", problems="fermat")
        for arm in ("reordered", "quarter-more")
    )
    assert nothing.covers(0) and something.low > 0
    claims = claims.query("model == 'miniature' and claim != 'overlap'")
    assert list(claims["claim"]) == ["diversity", "bootstrapping", "bootstrapping", "agg", "aux"]
    assert (claims["high"] - claims["low"]).max() < 3


def test_a_branchs_verdicts_follow_from_its_outputs_and_the_data(plan, data):
    for method in ("agg", "all"):
        run = plan.store.find(experiment="testbed", method=method, seed=5)
        assert Branch.rescored(run) == run.rows()


def test_the_number_methods_share_their_baselines_arithmetic(plan):
    runs = numeracy.provenance("aggregation", store=plan)
    assert set(runs.groupby(["model", "seed"])["trained_in"].nunique()) == {1}


def test_the_bootstrapped_arms_follow_from_the_recorded_replies(
    root, plan, checkpoint, tmp_path, monkeypatch
):
    """A writer draws other text on other hardware, and all arms must share one draw."""
    checkpoint(bootstrap.writer(plan.selection))  # its revision is part of each reply's key
    shutil.copytree(root / "results/replies", tmp_path / "replies")
    monkeypatch.setenv("NUMERACY_CACHE", str(tmp_path))
    monkeypatch.setattr(LocalWriter, "write", lambda *_: pytest.fail("a reply is not recorded"))
    curricula._forms.cache_clear()
    arms = specs_of(plan, "bootstrap")
    curriculum = arms[0].trained.curriculum
    for row in plan.run(*specs_of(plan, "bootstrap_kinds")).rows():
        assert Counter(curriculum.rejections(row["kind"])) == row["outcomes"]
    for arm in arms:
        settings = plan.run(arm).manifest["training"]["settings"]
        assert settings["templates"] == arm.trained.corpus.checksum


def test_the_bootstrapped_arms_share_their_baselines_steps_and_arithmetic(plan):
    found = {}
    for arm in specs_of(plan, "bootstrap"):
        training = plan.run(arm).manifest["training"]
        found.setdefault(arm.model, set()).add((training["best_step"], training["precision"]))
    assert [len(each) for each in found.values()] == [1]


@pytest.mark.parametrize(
    ("claim", "model", "expected"),
    [
        ("overlap", FLAN_BASE, {"effect": 7.03}),
        ("aux", FLAN_BASE, {"threshold": 1.08, "reported": 1.88}),
        ("bootstrapping", "miniature", {"effect": 0.95, "low": 0.62, "high": 1.29}),
        ("steps", SMOL_360M, {"n": 100, "items": 1856}),
        ("magnitude", FLAN_BASE, {"verdict": "inconclusive"}),
        ("formatting", FLAN_SMALL, {"scale": "a smaller model"}),
    ],
)
def test_the_recorded_claims(claims, claim, model, expected):
    row = claims[(claims["claim"] == claim) & (claims["model"] == model)].iloc[0]
    assert dict(row[list(expected)]) == pytest.approx(expected, abs=0.005)


def test_a_reported_size_is_only_ever_the_talks_for_that_model(claims):
    assert set(claims.dropna(subset="reported")["model"]) == {FLAN_BASE, BART_BASE}
    assert (claims[claims["verdict"] == "no verdict"]["note"] != "").all()


def test_the_front_page_draws_only_fair_tests_of_accuracy(claims):
    drawn = re.search('alt="(.*?)"', verdicts.plot(claims).source)[1]
    for statement, own in claims.groupby("statement"):
        assert (statement in drawn) == (own["claim"].iloc[0] not in ("knn", "agg", "diversity"))
    assert "right number helps (in FLAN base)" in drawn  # and not a null result in another model


def test_the_readmes_findings_are_the_recorded_ones(plan, claims):
    assert list(claims[claims["model"] == SMOL_360M]["verdict"]) == ["supported"] * 3
    tuned = claims[claims["scale"] == Scale.FAST].set_index(["model", "claim"])["verdict"]
    for model in (FLAN_SMALL, FLAN_BASE, BART_BASE, T5_BASE):
        assert list(tuned[model][["steps", "overlap"]]) == ["supported"] * 2
    by_claim = claims.groupby("claim")["verdict"].agg(list)
    assert set(by_claim["agg"] + by_claim["diversity"]) == {"no verdict"}
    assert list(tuned[:, "aux"][[FLAN_BASE, BART_BASE]]) == ["inconclusive"] * 2
    assert tuned[FLAN_SMALL, "aux"] == "negligible"
    assert by_claim["bootstrapping"][:2] == ["supported", "inconclusive"]
    assert by_claim["pretraining"] == by_claim["transfer"] == ["inconclusive"]
    claims = claims.drop_duplicates("claim").set_index("claim")
    assert set(claims["verdict"][["formatting", "magnitude", "steps", "overlap"]]) == {"supported"}
    assert set(claims["model"][["formatting", "magnitude", "steps"]]) == {"google/flan-t5-large"}
    echoing = ["google-t5/t5-base", "facebook/bart-base"]
    rows = numeracy.predictions("zero_shot", model=echoing, method="talk", store=plan)
    assert rows[rows["correct_fermat"]].groupby("model")["copied"].mean().min() > 0.9
