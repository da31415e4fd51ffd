"""Where a sweep's jobs run. Each executor gives every job with its failure, as they end."""

import subprocess
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from queue import SimpleQueue

from numeracy.errors import NumeracyError
from numeracy.sweeps.grid import Job
from numeracy.sweeps.job import is_done, run
from numeracy.sweeps.places import Place, places_here

Ended = Iterator[tuple[Job, str]]
_SECONDS_BETWEEN_LOOKS = 10


def here(jobs: list[Job], out: Path, workers: int | None) -> Ended:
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


def on_slurm(
    jobs: list[Job], out: Path, workers: int | None, options: Mapping[str, str | int]
) -> Ended:
    """As one job array. `options` are sbatch's."""
    import submitit

    try:
        executor = submitit.SlurmExecutor(out / "slurm", max_num_timeout=0)
        given = {key.replace("_", "-"): value for key, value in options.items()}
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
                    yield job, f"Slurm ended it; see {ended.paths.stderr}" * (not is_done(job, out))
            gone = _left_the_queue({each.job_id for each in waiting})
    finally:
        for left in waiting:
            left.cancel(check=False)


def _left_the_queue(ids: set[str]) -> set[str]:
    """submitit would ask sacct, and wait for ever on a cluster that keeps no accounts."""
    command = ["squeue", "--me", "--array", "--noheader", "--format=%i"]
    listed = subprocess.run(command, capture_output=True, text=True)
    return ids - set(listed.stdout.split()) if listed.returncode == 0 else set()
