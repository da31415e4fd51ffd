"""`numeracy testbed`, on branches of a few steps. They test plumbing, and give no result."""

import json
import re
import shutil
import subprocess
import sys
import time

import psutil
import pytest

import numeracy
from numeracy import NumeracyError
from numeracy.book import testbed
from numeracy.runs.branch import Arm, Branch, Design
from numeracy.runs.store import Store
from numeracy.tables import rescore

SAME = """
import numeracy
same = numeracy.Method("same", loss=lambda step: step.cross_entropy)
"""


@pytest.fixture(scope="module")
def manuals(root, run, bare, tmp_path_factory):
    """The manual's method and one that changes nothing, on a machine with no data or network."""
    work = tmp_path_factory.mktemp("work")
    manual = (root / "docs/testbed.md").read_text(encoding="utf-8")
    (work / "idea.py").write_text(re.search(r"(?s)```python\n(.*?)```", manual)[1] + SAME)
    options = ["--methods", "idea.py:mine,idea:same", "--seeds", "1,2", "--examples", "256"]
    return work, lambda: run("numeracy", "testbed", *options, cwd=work, **bare)


def test_a_users_methods_are_compared_and_a_second_call_trains_nothing(manuals):
    work, command = manuals
    done = command()
    assert done.returncode == 0, done.stderr
    assert "built-in problems" in done.stdout and "FERMAT cannot be had" in done.stderr
    assert "(recorded)" not in done.stdout  # whose tests were others
    assert "8/8" not in done.stderr and "6/6" in done.stderr
    assert re.search(r"same \(this run\)( +\+0\.00 \(.*?\)){3}\n", done.stdout)
    assert (work / "runs/testbed/forest.png").read_bytes().startswith(b"\x89PNG")

    rows = numeracy.predictions("testbed", store=work / "runs/testbed")
    outputs = {
        name: list(own.sort_values("seed", kind="stable")["output"])
        for name, own in rows.groupby("method")
    }
    assert outputs["same"] == outputs["digits"] != outputs["mine"]
    assert "idea" not in json.dumps(
        list(numeracy.provenance(store=work / "runs/testbed")["manifest"])
    )

    again = command()
    assert again.stdout == done.stdout
    assert again.stderr.count("Reusing the run") == 6


def test_the_recorded_methods_stand_beside_a_users(data, tmp_path, monkeypatch):
    monkeypatch.setattr(testbed, "_design", lambda _: Design(64, limit=9, held_out=20))
    said = testbed.compare_methods("ntl", "3", None, tmp_path, 1)
    recorded = numeracy.changes(numeracy.predictions("testbed", method=["digits", "agg"]), "digits")
    assert re.search(rf"agg \(recorded\) +{re.escape(f'{recorded.value[0]:+.2f}')} ", said)
    assert "ntl (this run)" in said and "One trunk cannot show" in said


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"methods": "digits"}, "Name a method"),
        ({"methods": "ntll"}, "Did you mean 'ntl'"),
        ({"methods": "absent.py:mine"}, "no file absent.py"),
        ({"methods": "bad.py:one,other.py:one"}, "both named 'one'"),
        ({"methods": "bad.py:one"}, "tensor of one number"),
        ({"seeds": "1,two"}, "seeds cannot be"),
        ({"seeds": "1,9"}, "share a trunk"),
        ({"examples": 10}, "at least one batch"),
        ({"examples": 10**9}, "from 1 to 2000000"),
        ({"workers": 0}, "number of workers"),
        ({"out": "."}, "is not known to be this command"),
    ],
)
def test_bad_input_is_refused_before_any_run(given, message, data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    bad = "import numeracy\none = numeracy.Method('one', loss=lambda step: 1.0)\n"
    for name, content in {"bad.py": bad, "other.py": bad + "\n", "forest.png": "mine"}.items():
        (tmp_path / name).write_text(content)
    asked = {"methods": "ntl", "seeds": None, "examples": None, "out": "new", "workers": 1} | given
    with pytest.raises(NumeracyError, match=message):
        testbed.compare_methods(**asked | {"out": tmp_path / asked["out"]})
    assert not (tmp_path / "new").exists()
    assert (tmp_path / "forest.png").read_text() == "mine"


def test_a_stored_branch_gives_each_items_row_and_is_rescored_from_its_outputs(data, tmp_path):
    store = Store(tmp_path / "runs")
    spec = Branch(
        Arm("all", again=("sv",), templates="builtin"), 1, Design(64, limit=9, held_out=40)
    )
    run = store.ensure(spec)
    rows = numeracy.predictions("testbed", store=store.root)
    tests = [
        (q, gold)
        for test in spec._tests
        for q, gold in zip(test.questions, test.golds, strict=True)
    ]
    cut = rows["truncated"]
    right = [
        numeracy.is_correct(output, gold, question=q, truncated=is_cut)
        for (q, gold), output, is_cut in zip(tests, rows["output"], cut, strict=True)
    ]
    assert list(rows["correct_strict"]) == right and any(right)
    assert rows["problems"].nunique() == 5

    kept = shutil.copytree(run.folder, tmp_path / "kept")
    run.update([row | {"correct_strict": "0" * len(row["output"])} for row in run.rows()])
    assert rescore(store) == (1, [])
    assert all(
        file.read_bytes() == (kept / file.name).read_bytes() for file in run.folder.iterdir()
    )


def test_the_workers_stop_when_the_command_is_killed(data, tmp_path):
    options = ["--methods", "agg", "--seeds", "1", "--workers", "2", "--examples", "2000000"]
    command = [sys.executable, "-m", "numeracy", "testbed", *options]
    with subprocess.Popen(command, cwd=tmp_path) as started:
        while len(list(tmp_path.glob("runs/testbed/testbed/*/"))) < 2:  # both have begun a branch
            assert started.poll() is None
            time.sleep(0.1)
        workers = psutil.Process(started.pid).children(recursive=True)
        started.kill()
    try:
        for _ in range(600):
            if not (left := [worker for worker in workers if is_running(worker)]):
                break
            time.sleep(0.1)
        assert len(workers) >= 2 and not left
    finally:
        for worker in filter(is_running, workers):
            worker.kill()


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
