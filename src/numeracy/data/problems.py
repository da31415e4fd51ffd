"""The reader of word problems: a user's own, or a published set's."""

import re
from fractions import Fraction
from typing import NamedTuple

from numeracy.data.published import Statement, asked_alone, published_reader
from numeracy.data.records import Record, RecordFile
from numeracy.errors import NumeracyError
from numeracy.numbers.equations import Equation, parse, solve
from numeracy.numbers.writing import plain
from numeracy.scoring.scorers import answer_of

MOST_PROBLEMS = 500_000
MOST_QUESTION = 5_000
NO_EQUATION = "the row gives no equation for its answer"
COLUMNS = ("question", "equation")


class Problem(NamedTuple):
    """A word problem with its equation.

    `inferred` and `doubt` are as in a Statement. `shows_all` if the problem is of a set in which no
    equation needs a number that its question does not show.
    """

    id: str
    line: int
    question: str
    equation: Equation
    inferred: bool = False
    doubt: str = ""
    shows_all: bool = False


class Unusable(NamedTuple):
    """A faulty row of a published set. Its user cannot mend it, so it does not stop the reading.

    `asked` is its question and answer, if those are sound and only its equation is not.
    """

    id: str
    line: int
    reason: str
    detail: str = ""
    asked: tuple[str, Fraction] | None = None


def read_problems(file: RecordFile, prefix: str = "p") -> list[Problem | Unusable]:
    """Reads a file of word problems.

    A row with no id is named by `prefix` and its place among the rows.
    """
    lines: dict[str, int] = {}

    def convert(record: Record) -> Problem | Unusable:
        name = record.text("id") or f"{prefix}{len(lines) + 1}"
        if name in lines:
            raise NumeracyError(f"The id {name[:40]!r} is already on line {lines[name]}.")
        lines[name] = record.line
        if len(lines) > MOST_PROBLEMS:
            raise NumeracyError(f"A file may hold at most {MOST_PROBLEMS:,} problems.")
        reader = published_reader(record)
        if reader is None:
            return own_problem(name, record)
        try:
            return _checked(name, record.line, reader(record))
        except NumeracyError as error:
            asked = asked_alone(record) if len(record.raw("question")) <= MOST_QUESTION else None
            return Unusable(name, record.line, NO_EQUATION, str(error), asked)

    file.check_commas(COLUMNS, "equation")
    return file.read(COLUMNS, convert)


def own_problem(name: str, record: Record) -> Problem:
    question, equation = map(record.required, COLUMNS)
    return _checked(name, record.line, Statement(question, equation, record.text("answer")))


def _sides(equation: str) -> tuple[str, str]:
    """The formula, and any result that comes with it. "x = 5+3", "=5+3" and "5+3=?" have none."""
    sides = [side.strip() for side in equation.split("=")]
    sides = [side for side in sides if not re.fullmatch(r"[A-Za-z_]*\??", side)] or [equation]
    if len(sides) == 2 and re.fullmatch(r"-?[\d.,]+", sides[0]):  # 8 = 5+3
        sides.reverse()
    return sides[0], sides[-1] if sides[1:] else ""


def _checked(name: str, line: int, statement: Statement) -> Problem:
    if len(statement.question) > MOST_QUESTION:
        raise NumeracyError(f"A question may have at most {MOST_QUESTION:,} characters.")
    formula, result = _sides(statement.equation)
    equation = parse(formula)
    value = solve(equation)
    if value is None:
        raise NumeracyError(f"The equation {formula!r} divides by zero.")
    for answer in (result, statement.answer):
        if answer.lower() not in ("", "nan", "n/a") and not _agrees(answer, value):
            raise NumeracyError(f"The answer is {answer[:40]!r}, but {formula} is {plain(value)}.")
    return Problem(name, line, statement.question, equation, statement.inferred, statement.doubt)


def _agrees(answer: str, value: Fraction) -> bool:
    """Whether a row's stated answer fits its equation's value.

    An answer is only a check, so it may be rounded, have a unit or a sentence around it, and be in
    either decimal convention.
    """
    answer = answer[:100]
    with_point = re.sub(r"(?<=\d)\.(?=\d)", "", answer).replace(",", ".")
    for number in filter(None, map(answer_of, (answer, with_point))):
        rounding = Fraction(1, 10**number.places) if number.places > 1 else 0
        if number.value == value or abs(number.value - value) < rounding + abs(value) / 10**12:
            return True
    return False
