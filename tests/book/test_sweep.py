import csv
import resource
import shutil
import subprocess
import sys
import time

import jupytext
import psutil
import pytest

from numeracy import NumeracyError
from numeracy.book.grid import read_grid
from numeracy.book.sweep import sweep
from numeracy.runs.store import Store

NOTEBOOK = """
# %% tags=["parameters"]
profile, model, rerun, store, seeds = "cpu", None, False, None, None

# %%
from numeracy.book.notebook import Parameters
from numeracy.experiments.fine_tuned import HeldOut, plan

assert seeds != 13, "unlucky"
asked = Parameters.checked({"profile": profile, "store": store, "seeds": seeds})
asked.folder.ensure(HeldOut(next(plan(asked.selection)).trained.but(epochs=20), "base"), profile)
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    notebook = jupytext.reads(NOTEBOOK, "py:percent")
    jupytext.write(notebook, tmp_path / "own.ipynb")
    monkeypatch.setenv("NUMERACY_CACHE", str(tmp_path / "cache"))
    return tmp_path


def start(folder, grid, **options):
    (folder / "grid.yaml").write_text(
        f"notebooks: own.ipynb\nparameters: {{profile: smoke}}\n{grid}"
    )
    command = [
        sys.executable,
        "-m",
        "numeracy",
        "sweep",
        "grid.yaml",
        "--out",
        "out",
        "--workers",
        "2",
    ]
    return subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True, **options)


@pytest.mark.slow
def test_a_sweep_survives_a_full_disk_a_kill_a_race_a_failure_and_a_corrupt_file(folder):
    def small_disk():  # a checkpoint does not fit
        resource.setrlimit(resource.RLIMIT_FSIZE, (10**6, 10**6))

    out, one = folder / "out", "grid: {seeds: 1}"
    full = start(folder, one, preexec_fn=small_disk)
    assert "Make room" in full.communicate()[0]
    assert full.returncode == 1
    assert not list(out.glob("runs/*/*/run.json"))

    killed = start(folder, one, start_new_session=True)
    while not list(folder.glob("cache/trained/*/unfinished/checkpoint-*/trainer_state.json")):
        assert killed.poll() is None
        time.sleep(0.02)
    for process in psutil.Process(killed.pid).children(recursive=True):
        process.kill()
    assert "was killed" in killed.communicate()[0]
    assert not list(out.glob("runs/*/*/run.json"))

    # Two jobs want the same run, and a third fails.
    racing = "grid: {seeds: [1, [1], 13]}"
    said = (raced := start(folder, racing)).communicate()[0]
    assert (raced.returncode, "2 done, 0 done before, 1 failed" in said) == (1, True)
    assert "AssertionError: unlucky" in said
    assert sum("Training" in log.read_text() for log in out.glob("*.log")) == 1
    (run,) = Store(out / "runs").runs()
    table = (out / "results.csv").read_text()
    assert {row["seed"] for row in csv.DictReader(table.splitlines())} == {"1"}

    (folder / "grid.yaml").write_text((folder / "grid.yaml").read_text().replace(", 13", ""))
    said, succeeded = sweep(folder / "grid.yaml", out, None, "local", False)
    assert succeeded and "0 done, 2 done before" in said

    (run.folder / "predictions.jsonl.gz").write_bytes(b"half")
    said, succeeded = sweep(folder / "grid.yaml", out, None, "local", False)
    assert not succeeded and "is damaged" in said
    assert (out / "results.csv").read_text() == table


EVALUATING = """
# %% tags=["parameters"]
profile, model, rerun, store = "cpu", None, False, None

# %%
import numeracy

