"""Whether an output is right, by the authors' rule and by ours."""

import re
from collections.abc import Callable
from functools import lru_cache

from numeracy.errors import NumeracyError, unknown
from numeracy.numbers.reading import Number, find_numbers, parse_number, round_half_up
from numeracy.numbers.writing import decimal_places


@lru_cache(maxsize=64)  # each output is read for its verdict, and then for its kind
def last_number(output: str) -> Number | None:
    numbers = find_numbers(output)
    return numbers[-1] if numbers else None


def _fermat(output: str, gold: Number) -> bool:
    # Signs, commas and a leading point are lost, and numbers with only spaces between them fuse.
    numbers = re.findall(r"\d+(?:\.\d+)?", re.sub("[ \n]", "", output))
    return bool(numbers) and abs(gold.value) < 1e308 and float(numbers[-1]) == float(gold.value)


def _strict(output: str, gold: Number) -> bool:
    answer = last_number(output)
    if answer is None:
        return False
    endless = decimal_places(gold.value) is None  # such as 10/3
    if (endless or gold.places >= 5) and answer.places >= 2:
        places = answer.places if endless else min(gold.places, answer.places)
        return round_half_up(answer.value, places) == round_half_up(gold.value, places)
    return answer.value == gold.value


SCORERS: dict[str, Callable[[str, Number], bool]] = {"fermat": _fermat, "strict": _strict}


def check_scorer(scorer: str) -> None:
    if scorer not in SCORERS:
        raise unknown("scorer", scorer, SCORERS)


def is_correct(output: str, gold: str, scorer: str = "strict") -> bool:
    """Whether the last number in a model's `output` is the answer `gold`.

    `"strict"` reads signs, grouped digits, fractions and number words, and compares exact values.
    `"fermat"` is the rule of the benchmark's authors, quirks included.

    Raises ValueError if the scorer is unknown, an argument is not a string, or the gold is not
    a number.
    """
    check_scorer(scorer)
    for name, given in (("output", output), ("gold", gold)):
        if not isinstance(given, str):
            raise NumeracyError(f"The {name} must be a string, not {type(given).__name__}.")
    return SCORERS[scorer](output, parse_number(gold))


def by_each_scorer(output: str, gold: str) -> dict[str, bool]:
    """Under the names that a run's rows have."""
    return {f"correct_{scorer}": is_correct(output, gold, scorer) for scorer in SCORERS}
