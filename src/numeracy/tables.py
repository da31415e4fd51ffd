"""A folder of runs as tables: its figures, its predictions, its provenance and its verdicts.

pandas is imported only inside functions, since `numeracy results` is quicker without it.
"""

import csv
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO
from warnings import warn

from numeracy.analysis.claims import Claim
from numeracy.errors import NumeracyError, unknown
from numeracy.experiments import EXPERIMENTS
from numeracy.locations import recorded_runs
from numeracy.models.catalogue import MODEL_TITLES
from numeracy.render.downloads import inert
from numeracy.runs.evaluation import as_scored_now
from numeracy.runs.plan import PROFILES, NotServed, Plan, Selection
from numeracy.runs.spec import Figure, RunSpec
from numeracy.runs.store import Run, Store, is_finished

if TYPE_CHECKING:
    import pandas as pd

# A folder of runs, or what `numeracy.prepare` gave. None is the recorded runs.
Source = str | Path | Plan | None
Mapper = Callable[[Callable[[Run], list[Figure]], list[Run]], Iterable[list[Figure]]]

_OF_THE_RUN = ("profile", "model", "method", "seed")
COLUMNS = ("experiment", *_OF_THE_RUN, "test_set", "n", "metric", "value", "run")
_CLAIM_COLUMNS = (
    *("claim", "verdict", "effect", "low", "high", "scale", "model", "n", "seeds", "reported"),
    *("tested_on", "statement", "contrast", "page", "parts", "is_remedy"),
    *("items", "baseline", "threshold", "unit", "subject", "note"),
)


def results(store: Source = None) -> "pd.DataFrame":
    """Every figure of a folder of runs: the table that `numeracy results` prints.

    store: a folder of runs, or what `numeracy.prepare` gave. The default is the recorded runs.
    """
    import pandas as pd

    rows = figures(store.runs()) if isinstance(store, Plan) else stored_figures(_folder(store))
    return pd.DataFrame(rows, columns=COLUMNS).astype({"seed": "Int64", "n": int, "value": float})


def predictions(
    experiment: str,
    model: str | Sequence[str] | None = None,
    method: str | Sequence[str] | None = None,
    seed: int | Sequence[int] | None = None,
    store: Source = None,
) -> "pd.DataFrame":
    """One row for each item of an experiment's runs: its stored fields and its run's labels.

    experiment: a name in the first column of `numeracy.results`, such as "zero_shot", or any other
        subfolder of the store, such as "held_out" or "audit".
    model, method, seed: keep only the runs with this value, or with one of a list of values.
    store: as for `numeracy.results`.

    The labels are `experiment`, `profile`, `model`, `method`, `seed` and `run`, with the run's
    `conditions` in words and, for an evaluation, its set of `problems`. Asking a folder for runs
    that it lacks is an error. Asking a prepared plan gives no rows, since they are "not run".
    """
    from numeracy.analysis.frames import predictions_of

    runs = _runs_of(experiment, store, {"model": model, "method": method, "seed": seed})
    rows = predictions_of(_with_kinds(runs), kind_of(experiment))
    if isinstance(store, Plan):
        rows.attrs["planned"] = store.names()
    return rows


def provenance(experiment: str | None = None, store: Source = None) -> "pd.DataFrame":
    """One row for each run: its revision, hardware, software and time, and how it was trained.

    The arguments are those of `numeracy.predictions`. With no experiment, every run is listed.
    The last column, `manifest`, has all that the run's `run.json` holds.
    """
    from numeracy.analysis.frames import provenance_of

    runs = _runs_of(experiment, store) if experiment else _all_runs(store)
    return provenance_of(_with_kinds(runs))


def learning_curves(experiment: str, store: Source = None) -> "pd.DataFrame":
    """The `value` of each `measure` at each `step` of the trainings behind an experiment's runs.

    The measures are `loss`, and `dev_loss` and `dev_accuracy` on development data. A pretrained
    model's curve starts with its trunk's, if it has one. The arguments are those of
    `numeracy.predictions`.
    """
    from numeracy.analysis.frames import curves_of

    return curves_of(_with_kinds(_runs_of(experiment, store)), kind_of(experiment))


