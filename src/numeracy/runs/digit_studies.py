"""What a model's tokeniser and digit embeddings make of numbers, with no training or generation."""

from collections.abc import Callable, Iterable
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any

from numeracy.models.catalogue import SUGGESTED
from numeracy.models.checkpoint import locate
from numeracy.runs.store import Row
from numeracy.runs.studies import Study

if TYPE_CHECKING:
    from numeracy.digits.numerals import Floats, Numerals

KNN, GEOMETRY, SPLITS = "knn", "digit_geometry", "splits"
# Part of a study's name. Raise it with any change to an aggregator or to F1.
VERSION = 1
KS = (1, 5, 10, 20)
NUMBER_SETS: dict[str, Callable[[], Iterable[int | str]]] = {
    **{f"{n} digit": partial(range, 10 ** (n - 1), 10**n) for n in range(2, 7)},
    "mixed lengths": partial(range, 10_000),
    "decimals": lambda: (f"{n // 100}.{n % 100:02}" for n in range(10_000)),
}
RECORDED = {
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
RANDOM = "-random-control"
_WITH_RANDOM = ("talk", "odometer")
_RANDOM_WIDTH = 768
SHOWN = ("199", "200", "1234", "1235", "2019", "2132", "73.9", "9.41", "623359", "623,359")


def knn_studies(model: str | None, sets: tuple[str, ...]) -> dict[str, Study]:
    """By aggregator. With no model, the embeddings are random."""
    settings = {"sets": list(sets), "ks": list(KS), "version": VERSION}
    return {
        name: Study(
            KNN, name + RANDOM * (model is None), settings, partial(_f1s, model, name, sets), model
        )
        for name in (RECORDED if model else _WITH_RANDOM)
    }


def geometry_study(model: str) -> Study:
    return Study(GEOMETRY, "spanned", {}, partial(_geometry, model), model)


def splits_study(model: str) -> Study:
    return Study(SPLITS, "subword", {"shown": list(SHOWN)}, partial(_splits, model), model)


def _embeddings(model: str | None) -> "Floats":
    import numpy as np

    from numeracy.models.embeddings import digit_embeddings

    if model is None:
        return np.random.default_rng(0).standard_normal((10, _RANDOM_WIDTH))
    return digit_embeddings(locate(model, SUGGESTED))


@lru_cache(maxsize=len(NUMBER_SETS))
def _numerals(name: str) -> "Numerals":
    from numeracy.digits.numerals import Numerals

    return Numerals.of(NUMBER_SETS[name]())


def _f1s(model: str | None, aggregator: str, sets: tuple[str, ...]) -> list[Row]:
    from numeracy.digits.aggregators import AGGREGATORS
    from numeracy.digits.knn import f1_scores

    embeddings, rows = _embeddings(model), []
    for name in sets:
        numbers = _numerals(name)
        scores = f1_scores(numbers, embeddings, AGGREGATORS[aggregator], KS)
        about: dict[str, Any] = {"set": name, "n": len(numbers.lengths)}
        rows += [about | {"k": k, "f1": round(f1, 6)} for k, f1 in zip(KS, scores, strict=True)]
    return rows


def _geometry(model: str) -> list[Row]:
    """Their lengths and angles: enough to draw any weighted sum, and no weight of the model."""
    from numeracy.digits.knn import spanned

    points = spanned(_embeddings(model))
    return [{"digit": i, "point": point.round(6).tolist()} for i, point in enumerate(points)]


def _splits(model: str) -> list[Row]:
    """Each number as it is split after a space."""
    from numeracy.models.loading import load_tokenizer

    tokenizer = load_tokenizer(locate(model, SUGGESTED))
    numbers = list(dict.fromkeys([*map(str, range(10_000)), *SHOWN]))
    encoded = tokenizer([f" {number}" for number in numbers], add_special_tokens=False)["input_ids"]
    piece = lru_cache(maxsize=None)(lambda token: tokenizer.decode([token]).strip())
    return [
        {"number": number, "pieces": list(filter(None, map(piece, tokens)))}
        for number, tokens in zip(numbers, encoded, strict=True)
    ]
