"""Stored runs as DataFrames: one row for each item, for each run, or for each logged step."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any

import pandas as pd

from numeracy.runs.evaluation import as_scored_now
from numeracy.runs.spec import RunSpec
from numeracy.runs.store import Run
from numeracy.training.train import development_accuracy

# A run, with the spec class that reads it.
RunOfKind = tuple[Run, type[RunSpec]]

_LABELS = {
    **dict.fromkeys(("experiment", "profile", "model", "method"), str),
    "seed": float,
    **dict.fromkeys(("run", "conditions"), str),
}
_OF_A_RUN = {
    **dict.fromkeys(("problems", "trained_on"), str),
    **dict.fromkeys(("revision", "date", "engine", "hardware", "software", "trained_in"), str),
    **dict.fromkeys(("items", "minutes", "training_minutes"), float),
    **dict.fromkeys(("examples", "templates", "steps", "step_kept"), float),
    **dict.fromkeys(("trunk_examples", "trunk_minutes"), float),
    **dict.fromkeys(("development", "manifest"), object),
}


def labels_of(run: Run, kind: type[RunSpec]) -> dict[str, Any]:
    """The columns that say which run a row is from."""
    own = {
        name: run.manifest[name] for name in ("experiment", "profile", "model", "method", "seed")
    }
    old = ["with an earlier release's strict verdicts"] if kind.keeps_old_verdicts(run) else []
    about = {"run": run.folder.name, "conditions": "; ".join([*kind.conditions(run), *old])}
    if training := run.manifest.get("training"):
        about["trained_in"] = training.get("precision")
    return own | kind.labels(run.manifest) | about


def predictions_of(
    runs: Iterable[RunOfKind], kind: type[RunSpec], fields: Sequence[str] | None = None
) -> pd.DataFrame:
    """Every row of some runs, with its run's labels and at least the columns of this `kind`.

    Fewer `fields` are read sooner.
    """
    runs, columns = list(runs), {**_LABELS, **kind.columns}
    tables = [pd.DataFrame(own.table(as_scored_now(run), fields)) for run, own in runs]
    if not tables:
        return _with_columns(None, columns)
    mixed = {
        name for name, held in columns.items() if held is object
    }  # lest verdicts become floats
    rows = pd.concat(t.astype(dict.fromkeys(mixed.intersection(t), object)) for t in tables)
    labels = pd.DataFrame([labels_of(*each) for each in runs])
    labels = labels.loc[labels.index.repeat([len(table) for table in tables])]
    labels, rows = (part.reset_index(drop=True) for part in (labels, rows))
    for name in labels.columns.intersection(rows.columns):  # one kind's label is another's field
        labels[name] = labels[name].fillna(rows.pop(name))
    return _with_columns(pd.concat([labels, rows], axis=1), columns)


def provenance_of(runs: Iterable[RunOfKind]) -> pd.DataFrame:
    """One row for each run, with where and how it was made."""
    rows = [labels_of(run, kind) | _how_made(run.manifest) for run, kind in runs]
    return _with_columns(pd.DataFrame(rows) if rows else None, {**_LABELS, **_OF_A_RUN})


def curves_of(runs: Iterable[RunOfKind], kind: type[RunSpec]) -> pd.DataFrame:
    """One row for each measure that training logged at each step."""
    rows = [
        labels | {"step": point["step"], "measure": measure, "value": value}
        for run, own in runs
        for labels in [labels_of(run, own)]
        for point in _curve(run.manifest)
        for measure, value in point.items()
        if measure != "step"
    ]
    own = {"step": int, "measure": str, "value": float}
    own |= {name: str for name in ("problems", "trained_on") if name in kind.columns}
    return _with_columns(pd.DataFrame(rows) if rows else None, {**_LABELS, **own})


def _curve(manifest: Mapping[str, Any]) -> list[dict[str, Any]]:
    """What a run's training logged. A branch's steps are counted on from its trunk's."""
    trunk, own = (manifest.get(part, {}) for part in ("trunk", "training"))
    before = trunk.get("last_step", 0)
    later = [point | {"step": before + point["step"]} for point in own.get("curve", ())]
    return [*trunk.get("curve", ()), *later]


def _with_columns(table: pd.DataFrame | None, columns: Mapping[str, type]) -> pd.DataFrame:
    """A table that has at least these columns, so that code for it fails neither on a run that is
    missing nor on a field that an earlier release did not store."""
    if table is None:
        table = pd.DataFrame({name: pd.Series(dtype=held) for name, held in columns.items()})
    table = table.assign(**{name: float("nan") for name in columns if name not in table})
    numbers = {name: float for name, held in columns.items() if held is float}
    return table.astype(numbers).astype({"seed": "Int64"})


def _how_made(manifest: Mapping[str, Any]) -> dict[str, Any]:
    sittings, training = manifest.get("provenance", []), manifest.get("training")
    facts = {
        "revision": manifest.get("revision", ""),
        "date": manifest["finished"][:10],
        "items": manifest["items"],
        "engine": _distinct(f"{s['engine']} on {s.get('device', 'cpu')}" for s in sittings),
        "minutes": sum(s["seconds"] for s in sittings) / 60 if sittings else None,
        "hardware": _distinct(map(_machine, sittings)),
        "software": _distinct(f"{n} {v}" for s in sittings for n, v in s["libraries"].items()),
        "manifest": manifest,
    }
    if not training:
        return facts
    if trunk := manifest.get("trunk"):
        facts["trunk_examples"] = trunk["last_step"] * trunk["settings"]["batch_size"]
        facts["trunk_minutes"] = _minutes(trunk)
    return facts | {
        "examples": training["settings"]["examples"],
        "templates": training["templates_trained"],
        "steps": training["last_step"],
        "step_kept": training["best_step"],
        "training_minutes": _minutes(training),
        "development": {n: development_accuracy(training, n) for n in training["development"]},
    }


def _minutes(training: Mapping[str, Any]) -> float:
    times = (training["provenance"]["started"], training["finished"])
    start, end = map(datetime.fromisoformat, times)
    return (end - start).total_seconds() / 60


def _machine(sitting: Mapping[str, Any]) -> str:
    cpu, device = "{cpu} ({cores} cores)".format(**sitting["hardware"]), sitting.get("device")
    return cpu if device in (None, "cpu") else f"{cpu} with {device}"


def _distinct(texts: Iterable[str]) -> str:
    return ", ".join(dict.fromkeys(texts))
