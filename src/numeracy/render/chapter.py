"""The parts that every chapter has: its banner, its verdicts and its provenance."""

import json
from collections import defaultdict
from importlib.resources import files
from typing import Any

import pandas as pd

from numeracy.models.catalogue import marked, model_title
from numeracy.render import markup
from numeracy.render.display import show
from numeracy.render.markup import Html
from numeracy.render.titles import title_of
from numeracy.runs.plan import PROFILES, Plan
from numeracy.wording import counted, listed

_MOST_ARMS_NAMED = 6


def banner(plan: Plan) -> Html:
    """Which profile the page shows, and what of it is not run."""
    profile, by_cause = plan.selection.profile, defaultdict[str, dict[str, list[str]]](dict)
    for spec, cause in plan.not_run():
        what = model_title(spec.model) if spec.model else spec.experiment
        by_cause[cause].setdefault(what, []).append(f"{spec.experiment} {spec.method}")
    has_runs, lines = {run.manifest["model"] for run in plan.own_runs()} - {None}, []
    for cause, arms in by_cause.items():
        is_partial = {model_title(model) for model in has_runs}
        names = (
            f"{what} ({_some(own)})" if what in is_partial else what for what, own in arms.items()
        )
        lines.append(f"Not run: {listed(names)}. {cause[0].upper()}{cause[1:]}.")
    for own in dict.fromkeys(added.selection.profile for added in plan.added):
        lines.append(
            f'Rows marked "{marked("", own).strip()}" are from your own runs: {PROFILES[own]}.'
        )
    said = f"This page shows the {profile} profile: {PROFILES[profile]}."
    if profile == "smoke" or plan.added:  # what a reader must not miss
        return sum(map(markup.paragraph, lines), markup.paragraph(said, "banner warning"))
    summary = "About the runs on this page" + (", and those that are missing" if lines else "")
    return markup.folded(summary, sum(map(markup.paragraph, lines), markup.paragraph(said)))


def _some(names: list[str]) -> str:
    distinct = list(dict.fromkeys(names))
    rest = len(distinct) - _MOST_ARMS_NAMED
    return ", ".join(distinct[:_MOST_ARMS_NAMED]) + (f" and {rest} more" if rest > 0 else "")


def commands(chapter: str, runs: pd.DataFrame) -> Html:
    """How to regenerate a chapter, and what its runs took. `runs` is their provenance."""
    trainings = runs["manifest"].map(
        lambda m: json.dumps([m.get("training", {}).get("settings"), m["settings"].get("design")])
    )
    minutes = runs["minutes"].sum() + runs["training_minutes"][~trainings.duplicated()].sum()
    trunks = runs["manifest"].map(lambda m: json.dumps(m.get("trunk", {}).get("settings")))
    minutes += runs["trunk_minutes"][~trunks.duplicated()].sum()
    took = (
        f"{minutes / 60:.0f} hours" if minutes > 90 else counted(max(round(minutes), 1), "minute")
    )
    cost = f" The runs on this page took about {took} on the machines that made them." * len(
        runs[:1]
    )
    rerun = f"numeracy book --rerun --only {chapter}"
    return (
        markup.paragraph(
            "This command computes the chapter's runs again, and shows yours beside ours. It "
            f"resumes if you stop it, and with --dry-run it only estimates the time.{cost}"
        )
        + markup.code(rerun)
        + markup.paragraph(
            "This one only checks that the notebook runs on your machine, in a few minutes. It "
            "uses a handful of problems, so its figures mean nothing."
        )
        + markup.code(f"papermill notebooks/{chapter}.ipynb out.ipynb -p profile smoke")
    )


