"""What `numeracy sweep` does."""

import io
import sys
from pathlib import Path

from numeracy.errors import NumeracyError, unknown
from numeracy.files import replacing
from numeracy.runs.store import Store
from numeracy.sweeps import executors
from numeracy.sweeps.grid import Job, jobs_of, read_grid
from numeracy.sweeps.job import is_done
from numeracy.sweeps.places import check_workers

_EXECUTORS = ("local", "slurm")


def sweep(
    file: Path, out: Path, workers: int | None, executor: str, dry_run: bool
) -> tuple[str, bool]:
    """An account of the sweep, and whether all of it succeeded."""
    if executor not in _EXECUTORS:
        raise unknown("executor", executor, _EXECUTORS)
    check_workers(workers)
    grid, out = read_grid(file), out.resolve()
    jobs = jobs_of(grid, file.parent, out / "runs")
    if dry_run:
        return "\n".join(f"{'done ' if is_done(j, out) else 'to do'}  {j.name}" for j in jobs), True
    out.mkdir(parents=True, exist_ok=True)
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
        table, gathered = _gather(jobs, out / "results.csv"), True
    except (NumeracyError, OSError) as error:
        table, gathered = f"No table was written: {error}", False
    counts = (
        f"Jobs: {len(missing) - len(failures)} done, {len(jobs) - len(missing)} done before, "
        f"{len(failures)} failed." + " The same command tries those again." * bool(failures)
    )
    return "\n".join([counts, *sorted(failures), table]), gathered and not failures


def _gather(jobs: list[Job], file: Path) -> str:
    from numeracy.report.tidy import figures, write_rows

    roots = dict.fromkeys(Path(job.parameters["store"]) for job in jobs)
    rows = [row for root in roots if root.exists() for row in figures(Store(root))]
    write_rows(rows, text := io.StringIO())
    with replacing(file) as stream:
        stream.write(text.getvalue().encode())
    return f"{len(rows):,} figures are in {file}"
