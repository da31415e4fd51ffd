"""Running independent tasks side by side: in worker processes here, or as Slurm jobs."""

import multiprocessing
import os
import subprocess
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Protocol, TypeVar

from numeracy.environment import end_with_parent, usable_cores
from numeracy.errors import NumeracyError, cause_of, check_count

T = TypeVar("T")
_MOST_WORKERS = 1000
# Most clusters refuse a longer one.
_LONGEST_ARRAY = 1000
_SECONDS_BETWEEN_POLLS = 10


class Executor(Protocol):
    def run(self, function: Callable[[T], object], tasks: Sequence[T]) -> Iterator[tuple[T, str]]:
        """Calls a function on each task, in other processes. Gives each task as it ends, with why
        it failed or else "". A task that fails or is killed stops no other."""


def check_workers(workers: int | None) -> None:
    if workers is not None:
        check_count("The number of workers", workers, _MOST_WORKERS)


@dataclass(frozen=True)
class Local:
    """Worker processes on this machine, each with one GPU and its share of the CPU cores."""

    workers: int | None = None  # by default one for each GPU, or else one
    gpus: Sequence[str] | None = None  # by default all that are visible

    def environments(self) -> list[dict[str, str]]:
        """For each worker, the environment variables that give it its part of the machine."""
        gpus = self.gpus
        if gpus is None:
            from numeracy.models.hardware import visible_gpus

            gpus = visible_gpus()
        count = self.workers or len(gpus) or 1
        threads = os.environ.get("OMP_NUM_THREADS") or str(max(usable_cores() // count, 1))
        return [
            {"OMP_NUM_THREADS": threads}
            | ({"CUDA_VISIBLE_DEVICES": gpus[i % len(gpus)]} if gpus else {})
            for i in range(count)
        ]

    def run(self, function: Callable[[T], object], tasks: Sequence[T]) -> Iterator[tuple[T, str]]:
        if not tasks:
            return
        workers = [_Worker(variables) for variables in self.environments()[: len(tasks)]]
        waiting, running = deque(tasks), dict[Future[str], tuple[T, _Worker]]()

        def keep_busy(worker: _Worker) -> None:
            if waiting:
                task = waiting.popleft()
                running[worker.submit(partial(_attempt, function, task))] = task, worker
            else:
                worker.stop()  # which frees its memory for the others

        try:
            for worker in workers:
                keep_busy(worker)
            while running:
                for ended in wait(running, return_when=FIRST_COMPLETED).done:
                    task, worker = running.pop(ended)
                    try:
                        failure = ended.result()
                    except BrokenProcessPool:
                        failure = "its worker was killed, perhaps for lack of memory"
                    keep_busy(worker)
                    yield task, failure
        finally:
            for worker in workers:
                worker.stop()


class _Worker:
    """One process, which is replaced if it dies. Each has a pool to itself, since a pool fails all
    its tasks when any of its processes dies."""

    def __init__(self, variables: Mapping[str, str]) -> None:
        spawn = multiprocessing.get_context("spawn")
        self._new_pool = partial(ProcessPoolExecutor, 1, spawn, _start_worker, (variables,))
        self._pool = self._new_pool()

    def submit(self, call: Callable[[], str]) -> Future[str]:
        try:
            return self._pool.submit(call)
        except BrokenProcessPool:
            self._pool = self._new_pool()
            return self._pool.submit(call)

    def stop(self) -> None:
        self._pool.shutdown()


def _start_worker(variables: Mapping[str, str]) -> None:
    end_with_parent()
    os.environ.update(variables)  # before any task imports torch


@dataclass(frozen=True)
class Slurm:
    """Jobs of a Slurm array, which are cancelled after an interrupt."""

    folder: Path  # for submitit's files
    options: Mapping[str, str | int]  # of sbatch
    workers: int | None = None  # the most jobs at a time

    def run(self, function: Callable[[T], object], tasks: Sequence[T]) -> Iterator[tuple[T, str]]:
        for first in range(0, len(tasks), _LONGEST_ARRAY):
            array = tasks[first : first + _LONGEST_ARRAY]
            waiting = dict(
                zip(self._submit(partial(_attempt, function), array), array, strict=True)
            )
            try:
                while waiting:
                    ended = _not_in_queue(list(waiting))
                    time.sleep(_SECONDS_BETWEEN_POLLS)  # before reading, as shared files can lag
                    for job in ended:
                        has_result = job.paths.result_pickle.exists() and job.exception() is None
                        lost = f"Slurm ended it; see {job.paths.stderr}"
                        yield waiting.pop(job), job.result() if has_result else lost
            finally:
                for job in waiting:
                    job.cancel(check=False)

    def _submit(self, function: Callable[[T], str], tasks: Sequence[T]) -> list[Any]:
        import submitit

        # submitit writes a true option as a bare flag, but a false one as --name=False.
        given = {k.replace("_", "-"): v for k, v in self.options.items() if v is not False}
        try:
            executor = submitit.SlurmExecutor(self.folder, max_num_timeout=0)
            executor.update_parameters(
                job_name=given.pop("job-name", "numeracy"),
                time=given.pop("time", "24:00:00"),
                array_parallelism=self.workers or len(tasks),
                additional_parameters=given,
            )
            return executor.map_array(function, tasks)
        except RuntimeError as error:
            raise NumeracyError(f"Slurm did not take the jobs: {error}") from error


def _not_in_queue(jobs: list[Any]) -> list[Any]:
    """Those of submitit's jobs that have left the queue.

    submitit would ask sacct, and wait for ever on a cluster that keeps no accounts. Without
    --all, squeue leaves out the jobs of a hidden partition.
    """
    command = ["squeue", "--me", "--all", "--array", "--noheader", "--format=%i"]
    listed = subprocess.run(command, capture_output=True, text=True)
    queued = set(listed.stdout.split())
    return [job for job in jobs if job.job_id not in queued] if listed.returncode == 0 else []


def _attempt(function: Callable[[T], object], task: T) -> str:
    """Gives a failure as text, since not every exception can be pickled."""
    try:
        function(task)
    except Exception as error:
        return cause_of(error)
    return ""
