"""kNN F1 of the aggregators, and pictures of where they put numbers."""

from collections.abc import Callable, Iterator
from statistics import fmean

import numpy as np

from numeracy.digits.coefficients import COEFFICIENTS
from numeracy.digits.numerals import Floats, Numerals
from numeracy.report import context, markup, plots
from numeracy.report.context import needs
from numeracy.report.effects import Effect, Scale
from numeracy.report.markup import Cell, Html, TableRow
from numeracy.report.stats import Estimate
from numeracy.report.talk import short_name
from numeracy.runs.digit_studies import GEOMETRY, KNN, KS, RECORDED, geometry_study, knn_studies
from numeracy.runs.evidence import Evidence

_K = 10
_TARGET = 0.95
_RANDOM = "Random embeddings (control)"
_PLOTTED = ("odometer", "talk", "powers-of-two", "triangular", "max", "sum")
_DRAWN = ("talk", "odometer")
_THREE_DIGITS = range(100, 1000)

# By aggregator, then by set of numbers and k.
Scores = dict[str, dict[tuple[str, int], float]]


def _scores(evidence: Evidence) -> dict[str, Scores]:
    profile = evidence.profile
    return {
        short_name(model) if model else _RANDOM: {
            name: {(row["set"], row["k"]): row["f1"] for row in evidence.study(study).rows()}
            for name, study in knn_studies(model, profile.number_sets).items()
        }
        for model in (*profile.embedded, None)
    }


def _cell(f1: float) -> Cell:
    return markup.percent(f1, top=1, places=3)


def _lengths(evidence: Evidence) -> list[str]:
    return [name for name in evidence.profile.number_sets if name.endswith(" digit")]


@needs(KNN)
def by_length(evidence: Evidence) -> Html:
    sets = _lengths(evidence)
    panels = {
        model: {RECORDED[name]: [found[name][s, _K] for s in sets] for name in _PLOTTED}
        for model, found in _scores(evidence).items()
        if model != _RANDOM
    }
    return plots.f1_lines(panels, [name.split()[0] for name in sets], f"Measured F1 at k = {_K}.")


@needs(KNN)
def table(evidence: Evidence) -> Html:
    sets = evidence.profile.number_sets
    sections: dict[str, list[TableRow]] = {
        model: [(RECORDED[name], [_cell(f1[s, _K]) for s in sets]) for name, f1 in found.items()]
        for model, found in _scores(evidence).items()
    }
    rows = evidence.study(knn_studies(None, sets)["talk"]).rows()
    sections[_RANDOM].append(("n", [f"{row['n']:,}" for row in rows if row["k"] == _K]))
    return markup.table(
        f"Measured F1 at k = {_K}, from 0 to 1. Every number of a set is scored, so there is no "
        "sampling error. Mixed lengths are 0 to 9,999, and decimals are 0.00 to 99.99.",
        "Aggregator",
        [name.capitalize() for name in sets],
        sections,
    )


@needs(KNN)
def by_k(evidence: Evidence) -> Html:
    name = _lengths(evidence)[:3][-1]
    sections: dict[str, list[TableRow]] = {
        model: [(RECORDED[a], [_cell(found[a][name, k]) for k in KS]) for a in _DRAWN]
        for model, found in _scores(evidence).items()
    }
    caption = f"Measured F1 on the {name} integers, at other k."
    return markup.table(caption, "Aggregator", [f"k = {k}" for k in KS], sections)


@needs(KNN)
def findings(evidence: Evidence) -> Html:
    scores, sets = _scores(evidence), _lengths(evidence)[1:]
    real = [model for model in scores if model != _RANDOM]

    def span(aggregator: str, models: list[str]) -> list[float]:
        found = [scores[model][aggregator][s, _K] for model in models for s in sets]
        return [min(found), max(found)]

    def shown(aggregator: str, models: list[str]) -> str:
        return " to ".join(dict.fromkeys(f"{f1:.3f}" for f1 in span(aggregator, models)))

    met = "reaches" if span("odometer", real)[0] >= _TARGET else "misses"
    lengths = markup.listed([name.split()[0] for name in sets])
    return markup.paragraph(f"Measured at k = {_K}, on integers of {lengths} digits:") + (
        markup.bullets(
            [
                f"The talk's weights score {shown('talk', real)}, and a plain sum "
                f"{shown('sum', real)}.",
                f"On random embeddings the talk's weights score {shown('talk', [_RANDOM])}.",
                f"The odometer scores {shown('odometer', real)}, which {met} our aim of {_TARGET}. "
                f"On random embeddings it scores {shown('odometer', [_RANDOM])}.",
                f"The value times one vector scores {shown('scalar-control', real)}.",
            ]
        )
    )


def _of_points(show: Callable[[str, dict[str, Floats]], Html]) -> context.Section:
    @needs(GEOMETRY)
    def section(evidence: Evidence) -> Html:
        model = evidence.profile.embedded[0]
        digits = np.array([row["point"] for row in evidence.study(geometry_study(model)).rows()])
        numbers = Numerals.of(_THREE_DIGITS)
        points = {RECORDED[name]: COEFFICIENTS[name](numbers) @ digits for name in _DRAWN}
        return show(short_name(model), points)

    return section


@_of_points
def number_line(model: str, points: dict[str, Floats]) -> Html:
    def projected(found: Floats) -> Floats:
        left, spreads, _ = np.linalg.svd(found - found.mean(0), full_matrices=False)
        return np.asarray(left[:, :2] * spreads[:2])

    return plots.number_lines(
        {name: projected(found) for name, found in points.items()},
        list(_THREE_DIGITS),
        f"The numbers 100 to 999 in {model}'s embeddings, along their first two principal "
        "components. A grey line joins each number to the next. Lines that cross here need not "
        "meet in all ten dimensions.",
    )


@_of_points
def neighbours(model: str, points: dict[str, Floats]) -> Html:
    found = {}
    for name, each in points.items():
        for number in (199, 200):
            distances = np.linalg.norm(each - each[_THREE_DIGITS.index(number)], axis=1)
            nearest = np.argsort(distances, kind="stable")[1 : _K + 1]
            found[f"{name}: {number}"] = (number, sorted(_THREE_DIGITS[i] for i in nearest))
    caption = f"The {_K} nearest neighbours of 199 and of 200 among 3-digit numbers, in {model}."
    return plots.neighbours(found, caption)


@needs(KNN)
def provenance(evidence: Evidence) -> Html:
    profile, lines = evidence.profile, []
    for model in profile.embedded:
        manifest = evidence.study(knn_studies(model, profile.number_sets)["talk"]).manifest
        lines.append(f"{model} at {manifest['revision'][:15]}, on {manifest['finished'][:10]}.")
    return markup.bullets([*lines, "Random embeddings: standard normal, of width 768, seed 0."])


def of_weights(evidence: Evidence) -> Iterator[Effect]:
    """Every number is scored, so the range over models and lengths stands for an interval."""
    if not evidence.has(KNN) or not evidence.profile.embedded:
        return
    scores, sets = _scores(evidence), _lengths(evidence)
    del scores[_RANDOM]
    gains = [100 * (f["talk"][s, _K] - f["sum"][s, _K]) for f in scores.values() for s in sets]
    tested_on = f"{markup.listed(list(scores))}; the interval is the range over models and lengths"
    yield Effect(Estimate(fmean(gains), min(gains), max(gains), len(gains)), Scale.TALK, tested_on)
