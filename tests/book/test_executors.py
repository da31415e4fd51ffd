"""Tasks in other processes: each worker's part of the machine, and what survives a kill."""

import json
import os
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest

from numeracy.book.executors import Local, Slurm


def test_workers_are_spread_over_the_gpus():
    def gpus(workers):
        return [own["CUDA_VISIBLE_DEVICES"] for own in Local(workers, ["2", "5"]).environments()]

    assert (gpus(None), gpus(3)) == (["2", "5"], ["2", "5", "2"])
    assert [list(own) for own in Local(None, []).environments()] == [["OMP_NUM_THREADS"]]


def test_a_task_that_fails_or_is_killed_stops_no_other_and_its_gpu_stays_in_use(tmp_path):
    """Each task is a line of Python. The first two kill both workers."""
    note = "import os; open({!r}, 'w').write(os.environ['CUDA_VISIBLE_DEVICES'])"
    kills = [f"import os; os.kill(os.getpid(), 9)  # {n}" for n in (1, 2)]
    meets = [
        note.format(str(tmp_path / own))
        + f"\nwhile not os.path.exists({str(tmp_path / other)!r}): import time; time.sleep(0.01)"
        for own, other in ("ab", "ba")
    ]
    ended = dict(Local(2, ["2", "5"]).run(exec, [*kills, "1 / 0", *meets]))
    assert all("was killed" in ended[task] for task in kills)
    assert [ended[task] for task in ("1 / 0", *meets)] == [
        "ZeroDivisionError: division by zero",
        "",
        "",
    ]
    assert {file.read_text() for file in tmp_path.iterdir()} == {"2", "5"}


def test_killing_the_command_ends_its_workers_and_what_they_started(tmp_path):
    task = ["sh", "-c", f"touch {json.dumps(str(tmp_path / 'begun'))}; exec sleep 600"]
    script = (
        "import subprocess; from numeracy.book.executors import Local; "
        f"list(Local(1, []).run(subprocess.call, [{task!r}]))"
    )
    with subprocess.Popen([sys.executable, "-c", script]) as command:
        while not (tmp_path / "begun").exists():
            assert command.poll() is None
            time.sleep(0.05)
        started = psutil.Process(command.pid).children(recursive=True)
        command.kill()

    def left():
        for process in started:
            with suppress(psutil.NoSuchProcess):
                if process.status() != psutil.STATUS_ZOMBIE:
                    yield process

    for _ in range(600):
        if not (running := list(left())):
            break
        time.sleep(0.05)
    for process in running:
        process.kill()
    assert len(started) >= 2 and not running


@pytest.mark.parametrize(
    ("task", "failure"), [("1", ""), ("1 / 0", "ZeroDivisionError: division by zero")]
)
def test_slurm_reports_a_task_as_a_local_worker_does(tmp_path, monkeypatch, task, failure):
    """Stand-ins for Slurm's commands take the job, and run it when asked for the queue."""
    job = f"{sys.executable} -m submitit.core._submit {tmp_path / 'slurm'}"
    squeue = f"SLURM_JOB_ID=7 SUBMITIT_EXECUTOR=slurm {job} > {os.devnull} 2>&1"
    scripts = {"sbatch": "echo Submitted batch job 7", "squeue": squeue, "srun": "", "scancel": ""}
    for name, script in scripts.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    monkeypatch.setattr("numeracy.book.executors._SECONDS_BETWEEN_POLLS", 0)
    assert list(Slurm(tmp_path / "slurm", {}).run(exec, [task])) == [(task, failure)]
