"""Training with each kind of bootstrapped question, against as many originals."""

from collections.abc import Callable, Iterator
from functools import reduce
from operator import add
from statistics import fmean
from typing import NamedTuple

from numeracy.bootstrap.course import ORIGINAL
from numeracy.report import markup, plots
from numeracy.report.arms import (
    CHANCE,
    beside_baseline,
    columns_of,
    finding,
    in_words,
    units,
    unlike_arithmetic,
)
from numeracy.report.chapters.bootstrap import TITLES
from numeracy.report.context import Section, training_runs
from numeracy.report.effects import Effect, Scale
from numeracy.report.markup import Cell, Html, TableRow
from numeracy.report.seeds import Frames, change_of, outcomes, whole_arms
from numeracy.report.stats import Estimate
from numeracy.report.talk import short_name
from numeracy.runs.bootstrapped import ARMS, Bootstrapped, Course, yield_study
from numeracy.runs.evidence import Evidence
from numeracy.runs.store import Run
from numeracy.training.recipe import FROM_SCRATCH

_TITLES = {ORIGINAL: "Originals only", **TITLES, "all": "All four"}
_DATA = {"builtin": "the built-in templates", "gsm8k": "GSM8K"}
_RIGHT = "correct_strict"


class _Study(NamedTuple):
    """One model on one course. `held` has the arms that the store holds for every seed."""

    evidence: Evidence
    model: str
    course: Course
    asked: dict[str, list[Bootstrapped]]
    held: dict[str, Frames]

    @property
    def name(self) -> str:
        return f"{short_name(self.model)} on {_DATA[self.course.name]}"

    @property
    def about(self) -> str:
        first, seeds = self.asked[ORIGINAL][0], list(self.held[ORIGINAL])
        return (
            f"{self.name}, with {first.trained.recipe.examples:,} examples in each arm: "
            f"{units(seeds)}"
        )

    @property
    def test_sets(self) -> list[str]:
        return list(next(iter(self.held[ORIGINAL].values()))["test_set"].unique())

    def runs(self, arm: str) -> list[Run]:
        return list(filter(None, map(self.evidence.held, self.asked[arm])))

    def forward_gain(self, arm: str) -> Estimate | None:
        found = (self.held.get(name, {}) for name in (ORIGINAL, arm))
        before, after = (outcomes(each, _RIGHT, test_set="forward") for each in found)
        return change_of(before, after, len(ARMS) - 1)


def _studies(evidence: Evidence) -> Iterator[_Study]:
    groups: dict[tuple[str, Course], dict[str, list[Bootstrapped]]] = {}
    for request in evidence.profile.bootstrap_arms():
        arms = groups.setdefault((request.model, request.trained.course), {})
        arms.setdefault(request.method, []).append(request)
    for (model, course), asked in groups.items():
        yield _Study(evidence, model, course, asked, whole_arms(evidence, asked, ORIGINAL))


def _of_studies(show: Callable[[_Study], Html]) -> Section:
    def section(evidence: Evidence) -> Html:
        shown = [
            show(study)
            if len(study.held) > 1
            else markup.paragraph(f"Not run: this folder of runs lacks {study.name}.")
            for study in _studies(evidence)
        ]
        return reduce(add, shown) if shown else markup.paragraph("Not run: a model was named.")

    return section


def kinds(evidence: Evidence) -> Html:
    courses = dict.fromkeys(r.trained.course for r in evidence.profile.bootstrap_arms())
    sections: dict[str, list[TableRow]] = {}
    for course in courses:
        for row in run.rows() if (run := evidence.held_study(yield_study(course))) else ():
            counts = dict(row["outcomes"])
            total, kept = sum(counts.values()), counts.pop("", 0)
            lines: list[TableRow] = []
            if row["example"]:
                lines.append(("Example", [Cell(text, kind="quoted") for text in row["example"]]))
            causes = "; ".join(f"{n:,}: {why}" for why, n in counts.items())
            title = f"{TITLES[row['kind']]} on {_DATA[course.name]}: kept {kept:,} of {total:,}"
            sections[title] = [*lines, ("Rejected", causes or "none")]
    if not sections:
        return markup.paragraph("Not run: this folder of runs lacks the arms' new questions.")
    return markup.table(
        f"Measured yields. {evidence.profile.writer} wrote the solutions and rephrasings, and "
        "rules made the backward questions.",
        "",
        ["Question", "Response"],
        sections,
        kind="prose",
    )


@_of_studies
def results(study: _Study) -> Html:
    def rows(measure: str) -> list[TableRow]:
        arms = columns_of(
            study.held, lambda f: [outcomes(f, measure, test_set=name) for name in study.test_sets]
        )
        return beside_baseline(arms, {arm: _TITLES[arm] for arm in study.asked})

    lines, count = [], len(ARMS) - 1
    for arm in (arm for arm in study.held if arm != ORIGINAL):
        if gain := study.forward_gain(arm):
            runs = study.runs(arm)
            new = fmean(run.manifest["new_examples"] for run in runs)
            said = f": {finding(gain)}" * (len(runs) > 1)
            lines.append(f"{_TITLES[arm]}, with {new:,.0f} new examples: {in_words(gain)}{said}.")
    caveat = unlike_arithmetic({_TITLES[arm]: study.runs(arm) for arm in study.held})
    return (
        markup.table(
            f"{study.about}. Measured, in percent: the originals' level, and each change from it. "
            f"{CHANCE}{caveat}",
            "Training data",
            [name[0].upper() + name[1:] for name in study.test_sets],
            {"Accuracy, strict": rows(_RIGHT), "Digit match": rows("digit_match")},
        )
        + markup.paragraph(
            f"The change on forward questions. With several seeds, its interval is widened for the "
            f"{count} arms. One seed gives no verdict."
        )
        + markup.bullets(lines)
    )


@_of_studies
def diversity(study: _Study) -> Html:
    run = study.evidence.held_study(yield_study(study.course))
    if run is None:
        return markup.paragraph("Not run: this folder of runs lacks the diversity gains.")
    gains = {row["kind"]: row["diversity_gain"] for row in run.rows()}
    panels = {}
    for name in ("forward", "unseen wordings"):
        found = {arm: outcomes(f, _RIGHT, test_set=name) for arm, f in study.held.items()}
        panels[name.capitalize()] = {
            _TITLES[arm]: (fmean(own), change)
            for arm in found
            if (own := [gains[kind] for kind in ARMS[arm] if gains[kind] is not None])
            and (change := change_of(found[ORIGINAL], found[arm]))
        }
    return plots.gains(
        panels,
        f"{study.about}. Diversity gain is a new sample's mean squared distance to the nearest "
        f"original, by {run.manifest['settings']['embedder']}. A sample is a question with its "
        "response. All four has the mean of its kinds.",
    )


@_of_studies
def provenance(study: _Study) -> Html:
    return training_runs([run for arm in study.held for run in study.runs(arm)])


def of_all_kinds(evidence: Evidence) -> Iterator[Effect]:
    """The paper's model has seven billion weights, so no run here is at its scale."""
    for study in _studies(evidence):
        if found := study.forward_gain("all"):
            scale = Scale.MINIATURE if study.model in FROM_SCRATCH else Scale.SHORT
            yield Effect(found, scale, study.name, len(study.held[ORIGINAL]))
