"""`numeracy book`: computing what was chosen, and then building the book that shows it."""

import sys
from pathlib import Path
from typing import Any

from numeracy import tables
from numeracy.book.build import build
from numeracy.book.executors import Local, check_workers
from numeracy.book.notebook import Parameters, check_has_runs, runs_for
from numeracy.book.rerun import compute_all
from numeracy.book.site import check_site
from numeracy.errors import NumeracyError, unknown
from numeracy.experiments import CHAPTERS, EXPERIMENTS
from numeracy.locations import project_root, recorded_runs, workspace
from numeracy.runs.plan import Plan
from numeracy.runs.store import Store
from numeracy.wording import counted

_CHOICES = ("model", "methods", "seeds")


def book(
    given: dict[str, Any], only: str | None, out: Path | None, workers: int | None, dry_run: bool
) -> None:
    """`given` holds the notebook parameters. Raises an error at the end if any run failed."""
    out = out or workspace() / "_build"
    given = {name: value for name, value in given.items() if value is not None}
    asked, failures = Parameters.checked(given), []
    names = _experiments_of(only) if only is not None else list(EXPERIMENTS)
    plan = tables.plan_of(names, asked.selection, asked.folder)
    is_part = asked.profile == "gpu" or (asked.computes and (only or given.keys() & {*_CHOICES}))
    if is_part and asked.add:
        raise NumeracyError("These runs are themselves added to the book, so leave out --add.")
    check_site(out / "html")
    if asked.computes:
        _check_choice(plan, asked)
        check_workers(workers)
        if dry_run:
            from numeracy.book.forecast import Forecast

            print(*Forecast(plan, len(Local(workers).environments())).lines(), sep="\n")
            return
        asked.check_gpu(plan)
        failures = compute_all(plan, workers)
        print(*failures, sep="\n", end="\n" * bool(failures), file=sys.stderr)
    elif dry_run or workers is not None or only is not None:
        raise NumeracyError("--only, --dry-run and --workers are for a rerun. Add --rerun.")
    if plan.runs() or not failures:
        # A part of a book is shown in the recorded one.
        shown = {"add": plan.store.root} if is_part else given | {"store": plan.store.root}
        if is_part and plan.store.root.resolve() == recorded_runs().resolve():
            shown = {}  # they have become recorded runs
        print(f"The book is at {_built(shown, out)}")
    if failures:
        raise NumeracyError(
            f"{counted(len(failures), 'run')} failed, as listed above. The same command tries "
            "those again, and keeps the others."
        )


def _built(given: dict[str, Any], out: Path) -> Path:
    runs = runs_for(list(EXPERIMENTS), Parameters(**given))
    check_has_runs(runs)
    tables.warn_of_old_verdicts(runs.store, runs.own_runs())
    if "add" in given:
        _check_added(runs, Path(given["add"]))
    own = {name: str(v.resolve()) if isinstance(v, Path) else v for name, v in given.items()}
    return build(project_root(), own, out)


def _check_added(runs: Plan, folder: Path) -> None:
    shown = len(runs.runs()) - len(runs.own_runs())
    if not shown:
        raise NumeracyError(
            f"{folder} holds no finished run of a model that a chapter would show. To print its "
            f"figures: numeracy results --store {folder}"
        )
    every = [run for run in Store(folder).runs() if run.experiment != "not_run"]
    print(f"Adding {shown:,} of the {counted(len(every), 'run')} in {folder}.", file=sys.stderr)


def _experiments_of(chapters: str) -> list[str]:
    """The experiments of some chapters, in the book's order."""
    chosen = set[str]()
    for chapter in chapters.split(","):
        if (name := Path(chapter.strip()).stem) not in CHAPTERS:
            raise unknown("chapter", chapter, CHAPTERS)
        chosen.update(CHAPTERS[name])
    return [name for name in EXPERIMENTS if name in chosen]


def _check_choice(plan: Plan, asked: Parameters) -> None:
    model = asked.selection.model
    if not any(model in (None, spec.model) for spec in plan.specs):
        whole = tables.plan_of(
            plan.experiments, Parameters(profile=asked.profile).selection, plan.store
        )
        models = ", ".join(dict.fromkeys(spec.model for spec in whole.specs if spec.model))
        has = f"It has runs of: {models}." if models else "Choose another chapter or profile."
        raise NumeracyError(f"The {asked.profile} profile has no run for this choice. {has}")
