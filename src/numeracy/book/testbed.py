"""The commands of the testbed: a user's methods beside the recorded ones, and new trunks."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any
from warnings import warn

import pandas as pd
from tqdm import tqdm

from numeracy import tables
from numeracy.analysis.claims import Comparison, rows_of
from numeracy.analysis.estimates import accuracy, changes, estimate_of
from numeracy.book.executors import Local, check_workers
from numeracy.book.notebook import Parameters
from numeracy.book.rerun import compute_in_parallel
from numeracy.data.sources import DataUnavailable
from numeracy.digits.methods import PLAIN
from numeracy.environment import usable_cores
from numeracy.errors import NumeracyError, check_count
from numeracy.fermat.sets import TITLES
from numeracy.files import check_output, replacing
from numeracy.locations import recorded_runs
from numeracy.render.plots import forest_figure
from numeracy.runs.branch import Arm, Branch, Design, own_arms
from numeracy.runs.plan import Plan, Selection
from numeracy.runs.spec import RunSpec
from numeracy.runs.store import CUSTOM, Store
from numeracy.testbed import trunks
from numeracy.testbed.examples import BATCH_SIZE, BUILTIN
from numeracy.training.recipe import MOST_EXAMPLES
from numeracy.wording import counted

PLOT = "forest.png"
_MOST_WORKERS_UNASKED = 16


def compare_methods(
    methods: str, seeds: str | None, examples: int | None, out: Path, workers: int | None
) -> str:
    """Trains and tests each method and its baseline, draws the plot, and gives the report."""
    check_workers(workers)
    arms = own_arms([PLAIN, *filter(None, map(str.strip, methods.split(",")))])
    if len(arms) == 1:
        raise NumeracyError(f"Name a method to compare with {PLAIN}, which is always the baseline.")
    chosen, design = _seeds(seeds), _design(examples)
    check_output(out / PLOT, "plot")
    comparison = Comparison(PLAIN, {a.name: [Branch(a, s, design) for s in chosen] for a in arms})
    plan = Plan(Selection(CUSTOM), Store(out), comparison.specs)
    _compute(plan, workers)

    found = _changes(plan, plan.specs).assign(source="this run")
    if design.problems != BUILTIN:  # else the recorded figures are of other tests
        found = pd.concat([found, _recorded()], ignore_index=True)
    found["line"] = found["method"] + " (" + found["source"] + ")"
    figure = forest_figure(found.assign(method=found["line"]), "method", "problems", "source", None)
    with replacing(out / PLOT, "plot") as stream:
        figure.savefig(stream, format="png", dpi=150)
    levels = accuracy(_rows(plan, comparison.arms[PLAIN])).assign(line=f"{PLAIN} (this run)")
    return "\n".join(
        [
            *_heading(design, len(chosen)),
            f"\nThe baseline's accuracy:\n{_table(levels)}",
            f"\nEach method's change from its own baseline:\n{_table(found)}",
            f"\nThe runs are in {out}, and the plot is {out / PLOT}",
        ]
    )


def remake_trunks(seeds: str | None, out: Path) -> str:
    from numeracy.testbed.training import one_thread

    said = []
    for trunk in map(trunks.trunk_of, _seeds(seeds)):
        if not (file := trunks.file_of(trunk, out)).exists():
            with one_thread():
                trunks.make_trunk(trunk, out)
        is_same = file.read_bytes() == trunks.file_of(trunk).read_bytes()
        said.append(f"{file} {'is the same as' if is_same else 'differs from'} the shipped trunk.")
    return "\n".join(said)


def _seeds(given: str | None) -> list[int]:
    seeds = trunks.TRUNKS if given is None else Parameters.checked({"seeds": given}).seeds or ()
    trunks.check_seeds(seeds)
    return list(dict.fromkeys(seeds))


def _design(examples: int | None) -> Design:
    """The recorded design, on the built-in data if FERMAT's cannot be had."""
    design = Design() if examples is None else Design(examples)
    check_count("The number of examples", design.examples, MOST_EXAMPLES)
    if design.examples < BATCH_SIZE:
        raise NumeracyError(f"A branch needs at least one batch, which is {BATCH_SIZE} examples.")
    try:
        Branch(Arm(PLAIN), 1, replace(design, held_out=1)).check_inputs()
    except DataUnavailable as error:
        warn(
            "FERMAT cannot be had, so this uses the built-in templates and problems, which are "
            f"model-written and not comparable with the recorded figures. {error}",
            stacklevel=1,
        )
        return replace(design, templates=BUILTIN, problems=BUILTIN)
    return design