def claims(store: Source = None) -> "pd.DataFrame":
    """The talk's claims, with a verdict and a measured `effect` from `low` to `high`.

    A claim has a row for each `model` and `scale` at which it was tested.

    store: as for `numeracy.results`. A folder is read in the profile that most of its runs have.
        A prepared plan gives only its own experiments' claims.
    """
    import pandas as pd

    if not isinstance(store, Plan):
        counts = Counter(run.manifest["profile"] for run in _all_runs(store))
        profile = next((name for name, _ in counts.most_common() if name in PROFILES), "cpu")
        store = plan_of(list(EXPERIMENTS), Selection(profile), _folder(store))
    by_claim = defaultdict[str, list[dict[str, Any]]](list)
    for name in store.experiments:
        for claim in EXPERIMENTS[name].claims:  # several experiments may test one claim
            by_claim[claim.name] += _verdicts(name, claim, store)
    # A claim has a "not run" row only if no experiment has measured it.
    rows = [
        row
        for own in by_claim.values()
        for row in [each for each in own if each["verdict"] != "not run"] or own[:1]
    ]
    return pd.DataFrame(rows, columns=_CLAIM_COLUMNS).astype(
        dict.fromkeys(("n", "items", "seeds"), "Int64")
    )


def plan_of(experiments: Sequence[str], selection: Selection, store: Store) -> Plan:
    """The plan of some experiments, each of which must be in `EXPERIMENTS`."""
    named = (EXPERIMENTS[name] for name in experiments)
    own = [each for each in named if selection.profile in each.profiles]
    specs = (spec for each in own for spec in each.plan(selection))
    titles = {k: v for name in experiments for k, v in EXPERIMENTS[name].titles.items()}
    return Plan(selection, store, specs, experiments, titles)


def kind_of(experiment: str) -> type[RunSpec]:
    """The spec class that reads the runs of a store's subfolder."""
    kinds = _kinds()
    if not isinstance(experiment, str) or experiment not in kinds:
        raise unknown("experiment", experiment, kinds)
    return kinds[experiment]


def figures(runs: Sequence[Run], mapping: Mapper = map) -> list[list[Any]]:
    """The lines of `numeracy results` for some runs. A pool's `map` can share the reading."""
    borrowed = {
        name: {r.folder: r for r in each.borrows(runs)} for name, each in EXPERIMENTS.items()
    }
    ordered = sorted(runs, key=lambda run: (run.manifest["model"] or "", run.manifest["method"]))
    lines = []
    for run, own in zip(ordered, mapping(_figures_of, ordered), strict=True):
        borrowers = [
            (name, runs[run.folder]) for name, runs in borrowed.items() if run.folder in runs
        ]
        for experiment, test_set, n, metric, value in own:
            for name, as_named in [
                (experiment, run),
                *(borrowers if experiment == run.experiment else ()),
            ]:
                labels = [as_named.manifest[label] for label in _OF_THE_RUN]
                lines.append([name, *labels, test_set, n, metric, round(value, 4), run.folder.name])
    return lines


def stored_figures(store: Store, mapping: Mapper = map) -> list[list[Any]]:
    """The lines of `numeracy results` for a whole folder, which must have some."""
    runs = store.runs()
    warn_of_old_verdicts(store, runs)
    if not (lines := figures(runs, mapping)):
        raise NumeracyError(f"{store.root} holds no finished evaluation.")
    return lines


def write_figures(lines: list[list[Any]], stream: TextIO) -> None:
    csv.writer(stream, lineterminator="\n").writerows(map(inert, row) for row in [COLUMNS, *lines])


def rescore(store: Store) -> tuple[int, list[str]]:
    """Derives every run's rows again from its raw outputs and the data.

    Gives how many runs changed, and why any could not be rescored. Those stay as they were.
    """
    count, failures = 0, []
    for run in store.runs():
        kind = _kinds().get(run.experiment, RunSpec)
        try:
            if (rows := kind.rescored(run)) is not None:
                count += run.update(rows, **kind.versions)
        except NumeracyError as error:
            failures.append(f"{run.folder}: {error}")
    return count, failures


