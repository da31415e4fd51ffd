"""All that is derived from an item and its output, so that the book needs no data set."""

from fractions import Fraction
from itertools import permutations
from typing import Any

from numeracy.data.fermat import Item
from numeracy.data.views import OPERATIONS
from numeracy.fermat.audit import flags, shown
from numeracy.fermat.scoring import SCORERS, is_correct, last_number
from numeracy.numbers.equations import operands, solve
from numeracy.numbers.reading import parse_number

# An output has the first kind that fits.
KINDS = {
    "correct": "right, by the strict scorer",
    "no number": "holds no number",
    "copied": "ends on a number from the question",
    "wrong operation": "another of the nine operations on the right operands",
    "wrong scale": "off by a power of ten, up to a million",
    "near miss": "within 1% of the gold",
    "other": "none of these",
}
_POWERS_OF_TEN = {Fraction(10) ** power for power in range(-6, 7)}
_LARGEST_ERROR = Fraction(10**99)


def verdicts(item: Item, original: Item, output: str) -> dict[str, Any]:
    """`original` is the same problem in the Original view."""
    right = {f"correct_{scorer}": is_correct(output, item.gold, scorer) for scorer in SCORERS}
    number, gold = last_number(output), parse_number(item.gold).value
    answer = None if number is None else number.value
    error = None if answer is None or not gold else min(abs(answer / gold - 1), _LARGEST_ERROR)
    return right | {
        "kind": "correct" if right["correct_strict"] else _kind(item, answer, gold),
        "copied": answer in shown(item),
        # Two digits say how far off it was without giving the gold away.
        "relative_error": None if error is None else float(f"{float(error):.2g}"),
        "flags": flags(item, original),
    }


def _kind(item: Item, answer: Fraction | None, gold: Fraction) -> str:
    if answer is None:
        return "no number"
    if answer in shown(item):
        return "copied"
    given = operands(item.equation)
    for operation, hops in OPERATIONS.items():
        for order in permutations(given, hops + 1):
            if solve(operation, dict(zip("abc", order, strict=False))) == answer:
                return "wrong operation"
    if gold and answer / gold in _POWERS_OF_TEN:
        return "wrong scale"
    return "near miss" if abs(answer - gold) <= abs(gold) / 100 else "other"
