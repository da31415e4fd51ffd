"""One notebook run, in a process of its own."""

import json
import os
import re
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

from filelock import FileLock

from numeracy.sweeps.grid import Job


def is_done(job: Job, out: Path) -> bool:
    """A notebook gets its final name only when every cell has run."""
    return (out / f"{job.name}.ipynb").exists()


def run(job: Job, out: Path, environment: Mapping[str, str]) -> str:
    """Why it failed, or nothing. A second sweep that wants the same job waits for the first."""
    log, unfinished = out / f"{job.name}.log", out / f"{job.name}.unfinished.ipynb"
    command = [sys.executable, "-m", "papermill", str(job.notebook), str(unfinished)]
    options = ["--parameters_yaml", json.dumps(job.parameters), "--log-output", "--no-progress-bar"]
    try:
        with FileLock(out / f".{job.name}.lock"):
            if is_done(job, out):
                return ""
            with log.open("wb") as stream:
                status = subprocess.call(
                    [*command, *options],
                    stdout=stream,
                    stderr=stream,
                    env=os.environ | dict(environment),
                )
            if status == 0:
                unfinished.replace(out / f"{job.name}.ipynb")
                return ""
        lines = re.sub(r"\x1b\[[\d;]*m", "", log.read_text("utf-8", "replace")).strip().splitlines()
    except OSError as error:
        return str(error)
    return lines[-1][:300] if status > 0 and lines else f"it was killed by signal {-status}"