def warn_of_old_verdicts(store: Store, runs: Iterable[Run]) -> None:
    kinds = _kinds()
    if count := sum(kinds.get(run.experiment, RunSpec).keeps_old_verdicts(run) for run in runs):
        warn(
            f"{count:,} runs have the strict verdicts of an earlier scorer. To bring them up to "
            f"date: numeracy rescore --store {store.root}",
            stacklevel=3,
        )


def _kinds() -> dict[str, type[RunSpec]]:
    kinds = {name: kind for each in EXPERIMENTS.values() for name, kind in each.stores.items()}
    aliases = {name: kind for kind in kinds.values() for name in kind.also_under}
    return kinds | aliases | {NotServed.experiment: NotServed}


def _with_kinds(runs: Iterable[Run]) -> list[tuple[Run, type[RunSpec]]]:
    kinds = _kinds()
    return [(run, kinds.get(run.experiment, RunSpec)) for run in runs]


def _figures_of(run: Run) -> list[Figure]:
    return list(_kinds().get(run.experiment, RunSpec).figures(as_scored_now(run)))


def _folder(store: str | Path | None) -> Store:
    if not isinstance(store, str | Path | None):
        raise NumeracyError(f"The store must be a folder of runs, not a {type(store).__name__}.")
    folder = recorded_runs() if store is None else Path(store).expanduser()
    if is_finished(folder):
        raise NumeracyError(f"{folder} is one run. Give its store, {folder.resolve().parents[1]}.")
    return Store(folder)


def _all_runs(store: Source) -> list[Run]:
    return store.runs() if isinstance(store, Plan) else _folder(store).runs()


def _runs_of(experiment: str, store: Source, wanted: dict[str, Any] | None = None) -> list[Run]:
    """The runs of a subfolder, after any baseline that it borrows, with the wanted labels."""
    kind, every, kinds = kind_of(experiment), _all_runs(store), _kinds()
    runs = EXPERIMENTS[experiment].borrows(every) if experiment in EXPERIMENTS else []
    is_alias = experiment in kind.also_under
    runs += [
        r
        for r in every
        if r.experiment == experiment or (is_alias and kinds.get(r.experiment) is kind)
    ]
    if not isinstance(store, Plan):
        if not runs:
            raise NumeracyError(f"{_folder(store).root} holds no run of {experiment}.")
        warn_of_old_verdicts(_folder(store), runs)
    for label, given in (wanted or {}).items():
        if given is not None:
            runs = _with_label(runs, label, given, may_lack=isinstance(store, Plan))
    return runs


def _with_label(runs: list[Run], label: str, given: Any, may_lack: bool) -> list[Run]:
    """The runs whose label has one of the given values. A model may be given by its title."""
    values = [given] if isinstance(given, str) or not isinstance(given, Iterable) else given
    present = dict.fromkeys(str(run.manifest[label]) for run in runs)
    hub_names = {title: model for model, title in MODEL_TITLES.items() if label == "model"}
    names = [name if name in present else hub_names.get(name, name) for name in map(str, values)]
    if not may_lack and (absent := [name for name in names if name not in present]):
        raise unknown(label, absent[0], present)
    return [run for run in runs if str(run.manifest[label]) in names]


def _verdicts(experiment: str, claim: Claim, plan: Plan) -> Iterator[dict[str, Any]]:
    about = {"claim": claim.name, "page": claim.page} | claim._asdict()
    has_profile = plan.selection.profile in EXPERIMENTS[experiment].profiles
    effects = claim.all_effects(plan) if has_profile else []
    effects += [
        effect._replace(model=added.mark(effect.model), tested_on=added.mark(effect.tested_on))
        for added in plan.added
        if experiment in added.experiments
        for effect in claim.all_effects(added)
    ]
    if not effects:
        yield about | {"verdict": "not run", "tested_on": "The runs that it compares are missing."}
    for effect in effects:
        found = effect.estimate
        measured = {"effect": found.value, **found._asdict(), "scale": effect.scale.value}
        sizes = {"n": effect.problems, "items": found.n, "threshold": effect.threshold}
        yield about | effect._asdict() | measured | sizes | {"verdict": effect.verdict(claim.sign)}
