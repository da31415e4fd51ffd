"""What tokenisers and digit embeddings make of numbers, with no training and no generation."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from statistics import fmean
from typing import Any, ClassVar, NamedTuple

import numpy as np

from numeracy.analysis.claims import Claim, Effect, Scale, rows_of
from numeracy.analysis.intervals import Estimate
from numeracy.digits.aggregators import AGGREGATORS
from numeracy.digits.numerals import Floats, Numerals
from numeracy.experiments.experiment import Experiment
from numeracy.models.catalogue import (
    BART_BASE,
    FLAN_BASE,
    FLAN_LARGE,
    FLAN_SMALL,
    SUGGESTED,
    model_title,
)
from numeracy.models.checkpoint import locate
from numeracy.runs.plan import Plan, Selection
from numeracy.runs.spec import Computation, Figure, RunSpec
from numeracy.runs.store import Row, Run
from numeracy.wording import listed

# Part of a run's name. Raise it with any change to an aggregator or to F1.
VERSION = 1
KS = (1, 5, 10, 20)
NUMBER_SETS: dict[str, Callable[[], Iterable[int | str]]] = {
    **{f"{n} digit": partial(range, 10 ** (n - 1), 10**n) for n in range(2, 7)},
    "mixed lengths": partial(range, 10_000),
    "decimals": lambda: (f"{n // 100}.{n % 100:02}" for n in range(10_000)),
}
TITLES = {
    "talk": "The talk's weights",
    "powers-of-two": "Its powers of two alone",
    "triangular": "Its triangular part alone",
    "powers-of-ten": "Powers of ten",
    "sum": "Sum",
    "mean": "Mean",
    "max": "Max",
    "min": "Min",
    "median": "Median",
    "odometer": "Odometer (ours)",
    "scalar-control": "Value times one vector (control)",
}
_RANDOM, _ON_RANDOM, _RANDOM_WIDTH = "-random-control", ("talk", "odometer"), 768
_SHOWN = ("199", "200", "1234", "1235", "2019", "2132", "73.9", "9.41", "623359", "623,359")


class Size(NamedTuple):
    models: Sequence[str]
    sets: tuple[str, ...]


_WHOLE = Size((FLAN_BASE, FLAN_LARGE, BART_BASE), tuple(NUMBER_SETS))
SIZES = {"smoke": Size([FLAN_SMALL], ("2 digit", "3 digit")), "cpu": _WHOLE, "paper": _WHOLE}


@dataclass(frozen=True)
class KnnF1(Computation):
    """One aggregator's kNN F1 on each set of numbers. With no model, the embeddings are random."""

    aggregator: str
    sets: tuple[str, ...]
    model: str | None = None

    experiment = "knn"
    columns: ClassVar[Mapping[str, type]] = {"set": str, "n": int, "k": int, "f1": float}

    @property
    def method(self) -> str:
        return self.aggregator if self.model else self.aggregator + _RANDOM

    @property
    def settings(self) -> dict[str, Any]:
        return {"sets": list(self.sets), "ks": list(KS), "version": VERSION}

    def rows(self) -> list[Row]:
        from numeracy.digits.knn import f1_scores

        embeddings, rows = _digit_embeddings(self.model), []
        for name in self.sets:
            numbers = _numerals(name)
            scores = f1_scores(numbers, embeddings, AGGREGATORS[self.aggregator], KS)
            about: Row = {"set": name, "n": len(numbers.lengths)}
            rows += [about | {"k": k, "f1": round(f1, 6)} for k, f1 in zip(KS, scores, strict=True)]
        return rows

    @classmethod
    def figures(cls, run: Run) -> Iterator[Figure]:
        for row in run.rows():
            yield Figure(cls.experiment, row["set"], row["n"], f"f1@{row['k']}", row["f1"])


