"""The reader of word problems: a user's own, or a published set's."""

import re
from contextlib import suppress
from fractions import Fraction
from typing import NamedTuple

from numeracy.data.published import Statement, asked_alone, published_reader
from numeracy.data.records import Record, RecordFile
from numeracy.errors import NumeracyError
from numeracy.numbers.equations import Equation, parse, solve
from numeracy.numbers.reading import parse_number
from numeracy.numbers.writing import plain

MOST_PROBLEMS = 500_000
MOST_QUESTION = 5_000
NO_EQUATION = "the row gives no equation for its answer"
COLUMNS = ("question", "equation")


class Problem(NamedTuple):
    """`inferred` and `doubt` are as in a Statement."""

    id: str
    line: int
    question: str
    equation: Equation
    inferred: bool = False
    doubt: str = ""


class Unusable(NamedTuple):
    """A faulty row of a published set. Its user cannot mend it, so it does not stop the reading."""

    id: str
    line: int
    reason: str
    detail: str = ""
    asked: tuple[str, Fraction] | None = None


def read_problems(file: RecordFile, prefix: str = "p") -> list[Problem | Unusable]:
    """A row with no id is named by `prefix` and its place among the rows."""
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

    return file.read(COLUMNS, convert)


def own_problem(name: str, record: Record) -> Problem:
    # "x = 5+3" and "=5+3" mean 5+3, and "5+3=8" brings its own answer.
    equation = re.sub(r"^[A-Za-z]?\s*=", "", record.required("equation"))
    equation, _, result = equation.partition("=")
    question = record.required("question")
    if result.strip():
        _checked(name, record.line, Statement(question, equation, result.strip()))
    return _checked(name, record.line, Statement(question, equation, record.text("answer")))


def _checked(name: str, line: int, statement: Statement) -> Problem:
    if len(statement.question) > MOST_QUESTION:
        raise NumeracyError(f"A question may have at most {MOST_QUESTION:,} characters.")
    equation = parse(statement.equation)
    value = solve(equation)
    if value is None:
        raise NumeracyError(f"The equation {statement.equation!r} divides by zero.")
    if statement.answer.lower() not in ("", "nan", "n/a") and not _agrees(statement.answer, value):
        raise NumeracyError(
            f"The answer is {statement.answer[:40]!r}, but {statement.equation} is {plain(value)}."
        )
    return Problem(name, line, statement.question, equation, statement.inferred, statement.doubt)


def _agrees(answer: str, value: Fraction) -> bool:
    """An answer is only a check, so it may be rounded, and be in either decimal convention."""
    answer = re.sub(r"^[^\w.\u2212-]+|[^\w]+$|['\u2019]", "", answer[:100])  # currency, percent
    for reading in (answer, answer.replace(".", "").replace(",", ".")):
        with suppress(NumeracyError):
            number = parse_number(reading)
            rounding = Fraction(1, 10**number.places) if number.places > 1 else 0
            if number.value == value or abs(number.value - value) < rounding + abs(value) / 10**12:
                return True
    return False
