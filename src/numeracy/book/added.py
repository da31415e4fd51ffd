"""A user's own folder of runs, laid over a book so that their rows stand beside the book's."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from numeracy.errors import NumeracyError
from numeracy.runs.plan import PROFILES, Plan, Selection
from numeracy.runs.store import Run, Store
from numeracy.tables import plan_of


def added_plans(experiments: Sequence[str], store: Store) -> list[Plan]:
    """For each experiment, a plan for each profile and model of which the store has runs."""
    runs, by_model = store.runs(), defaultdict(list)
    for run in runs:
        if model := run.manifest["model"]:
            by_model[_profile(run), model].append(run)
    plans = (
        plan
        for (profile, model), own in by_model.items()
        for name in experiments
        for plan in _finished_part(name, Selection(profile, model), own, store)
    )
    return [plan for plan in plans if plan.runs()]


def _profile(run: Run) -> str:
    """A command's run counts if the cpu profile would make the same."""
    return str(run.manifest["profile"]) if run.manifest["profile"] in PROFILES else "cpu"


def _finished_part(
    name: str, selection: Selection, runs: list[Run], store: Store
) -> Iterator[Plan]:
    """The plan for those seeds that all the arms which were begun have finished."""

    def planned(seeds: Sequence[int] | None) -> Plan:
        whole = plan_of([name], replace(selection, seeds=seeds or None), store)
        own = (s for s in whole.specs if s.model == selection.model and s.can_be_added)
        return Plan(whole.selection, store, own, [name], known=runs)

    finished = defaultdict(set)
    with suppress(NumeracyError):  # its model is a folder that has gone, or two seeds share a trunk
        for seed in {run.manifest["seed"] for run in runs} - {None}:
            for spec in (part := planned([seed])).specs:
                if spec.seed is not None and part.find(spec):
                    finished[spec.arm_key].add(seed)
        seeds = set.intersection(*finished.values()) if finished else set()
        yield planned(sorted(seeds or set().union(*finished.values())))