@dataclass(frozen=True)
class Geometry(Computation):
    """A model's ten digit embeddings, as points in the ten dimensions that they span.

    That keeps their lengths and angles, which is enough to draw any weighted sum, and no weight.
    """

    model: str

    experiment = "digit_geometry"
    method = "spanned"
    columns: ClassVar[Mapping[str, type]] = {"digit": int, "point": object}

    @property
    def settings(self) -> dict[str, Any]:
        return {}

    def rows(self) -> list[Row]:
        from numeracy.digits.knn import spanned

        points = spanned(_digit_embeddings(self.model))
        return [{"digit": i, "point": point.round(6).tolist()} for i, point in enumerate(points)]


@dataclass(frozen=True)
class Splits(Computation):
    """The pieces into which a model's tokeniser cuts each number that follows a space."""

    model: str

    experiment = "splits"
    method = "subword"
    columns: ClassVar[Mapping[str, type]] = {"number": str, "pieces": object}

    @property
    def settings(self) -> dict[str, Any]:
        return {"shown": list(_SHOWN)}

    def rows(self) -> list[Row]:
        from numeracy.models.loading import load_tokenizer

        tokenizer = load_tokenizer(locate(self.model, SUGGESTED))
        numbers = list(dict.fromkeys([*map(str, range(10_000)), *_SHOWN]))
        encoded = tokenizer([f" {n}" for n in numbers], add_special_tokens=False)["input_ids"]
        piece = cache(lambda token: tokenizer.decode([token]).strip())
        return [
            {"number": number, "pieces": list(filter(None, map(piece, tokens)))}
            for number, tokens in zip(numbers, encoded, strict=True)
        ]


def _digit_embeddings(model: str | None) -> Floats:
    from numeracy.models.embeddings import digit_embeddings

    if model is None:
        return np.random.default_rng(0).standard_normal((10, _RANDOM_WIDTH))
    return digit_embeddings(locate(model, SUGGESTED))


@cache
def _numerals(name: str) -> Numerals:
    return Numerals.of(NUMBER_SETS[name]())


def models(selection: Selection) -> Sequence[str]:
    return selection.models(SIZES[selection.profile].models)


def plan(selection: Selection) -> Iterator[RunSpec]:
    sets = SIZES[selection.profile].sets
    for model in models(selection):
        yield from (Splits(model), Geometry(model))
        yield from (KnnF1(aggregator, sets, model) for aggregator in TITLES)
    yield from (KnnF1(aggregator, sets) for aggregator in _ON_RANDOM)


def _effect_of_weights(plan: Plan) -> Iterator[Effect]:
    """Every number is scored, so the range over models and lengths stands for an interval."""
    chosen, sets = models(plan.selection), SIZES[plan.selection.profile].sets
    specs = [KnnF1(aggregator, sets, model) for model in chosen for aggregator in ("talk", "sum")]
    if all(map(plan.run, specs)):
        rows = rows_of(plan, specs)
        rows = rows[(rows["k"] == 10) & rows["set"].str.endswith(" digit")]
        f1 = rows.pivot(index=["model", "set"], columns="method", values="f1")
        gains = list(100 * (f1["talk"] - f1["sum"]))
        names = listed(map(model_title, chosen))
        found = Estimate(fmean(gains), min(gains), max(gains), len(gains))
        yield Effect(
            found,
            Scale.TALK,
            ", ".join(chosen),
            f"{names} (the interval is the range over them and over lengths)",
            parts=f"F1 is {f1['talk'].mean():.2f} with weights and {f1['sum'].mean():.2f} without"
            f", on numbers of {f1.index[0][1][0]} to {f1.index[-1][1][0]} digits",
            note="This is no accuracy, and does not show that a model gains from the vector.",
        )


EXPERIMENT = Experiment(
    plan,
    stores={kind.experiment: kind for kind in (KnnF1, Geometry, Splits)},
    titles=TITLES | {name + _RANDOM: TITLES[name] for name in _ON_RANDOM},
    claims=[
        Claim(
            "knn",
            "weighting the digits",
            "A weighted sum of digit embeddings keeps close numbers close",
            "how many of a number's neighbours stay its neighbours, compared with a plain sum",
            1,
            _effect_of_weights,
            "digit_aggregation",
            is_remedy=False,
            unit="hundredths of kNN F1",
        )
    ],
)
