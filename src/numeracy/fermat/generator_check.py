"""The generator, set against FERMAT's released views and run on published problems."""

from collections import Counter
from fractions import Fraction
from typing import Any

from numeracy.data.fermat import read_view
from numeracy.data.problems import Problem
from numeracy.data.views import VIEWS, Item
from numeracy.fermat.audit import flags, shown
from numeracy.fermat.generator import Skip, make_views
from numeracy.fermat.sets import EVERYTHING, open_set
from numeracy.numbers.equations import operands, parse
from numeracy.numbers.writing import decimal_places

DETERMINISTIC = [
    view.name
    for view in VIEWS.values()
    if view.group in ("Same numbers", "Same digits") and view.name not in ("Original", "Commuted")
]
OUTCOMES = {
    "same": "the same numbers in the same order, and the same answer",
    "stray number": 'the released text has a number that its Original lacks, from "mp3 player"',
    "rounded gold": "the released answer is rounded, and ours is an exact fraction",
    "below 1,000": "the released Original 1000+ has a number below 1,000",
    "decimal": "the problem has a decimal, which the release rounds or leaves as it is",
    "skipped": "the generator doubts which number is meant, and makes no item",
    "unexplained": "none of these",
}


def agreement_rows() -> list[dict[str, Any]]:
    """How many items of each deterministic view have each outcome."""
    released = {view: read_view(view) for view in DETERMINISTIC}
    counts: Counter[tuple[str, str]] = Counter()
    for index, original in enumerate(read_view("Original")):
        problem = Problem(str(index), 0, original.question, parse(original.equation))
        for ours in make_views(problem, 0, DETERMINISTIC):
            counts[ours.view, _outcome(ours, released[ours.view][index], original)] += 1
    return [{"view": view, "outcome": outcome, "n": n} for (view, outcome), n in counts.items()]


def _outcome(ours: Item | Skip, theirs: Item, original: Item) -> str:
    if isinstance(ours, Skip):
        return "skipped"
    if shown(ours) == shown(theirs) and Fraction(ours.gold) == Fraction(theirs.gold):
        return "same"
    faults = flags(theirs, original)
    if "stray_number" in faults:
        return "stray number"
    if "rounded_gold" in faults and shown(ours) == shown(theirs):
        return "rounded gold"
    if theirs.view == "Original 1000+" and min(operands(theirs.equation)) < 1000:
        return "below 1,000"
    return "decimal" if any(map(decimal_places, operands(original.equation))) else "unexplained"


def coverage_rows(name: str) -> list[dict[str, Any]]:
    """How many items of each view a named set gives, and why it gives no more."""
    counts = Counter(
        (made.view, made.reason if isinstance(made, Skip) else None)
        for made in open_set(name).select(EVERYTHING)
    )
    return [{"view": view, "skipped": reason, "n": n} for (view, reason), n in counts.items()]
