"""All that is derived from an item and its output, so that the book needs no data set."""

from collections.abc import Iterator
from fractions import Fraction
from functools import lru_cache
from itertools import permutations, product, zip_longest
from typing import Any

from numeracy.data.views import OPERATIONS, Item
from numeracy.fermat.audit import ALL_ITEMS, shown
from numeracy.numbers.equations import OPERATORS, Equation, leaves, parse, unreduced
from numeracy.numbers.reading import parse_number, round_half_up
from numeracy.numbers.writing import plain
from numeracy.scoring.scorers import answer_of, by_each_scorer

# An output has the first kind that fits.
KINDS = {
    "correct": "right, by the strict scorer",
    "cut off": "reached the token limit before it finished a right, marked answer",
    "fault": "was refused, filtered or no text, so there is nothing to score",
    "no number": "holds no number",
    "copied": "answers with a number from the question",
    "wrong operation": "another operation on the right numbers",
    "wrong scale": "the right digits, off by a power of ten up to a million",
    "near miss": "within 1% of the gold",
    "other": "none of these",
}
_POWERS_OF_TEN = {Fraction(10) ** power for power in range(-6, 7)}
_TALKS_FORMULAS = [(parse(name, names=True), hops) for name, hops in OPERATIONS.items()]
_LARGEST = Fraction(10**99)


def verdicts(item: Item, output: str, truncated: bool = False) -> dict[str, Any]:
    """All that a run stores about an output besides its text: both verdicts and the graded
    measures.

    `copied` is about the number that the output ends on, even if it was cut off there.
    """
    right = by_each_scorer(output, item.gold, item.question, truncated)
    number, gold = answer_of(output, item.question, truncated), parse_number(item.gold).value
    answer, written = None if number is None else number.value, answer_of(output, item.question)
    error = None if answer is None or not gold else min(abs(answer / gold - 1), _LARGEST)
    wrong_kind = "cut off" if truncated else _kind(item, answer, gold)
    return right | {
        "operation": item.operation,
        "kind": "correct" if right["correct_strict"] else wrong_kind,
        "copied": written is not None and written.value in shown(item),
        # Two digits say how far off it was without giving the gold away.
        "relative_error": None if error is None else float(f"{float(error):.2g}"),
        "digit_match": 1.0 if right["correct_strict"] else round(digit_match(answer, gold), 2),
    }


def digit_match(answer: Fraction | None, gold: Fraction) -> float:
    """The share of places that hold the same digit, out of those that either number fills."""
    if answer is None or max(abs(answer), abs(gold)) > _LARGEST or answer * gold < 0:
        return 0.0
    ours, theirs = (plain(round_half_up(abs(n), 6)).partition(".") for n in (answer, gold))
    places = [
        *zip_longest(ours[0].lstrip("0")[::-1], theirs[0].lstrip("0")[::-1]),
        *zip_longest(ours[2], theirs[2]),
    ]
    return sum(a == b for a, b in places) / len(places) if places else 0.0


def _kind(item: Item, answer: Fraction | None, gold: Fraction) -> str:
    if answer is None:
        return "no number"
    if answer in shown(item):
        return "copied"
    top, bottom = answer.as_integer_ratio()
    if item.equation and any(a * bottom == top * b for a, b in _other_results(item.equation)):
        return "wrong operation"
    if gold and answer / gold in _POWERS_OF_TEN:
        return "wrong scale"
    return "near miss" if abs(answer - gold) <= abs(gold) / 100 else "other"


@lru_cache(maxsize=ALL_ITEMS)
def _other_results(equation: str) -> tuple[tuple[int, int], ...]:
    """What a wrong operation would give: the equation with one sign changed, or one of the talk's
    nine. Each is a numerator and a denominator, since reducing them takes most of the time.
    """
    tree, results = parse(equation), set()
    rivals: list[tuple[Equation, dict[str, Any]]] = [(t, {}) for t in _one_sign_changed(tree)]
    if len(given := leaves(tree)) <= 3:
        formulas = [formula for formula, hops in _TALKS_FORMULAS if hops < len(given)]
        orders = (dict(zip("abc", order, strict=False)) for order in permutations(given))
        rivals += product(formulas, orders)
    for formula, values in rivals:
        try:
            results.add(unreduced(formula, values))
        except ZeroDivisionError:
            continue
    return tuple(results)


def _one_sign_changed(tree: Equation) -> Iterator[Equation]:
    if isinstance(tree, tuple) and len(tree) == 3:
        sign, left, right = tree
        yield from ((other, left, right) for other in OPERATORS if other != sign)
        yield from ((sign, changed, right) for changed in _one_sign_changed(left))
        yield from ((sign, left, changed) for changed in _one_sign_changed(right))
