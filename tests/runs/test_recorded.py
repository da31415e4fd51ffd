"""The committed results are complete, and follow from the data and the raw outputs."""

import json
import shutil
from collections import Counter
from random import Random

import pytest

import numeracy
from numeracy.bootstrap import on_templates
from numeracy.bootstrap.writers import LocalWriter
from numeracy.digits.methods import CE_WEIGHT
from numeracy.fermat.dependency import CLASSES
from numeracy.numbers.equations import operands
from numeracy.report.scores import Scores, headline_scores
from numeracy.report.talk import reported_zero_shot, short_name
from numeracy.runs import pretraining
from numeracy.runs.aggregation import CE_WEIGHTS
from numeracy.runs.bootstrap_studies import BACKWARD, EXAMPLE, RULE_YIELD
from numeracy.runs.bootstrapped import yield_study
from numeracy.runs.digit_studies import geometry_study, knn_studies
from numeracy.runs.evidence import Evidence
from numeracy.runs.fine_tuned import HeldOut
from numeracy.runs.rescoring import is_outdated
from numeracy.runs.sheet import EVALUATIONS, items_behind, problems_of, scored
from numeracy.runs.store import Store
from numeracy.runs.studies import STUDIES


@pytest.fixture(scope="module")
def evidence(root):
    return Evidence.open("cpu", store=root / "results")


def test_results_hold_the_cpu_profile_and_nothing_else(evidence):
    """A missing run raises, unless the store says that the hub did not serve its model."""
    profile = evidence.profile
    asked = [*map(evidence.run, profile.requests()), *map(evidence.study, profile.studies())]
    stored = [run for run in evidence.store.runs() if run.manifest["experiment"] != "not_run"]
    assert {run.folder for run in asked if run} == {run.folder for run in stored}


def test_the_headline_runs_are_full_size(evidence):
    sizes = {
        short_name(model): {view: found.n for view, found in scores.by_view("fermat").items()}
        for model, scores in headline_scores(evidence).items()
    }
    for name in ("FLAN small", "FLAN base", "FLAN large", "T5 base", "BART base"):
        assert sum(sizes[name].values()) == 18 * 1111 + 611


def test_all_that_is_derived_follows_from_the_data(root, data, checkpoint):
    """Of a long run, a seeded sample of its rows."""
    checkpoint("facebook/bart-base")  # the echo needs its tokeniser
    for run in Store(root / "results").runs():
        if run.manifest["experiment"] in EVALUATIONS:
            rows = Random(run.folder.name).sample(run.rows(), min(run.manifest["items"], 200))
            kept = (
                "index",
                "view",
                "output",
                "truncated",
                "dependency",
                "log_likelihood",
                "gold_digits",
                "in_fermat",
            )
            raw = ({key: row[key] for key in kept if key in row} for row in rows)
            assert scored(problems_of(run), raw, items_behind(run, rows)) == rows, run.folder
    for study in (*STUDIES, RULE_YIELD, BACKWARD, pretraining.CHANCE):
        assert study.compute() == Store(root / "results").find(**study.identity).rows()


def test_every_recorded_run_is_of_this_releases_scorer_and_code(evidence):
    assert not [run.folder for run in evidence.store.runs() if is_outdated(run)]
    for study in evidence.profile.studies():
        assert evidence.study(study).manifest.get("version", 1) == study.version, study.experiment


def test_no_recorded_run_holds_a_question_or_its_answer(evidence):
    for run in evidence.store.runs():
        if run.manifest["experiment"] != EXAMPLE:  # its question is our own
            assert not {"question", "equation", "answer"} & run.rows()[0].keys()


def test_the_readmes_figures_are_the_recorded_ones(root, evidence):
    readme = (root / "README.md").read_text(encoding="utf-8")
    for model, scores in headline_scores(evidence).items():
        found, reported = scores.by_view("fermat"), reported_zero_shot(model, "view")
        cells = [f"{reported['Original']:.2f}" if reported else "none", str(found["Original"])]
        assert f"| {short_name(model)} | {' | '.join(cells)} |" in readme


def test_what_is_derived_from_a_seeds_training_follows_from_its_templates(evidence, data):
    request = evidence.profile.fine_tuned()[0]
    run, held_out = evidence.run(request), HeldOut(request.trained)
    index, rows = request.trained.index_at(run.manifest["training"]["best_step"]), run.rows()
    classes = [index.classify(i.operation, operands(i.equation)) for i in items_behind(run, rows)]
    assert classes == [row["dependency"] for row in rows]
    assert set(classes) == set(CLASSES)
    rows = evidence.run(held_out).rows()
    outputs = {
        key: {"output": row["output"], "truncated": row["truncated"]}
        for key, row in zip(held_out.examples, rows, strict=True)
    }
    assert held_out.rows(outputs) == rows


