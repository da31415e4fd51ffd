"""The talk's claims, each with the one contrast that judges it."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from numeracy.report import markup
from numeracy.report.chapters import (
    aggregation,
    augmentation,
    bootstrap_training,
    fine_tuning,
    knn,
    pretraining,
    zero_shot,
)
from numeracy.report.effects import Effect, Scale
from numeracy.report.markup import Cell, Html, TableRow
from numeracy.runs.evidence import Evidence


class Claim(NamedTuple):
    """`sign` is that of the contrast if the claim holds. `page` has the evidence."""

    text: str
    contrast: str
    sign: int
    effects: Callable[[Evidence], Iterator[Effect]]
    page: str
    lacking: str = "The runs that it compares are missing."


CLAIMS = (
    Claim(
        "Reformatting a number changes accuracy",
        "5.0, 5.00 or five, minus 5",
        0,
        partial(zero_shot.of_views, base="Original", views=("Fixed 1dp", "Fixed 2dp", "Worded")),
        "fermat_zero_shot.html#accuracy-by-view",
    ),
    Claim(
        "Large numbers are harder",
        "random numbers from 1,000, minus those of two digits",
        -1,
        partial(zero_shot.of_views, base="2 digit", views=("1000+ random",)),
        "fermat_zero_shot.html#accuracy-by-view",
    ),
    Claim(
        "Two-step problems are harder",
        "two steps minus one, over all views",
        -1,
        zero_shot.of_steps,
        "fermat_zero_shot.html#accuracy-by-operation",
    ),
    Claim(
        "Overlap with training helps",
        "operands seen together minus the rest, within a view and operation",
        1,
        fine_tuning.of_overlap,
        "fine_tuning.html#does-overlap-with-training-help",
    ),
    Claim(
        "Diverse templates beat more of the same",
        "Diversified minus Scaled, on FERMAT",
        1,
        augmentation.of_diversity,
        "augmentation.html#the-answer",
    ),
    Claim(
        "Bootstrapping helps",
        "all four kinds minus as many originals, on forward questions",
        1,
        bootstrap_training.of_all_kinds,
        "bootstrap.html#does-it-help-a-model",
    ),
    Claim(
        "Arithmetic-based pretraining helps",
        "both losses minus neither, after fine-tuning",
        1,
        pretraining.of_both,
        "pretraining.html#after-fine-tuning",
    ),
    Claim(
        "That pretraining also helps out of domain",
        "both losses minus neither, on another set's masked numbers",
        1,
        pretraining.of_transfer,
        "pretraining.html#out-of-domain",
        "It needs the paper profile. The cpu profile has only a demonstration.",
    ),
    Claim(
        "Weighted aggregation mirrors numerical order",
        "100 times kNN F1: the talk's weights minus a plain sum",
        1,
        knn.of_weights,
        "digit_aggregation.html#do-close-numbers-get-close-vectors",
    ),
    Claim(
        "[AGG] helps",
        "with it, minus digit tokens alone",
        1,
        partial(aggregation.of_method, method="agg"),
        "digit_aggregation.html#does-it-help-in-training",
    ),
    Claim(
        "The auxiliary loss helps",
        "with it, minus digit tokens alone",
        1,
        partial(aggregation.of_method, method="aux"),
        "digit_aggregation.html#does-it-help-in-training",
    ),
)


def weightiest(claim: Claim, evidence: Evidence) -> list[Effect]:
    """Its effects at the first scale that has any."""
    found = list(claim.effects(evidence))
    if evidence.profile.name == "smoke":
        found = [effect._replace(scale=Scale.SMOKE) for effect in found]
    first = min((effect.scale for effect in found), key=list(Scale).index, default=None)
    return [effect for effect in found if effect.scale is first]


def table(evidence: Evidence) -> Html:
    """Every claim, for the front page."""
    return _table(evidence, {claim: f"notebooks/{claim.page}" for claim in CLAIMS})


def of_chapter(evidence: Evidence, name: str) -> Html:
    own = (claim for claim in CLAIMS if claim.page.startswith(f"{name}.html#"))
    return _table(evidence, {claim: claim.page.removeprefix(f"{name}.html") for claim in own})


def _table(evidence: Evidence, links: dict[Claim, str]) -> Html:
    rows: list[TableRow] = []
    for claim, link in links.items():
        label = Cell(claim.text, claim.contrast, link=link)
        effects = weightiest(claim, evidence)
        rows += [(label, _cells(claim, effect)) for effect in effects]
        if not effects:
            rows.append((label, [Cell("not run"), "", claim.lacking]))
    return markup.table(
        "Each claim links to its evidence, and has its contrast beneath. An effect is measured, in "
        "points, with its 95% interval.",
        "Claim",
        ["Verdict", "Effect", "Tested on"],
        rows,
        kind="prose claims",
    )


def _cells(claim: Claim, effect: Effect) -> list[Cell]:
    verdict, found = effect.verdict(claim.sign), effect.estimate
    where = "at the talk's scale" if effect.scale is Scale.TALK else f"in {effect.scale} only"
    seeds = f", {effect.seeds} seed{'s' * (effect.seeds != 1)}" * bool(effect.seeds)
    return [
        Cell(verdict, where, kind=verdict),
        Cell(markup.signed(found.value), markup.interval(found)),
        Cell(f"{effect.tested_on}{seeds}", f"n = {found.n:,}"),
    ]
