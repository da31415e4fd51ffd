"""What `numeracy sweep` does."""

import hashlib
import io
import os
import sys
from pathlib import Path

from numeracy.errors import NumeracyError, unknown
from numeracy.files import check_output, replacing
from numeracy.project import workspace
from numeracy.report.tidy import figures, is_table, write_rows
from numeracy.sweeps import executors
from numeracy.sweeps.grid import Job, jobs_of, read_grid
from numeracy.sweeps.job import is_done, runs_of
from numeracy.sweeps.places import check_workers

_EXECUTORS = ("local", "slurm")
_TABLE = "results.csv"
# Holds the path of the grid whose folder this is.
_OWNER = ".numeracy-grid"


def sweep(
    file: Path, out: Path | None, workers: int | None, executor: str, dry_run: bool
) -> tuple[str, bool]:
    """An account of the sweep, and whether all of it succeeded."""
    if executor not in _EXECUTORS:
        raise unknown("executor", executor, _EXECUTORS)
    check_workers(workers)
    grid, out = read_grid(file), (out or _default_folder(file)).resolve()
    jobs = jobs_of(grid, file.parent, out / "runs")
    check_output(out / _TABLE, is_table)
    if dry_run:
        return "\n".join(f"{'done ' if is_done(j, out) else 'to do'}  {j.name}" for j in jobs), True
    out.mkdir(parents=True, exist_ok=True)
    (out / _OWNER).write_text(os.path.relpath(file.resolve(), out), encoding="utf-8")
    missing, failures = [job for job in jobs if not is_done(job, out)], []
    if missing:
        ended = (
            executors.on_slurm(missing, out, workers, grid.slurm)
            if executor == "slurm"
            else executors.here(missing, out, workers)
        )
        for place, (job, failure) in enumerate(ended, 1):
            state = "failed" if failure else "done"
            print(f"{place} of {len(missing)} {state}: {job.name}", file=sys.stderr)
            failures += [f"  {out / job.name}.log: {failure}"] * bool(failure)
    try:
        table, gathered = _gather(jobs, out), True
    except (NumeracyError, OSError) as error:
        table, gathered = f"No table was written: {error}", False
    counts = (
        f"Jobs: {len(missing) - len(failures)} done, {len(jobs) - len(missing)} done before, "
        f"{len(failures)} failed." + " The same command tries those again." * bool(failures)
    )
    return "\n".join([counts, *sorted(failures), table]), gathered and not failures


def _default_folder(file: Path) -> Path:
    """Named after the grid's file, and also after its path if another grid has that name."""
    folder = workspace() / "runs" / "sweeps" / file.stem
    owner = folder / _OWNER
    if not owner.exists() or (folder / owner.read_text("utf-8")).resolve() == file.resolve():
        return folder
    digest = hashlib.sha256(os.path.relpath(file.resolve(), folder).encode()).hexdigest()
    return folder.with_name(f"{file.stem}-{digest[:8]}")


def _gather(jobs: list[Job], out: Path) -> str:
    """The table has the runs that these jobs used, and none that a later one has superseded."""
    runs = {run.folder: run for job in jobs if is_done(job, out) for run in runs_of(job, out)}
    rows, file = list(figures(list(runs.values()))), out / _TABLE
    if not rows and file.exists() and len(file.read_bytes().splitlines()) > 1:
        return f"These jobs gave no figure, so the earlier {file} is kept as it was."
    write_rows(rows, text := io.StringIO())
    with replacing(file) as stream:
        stream.write(text.getvalue().encode())
    return f"{len(rows):,} figures are in {file}"