def _compute(plan: Plan, workers: int | None) -> None:
    waiting = [spec for spec in plan.specs if isinstance(spec, Branch) and not plan.find(spec)]
    for spec in {spec.arm: spec for spec in waiting if spec.arm.source}.values():
        # One step of a user's method, so that a fault in it shows before minutes of work.
        brief = replace(spec.design, examples=BATCH_SIZE, limit=1, held_out=1)
        replace(spec, design=brief).train_and_test()
    count = min(workers or min(usable_cores(), _MOST_WORKERS_UNASKED), len(waiting))
    if count > 1:
        compute_in_parallel(Plan(plan.selection, plan.store, waiting), Local(count, gpus=[]))
    # What a worker finished is not announced as reused. What it could not do fails here, with why.
    now = Plan(plan.selection, plan.store, waiting)
    rest = [spec for spec in plan.specs if spec not in waiting or not now.find(spec)]
    plan.compute(tqdm(rest, "Finished", unit="model", disable=count != 1))


def _rows(plan: Plan, specs: Sequence[RunSpec]) -> pd.DataFrame:
    """Only the columns that a figure needs, read run by run and kept small."""
    methods = pd.CategoricalDtype(list(dict.fromkeys(spec.method for spec in specs)))
    types: dict[str, Any] = {"problems": "category", "view": "category", "method": methods}
    fields = ["index", "view", "correct_strict"]
    each = (rows_of(plan, [s], *fields)[["problems", "method", "seed", *fields]] for s in specs)
    return pd.concat((rows.astype(types) for rows in each), ignore_index=True)


def _changes(plan: Plan, specs: Sequence[RunSpec]) -> pd.DataFrame:
    """Each method's change from the baseline. Only one method's rows are held at a time."""
    arms = defaultdict(list)
    for spec in specs:
        arms[spec.method].append(spec)
    baseline = arms.pop(PLAIN)
    each = (changes(_rows(plan, baseline + arm), PLAIN) for arm in arms.values())
    return pd.concat(each, ignore_index=True)


def _recorded() -> pd.DataFrame:
    plan = tables.plan_of(["aggregation"], Selection(model=Branch.model), Store(recorded_runs()))
    specs = [s for s in plan.specs if s.experiment == Branch.experiment]
    return _changes(plan, specs).assign(source="recorded")


def _heading(design: Design, seeds: int) -> list[str]:
    lines = [
        f"Measured on {counted(seeds, 'trunk')}, with branches of {design.examples:,} examples, "
        "by the strict scorer.",
        f"The tests are all views of {TITLES[design.problems]}, and {design.held_out:,} "
        "examples each of unseen combinations and unseen wordings.",
        "Figures are in percent, with 95% intervals. None is corrected for the number of methods.",
    ]
    if seeds == 1:
        lines.append(
            "One trunk cannot show how much training varies, so these intervals are too narrow to "
            "judge a method by."
        )
    if design.problems != BUILTIN and (seeds, design) != (len(trunks.TRUNKS), Design()):
        lines.append(
            f"The recorded methods had {len(trunks.TRUNKS)} trunks, and branches of "
            f"{Design.examples:,} examples."
        )
    return lines


def _table(figures: pd.DataFrame) -> str:
    cells: dict[str, dict[str, str]] = {}
    for figure in figures.to_dict("records"):
        found, test = estimate_of(figure), figure["problems"]
        said = "{:+.2f} ({:+.2f} to {:+.2f})".format(*found) if figure["is_change"] else str(found)
        cells.setdefault(TITLES.get(test, test), {})[figure["line"]] = said
    return pd.DataFrame(cells).to_string()
