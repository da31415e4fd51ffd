"""Workers that share a machine, each with one GPU or some of the cores, and a rerun by them."""

import json
import multiprocessing
import os
from collections import defaultdict
from contextlib import suppress
from multiprocessing.connection import wait
from pathlib import Path
from tempfile import TemporaryDirectory

from tqdm import tqdm

from numeracy.environment import end_with_parent, usable_cores
from numeracy.errors import check_count
from numeracy.runs.plan import Plan
from numeracy.runs.spec import RunSpec
from numeracy.runs.trained import TrainedRun
from numeracy.training.recipe import FROM_SCRATCH

_MOST_WORKERS = 1000
_MINIATURES_ON_A_CARD = 8

# The environment variables that give a worker its part of the machine.
Place = dict[str, str]


def check_workers(workers: int | None) -> None:
    if workers is not None:
        check_count("The number of workers", workers, _MOST_WORKERS)


def places(workers: int | None, gpus: list[str]) -> list[Place]:
    """Each worker's environment: one GPU, and its share of the processor."""
    check_workers(workers)
    count = workers or len(gpus) or 1
    threads = os.environ.get("OMP_NUM_THREADS") or str(max(usable_cores() // count, 1))
    return [
        {"OMP_NUM_THREADS": threads}
        | ({"CUDA_VISIBLE_DEVICES": gpus[i % len(gpus)]} if gpus else {})
        for i in range(count)
    ]


def places_here(workers: int | None) -> list[Place]:
    from numeracy.models.hardware import visible_gpus

    return places(workers, visible_gpus())


def compute_all(plan: Plan, workers: int | None) -> list[str]:
    """Computes a plan as far as it can be, and says which runs failed.

    What a worker could not do, perhaps for want of memory, is tried once more alone.
    """
    from numeracy.models.hardware import free_memory, visible_gpus

    for specs, where in stages(plan, workers, visible_gpus()):
        part = Plan(plan.selection, plan.store, specs)
        if len(where) > 1:
            compute_in_parallel(part, where)
        elif len(specs) < len(plan.specs):  # these must come before the next stage
            part.compute_what_can_be()
            free_memory()
    return plan.compute_what_can_be()


def stages(
    plan: Plan, workers: int | None, gpus: list[str]
) -> list[tuple[list[RunSpec], list[Place]]]:
    """The specs, with the workers that take them. A miniature would leave a card idle, so unless
    the number of workers is given, those come last and several share each card."""
    if workers or not gpus:
        return [(plan.specs, places(workers, gpus))]
    small, large = (
        [s for s in plan.specs if (s.model in FROM_SCRATCH) is it] for it in (True, False)
    )
    sharing = places(min(usable_cores(), _MINIATURES_ON_A_CARD * len(gpus)), gpus)
    return [stage for stage in ((large, places(None, gpus)), (small, sharing)) if stage[0]]


def compute_in_parallel(plan: Plan, places: list[Place]) -> None:
    """Computes a plan's specs with a process in each place.

    What a worker could not do is left to `Plan.compute`, which then names the cause.
    """
    if len(places) == 1:
        return
    with TemporaryDirectory() as taken:
        spawn = multiprocessing.get_context("spawn").Process
        running = [spawn(target=_work, args=(plan, place, Path(taken))) for place in places]
        for process in running:
            process.start()
        with tqdm(desc="Finished", total=len(shares(plan)), unit="model") as bar:
            while any(process.is_alive() for process in running):
                wait([process.sentinel for process in running if process.is_alive()], timeout=1)
                bar.update(len(list(Path(taken).glob("*.done"))) - bar.n)


def shares(plan: Plan) -> list[list[RunSpec]]:
    """A plan's specs, in the groups that one worker takes. Those whose models share any training
    go together, so that no worker waits for another's."""
    together = defaultdict(list)
    for number, spec in enumerate(plan.in_order_of_use()):
        key = spec.trained.first.settings if isinstance(spec, TrainedRun) else number
        together[json.dumps(key, sort_keys=True)].append(spec)
    return list(together.values())


def _work(plan: Plan, place: Place, taken: Path) -> None:
    end_with_parent()
    os.environ.update(place)  # before torch is imported
    for number, share in enumerate(shares(plan)):
        with suppress(Exception):  # another has taken it, or it failed and will be tried again
            (taken / str(number)).touch(exist_ok=False)
            plan.compute(share)
            (taken / f"{number}.done").touch()
