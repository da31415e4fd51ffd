"""What every chapter says about where its figures come from."""

from collections.abc import Callable, Iterable
from datetime import datetime
from typing import Any

from numeracy.report import markup
from numeracy.report.markup import Html, TableRow
from numeracy.runs.evidence import Evidence
from numeracy.runs.store import Run
from numeracy.training.api import development_accuracy

Section = Callable[[Evidence], Html]

_NOT_RUN = markup.paragraph("Not run: this folder of runs lacks the experiment. A rerun adds it.")


def banner(evidence: Evidence) -> Html:
    """Which profile the page shows. It also carries the tables' styles."""
    profile = evidence.profile
    kind = "banner warning" if profile.name == "smoke" else "banner"
    text = f"This page shows the {profile.name} profile: {profile.about}."
    return markup.styles() + markup.paragraph(text, kind)


def needs(experiment: str) -> Callable[[Section], Section]:
    """Makes a section say "not run" where the folder of runs lacks its experiment."""

    def guard(section: Section) -> Section:
        return lambda evidence: section(evidence) if evidence.has(experiment) else _NOT_RUN

    return guard


def provenance(evidence: Evidence, experiment: str) -> Html:
    """The profile's runs of one experiment."""
    if not evidence.has(experiment):
        return _NOT_RUN
    asked = (r for r in evidence.profile.requests() if r.experiment == experiment)
    runs = sorted(filter(None, map(evidence.run, asked)), key=lambda run: run.manifest["model"])
    sections: dict[str, list[TableRow]] = {}
    for run in runs:
        manifest, sittings = run.manifest, run.manifest["provenance"]
        minutes = sum(sitting["seconds"] for sitting in sittings) / 60
        engines = _distinct(f"{s['engine']} on {s['device']}" for s in sittings)
        sections.setdefault(f"{manifest['model']} at {manifest['revision'][:15]}", []).append(
            (
                ", ".join(filter(None, (manifest["method"], manifest["settings"].get("problems")))),
                [f"{manifest['items']:,}", engines, f"{minutes:.1f}", manifest["finished"][:10]],
            )
        )
    return markup.table(
        f"The runs behind this page. Decoding is greedy, so it has no seed. {machines(runs)}",
        "Method",
        ["Items", "Engine", "Minutes", "Date"],
        sections,
    )


def training_runs(runs: list[Run]) -> Html:
    """The training behind these runs."""
    sections: dict[str, list[TableRow]] = {}
    unseen = list(dict.fromkeys(n for run in runs for n in run.manifest["training"]["development"]))
    for run in runs:
        manifest, record = run.manifest, run.manifest["training"]
        times = (record["provenance"]["started"], record["finished"])
        start, end = map(datetime.fromisoformat, times)
        cells = [
            f"{development_accuracy(record, name):.1f}" if name in record["development"] else "none"
            for name in unseen
        ]
        cells += [f"{record['best_step']:,}", f"{(end - start).total_seconds() / 60:.0f}"]
        sections.setdefault(f"{manifest['model']}, {manifest['revision'][:15]}", []).append(
            (f"{manifest['method']}, seed {manifest['seed']}", [*cells, times[1][:10]])
        )
    if not runs:
        return _NOT_RUN
    return markup.table(
        "The training runs, with their measured development accuracy in percent. Minutes are by "
        f"the clock, for the sitting that finished the run. {machines(runs)}",
        "Run",
        [*(f"Unseen {name}" for name in unseen), "Step kept", "Minutes", "Date"],
        sections,
    )


def machines(runs: list[Run]) -> str:
    sittings = [sitting for run in runs for sitting in run.manifest["provenance"]]
    hardware = _distinct(map(_machine, sittings))
    libraries = _distinct(f"{n} {v}" for s in sittings for n, v in s["libraries"].items())
    return f"Hardware: {hardware}. Software: {libraries}."


def _machine(sitting: dict[str, Any]) -> str:
    processor, device = "{cpu} ({cores} cores)".format(**sitting["hardware"]), sitting.get("device")
    return processor if device in (None, "cpu") else f"{processor} with {device}"


def _distinct(texts: Iterable[str]) -> str:
    return ", ".join(dict.fromkeys(texts))
