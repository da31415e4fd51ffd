"""Nothing stored stands in for new work unless all that determines it is the same."""

import json
import shutil
from dataclasses import replace

import pytest

import numeracy
from numeracy.data.views import VIEWS
from numeracy.models.catalogue import FLAN_LARGE, SMOL, TALK_MODELS
from numeracy.runs.evidence import Evidence
from numeracy.runs.execute import describe
from numeracy.runs.rescoring import is_outdated, rescore
from numeracy.runs.store import Run, Store, finish
from numeracy.runs.studies import COVERAGE, Study
from numeracy.runs.trained import Trained
from numeracy.runs.zero_shot import ZeroShot
from numeracy.training.recipe import MINIATURE_RECIPE


def by_an_earlier_scorer(run, field="correct_strict"):
    """Gives the run's true rows."""
    rows = run.rows()
    run.update([row | {field: not row[field]} for row in rows], scoring=1)
    return rows


def test_reuse_is_announced_and_brings_the_verdicts_up_to_date(tmp_path, capsys):
    def evaluate():
        options = {"name": "ones", "views": "Original", "limit": 9, "out": tmp_path}
        return numeracy.evaluate(lambda prompts: ["1"] * len(prompts), "builtin", **options)

    first = evaluate()
    assert "Reusing" not in capsys.readouterr().err
    accuracy, rows = first.accuracy(), by_an_earlier_scorer(Run.open(first.folder))
    assert first.accuracy() == accuracy
    assert Run.open(evaluate().folder).rows() == rows
    assert f"Reusing the run {first.folder.name}" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("experiment", "field"),
    [
        ("held_out", "correct_strict"),
        ("ce_weight", "correct_strict"),
        ("bootstrap", "correct_strict"),
        ("pretraining", "baseline"),
    ],
)
def test_rescore_covers_every_kind_of_run(root, data, flan, tmp_path, experiment, field):
    recorded = min(Store(root / "results").runs(experiment), key=lambda run: run.manifest["items"])
    run = Run.open(shutil.copytree(recorded.folder, tmp_path / experiment / "run"))
    rows = by_an_earlier_scorer(run, field)
    assert is_outdated(Run.open(run.folder))
    assert rescore(Store(tmp_path)) == (1, [])
    assert (run.rows(), is_outdated(Run.open(run.folder))) == (rows, False)


def test_a_study_whose_rows_change_in_number_still_opens(root, data, tmp_path):
    recorded = Store(root / "results").find(**COVERAGE["svamp"].identity)
    run = Run.open(shutil.copytree(recorded.folder, tmp_path / "coverage/run"))
    run.update(recorded.rows()[1:])
    assert rescore(Store(tmp_path)) == (1, [])
    assert Run.open(run.folder).rows() == recorded.rows()


def test_one_run_that_cannot_be_rescored_stops_no_other(root, data, tmp_path):
    recorded = Store(root / "results").find(experiment="problems", model=SMOL)
    bad, good = (Run.open(shutil.copytree(recorded.folder, tmp_path / "e" / n)) for n in "ab")
    bad.update([row | {"item": "another"} for row in recorded.rows()])
    by_an_earlier_scorer(good)
    count, (failure,) = rescore(Store(tmp_path))
    assert (count, failure.startswith(f"{bad.folder}: This release makes other")) == (1, True)


def test_a_study_is_computed_again_when_its_code_or_inputs_change(tmp_path):
    evidence, calls = Evidence.open("smoke", store=tmp_path), []
    study = Study("test", "count", {}, lambda: [{"calls": calls.append(1) or len(calls)}])
    elsewhere = replace(study, inputs=lambda: {"writer": "http://127.0.0.1:9"})
    found = [evidence.study(s).rows() for s in (elsewhere, study, study, replace(study, version=2))]
    assert [rows[0]["calls"] for rows in found] == [1, 2, 2, 3]
    assert len(evidence.store.runs()) == 2


def test_a_trained_run_is_named_by_the_content_of_its_templates(tmp_path):
    def named(text):
        (tmp_path / "t.csv").write_text(f"template,formula\n{text},num1\n")
        trained = Trained(MINIATURE_RECIPE, str(tmp_path / "t.csv"))
        return trained.folder, dict(trained.answerer(print).inputs)

    first, second = named("It is num1."), named("Say num1.")
    assert first[0] != second[0] and first[1] != second[1]


def test_a_bootstrapped_run_is_named_by_its_writers_endpoint():
    def inputs(url):
        arms = Evidence.open("smoke", writer="m", base_url=url).profile.bootstrap_arms()
        return [arm.trained.inputs for arm in arms]

    assert inputs("http://127.0.0.1:9/") == [{}, {"writer": "http://127.0.0.1:9"}]


def test_every_recorded_run_would_be_reused(root, data, checkpoint):
    """So none has been renamed."""
    evidence = Evidence.open("cpu", store=root / "results")
    checkpoint(evidence.profile.writer)
    for request in evidence.profile.requests():
        if run := evidence.run(request):
            assert not hasattr(request, "trained") or not request.trained.inputs
            identity = describe(request) | {"revision": run.manifest["revision"]}
            assert evidence.store.folder(identity) == run.folder


def test_a_store_of_the_first_release_has_its_runs_stand_in(tmp_path):
    evidence = Evidence.open("cpu", store=tmp_path)
    profile, nt5 = evidence.profile, TALK_MODELS["NT5"]
    sample = dict.fromkeys(VIEWS, 200) | {"Original": None, "Commuted": None}
    chat = profile.own_problems(SMOL, "svamp")
    unprompted = describe(ZeroShot(nt5, prompt="none")) | {"method": "talk"}
    del unprompted["settings"]["spaced_digits"]
    for request, earlier in (
        (profile.headline(FLAN_LARGE), describe(ZeroShot(FLAN_LARGE, sample))),
        (chat, describe(replace(chat, max_tokens=256))),
        (profile.headline(nt5), unprompted),
    ):
        for made_by in ("smoke", "cpu"):
            assert evidence.held(request) is None
            folder = tmp_path / earlier["experiment"] / f"{earlier['model'][-5:]}-{made_by}"
            finish(
                folder, json.loads(json.dumps(earlier)) | {"profile": made_by, "finished": ""}, []
            )
        assert evidence.run(request).folder == folder
