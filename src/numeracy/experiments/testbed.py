"""The testbed's size in each profile, and the controls that show whether it can decide."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from numeracy.analysis.claims import Comparison
from numeracy.digits.methods import PLAIN
from numeracy.experiments.experiment import Experiment
from numeracy.runs.branch import Arm, Branch, Design, Trial
from numeracy.runs.plan import Selection
from numeracy.runs.spec import RunSpec
from numeracy.runs.store import Run
from numeracy.testbed.examples import BUILTIN
from numeracy.testbed.trunks import TRUNKS, check_seeds

DESIGNS = {"smoke": Design(128, BUILTIN, limit=9, held_out=20), "cpu": Design(), "paper": Design()}
DIGITS, TRUNK = Arm(PLAIN), Arm("trunk", length=0)
# The first should show no effect, and the second should show one.
_CHECKS = (Arm("reordered", order=1), Arm("quarter-more", length=1.25))
_TWICE_AS_LONG = [replace(Arm.of(m), name=f"{m}-long", length=2) for m in (PLAIN, "agg", "aux")]


def _has_testbed(selection: Selection) -> bool:
    return selection.profile in DESIGNS and selection.model in (None, Branch.model)


def branches(selection: Selection, arms: Iterable[Arm]) -> dict[str, list[Branch]]:
    """Each arm's run on each trunk. There are none if another model was chosen."""
    if not _has_testbed(selection):
        return {}
    seeds = list(
        dict.fromkeys(selection.seeds or TRUNKS[: 1 if selection.profile == "smoke" else None])
    )
    check_seeds(seeds)
    design = DESIGNS[selection.profile]
    return {arm.name: [Branch(arm, seed, design) for seed in seeds] for arm in arms}


def trials(selection: Selection, arms: Iterable[Arm], seeds: Sequence[int]) -> Iterator[Trial]:
    """Runs on development data, in which the built-in problems stand in for FERMAT's. Their
    views are those of the generator's first version, on which the settings were chosen."""
    if _has_testbed(selection):
        design = replace(DESIGNS[selection.profile], problems=BUILTIN, part="dev")
        seeds = seeds[:1] if selection.profile == "smoke" else seeds
        yield from (Trial(arm, seed, design, generator=1) for arm in arms for seed in seeds)


def branches_among(runs: Sequence[Run], arms: Iterable[str | None]) -> list[Run]:
    """The stored branches of these arms, for the experiment that compares them to list.

    None stands for every method of a user's own.
    """
    names = set(arms)
    own = (run for run in runs if run.experiment == Branch.experiment)
    return [
        r for r in own if (None if "source" in r.settings["arm"] else r.manifest["method"]) in names
    ]


def comparisons(selection: Selection) -> Iterator[Comparison]:
    """Each check is a test of its own, so none is corrected for the others."""
    is_smoke = selection.profile == "smoke"
    for arms in (
        ([DIGITS, *_CHECKS[:1]],) if is_smoke else ([DIGITS, TRUNK, *_CHECKS], _TWICE_AS_LONG)
    ):
        if found := branches(selection, arms):
            yield Comparison(arms[0].name, found)


def plan(selection: Selection) -> Iterator[RunSpec]:
    for comparison in comparisons(selection):
        yield from comparison.specs


EXPERIMENT = Experiment(
    plan,
    stores={kind.experiment: kind for kind in (Branch, Trial)},
    comparisons=comparisons,
    titles={
        PLAIN: "Digits",
        TRUNK.name: "The trunk alone",
        "reordered": "Digits, in another order",
        "quarter-more": "Digits, a quarter more steps",
        "agg": "[AGG] + Digits",
        "aux": "Digits + Aux Loss",
        "digits-long": "Digits, twice as long",
        "agg-long": "[AGG], twice as long",
        "aux-long": "Aux loss, twice as long",
    },
)
