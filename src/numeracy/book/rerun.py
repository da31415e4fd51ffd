"""Computing a plan's runs, shared among the workers of this machine."""

import json
from collections import defaultdict

from tqdm import tqdm

from numeracy.book.executors import Executor, Local
from numeracy.environment import usable_cores
from numeracy.runs.plan import Plan
from numeracy.runs.spec import RunSpec
from numeracy.runs.trained import TrainedRun
from numeracy.training.recipe import FROM_SCRATCH

_MINIATURES_PER_GPU = 8


def compute_all(plan: Plan, workers: int | None) -> list[str]:
    """Computes a plan as far as it can be, and says which runs failed.

    What a worker could not do, perhaps for want of memory, is tried once more alone.
    """
    from numeracy.models.hardware import free_memory, visible_gpus

    for specs, executor in stages(plan, workers, visible_gpus()):
        part = Plan(plan.selection, plan.store, specs)
        if len(executor.environments()) > 1:
            compute_in_parallel(part, executor)
        elif len(specs) < len(plan.specs):  # these must come before the next stage
            part.compute_what_can_be()
            free_memory()
    return plan.compute_what_can_be()


def stages(plan: Plan, workers: int | None, gpus: list[str]) -> list[tuple[list[RunSpec], Local]]:
    """The specs, with the workers that take them. A miniature would leave a GPU idle, so unless
    the number of workers is given, those come last and several share each GPU."""
    if workers or not gpus:
        return [(plan.specs, Local(workers, gpus))]
    small, large = (
        [s for s in plan.specs if (s.model in FROM_SCRATCH) is it] for it in (True, False)
    )
    sharing = Local(min(usable_cores(), _MINIATURES_PER_GPU * len(gpus)), gpus)
    return [stage for stage in ((large, Local(None, gpus)), (small, sharing)) if stage[0]]


def compute_in_parallel(plan: Plan, executor: Executor) -> None:
    """What a worker could not do is left to `Plan.compute`, which then names the cause."""
    tasks = [Plan(plan.selection, plan.store, specs) for specs in shares(plan)]
    with tqdm(desc="Finished", total=len(tasks), unit="model") as bar:
        for _, failure in executor.run(Plan.compute, tasks):
            bar.update(not failure)


def shares(plan: Plan) -> list[list[RunSpec]]:
    """A plan's specs, in the groups that one worker takes. Those whose models share any training
    go together, so that no worker waits for another's."""
    together = defaultdict(list)
    for number, spec in enumerate(plan.in_order_of_use()):
        key = spec.trained.first.settings if isinstance(spec, TrainedRun) else number
        together[json.dumps(key, sort_keys=True)].append(spec)
    return list(together.values())