numeracy.evaluate(model, "builtin", views="Original", limit=2, max_tokens=3, out=store)
"""


@pytest.mark.slow
def test_a_job_is_run_again_when_its_model_changes(folder, shrunk, monkeypatch):
    """The notebook's kernel is not installed. Random weights test plumbing alone."""
    notebook = jupytext.reads(EVALUATING, "py:percent")
    notebook.metadata.kernelspec = {"name": "theirs", "display_name": "3", "language": "python"}
    jupytext.write(notebook, folder / "own.ipynb")
    model = shutil.copytree(shrunk("google/flan-t5-small"), folder / "model")
    (folder / "grid.yaml").write_text(f"notebooks: own.ipynb\ngrid: {{model: {model}}}")
    monkeypatch.chdir(folder)

    def swept():
        said, _ = sweep(folder / "grid.yaml", None, None, "local", False)
        table = (folder / "runs/sweeps/grid/results.csv").read_text().splitlines()
        return said.partition(",")[0], {row["run"] for row in csv.DictReader(table)}

    (first, (before,)), again = swept(), swept()
    assert (first, again) == ("Jobs: 1 done", ("Jobs: 0 done", {before}))
    (model / "config.json").write_text((model / "config.json").read_text() + "\n")
    said, (after,) = swept()
    assert (said, after != before) == ("Jobs: 1 done", True)

    (folder / "b").mkdir()
    for name in ("grid.yaml", "own.ipynb"):
        shutil.copy(folder / name, folder / "b")
    for grid, state in (("grid.yaml", "done"), ("b/grid.yaml", "to do")):
        assert sweep(folder / grid, None, None, "local", True)[0].startswith(state)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("notebooks: [fine_tunning]", "Did you mean 'fine_tuning'"),
        ("notebook: fine_tuning", "Did you mean 'notebooks'"),
        ("notebooks: own.ipynb\ngrid: {seed: [1, 2]}", "Did you mean 'seeds'"),
        ("notebooks: own.ipynb\ngrid: {seeds: []}", "grid.seeds"),
        ("notebooks: own.ipynb\ngrid: {seeds: [1, 1e-4]}", "seeds cannot be '1e-4'"),
        ("notebooks: own.ipynb\ngrid: {seeds: 1, seeds: 2}", "given twice"),
        ("notebooks: own.ipynb\ngrid: {seeds: 1}\nparameters: {seeds: 2}", "under both"),
        (
            f"notebooks: own.ipynb\ngrid: {{seeds: {[1] * 101}, model: {['a'] * 100}}}",
            "10,100 jobs",
        ),
        ("notebooks: [", "not valid YAML"),
        ("", "the whole file"),
    ],
    ids=lambda text: text[-24:],
)
def test_a_wrong_grid_is_refused_before_any_job(folder, text, message):
    (folder / "grid.yaml").write_text(text)
    with pytest.raises(NumeracyError, match=message):
        sweep(folder / "grid.yaml", folder / "out", None, "local", False)
    assert not (folder / "out").exists()


def test_the_manuals_grid_has_six_jobs(root, folder):
    blocks = (root / "docs/sweeps.md").read_text(encoding="utf-8").split("```")
    text = "".join(block.removeprefix("yaml") for block in blocks if block.startswith("yaml"))
    (folder / "grid.yaml").write_text(text.replace('"12:00:00"', "12:00:00"))
    assert sweep(folder / "grid.yaml", folder, None, "local", True)[0].count("to do") == 6
    assert read_grid(folder / "grid.yaml").slurm["time"] == "12:00:00"


def test_slurm_gets_flags_as_flags_and_is_asked_for_hidden_partitions(folder, monkeypatch):
    """Stand-ins for Slurm's commands take the job, and then say that it has left the queue."""
    scripts = {"sbatch": 'cp "$1" sent; echo Submitted batch job 7', "squeue": 'echo "$@" > asked'}
    for name in ("sbatch", "squeue", "srun", "scancel"):
        (folder / name).write_text(f"#!/bin/sh\n{scripts.get(name, '')}")
        (folder / name).chmod(0o755)
    monkeypatch.chdir(folder)
    monkeypatch.setenv("PATH", str(folder), prepend=":")
    monkeypatch.setattr("numeracy.book.executors._SECONDS_BETWEEN_POLLS", 0)
    options = "{exclusive: true, requeue: false, nodes: 1}"
    (folder / "grid.yaml").write_text(f"notebooks: own.ipynb\nslurm: {options}")
    assert "Slurm ended it" in sweep(folder / "grid.yaml", folder / "out", None, "slurm", False)[0]
    sent = (folder / "sent").read_text()
    assert "--exclusive\n" in sent and "--nodes=1\n" in sent and "requeue" not in sent
    assert "--all" in (folder / "asked").read_text().split()


def test_a_sweep_over_seeds_ends_with_a_notebook_that_has_the_finished_ones(folder):
    cells = NOTEBOOK.partition("from numeracy")[0] + "assert seeds != 13\nprint('seeds:', seeds)"
    jupytext.write(jupytext.reads(cells, "py:percent"), folder / "own.ipynb")
    (folder / "grid.yaml").write_text("notebooks: own.ipynb\ngrid: {seeds: [2, 13, 1]}")
    said, succeeded = sweep(folder / "grid.yaml", folder / "out", None, "local", False)
    (pooled,) = (folder / "out").glob("own_pooled_*.ipynb")
    assert not succeeded and str(pooled) in said
    assert "seeds: [1, 2]" in pooled.read_text()
