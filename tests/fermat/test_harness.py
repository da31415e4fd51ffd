import json
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from numeracy import evaluate, is_correct
from numeracy.fermat.harness import task_name, write_task
from numeracy.fermat.sets import items_of, open_set
from numeracy.runs.outputs_file import score_file
from numeracy.runs.store import Run, Store

VIEWS = ["Original", "1000+ space"]


@pytest.fixture(scope="module")
def task(tmp_path_factory):
    """The exported module that lm_eval runs."""
    folder = tmp_path_factory.mktemp("tasks")
    write_task(folder, items_of(open_set("builtin"), {"Original": 1}), "none", 16)
    return runpy.run_path(str(folder / "numeracy_task.py"))


@given(st.text("0123 ,.-\nx", max_size=6), st.sampled_from(["0", "1", "2", "12", "0.2", "1/3"]))
def test_the_task_has_both_scorers(task, output, gold):
    assert task["process_results"]({"answer": gold, "question": "Add 1 and 2."}, [output]) == {
        "exact_match": is_correct(output, gold, "fermat"),
        "strict": is_correct(output, gold, question="Add 1 and 2."),
    }


def test_the_task_needs_no_numeracy_and_takes_grouped_digits(task):
    script = (
        "import runpy, sys\n"
        "sys.modules['numeracy'] = None\n"
        f"score = runpy.run_path({task['__file__']!r})['process_results']\n"
        "print(score({'answer': '1204500'}, [r'So \\boxed{1{,}204{,}500} in 3 days.']))"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout == "{'exact_match': 0.0, 'strict': 1.0}\n", done.stderr


def test_lm_eval_runs_the_manuals_example_and_agrees_with_the_recorded_run(
    root, run, flan, tmp_path
):
    arguments = ["builtin", "--prompt", "flan", "--limit", "36", "--views", *VIEWS]
    assert run("numeracy", "export", *arguments, "--out", tmp_path / "first").returncode == 0
    (tmp_path / "first").rename(tmp_path / "tasks")
    (example,) = re.findall(r"```python\n(.*?)```", (root / "docs/harness.md").read_text(), re.S)
    keep = "\nimport json\njson.dump(results['samples'], open('samples.json', 'w'), default=str)"
    subprocess.run([sys.executable, "-c", example + keep], cwd=tmp_path, check=True)

    samples = json.loads((tmp_path / "samples.json").read_text())
    stored = Store(root / "results").runs()
    (recorded,) = (
        run
        for run in stored
        if run.matches({"model": flan}) and run.manifest["settings"].get("problems") == "builtin"
    )
    ours = {(row["index"], task_name(row["view"])): row for row in recorded.rows()}
    pairs = [(s, ours[s["doc"]["id"], task]) for task, found in samples.items() for s in found]
    assert len(pairs) == 72
    assert any(row["correct_fermat"] for _, row in pairs)
    for sample, row in pairs:
        assert sample["filtered_resps"][0].strip() == row["output"].strip()
        assert sample["exact_match"] == row["correct_fermat"]
        assert row["truncated"] or sample["strict"] == row["correct_strict"]


def test_score_reads_the_samples_that_lm_eval_logs(run, tmp_path):
    write_task(
        tmp_path / "tasks", items_of(open_set("builtin"), dict.fromkeys(VIEWS, 3)), "none", 9
    )
    options = ["--tasks", "numeracy", "--include_path", "tasks", "--log_samples", "--output_path"]
    done = run("lm_eval", "--model", "dummy", *options, "logged", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    rows = score_file([tmp_path / "logged"], "builtin", None, None, Store(tmp_path / "runs")).rows()
    assert sorted((row["view"], row["output"]) for row in rows) == sorted(
        [(view, "lol") for view in VIEWS] * 3
    )


def test_a_checkpoints_generation_config_changes_no_output(run, shrunk, tmp_path):
    model = shutil.copytree(shrunk("distilbert/distilgpt2"), tmp_path / "model")
    own = json.loads((model / "generation_config.json").read_text())
    own |= {"repetition_penalty": 9.0, "no_repeat_ngram_size": 1, "num_beams": 3}
    own |= {"max_new_tokens": 40, "min_new_tokens": 30, "suppress_tokens": list(range(50_000))}
    own |= {"do_sample": True, "temperature": 2.0, "_from_model_config": False}
    (model / "generation_config.json").write_text(json.dumps(own))
    write_task(tmp_path / "tasks", items_of(open_set("builtin"), {"Original": 4}), "none", 9)
    options = ["--model_args", f"pretrained={model}", "--device", "cpu", "--tasks", "numeracy"]
    options += ["--include_path", "tasks", "--log_samples", "--output_path", "logged"]
    done = run("lm_eval", "--model", "hf", *options, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    theirs = score_file([tmp_path / "logged"], "builtin", None, None, Store(tmp_path / "runs"))
    ours = evaluate(model, "builtin", views=["Original"], limit=4, max_tokens=9, out=tmp_path)
    said = [[row["output"].strip() for row in r.rows()] for r in (theirs, Run.open(ours.folder))]
    assert said[0] == said[1]
    assert all(said[0])


@pytest.mark.parametrize(
    ("arguments", "has_penalty"),
    [({"pretrained": "m"}, True), ({"model": "m", "base_url": "u"}, True), ({"model": "m"}, False)],
    ids=["vllm", "local-completions", "openai-completions"],
)
def test_other_backends_get_no_setting_that_they_refuse(task, monkeypatch, arguments, has_penalty):
    from lm_eval.tasks import TaskManager

    monkeypatch.delitem(sys.modules, "lm_eval.models.huggingface", raising=False)
    folder = str(Path(task["__file__"]).parent)
    manager = TaskManager(include_path=folder, include_defaults=False, metadata=arguments)
    (loaded,) = manager.load(["numeracy"])["tasks"].values()
    plain = {"until": [], "do_sample": False, "max_gen_toks": 16}
    penalty = {"repetition_penalty": 1.0} if has_penalty else {}
    assert loaded.config.generation_kwargs == plain | penalty
