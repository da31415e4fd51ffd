import csv
import io
import json
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from numeracy.data.views import OPERATIONS, VIEWS
from numeracy.runs.store import Store

VIEWS_ASKED = ["--views", "Original", "2 digit", "--limit", "12", "--batch-size", "2"]


@pytest.fixture(scope="module")
def evaluated(run, flan, data, tmp_path_factory):
    out = tmp_path_factory.mktemp("runs")
    done = run("numeracy", "evaluate", "--model", flan, *VIEWS_ASKED, "--out", out)
    assert done.returncode == 0, done.stderr
    return Store(out), done


def imported(done):
    return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


def test_evaluate_prints_and_stores(evaluated):
    store, done = evaluated
    (stored,) = store.runs()
    assert "24/24" in done.stderr
    assert all(name in done.stdout for name in ("Original", "2 digit", "fermat", "strict", "a*b"))
    assert sorted(file.name for file in stored.folder.iterdir()) == [
        ".numeracy-files.json",
        "predictions.jsonl.gz",
        "report.html",
        "run.json",
    ]
    assert len(stored.manifest["revision"]) == 40
    assert stored.manifest["settings"]["prompt"] == "Please answer this question: {question}"
    assert {"libraries", "hardware", "started", "seconds"} <= stored.manifest["provenance"][
        0
    ].keys()


def test_the_recorded_outputs_are_what_the_model_writes(evaluated, root):
    (stored,) = evaluated[0].runs()
    wanted = {key: stored.manifest[key] for key in ("experiment", "model", "method")}
    recorded = Store(root / "results").find(**wanted).rows()
    assert len(stored.rows()) == 24
    assert all(row in recorded for row in stored.rows())


def test_a_repeat_loads_no_model_even_offline(evaluated, run, flan):
    store, first = evaluated
    arguments = ["evaluate", "--model", flan, *VIEWS_ASKED, "--out", store.root]
    again = run("numeracy", *arguments, PYTHONPROFILEIMPORTTIME="1", HF_HUB_OFFLINE="1")
    assert again.stdout == first.stdout
    assert "Reusing the run" in again.stderr
    assert "pandas" in imported(again)
    assert not {"torch", "ctranslate2", "transformers"} & imported(again)


def test_a_killed_run_resumes(evaluated, run, flan, tmp_path):
    arguments = ["evaluate", "--model", flan, *VIEWS_ASKED, "--out", str(tmp_path)]
    with subprocess.Popen([sys.executable, "-m", "numeracy", *arguments]) as process:
        while not any(f.read_bytes().count(b"\n") > 2 for f in tmp_path.rglob("journal.jsonl")):
            assert process.poll() is None
            time.sleep(0.01)
        process.kill()
    assert Store(tmp_path).runs() == []

    assert run("numeracy", *arguments).returncode == 0
    (resumed,) = Store(tmp_path).runs()
    first, second = (sitting["items"] for sitting in resumed.manifest["provenance"])
    assert first >= 4
    assert first + second == 24
    assert resumed.rows() == evaluated[0].runs()[0].rows()


def test_rescore_restores_verdicts_without_a_model(evaluated, run, tmp_path):
    (stored,) = Store(shutil.copytree(evaluated[0].root, tmp_path / "runs")).runs()
    rows = stored.rows()
    stored.update([row | {"correct_strict": not row["correct_strict"]} for row in rows])
    done = run("numeracy", "rescore", "--store", tmp_path / "runs", HF_HOME=str(tmp_path))
    assert done.stdout == "Runs changed: 1\n"
    assert stored.rows() == rows


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("evaluate --model no/such-model", "google/flan-t5-small"),
        ("evaluate --model ./no/such/folder", "not a folder"),
        ("evaluate --model m --views Orignal", "Original, Fixed 1dp"),
        ("evaluate --model m Original", "--views"),
        ("evaluate --model m --limit 0", "1 or more"),
        ("evaluate --model m --prompt cot", "none, flan"),
        ("evaluate --model m --precision float16", "float32, int8"),
        ("evaluate --model m --max-tokens 99999", "32768"),
        ("book --profile huge", "smoke, cpu, gpu, paper"),
        ("results --store nowhere", "not a folder of runs"),
        ("audit", "NUMERACY_DATA"),
        ("evaluate --model m --problems nowhere.csv", "neither a file nor one of the sets"),
        ("views svamp --out nowhere.jsonl", "NUMERACY_DATA"),
        ("views builtin --out docs", "not a file that can be written"),
        ("export builtin --out nowhere --prompt cot", "none, flan"),
        ("score README.md", "header with the columns"),
        ("compare nowhere results", "not a run"),
        ("compare results results", "evaluations, not one"),
    ],
)
def test_mistakes_get_the_choices_and_no_traceback(run, bare, arguments, message):
    done = run("numeracy", *arguments.split(), **bare)
    assert done.returncode == 1
    assert message in done.stderr
    assert "Traceback" not in done.stderr


def test_results_is_tidy_and_needs_no_data_or_torch(printed_results):
    _, done = printed_results
    assert not {"torch", "pandas"} & imported(done)
    assert done.stdout.startswith(
        "experiment,profile,model,method,seed,test_set,n,metric,value,run\n"
    )
    rows = list(csv.DictReader(io.StringIO(done.stdout)))
    assert len({(r["experiment"], r["run"], r["test_set"], r["metric"]) for r in rows}) == len(rows)
    figures = {(r["model"], r["method"] + r["seed"], r["test_set"], r["metric"]): r for r in rows}
    assert {r["test_set"] for r in rows if r["experiment"] == "zero_shot"} == {*VIEWS, *OPERATIONS}
    assert (
        figures["google/flan-t5-base", "talk", "svamp: Original", "accuracy_strict"]["n"] == "200"
    )
    # Another implementation of the protocol gave these figures.
    for method, value in {
        "talk": 3.69,
        "prompt-none": 4.23,
        "prompt-qa": 4.95,
    }.items():
        row = figures["google/flan-t5-base", method, "Original", "accuracy_fermat"]
        assert (round(float(row["value"]), 2), row["n"]) == (value, "1111")


def test_a_models_name_is_no_formula_in_a_spreadsheet(run, tmp_path):
    store = shutil.copytree(Path(__file__).parent / "runs" / "format_1", tmp_path / "runs")
    (stored,) = Store(store).runs()
    (stored.folder / "run.json").write_text(json.dumps(stored.manifest | {"model": "=1+1"}))
    assert ",'=1+1," in run("numeracy", "results", "--store", store).stdout


def test_audit_prints_the_faults_and_the_clean_tables(run, data):
    printed = run("numeracy", "audit").stdout
    assert "114 items are unanswerable" in printed
    assert "divides by 611" in printed
    assert "FLAN base" in printed
