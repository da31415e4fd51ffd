"""The question, equation and answer of a row of a data set, in the layout of its publishers."""

import re
from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import NamedTuple

from numeracy.data.records import Record
from numeracy.errors import NumeracyError
from numeracy.numbers.equations import (
    OPERATORS,
    Equation,
    Leaf,
    check_length,
    parse,
    show,
    solve,
    substitute,
)
from numeracy.numbers.mentions import find_mentions
from numeracy.numbers.reading import find_numbers, parse_number


class Statement(NamedTuple):
    """A problem as a row states it, before it is checked.

    `inferred` marks an equation that was pieced together from a worked solution. `doubt` is a
    reason not to trust it with other numbers.
    """

    question: str
    equation: str
    answer: str
    inferred: bool = False
    doubt: str = ""


def published_reader(record: Record) -> Callable[[Record], Statement] | None:
    """The reader of the data set whose fields the record has, if there is one."""
    fields = record.fields.keys()
    if {"numbers", "equation"} <= fields and "number0" in record.raw("question"):
        return _mawps
    if "lequations" in fields or {"squestion", "lsolutions"} <= fields:
        return _multiarith
    if {"body", "question", "equation"} <= fields and "formula" not in fields:
        return _svamp
    if {"body", "question"} <= fields:
        return _asdiv
    if "equation" not in fields and "####" in record.raw("answer"):
        return _gsm8k
    if "equation" not in fields and ("perturbation_type" in fields or {"code", "target"} <= fields):
        return _answer_alone
    return None


def id_of(record: Record) -> str:
    """A row's id, if it has one. GSM-Symbolic's names a template, which has many instances."""
    is_symbolic = {"id", "instance"} <= record.fields.keys() and published_reader(record) is _gsm8k
    return record.text("id") + (f"-{record.text('instance')}" if is_symbolic else "")


def asked_alone(record: Record) -> tuple[str, Fraction] | None:
    """The question and answer of a GSM8K row, which are sound even if it gives no equation."""
    if published_reader(record) is not _gsm8k or not record.text("question"):
        return None
    numbers = find_numbers(record.text("answer").rpartition("####")[2])
    return (record.text("question"), numbers[0].value) if len(numbers) == 1 else None


def _answer_alone(record: Record) -> Statement:
    """Reads a row of GSM-Hard, or of GSM-Plus, whose unanswerable problems have the answer None."""
    return Statement(record.required("question"), "", record.required("answer"))


def _svamp(record: Record) -> Statement:
    question = f"{record.text('body')} {record.required('question')}".strip()
    return Statement(question, record.required("equation"), record.text("answer"))


def _asdiv(record: Record) -> Statement:
    """Reads a row of ASDiv, whose answer has its unit in brackets."""
    question = f"{record.text('body')} {record.required('question')}".strip()
    answer = re.sub(r"\s*\([^()]*\)$", "", record.text("answer"))
    return Statement(question, _if_arithmetic(record.text("equation")), answer)


def _multiarith(record: Record) -> Statement:
    """Reads a row of MultiArith, AddSub or SingleEq, which list their equations and answers."""
    equations, answers = (record.fields.get(name) or [] for name in ("equation", "answer"))
    if not isinstance(equations, list) or not isinstance(answers, list) or len(answers) != 1:
        raise NumeracyError("It must have lists of equations and solutions, with one solution.")
    equation = str(equations[0]) if len(equations) == 1 else ""
    return Statement(record.required("question").strip(), _if_arithmetic(equation), str(answers[0]))


def _if_arithmetic(equation: str) -> str:
    """An equation, unless it is one that the generator cannot use, such as 70-x=27 or LCM(4,6)."""
    if equation.count("=") > 1:  # several steps, of which the first does not give the answer
        return ""
    try:
        formula, result = sides(equation)
        parse(formula)
        parse_number(result or "0")
    except NumeracyError:
        return ""
    return equation


def sides(equation: str) -> tuple[str, str]:
    """The formula, and any result that comes with it. "x = 5+3", "=5+3" and "5+3=?" have none."""
    found = [side.strip() for side in equation.split("=")]
    found = [side for side in found if not re.fullmatch(r"[A-Za-z_]*\??", side)] or [equation]
    if len(found) == 2 and re.fullmatch(r"-?[\d.,]+", found[0]):  # 8 = 5+3
        found.reverse()
    return found[0], found[-1] if found[1:] else ""


def _mawps(record: Record) -> Statement:
    """Reads a row of MAWPS.

    Its questions hold placeholders, and its equations are in prefix form.
    """
    numbers = {
        f"number{i}": number.removesuffix(".0")
        for i, number in enumerate(record.text("numbers").split())
    }

    def filled(text: str) -> str:
        return re.sub(r"\bnumber\d+\b", lambda name: numbers.get(name[0], name[0]), text)

    def infix(tokens: Iterator[str]) -> str:
        token = next(tokens, "")
        return f"({infix(tokens)}{token}{infix(tokens)})" if token in OPERATORS else token

    prefix = record.required("equation")
    check_length(prefix)
    tokens = iter(filled(prefix).split())
    equation = " ".join([infix(tokens), *tokens])
    return Statement(filled(record.required("question")), equation, record.text("answer"))


def _gsm8k(record: Record) -> Statement:
    """Reads a row of GSM8K, and pieces its equation together.

    Each calculator step, such as <<9*2=18>>, is written into the later steps that use it.
    """
    question = record.required("question")
    solution, _, answer = record.text("answer").rpartition("####")
    given = {value for mention in find_mentions(question) for value in mention.values}
    results: dict[Leaf, Equation] = {}
    doubtful: set[Leaf] = set(given)
    unused: set[Leaf] = set()
    doubt = ""

    def earlier(leaf: Leaf) -> Equation:
        nonlocal doubt
        if leaf in results and leaf in doubtful:
            doubt = "a step of the solution has the same value as another number"
        unused.discard(leaf)
        return results.get(leaf, leaf)

    for written in re.findall(r"<<([^<>=]*)=[^<>]*>>", solution):
        step = parse(written)
        if isinstance(step, Fraction):
            continue
        step = parse(show(substitute(step, earlier)))  # refused if it has grown too long
        if (value := solve(step)) is not None:
            if results.get(value, step) != step:
                doubtful.add(value)
            results[value] = step
            unused.add(value)
    gold = parse_number(answer).value
    if gold not in results:
        raise NumeracyError("No calculator step gives the answer.")
    if unused - {gold}:
        doubt = "a step of the solution does not lead to the answer"
    return Statement(question, show(results[gold]), answer.strip(), inferred=True, doubt=doubt)
