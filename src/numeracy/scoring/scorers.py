"""Whether an output is right, by the authors' rule and by ours."""

import re

from numeracy.errors import NumeracyError, unknown
from numeracy.numbers.reading import Number, parse_number, round_half_up
from numeracy.numbers.writing import decimal_places
from numeracy.scoring.answers import find_answer

SCORERS = ("fermat", "strict")
# Stored with each run. Raise it with any change to what is derived from a raw output.
VERSION = 3

# A gold with this many decimals is taken to be rounded, and an answer may be rounded to that many.
_ROUNDED_GOLD, _ROUNDED_ANSWER = 5, 2
# Floating-point arithmetic goes wrong from about the 16th digit.
_FLOAT_DIGITS = 14


def is_correct(
    output: str,
    gold: str,
    scorer: str = "strict",
    question: str | None = None,
    *,
    truncated: bool = False,
) -> bool:
    """Whether a model's `output` gives the answer `gold`.

    `"strict"` takes the last marked answer, such as `\\boxed{8}` or "the answer is 8", or else the
    last number, and compares exact values. Given the `question`, it passes over numbers that only
    repeat it. If the output was `truncated` by a token limit, only a finished, marked answer
    counts. `"fermat"` is the rule of the benchmark's authors, quirks included, and uses neither.

    Raises ValueError if the scorer is unknown, an argument is not a string, or the gold is not
    a number.
    """
    check_scorer(scorer)
    texts = {"output": output, "gold": gold, "question": "" if question is None else question}
    for name, given in texts.items():
        if not isinstance(given, str):
            raise NumeracyError(f"The {name} must be a string, not {type(given).__name__}.")
    wanted = parse_number(gold)
    if scorer == "fermat":
        return _fermat(output, wanted)
    answer = answer_of(output, question, truncated)
    return answer is not None and _matches(answer, wanted)


def answer_of(output: str, question: str | None = None, truncated: bool = False) -> Number | None:
    """The number that the strict scorer compares with the gold."""
    answer = find_answer(output, question)
    return answer.number if answer.is_finished or not truncated else None


def by_each_scorer(output: str, gold: str, question: str, truncated: bool) -> dict[str, bool]:
    """Both verdicts, under the names that a run's rows have."""
    return {
        f"correct_{scorer}": is_correct(output, gold, scorer, question, truncated=truncated)
        for scorer in SCORERS
    }


def check_scorer(scorer: str) -> None:
    if scorer not in SCORERS:
        raise unknown("scorer", scorer, SCORERS)


def _fermat(output: str, gold: Number) -> bool:
    # Signs, commas and a leading point are lost, and numbers with only spaces between them fuse.
    numbers = re.findall(r"\d+(?:\.\d+)?", re.sub("[ \n]", "", output))
    return bool(numbers) and abs(gold.value) < 1e308 and float(numbers[-1]) == float(gold.value)


def _matches(answer: Number, gold: Number) -> bool:
    """Equal values match. So do a rounded gold and an answer that rounds to the same, not zero."""
    answer, gold = _without_noise(answer), _without_noise(gold)
    if answer.value == gold.value:
        return True
    ours, theirs = _written_places(answer), _written_places(gold)
    if theirs is not None and theirs < _ROUNDED_GOLD:
        return False
    places = min((n for n in (ours, theirs) if n is not None), default=0)
    rounded = round_half_up(gold.value, places)
    return places >= _ROUNDED_ANSWER and round_half_up(answer.value, places) == rounded != 0


def _written_places(number: Number) -> int | None:
    """How many decimals it has. None if they never end."""
    needed = decimal_places(number.value)
    return None if needed is None else max(needed, number.places)


def _without_noise(number: Number) -> Number:
    """A decimal as long as a float's is cut to its sound digits: 0.30000000000000004 is 0.3."""
    if number.places < 6:
        return number
    digits = abs(number.value) * 10**number.places
    if not 10**_FLOAT_DIGITS <= digits < 10**20:
        return number
    places = number.places - len(str(int(digits))) + _FLOAT_DIGITS
    rounded = round_half_up(number.value, max(places, 0))
    needed = decimal_places(rounded) or 0
    return Number(rounded, needed if needed <= places - 3 else places)
