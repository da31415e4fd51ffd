"""`numeracy sweep`: a grid's jobs, run here or on Slurm, and their figures in one table."""

import hashlib
import io
import os
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from numeracy.book.executors import Executor, Local, Slurm, check_workers
from numeracy.book.grid import Job, jobs_of, pooled_jobs, read_grid
from numeracy.book.job import is_done, run, runs_of
from numeracy.errors import NumeracyError, unknown
from numeracy.files import check_output, replacing
from numeracy.locations import workspace
from numeracy.tables import figures, write_figures

_EXECUTORS = ("local", "slurm")
_TABLE = "results.csv"
# Holds the path of the grid whose folder this is.
_OWNER = ".numeracy-grid"


def sweep(
    file: Path, out: Path | None, workers: int | None, executor: str, dry_run: bool
) -> tuple[str, bool]:
    """Runs a grid's jobs. Gives an account of them, and whether all succeeded."""
    if executor not in _EXECUTORS:
        raise unknown("executor", executor, _EXECUTORS)
    check_workers(workers)
    grid, out = read_grid(file), (out or _default_folder(file)).resolve()
    jobs = jobs_of(grid, file.parent, out / "runs")
    check_output(out / _TABLE, "figures")
    if dry_run:
        return "\n".join(f"{'done ' if is_done(j, out) else 'to do'}  {j.name}" for j in jobs), True
    out.mkdir(parents=True, exist_ok=True)
    (out / _OWNER).write_text(os.path.relpath(file.resolve(), out), encoding="utf-8")
    missing, failures = [job for job in jobs if not is_done(job, out)], []
    chosen = Slurm(out / "slurm", grid.slurm, workers) if executor == "slurm" else Local(workers)
    for count, (job, failure) in enumerate(_run_all(missing, out, chosen), 1):
        state = "failed" if failure else "done"
        print(f"{count} of {len(missing)} {state}: {job.name}", file=sys.stderr)
        if failure:
            failures.append(f"  {out / job.name}.log: {failure}")
    pooled, lost = [], False
    done = [job for job in jobs if is_done(job, out)]
    for job, failure in _run_all(pooled_jobs(done, grid, out / "runs"), out, Local(1)):
        said = f"{out / job.name}.log: {failure}" if failure else f"{out / job.name}.ipynb"
        pooled.append(
            f"The notebook with all the finished seeds {'failed' if failure else 'is at'} {said}"
        )
        lost |= bool(failure)
    try:
        table, gathered = _gather(jobs, out), True
    except (NumeracyError, OSError) as error:
        table, gathered = f"No table was written: {error}", False
    counts = (
        f"Jobs: {len(missing) - len(failures)} done, {len(jobs) - len(missing)} done before, "
        f"{len(failures)} failed." + (" The same command tries those again." if failures else "")
    )
    return "\n".join([counts, *sorted(failures), *pooled, table]), gathered and not (
        failures or lost
    )


def _run_all(jobs: list[Job], out: Path, executor: Executor) -> Iterator[tuple[Job, str]]:
    """Each job as it ends, with why it failed. One that was killed once it was done did not."""
    for job, failure in executor.run(partial(run, out=out), jobs):
        yield job, "" if failure and is_done(job, out) else failure


def _default_folder(file: Path) -> Path:
    """A sweep's folder, named after the grid's file, and after its path too if another has that
    name.
    """
    folder = workspace() / "runs" / "sweeps" / file.stem
    owner = folder / _OWNER
    if not owner.exists() or (folder / owner.read_text("utf-8")).resolve() == file.resolve():
        return folder
    digest = hashlib.sha256(os.path.relpath(file.resolve(), folder).encode()).hexdigest()
    return folder.with_name(f"{file.stem}-{digest[:8]}")


def _gather(jobs: list[Job], out: Path) -> str:
    """Writes the figures of the runs that these jobs used, and of no superseded run."""
    runs = {run.folder: run for job in jobs if is_done(job, out) for run in runs_of(job, out)}
    rows, file = figures(list(runs.values())), out / _TABLE
    if not rows and file.exists() and len(file.read_bytes().splitlines()) > 1:
        return f"These jobs gave no figure, so the earlier {file} is kept as it was."
    write_figures(rows, text := io.StringIO())
    with replacing(file, "figures") as stream:
        stream.write(text.getvalue().encode())
    return f"{len(rows):,} figures are in {file}"
