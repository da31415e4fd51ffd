"""Trained models on held-out examples and on FERMAT, beside the talk's fine-tuned rows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import pandas as pd

from numeracy.data.views import OPERATIONS, VIEWS
from numeracy.fermat.dependency import CLASSES
from numeracy.fermat.examples import SMALL_SIZES
from numeracy.models.catalogue import TALK_MODELS
from numeracy.report import markup, plots
from numeracy.report.arms import in_words
from numeracy.report.chapters.pretrained import share
from numeracy.report.comparison import sizes, view_table
from numeracy.report.context import Section, needs, training_runs
from numeracy.report.effects import Effect, Scale
from numeracy.report.markup import Cell, Html, TableRow
from numeracy.report.scores import Scores, frame
from numeracy.report.seeds import BySeed, Figures, by_seed, means
from numeracy.report.stats import Estimate, accuracy, error_over_problems, over_seeds, student
from numeracy.report.talk import reported_table, short_name
from numeracy.runs.evidence import Evidence
from numeracy.runs.fine_tuned import HeldOut
from numeracy.runs.sheet import FINE_TUNED

_SEEDS = "A measured figure is the mean of its seeds, with a 95% interval over seeds and items."
_INTERVALS = (
    "A measured figure has its 95% interval: over items, and for a miniature over its seeds too. "
    "Each heading says how much training the measured row had."
)
_WITHIN = (
    "Original",
    "Commuted",
    "Original 1dp",
    "Integers 0 to 1000",
    "2 digit",
    "3 digit",
    "4 digit",
    "1dp random",
    "2dp random",
)
_LEAST_ITEMS = 20
# The lines of the teachers' templates on which the miniature's design was tried.
_IN_TRIALS = (5, 14, 19, 29, 37, 45, 50, 60, 68, 80, 85, 98)
_NO_MODEL = markup.paragraph(
    "Not run: a model was named, or this folder of runs lacks the miniature."
)


def _of_runs(show: Callable[[list[Scores]], Html]) -> Section:
    @needs(FINE_TUNED)
    def section(evidence: Evidence) -> Html:
        runs = list(by_seed(evidence, evidence.profile.fine_tuned()).values())
        return show(runs) if runs else _NO_MODEL

    return section


@_of_runs
def training(runs: list[Scores]) -> Html:
    records = {s.run.manifest["seed"]: s.run.manifest["training"] for s in runs}
    first = next(iter(records.values()))
    settings = first["settings"]
    counts = sorted({record["templates_trained"] for record in records.values()})
    curves = {f"Seed {seed}": record["curve"] for seed, record in records.items()}
    return markup.paragraph(
        f"Seeds {markup.listed([str(seed) for seed in records])}. Each run makes "
        f"{settings['examples']:,} examples from {' or '.join(map(str, counts))} of the "
        f"{first['templates']} templates, and takes {first['last_step']:,} steps of "
        f"{settings['batch_size']}: {settings['epochs']:g} epochs, where the talk has up to 30."
    ) + plots.curves(curves, ("loss", "dev_accuracy"))


@needs(HeldOut.experiment)
def held_out(evidence: Evidence) -> Html:
    runs = [evidence.held(HeldOut(trained)) for trained in evidence.profile.trained]
    frames = [frame(run) for run in runs if run]
    if not frames:
        return _NO_MODEL
    sets = {
        unseen: [items[items["unseen"] == unseen] for items in frames]
        for unseen in frames[0]["unseen"].unique()
    }
    if evidence.profile.trained[0].templates == "expert":
        untouched = [part[~part["template"].isin(_IN_TRIALS)] for part in sets["templates"]]
        sets["templates, none from the trials"] = untouched
    rows: list[TableRow] = []
    for unseen, parts in sets.items():
        found = [_mean(parts), *(_mean([p[p["size"] == s] for p in parts]) for s in SMALL_SIZES)]
        rows += [(unseen.capitalize(), [markup.estimate(e, top=100) for e in found]), sizes(found)]
    return markup.table(
        f"Measured test accuracy in percent, by the strict scorer. {_SEEDS} n is for one seed.",
        "Unseen",
        ["All", *map(str.capitalize, SMALL_SIZES)],
        rows,
        groups=["", *["Sums and differences"] * (len(SMALL_SIZES) - 1), ""],
    )


def _mean(parts: list[pd.DataFrame]) -> Estimate | None:
    found = [accuracy(part["correct_strict"]) for part in parts if len(part)]
    return over_seeds(found) if found else None


def _by_model(evidence: Evidence) -> dict[str, BySeed]:
    asked = [*evidence.profile.fine_tuned(), *evidence.profile.larger]
    models = dict.fromkeys(request.model for request in asked)
    return {m: by_seed(evidence, (r for r in asked if r.model == m)) for m in models}


def by_view(evidence: Evidence) -> Html:
    sections = _beside_the_talk(evidence, "view", list(VIEWS), lambda s: s.by_view("fermat"))
    return view_table(f"Accuracy in percent, by the authors' scorer. {_INTERVALS}", sections)


def by_operation(evidence: Evidence) -> Html:
    return markup.table(
        f"Accuracy over all views in percent, by the authors' scorer. {_INTERVALS}",
        "Operation",
        list(OPERATIONS),
        _beside_the_talk(
            evidence, "operation", list(OPERATIONS), lambda s: s.by_operation("fermat")
        ),
    )


def _beside_the_talk(
    evidence: Evidence, by: str, columns: Sequence[str], figures: Figures
) -> dict[str, list[TableRow]]:
    table = reported_table(f"fermat_{by}s")
    reported = table[table["setting"] == "fine-tuned"].set_index(["model", by])["accuracy"]
    measured, sections = _by_model(evidence), dict[str, list[TableRow]]()
    for model in dict.fromkeys(
        [*(TALK_MODELS[n] for n in reported.index.unique("model")), *measured]
    ):
        title = name = short_name(model)
        rows: list[TableRow] = []
        if name in reported.index:
            rows.append(("Reported", [markup.percent(reported[name, c]) for c in columns]))
        if runs := measured.get(model):
            found = means(runs, figures, columns)
            rows += [("Measured", list(map(markup.estimate, found))), sizes(found)]
            title += f": {share(next(iter(runs.values())))}"
        else:
            why = (
                "this folder of runs lacks it"
                if model in measured
                else "this profile does not train it"
            )
            rows.append(("Measured", f"Not run: {why}."))
        sections[title] = rows
    return sections


def _by_class(items: pd.DataFrame) -> dict[str, Estimate]:
    groups = {str(name): group for name, group in items.groupby("dependency")}
    return {
        name: accuracy(groups[name]["correct_fermat"], groups[name]["index"])
        for name in CLASSES
        if name in groups
    }


@_of_runs
def dependency(runs: list[Scores]) -> Html:
    key = " ".join(f"{name}: {meaning}." for name, meaning in CLASSES.items())
    return plots.bars(
        _by_class(pd.concat([scores.items for scores in runs], ignore_index=True)),
        "Measured accuracy by the authors' scorer, over all views and seeds. n counts an item once "
        f"for each seed; the 95% intervals take problems as the units. {key}",
    )


@_of_runs
def dependency_within_views(runs: list[Scores]) -> Html:
    items = pd.concat([scores.items for scores in runs], ignore_index=True)

    def cell(found: Estimate | None) -> Cell:
        if found is None or found.n < _LEAST_ITEMS * len(runs):
            return Cell("", f"n = {found.n if found else 0}")
        shown = markup.estimate(found)
        return replace(shown, below=f"{shown.below}\nn = {found.n:,}")

    rows: list[TableRow] = []
    for view in _WITHIN:
        found = _by_class(items[items["view"] == view])
        rows.append((view, [cell(found.get(name)) for name in CLASSES]))
    return markup.table(
        "The same within single views, in percent. A class with fewer than "
        f"{_LEAST_ITEMS} items a seed shows only its n.",
        "View",
        list(CLASSES),
        rows,
    )


def provenance(evidence: Evidence) -> Html:
    return training_runs([s.run for runs in _by_model(evidence).values() for s in runs.values()])


def overlap_gain(items: pd.DataFrame) -> tuple[float, pd.Series] | None:
    """Exact minus the other classes, in points, and what each item adds to its error.

    Items are compared only within one view and operation. It is a regression with a constant for
    each such stratum, which gives the strata Mantel and Haenszel's weights.
    """
    both = items.assign(exact=items["dependency"] == "Exact").set_index("index")
    columns = ["exact", "correct_fermat"]
    centred = both[columns] - both.groupby(["view", "operation"])[columns].transform("mean")
    exact, right = centred["exact"], 100 * centred["correct_fermat"]
    if not (weight := (exact**2).sum()):
        return None
    gain = float((exact * right).sum() / weight)
    return gain, exact * (right - gain * exact) / weight


def of_overlap(evidence: Evidence) -> Iterator[Effect]:
    """Its interval counts the spread of seeds, so a model needs several."""
    for model, runs in _by_model(evidence).items():
        items = [scores.items for scores in runs.values()]
        if len(found := list(filter(None, map(overlap_gain, items)))) > 1:
            gains, residuals = zip(*found, strict=True)
            mean = student(gains, len(items[0]), error=error_over_problems(residuals))
            scale = Scale.of_training(model, evidence.profile.name)
            tested_on = f"{short_name(model)} on FERMAT"
            yield Effect(mean, scale, tested_on, len(gains))


def overlap(evidence: Evidence) -> Html:
    lines = [f"{each.tested_on}: {in_words(each.estimate)}." for each in of_overlap(evidence)]
    said = "Measured, Exact minus the other classes, with its 95% interval over seeds and items:"
    return markup.paragraph(said if lines else "Not run: this needs several seeds.") + (
        markup.bullets(lines)
    )
