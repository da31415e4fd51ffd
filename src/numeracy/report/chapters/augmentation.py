"""More examples of the same templates, against as many of other templates."""

from collections.abc import Callable, Iterator
from functools import reduce
from operator import add
from statistics import fmean
from typing import Any, NamedTuple

from numeracy.data.views import OPERATIONS, VIEWS
from numeracy.report import markup
from numeracy.report.arms import CHANCE, changed, finding, in_words, units
from numeracy.report.comparison import sizes, view_table
from numeracy.report.context import Section, training_runs
from numeracy.report.effects import Effect, Scale
from numeracy.report.markup import Html, TableRow
from numeracy.report.scores import scores_of
from numeracy.report.seeds import BySeed, Figures, by_seed, change_of, means, outcomes
from numeracy.report.stats import Estimate
from numeracy.report.talk import short_name
from numeracy.runs.augmentation import LARGER, UNTRAINED, arms
from numeracy.runs.evidence import Evidence

_TITLES = {
    UNTRAINED: "Untrained",
    "base": "Base",
    "scaled": "Scaled",
    "diversified": "Diversified",
    "diversified-svamp": "SVAMP",
}
# Each pair is an arm, and the arm that it is measured against.
_CONTRASTS = (("scaled", "base"), ("diversified", "scaled"), ("diversified-svamp", "scaled"))
_NEEDED = ("base", "scaled", "diversified")
_CORRECT = "correct_fermat"


class _Study(NamedTuple):
    """One model's arms, all on the same seeds. `planned` counts the profile's seeds."""

    model: str
    arms: dict[str, BySeed]
    planned: int

    @property
    def name(self) -> str:
        return short_name(self.model)

    @property
    def seeds(self) -> list[int]:
        return list(self.arms["base"])

    @property
    def contrasts(self) -> list[tuple[str, str]]:
        return [pair for pair in _CONTRASTS if pair[0] in self.arms]

    @property
    def larger(self) -> list[str]:
        return [name for name in LARGER if name in self.arms]

    @property
    def units(self) -> str:
        return f"{self.name}: {units(self.seeds)}"

    def change(self, arm: str, against: str, **where: object) -> Estimate | None:
        before, after = (
            outcomes({seed: s.items for seed, s in self.arms[name].items()}, _CORRECT, **where)
            for name in (against, arm)
        )
        return change_of(before, after)


def _studies(evidence: Evidence) -> list[_Study]:
    studies, bases = [], evidence.profile.bases()
    for model in dict.fromkeys(base.model for base in bases):
        asked = [arms(base) | {"base": base} for base in bases if base.model == model]
        found = {name: by_seed(evidence, (each[name] for each in asked)) for name in asked[0]}
        seeds = sorted(set.intersection(*(set(found[name]) for name in _NEEDED)))
        if not seeds:
            continue
        if UNTRAINED not in found and (
            zero := scores_of(evidence, evidence.profile.headline(model))
        ):
            found[UNTRAINED] = dict.fromkeys(seeds, zero)
        whole = [name for name in _TITLES if found.get(name, {}).keys() >= set(seeds)]
        kept = {name: {seed: found[name][seed] for seed in seeds} for name in whole}
        studies.append(_Study(model, kept, len(asked)))
    return studies


def _of_studies(show: Callable[[_Study], Html]) -> Section:
    def section(evidence: Evidence) -> Html:
        nothing = markup.paragraph(
            "Not run: this folder of runs has no seed with all the talk's arms."
        )
        return reduce(add, map(show, studies)) if (studies := _studies(evidence)) else nothing

    return section


def _records(runs: BySeed) -> list[dict[str, Any]]:
    return [record for s in runs.values() if (record := s.run.manifest.get("training"))]


@_of_studies
def overview(study: _Study) -> Html:
    rows: list[TableRow] = []
    for name, runs in study.arms.items():
        facts = ["0"] * 3
        if records := _records(runs):
            counts = [
                (r["settings"]["examples"], r["templates_trained"], r["last_step"]) for r in records
            ]
            facts = [f"{fmean(column):,.0f}" for column in zip(*counts, strict=True)]
        (overall,) = means(runs, lambda scores: {"All": scores.overall("fermat")}, ["All"])
        rows.append((_TITLES[name], [*facts, markup.estimate(overall)]))
    lacking = "Not run: this folder of runs lacks it for these seeds."
    rows += [(title, lacking) for name, title in _TITLES.items() if name not in study.arms]
    return markup.table(
        f"{study.units}. Measured accuracy is in percent, by the authors' scorer, on all "
        f"{overall.n if overall else 0:,} FERMAT items.",
        "Arm",
        ["Examples", "Templates", "Steps", "Accuracy"],
        rows,
    )


@_of_studies
def verdict(study: _Study) -> Html:
    lines = []
    for arm, against in study.contrasts:
        if found := study.change(arm, against):
            said = f": {finding(found)}" * (len(study.seeds) == study.planned)
            lines.append(f"{_contrast(arm, against)} is {in_words(found)}{said}.")
    missing = study.planned - len(study.seeds)
    unfinished = f" {missing} of {study.planned} seeds are not run yet, so there is no verdict."
    return markup.paragraph(f"{study.units}.{unfinished * bool(missing)}") + markup.bullets(lines)


def _contrast(arm: str, against: str) -> str:
    return f"{_TITLES[arm]} minus {_TITLES[against]}"


def _sections(
    study: _Study, by: str, columns: list[str], figures: Figures
) -> dict[str, list[TableRow]]:
    found = {name: means(runs, figures, columns) for name, runs in study.arms.items()}
    accuracies: list[TableRow] = [(_TITLES[n], list(map(markup.estimate, found[n]))) for n in found]
    differences: list[TableRow] = []
    for arm, against in study.contrasts:
        cells = [changed(study.change(arm, against, **{by: column})) for column in columns]
        differences.append((_contrast(arm, against), cells))
    return {"Accuracy": [*accuracies, sizes(found["base"])], "Paired differences": differences}


def _caption(study: _Study) -> str:
    return f"{study.units}. Measured, in percent, by the authors' scorer. {CHANCE}"


@_of_studies
def by_view(study: _Study) -> Html:
    sections = _sections(study, "view", list(VIEWS), lambda s: s.by_view("fermat"))
    return view_table(_caption(study), sections)


@_of_studies
def by_operation(study: _Study) -> Html:
    sections = _sections(study, "operation", list(OPERATIONS), lambda s: s.by_operation("fermat"))
    return markup.table(_caption(study), "Operation", list(OPERATIONS), sections, kind="wide")


@_of_studies
def operation_mix(study: _Study) -> Html:
    rows: list[TableRow] = []
    for name in study.larger:
        counts = [record["operations"] for record in _records(study.arms[name])]
        shares = [fmean(100 * c.get(o, 0) / sum(c.values()) for c in counts) for o in OPERATIONS]
        rows.append((_TITLES[name], [f"{s:.1f}" for s in (*shares, 100 - sum(shares))]))
    caption = f"{study.name}: each operation's share of the training examples, in percent."
    return markup.table(caption, "Arm", [*OPERATIONS, "Others"], rows)


@_of_studies
def provenance(study: _Study) -> Html:
    return training_runs(
        [scores.run for name in study.larger for scores in study.arms[name].values()]
    )


def of_diversity(evidence: Evidence) -> Iterator[Effect]:
    for study in _studies(evidence):
        if len(study.seeds) == study.planned and (found := study.change("diversified", "scaled")):
            scale = Scale.of_training(study.model, evidence.profile.name)
            yield Effect(found, scale, f"{study.name} on FERMAT", study.planned)
