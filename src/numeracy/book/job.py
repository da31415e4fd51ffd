"""One notebook run, in a process of its own, with a record of what its result rests on."""

import hashlib
import json
import os
import re
import subprocess
import sys
from functools import cache
from pathlib import Path

from filelock import FileLock

from numeracy.book.grid import Job
from numeracy.environment import USED_RUNS
from numeracy.errors import NumeracyError
from numeracy.files import discard_unlisted, replacing
from numeracy.models.checkpoint import locate
from numeracy.runs.store import Run, is_finished


def is_done(job: Job, out: Path) -> bool:
    """Whether every cell has run, with the code and the models as they are now."""
    record = _record(job, out)
    if not (out / f"{job.name}.ipynb").exists() or not record.exists():
        return False
    stored = json.loads(record.read_bytes())
    return (
        stored["code"] == _code()
        and all(is_finished(out / folder) for folder in stored["runs"])
        and all(_revision(model) in (None, was) for model, was in stored["models"].items())
    )


def runs_of(job: Job, out: Path) -> list[Run]:
    """The runs that a done job used."""
    folders = json.loads(_record(job, out).read_bytes())["runs"]
    return [Run.open((out / folder).resolve()) for folder in folders]


def run(job: Job, out: Path) -> None:
    """Runs a job, or raises why it failed. A second sweep that wants it waits for the first."""
    log, unfinished = out / f"{job.name}.log", out / f"{job.name}.unfinished.ipynb"
    used = out / f".{job.name}.used"
    command = [sys.executable, "-m", "papermill", str(job.notebook), str(unfinished)]
    options = ["--parameters_yaml", json.dumps(job.parameters), "--log-output", "--no-progress-bar"]
    with FileLock(out / f".{job.name}.lock"):
        if is_done(job, out):
            return
        used.write_bytes(b"")
        with log.open("wb") as stream:
            status = subprocess.call(
                [*command, *options, *_kernel_options(job.notebook)],
                stdout=stream,
                stderr=stream,
                env=os.environ | {USED_RUNS: str(used)},
            )
        folders = used.read_text("utf-8").splitlines()
        used.unlink()
        if status < 0:
            raise NumeracyError(f"it was killed by signal {-status}")
        if status:
            said = re.sub(r"\x1b\[[\d;]*m", "", log.read_text("utf-8", "replace"))
            raise NumeracyError(said.strip().rpartition("\n")[2])
        discard_unlisted(finished := out / f"{job.name}.ipynb")
        with replacing(finished, "notebook") as notebook:
            notebook.write(unfinished.read_bytes())
        unfinished.unlink()
        _write_record(job, out, folders)


def _kernel_options(notebook: Path) -> list[str]:
    """papermill's kernel options: this Python, unless the notebook names an installed kernel."""
    from jupyter_client.kernelspec import NATIVE_KERNEL_NAME, find_kernel_specs

    try:
        kernel = json.loads(notebook.read_bytes()).get("metadata", {}).get("kernelspec", {})
    except (ValueError, AttributeError) as error:
        raise NumeracyError(f"{notebook} is not a notebook: {error}") from error
    name = kernel.get("name") if kernel.get("name") in find_kernel_specs() else NATIVE_KERNEL_NAME
    return ["--kernel", name, "--language", kernel.get("language") or "python"]


def _record(job: Job, out: Path) -> Path:
    return out / f".{job.name}.json"


def _write_record(job: Job, out: Path, folders: list[str]) -> None:
    runs = [Run.open(Path(folder)) for folder in dict.fromkeys(folders)]
    models = {
        run.manifest["model"]: run.manifest["revision"]
        for run in runs
        if re.fullmatch(r"(sha256:)?[0-9a-f]+", run.manifest.get("revision", ""))
        and not run.manifest["method"].startswith("external")
    }
    given = [job.parameters.get("model")]
    given += [] if job.parameters.get("base_url") else [job.parameters.get("writer")]
    models = {name: _revision(name) for name in given if name and Path(name).is_dir()} | models
    # Relative, so that the sweep's folder can be moved.
    folders = [
        str(r.folder.relative_to(out) if r.folder.is_relative_to(out) else r.folder) for r in runs
    ]
    is_computed = job.parameters["rerun"] or job.parameters["profile"] == "smoke"
    record = {"code": _code(), "runs": folders, "models": models if is_computed else {}}
    with replacing(_record(job, out)) as stream:
        stream.write(json.dumps(record, indent=1).encode())


def _revision(model: str) -> str | None:
    """A model's revision. None if it cannot be had now, and so is not known to have changed."""
    files = Path(model).expanduser().glob("*")
    return _revision_at(model, tuple((file, file.stat().st_mtime_ns) for file in files))


@cache
def _revision_at(model: str, _changed: object) -> str | None:
    try:
        return locate(model).revision
    except NumeracyError:
        return None


@cache
def _code() -> str:
    """A checksum of the library, with its built-in problems and templates."""
    files = sorted(Path(__file__).parents[1].rglob("*"))
    sources = (file.read_bytes() for file in files if file.suffix in (".py", ".csv"))
    return hashlib.sha256(b"".join(sources)).hexdigest()