def provenance(runs: pd.DataFrame, plan: Plan) -> Html:
    """The table of `numeracy.provenance`, as one of trainings and one of the other runs."""
    if runs.empty:
        return markup.not_run("The runs behind this page.")
    versions = zip(runs["model"], runs["revision"], strict=True)
    models = ["No model" if pd.isna(m) else f"{m}, {revision[:15]}" for m, revision in versions]
    runs = runs.assign(model=models, name=[_name(run, plan) for run in runs.to_dict("records")])
    trained, others = runs[runs["steps"].notna()], runs[runs["steps"].isna()]
    machines = [
        ", ".join(dict.fromkeys(filter(None, runs[c].str.split(", ").explode())))
        for c in ("hardware", "software")
    ]
    shown = (
        markup.paragraph("Hardware: {}. Software: {}.".format(*machines))
        if all(machines)
        else Html()
    )
    if len(trained):
        # A model that is tested in several runs has the same record in each.
        records = trained["manifest"].map(
            lambda m: json.dumps([m["training"]["settings"], m["settings"].get("design")])
        )
        trained = _seeds_together(trained[~records.duplicated()]).set_index(["model", "name"])
        scores = pd.DataFrame(list(trained["development"]), index=trained.index).add_prefix(
            "unseen "
        )
        sizes = trained[["examples", "steps", "step_kept", "training_minutes"]].round().astype(int)
        shown += show(
            pd.concat([scores, sizes, trained[["trained_in", "date"]]], axis=1).rename_axis(
                [None, "run"]
            ),
            "The trainings, with their measured development accuracy in percent. Minutes are by "
            "the clock, for the sitting that finished the training, and are a mean over any seeds."
            + _trunks_behind(trained),
            decimals=1,
        )
    if len(others):
        table = others.set_index(["model", "name"])[["items", "engine", "minutes", "date"]]
        shown += show(
            table.astype({"items": int}).rename_axis([None, "run"]),
            "The runs that trained nothing. Their decoding is greedy, so it has no seed.",
            decimals=1,
        )
    return shown


def _trunks_behind(trained: pd.DataFrame) -> str:
    """A sentence for each model whose rows are of branches, and so leave out their trunk."""
    trunks = trained.groupby("model", sort=False)[["trunk_examples", "trunk_minutes"]].mean()
    return "".join(
        f" The rows of {model.rpartition(', ')[0]} leave out a trunk of {examples:,.0f} examples, "
        f"which took {counted(round(minutes), 'minute')}."
        for model, examples, minutes in trunks.dropna().itertuples()
    )


def _seeds_together(trained: pd.DataFrame) -> pd.DataFrame:
    """One row for all the seeds of an arm that has no development accuracy to tell them apart."""
    arm = trained["name"].str.replace(r", seed \d+$", "", regex=True)
    arm = arm.mask(trained["development"].map(bool), trained["name"])
    groups = trained.groupby([trained["model"], arm], sort=False)
    seeds = groups["seed"].transform(lambda own: own.size).map(lambda n: counted(n, "seed"))
    together = trained.assign(
        name=trained["name"].where(seeds == "1 seed", arm + ", " + seeds),
        training_minutes=groups["training_minutes"].transform("mean"),
    )
    return together[groups.cumcount() == 0]


def _name(run: dict[Any, Any], plan: Plan) -> str:
    """What a run is, within its model."""
    is_trained = pd.notna(run["steps"])
    method = (
        title_of(run["method"], "method", plan)
        if is_trained
        else f"{run['experiment']}, {run['method']}"
    )
    on = title_of(run.get("problems"), "problems", plan) if run.get("problems") != "fermat" else ""
    weight = f"lambda {run['ce_weight']}" if pd.notna(run.get("ce_weight")) else ""
    seed = "" if pd.isna(run["seed"]) else f"seed {run['seed']}"
    trial = "a trial" if run["experiment"].endswith("_trials") else ""
    return ", ".join(filter(None, (method, on, weight, trial, seed)))


def widget(name: str, data: dict[str, Any] | None) -> Html:
    """An interactive page with its data, in which no "<" is left that could end the element."""
    if data is None:
        return markup.not_run(f"The {name}.")
    stored = json.dumps(data, separators=(",", ":")).replace("<", r"\u003c")
    page = files(__package__).joinpath("widgets", f"{name}.html").read_text("utf-8")
    return Html(f'<script type="application/json" id="{name}-data">{stored}</script>{page}')
