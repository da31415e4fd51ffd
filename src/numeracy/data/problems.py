"""The reader of word problems: a user's own, or a published set's."""

import re
from fractions import Fraction
from typing import NamedTuple

from numeracy.data.published import Statement, asked_alone, id_of, published_reader, sides
from numeracy.data.records import Record, RecordFile
from numeracy.errors import NumeracyError
from numeracy.numbers.equations import Equation, parse, solve
from numeracy.numbers.reading import CURRENCIES, find_numbers
from numeracy.numbers.writing import plain
from numeracy.scoring.scorers import answer_of

MOST_PROBLEMS = 500_000
MOST_QUESTION = 5_000
NO_EQUATION = "the row gives no equation for its answer"
COLUMNS = ("question", "equation")
# What stands for a question in a column of labels, or below the last row.
_LABEL = re.compile(
    r"(?i)(?:q|question|problem|no)?[ .#]*\d[\d.]*(?: ?\(?[a-z])?\)?|(?:grand |sub)?totals?:?"
)
# A number with at most a currency before it and a unit after it, or else words alone.
_ANSWER = re.compile(
    rf"""[\s='*{CURRENCIES}]* [-+\u2212\u2013]? [{CURRENCIES}]? \.?[\d¼-¾⅐-⅞]
    (?: (?: [\s,.'_/\u2019\u2044] | e[-+]? | \ ?[x*\u00d7]\ ?10\^-? | \ and\ )? [\d¼-¾⅐-⅞] )*+
    (?P<unit> [.*]* | \s* (?: [%°"'{CURRENCIES}] | [(/]? [a-zµ] ) .* )
    | [^\d(]+ (?:\(\D+\))?""",
    re.IGNORECASE | re.VERBOSE,
)
# What follows a number and may change its meaning: a month, a credit or debit, or a scale.
_NO_UNIT = re.compile(
    r"(?i:[\s/]*(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sept?(?:ember)?|oct(?:ober)?|(?:nov|dec)(?:ember)?|cr|dr|bn)|[kKMB])\b"
)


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
    """A row with no usable equation. It may be a faulty one of a published set, which its user
    cannot mend and which thus does not stop the reading.

    `asked` is its question and answer, if those are sound. It then has the views that need no more.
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
        name = id_of(record) or f"{prefix}{len(lines) + 1}"
        if name in lines:
            raise NumeracyError(f"The id {name[:40]!r} is already on line {lines[name]}.")
        lines[name] = record.line
        if len(lines) > MOST_PROBLEMS:
            raise NumeracyError(f"A file may hold at most {MOST_PROBLEMS:,} problems.")
        reader = published_reader(record)
        if reader is None and record.text("equation"):
            return own_problem(name, record)
        if reader is None:
            question, answer = record.required("question"), record.text("answer")
            if not answer:
                raise NumeracyError("The equation and the answer are both missing.")
            return _stated(name, record.line, Statement(question, "", answer))
        try:
            return _stated(name, record.line, reader(record))
        except NumeracyError as error:
            asked = asked_alone(record) if len(record.raw("question")) <= MOST_QUESTION else None
            return Unusable(name, record.line, NO_EQUATION, str(error), asked)

    file.check_commas(COLUMNS, "equation")
    file.check_commas(COLUMNS, "answer", unless="equation")
    return file.read(COLUMNS, convert)


def own_problem(name: str, record: Record) -> Problem:
    question, equation = map(record.required, COLUMNS)
    return _checked(name, record.line, Statement(question, equation, record.text("answer")))


def lone_answer(answer: str) -> Fraction:
    """The value of an answer that has no equation to check it. It may have a unit."""
    numbers = find_numbers(answer[:100])
    form = _ANSWER.fullmatch(answer[:100].strip())
    if len(numbers) != 1 or len(answer) > 100 or not form or _NO_UNIT.match(form["unit"] or ""):
        raise NumeracyError(
            f"With no equation, the answer must be one number, not {answer[:40]!r}. Write it as "
            "12.5, -12.5 or 3/4, with at most a currency before it and a unit after it."
        )
    return numbers[0].value


def _stated(name: str, line: int, statement: Statement) -> Problem | Unusable:
    if statement.equation or not statement.answer:
        return _checked(name, line, statement)
    _check_question(statement.question)
    return Unusable(
        name, line, NO_EQUATION, "", (statement.question, lone_answer(statement.answer))
    )


def _check_question(question: str) -> None:
    if len(question) > MOST_QUESTION:
        raise NumeracyError(f"A question may have at most {MOST_QUESTION:,} characters.")
    if _LABEL.fullmatch(question):
        raise NumeracyError(
            f"The question {question!r} is only a label. Remove the row, or give the name question "
            "to the column that holds the text."
        )


def _checked(name: str, line: int, statement: Statement) -> Problem:
    _check_question(statement.question)
    formula, result = sides(statement.equation)
    equation = parse(formula)
    value = solve(equation)
    if value is None:
        raise NumeracyError(f"The equation {formula!r} divides by zero.")
    for answer in (result, statement.answer):
        if answer.lower() not in ("", "nan", "n/a", plain(value)) and not _agrees(answer, value):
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
