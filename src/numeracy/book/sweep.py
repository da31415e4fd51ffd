"""`numeracy sweep`: a grid's jobs, run here or on Slurm, and their figures in one table."""

import hashlib
import io
import os
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from queue import SimpleQueue

from numeracy.book.grid import Job, jobs_of, pooled_jobs, read_grid
from numeracy.book.job import is_done, run, runs_of
from numeracy.book.workers import Place, check_workers, places_here
from numeracy.errors import NumeracyError, unknown
from numeracy.files import check_output, replacing
from numeracy.locations import workspace
from numeracy.tables import figures, write_figures

_EXECUTORS = ("local", "slurm")
_TABLE = "results.csv"
# Most clusters refuse a longer one.
_LONGEST_ARRAY = 1000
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
    if missing:
        arrays = (missing[i : i + _LONGEST_ARRAY] for i in range(0, len(missing), _LONGEST_ARRAY))
        on_slurm = (each for own in arrays for each in _on_slurm(own, out, workers, grid.slurm))
        ended = on_slurm if executor == "slurm" else _here(missing, out, workers)
        for place, (job, failure) in enumerate(ended, 1):
            state = "failed" if failure else "done"
            print(f"{place} of {len(missing)} {state}: {job.name}", file=sys.stderr)
            if failure:
                failures.append(f"  {out / job.name}.log: {failure}")
    pooled, lost = [], False
    done = [job for job in jobs if is_done(job, out)]
    for job, failure in _here(pooled_jobs(done, grid, out / "runs"), out, 1):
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


# Each job as it ends, with why it failed or else nothing.
Ended = Iterator[tuple[Job, str]]
_SECONDS_BETWEEN_LOOKS = 10


def _here(jobs: list[Job], out: Path, workers: int | None) -> Ended:
    if not jobs:
        return
    free: SimpleQueue[Place] = SimpleQueue()
    for place in places_here(workers):
        free.put(place)

    def work(job: Job) -> tuple[Job, str]:
        place = free.get()
        try:
            return job, run(job, out, place)
        finally:
            free.put(place)

    pool = ThreadPoolExecutor(free.qsize())
    try:
        yield from (done.result() for done in as_completed([pool.submit(work, j) for j in jobs]))
    finally:
        pool.shutdown(cancel_futures=True)  # after an interrupt, no other job starts


def _on_slurm(
    jobs: list[Job], out: Path, workers: int | None, options: Mapping[str, str | int]
) -> Ended:
    """Runs jobs as one Slurm array. `options` are sbatch's."""
    import submitit

    try:
        executor = submitit.SlurmExecutor(out / "slurm", max_num_timeout=0)
        # submitit writes a true option as a bare flag, but a false one as --name=False.
        given = {k.replace("_", "-"): value for k, value in options.items() if value is not False}
        executor.update_parameters(
            job_name=given.pop("job-name", "numeracy"),
            time=given.pop("time", "24:00:00"),
            array_parallelism=workers or len(jobs),
            additional_parameters=given,
        )
        submitted = executor.map_array(run, jobs, [out] * len(jobs), [{}] * len(jobs))
    except RuntimeError as error:
        raise NumeracyError(f"Slurm did not take the jobs: {error}") from error
    waiting, gone = dict(zip(submitted, jobs, strict=True)), set[str]()
    try:
        while waiting:
            time.sleep(_SECONDS_BETWEEN_LOOKS)
            # A job counts as ended one look after it has left, since shared files can lag.
            for ended in [each for each in waiting if each.job_id in gone]:
                job = waiting.pop(ended)
                if ended.paths.result_pickle.exists() and ended.exception() is None:
                    yield job, ended.result()
                else:
                    yield (
                        job,
                        "" if is_done(job, out) else f"Slurm ended it; see {ended.paths.stderr}",
                    )
            gone = _left_the_queue({each.job_id for each in waiting})
    finally:
        for left in waiting:
            left.cancel(check=False)


def _left_the_queue(ids: set[str]) -> set[str]:
    """Those of some Slurm jobs that are no longer in the queue.

    submitit would ask sacct, and wait for ever on a cluster that keeps no accounts. Without
    --all, squeue leaves out the jobs of a hidden partition.
    """
    command = ["squeue", "--me", "--all", "--array", "--noheader", "--format=%i"]
    listed = subprocess.run(command, capture_output=True, text=True)
    return ids - set(listed.stdout.split()) if listed.returncode == 0 else set()
