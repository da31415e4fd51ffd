"""Finding the faults in FERMAT's released items."""

from collections import Counter
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from itertools import permutations
from string import ascii_lowercase
from typing import Any

from numeracy.data.fermat import read_view
from numeracy.data.views import VIEWS, Item
from numeracy.numbers.equations import operands, solve
from numeracy.numbers.reading import parse_number, question_values, round_half_up
from numeracy.scoring.scorers import is_correct

_PROBLEMS = {
    "a*b": (362,),
    "a/b": (436, 462),
    "b/a": (441, 445),
    "a+b-c": (533, 557, 581, 600, 612, 615),
    "a-b+c": (637, 656, 666, 705, 713),
    "(a+b)*c": (727, 736, 749, 758, 761, 763, 787, 790, 794, 813, 814, 815),
    "a*(b+c)": (729, 748, 785, 792, 801, 803, 807, 808, 816),
    "(a+b)/c": (822, 826, 852, 864, 877, 888),
    "(b+c)/a": (860, 861, 862),
    "(b+d)/a": (883,),
    "(c+d)/a": (874,),
    "(a-b)*c": (914, 931, 940, 941, 961, 1008),
    "(a-c)*b": (917,),
    "a*(b-c)": (934, 952, 953, 972, 1006),
    "(b-a)*c": (944, 984, 993, 996),
    "(a-b)/c": (1065, 1069),
}
STORIES = {problem: formula for formula, problems in _PROBLEMS.items() for problem in problems}


# Room for all of FERMAT in a cache, since one run after another asks about the same items.
ALL_ITEMS = 32768
FLAGS = {
    "missing_operand": "the equation uses a number that the question lacks",
    "missing_repeat": "the equation uses a number twice that the question shows once",
    "swapped_operands": "the equation gives the story's numbers the wrong roles",
    "stray_number": "a stray number has entered the text",
    "rounded_gold": "the gold is the equation's value, rounded",
    "wrong_gold": "the gold is not the equation's value",
}


def shown(item: Item) -> tuple[Fraction, ...]:
    """The numbers in the question, in order."""
    return question_values(item.question)


def flags(item: Item, original: Item) -> list[str]:
    """The item's faults. `original` is the same problem in the Original view."""
    return list(_flags(item, original))


@lru_cache(maxsize=ALL_ITEMS)
def _flags(item: Item, original: Item) -> list[str]:
    found = []
    needed, present = operands(item.equation), shown(item)
    value, gold = solve(item.equation), parse_number(item.gold)
    if not set(needed) <= set(present):
        found.append("missing_operand")
    elif Counter(needed) - Counter(present):
        found.append("missing_repeat")
    elif len(present) != len(shown(original)):
        found.append("stray_number")
    elif value != story_answer(item, original):
        found.append("swapped_operands")
    if value != gold.value:
        close = value is not None and round_half_up(value, gold.places) == gold.value
        found.append("rounded_gold" if close else "wrong_gold")
    return found


@lru_cache(maxsize=4096)
def story_formulas(original: Item) -> list[str]:
    """The problem's formula over the places in its text: `b/a` divides the second by the first.

    There are several if the question shows an operand's value twice.
    """
    place_values, needed = (
        dict(zip(ascii_lowercase, shown(original), strict=False)),
        operands(original.equation),
    )
    return [
        original.operation.translate(dict(zip(b"abc", places, strict=False)))
        for places in permutations(place_values, len(needed))
        if [place_values[place] for place in places] == needed
    ]


def story_answer(item: Item, original: Item) -> Fraction | None:
    """What the story comes to, if each place in the text keeps the role it has in Original."""
    formula = STORIES.get(int(item.id)) or story_formulas(original)[0]
    return solve(formula, dict(zip(ascii_lowercase, shown(item), strict=False)))


def audit_rows() -> list[dict[str, Any]]:
    """Every item's flags, and whether the authors' scorer reads its gold written with commas."""
    originals = read_view("Original")
    return [
        {
            "index": item.id,
            "view": view,
            "operation": item.operation,
            "flags": flags(item, originals[int(item.id)]),
            "commas_accepted": is_correct(f"{Decimal(item.gold):,f}", item.gold, "fermat"),
        }
        for view in VIEWS
        for item in read_view(view)
    ]