def test_the_downstream_scores_follow_from_the_data(evidence, data, flan):
    (tracks,) = pretraining.grid(evidence.profile.tracks).values()
    for request in (each for t in tracks for each in (t.on_masks("both"), t.on_task("both"))):
        rows = evidence.run(request).rows()
        outputs = {
            key: {"output": row["output"], "truncated": row["truncated"]}
            for key, row in zip(request.items, rows, strict=True)
        }
        assert request.rows(outputs) == rows, request.material.task


def test_the_pretrained_runs_have_200_problems_in_every_view(evidence):
    for request in evidence.profile.larger:
        found = Scores(evidence.run(request)).by_view("fermat")
        assert len(found) == 19
        assert min(each.n for each in found.values()) >= 200


def test_the_recorded_f1_follows_from_the_recorded_geometry(evidence):
    profile = evidence.profile
    for model in profile.embedded:
        digits = [row["point"] for row in evidence.study(geometry_study(model)).rows()]
        for name in ("talk", "odometer"):
            rows = evidence.study(knn_studies(model, profile.number_sets)[name]).rows()
            (f1,) = (row["f1"] for row in rows if (row["set"], row["k"]) == ("3 digit", 10))
            assert numeracy.knn_f1(digits, range(100, 1000), name) == pytest.approx(f1, abs=1e-3)


def test_a_gold_is_scored_as_training_writes_it(evidence, data):
    for request in evidence.profile.larger:
        golds = [json.loads(prompt)[1] for prompt in request.prompts().values()]
        assert "13" in golds
        assert not [gold for gold in golds if "." in gold and gold.endswith("0")]
        digits = [row["gold_digits"] for row in evidence.run(request).rows()]
        assert digits == [len(gold.replace(".", "").lstrip("-")) for gold in golds]


def test_an_arm_is_recorded_only_with_the_lambda_that_its_trials_chose(evidence):
    assert set(CE_WEIGHTS.values()) == {CE_WEIGHT}
    plan = evidence.profile.aggregation()
    for method, weight in CE_WEIGHTS.items():
        trials = {w: request for (m, w), request in plan.trials().items() if m == method}
        assert weight in trials
        assert not {t.seed for t in trials.values()} & {base.seed for base in plan.bases}
        if evidence.store.find(experiment="aggregation", method=method):
            rows = {w: evidence.run(request).rows() for w, request in trials.items()}
            right = {
                w: sum(r["correct_strict"] for r in rows[w] if r["unseen"] == "combinations")
                for w in rows
            }
            assert right[weight] == max(right.values())


def test_the_number_methods_share_their_baselines_arithmetic(evidence):
    plan = evidence.profile.aggregation()
    for base in plan.bases:
        runs = [evidence.run(arm.fermat) for arm in plan.arms(base).values()]
        assert len({run.manifest["training"]["precision"] for run in runs}) == 1, base.model


def test_the_bootstrapped_arms_follow_from_the_recorded_replies(
    root, evidence, checkpoint, tmp_path, monkeypatch
):
    """A writer draws other text on other hardware, and all arms must share one draw."""
    checkpoint(evidence.profile.writer)  # its revision is part of each reply's key
    shutil.copytree(root / "results/replies", tmp_path / "replies")
    monkeypatch.setenv("NUMERACY_CACHE", str(tmp_path))
    monkeypatch.setattr(LocalWriter, "write", lambda *_: pytest.fail("a reply is not recorded"))
    on_templates._forms.cache_clear()
    arms = evidence.profile.bootstrap_arms()
    course = arms[0].trained.course
    for row in evidence.study(yield_study(course)).rows():
        assert Counter(course.rejections(row["kind"])) == row["outcomes"]
    for arm in arms:
        if not arm.trained.recipe.is_miniature:
            settings = evidence.run(arm).manifest["training"]["settings"]
            assert settings["templates"] == arm.trained.corpus.checksum


def test_the_bootstrapped_arms_share_their_baselines_steps_and_arithmetic(evidence):
    found = {}
    for arm in evidence.profile.bootstrap_arms():
        training = evidence.run(arm).manifest["training"]
        found.setdefault(arm.model, set()).add((training["best_step"], training["precision"]))
    assert [len(each) for each in found.values()] == [1, 1]
