"""How workers share a machine."""

import os

from numeracy.errors import check_count

_MOST_WORKERS = 1000

Place = dict[str, str]


def check_workers(workers: int | None) -> None:
    if workers is not None:
        check_count("The number of workers", workers, _MOST_WORKERS)


def places(workers: int | None, gpus: list[str]) -> list[Place]:
    """Each worker's environment: one GPU, and its share of the processor."""
    check_workers(workers)
    count = workers or len(gpus) or 1
    threads = os.environ.get("OMP_NUM_THREADS") or str(max((os.cpu_count() or 1) // count, 1))
    return [
        {"OMP_NUM_THREADS": threads}
        | ({"CUDA_VISIBLE_DEVICES": gpus[i % len(gpus)]} if gpus else {})
        for i in range(count)
    ]


def places_here(workers: int | None) -> list[Place]:
    from numeracy.models.devices import visible_gpus

    return places(workers, visible_gpus())
