"""The problems that bootstrapping starts from."""

from fractions import Fraction
from typing import NamedTuple

from numeracy.data.problems import Problem, Unusable
from numeracy.data.records import RecordFile
from numeracy.data.sources import GSM8K_TRAIN
from numeracy.errors import NumeracyError
from numeracy.fermat.sets import Generated, open_set, read_once
from numeracy.numbers.equations import evaluate

TRAINING_SET = "gsm8k-train"


class Original(NamedTuple):
    """A problem that bootstrapping starts from.

    GSM8K gives some answers with no equation. Such an original has no `problem`.
    """

    id: str
    question: str
    answer: Fraction
    problem: Problem | None

    @classmethod
    def of(cls, problem: Problem) -> "Original":
        return cls(problem.id, problem.question, evaluate(problem.equation, {}), problem)


def read_originals(name: str) -> list[Original | Unusable]:
    if name.lower() == TRAINING_SET:
        problems = read_once(RecordFile.open(GSM8K_TRAIN.only_file()), f"{TRAINING_SET}-")
    elif isinstance(found := open_set(name), Generated):
        problems = found.problems
    else:
        raise NumeracyError(
            f"{name} holds views, which are for testing. Give problems: a file with questions and "
            f"equations, or a set such as {TRAINING_SET}."
        )
    return list(map(_original, problems))


def _original(problem: Problem | Unusable) -> Original | Unusable:
    if isinstance(problem, Problem):
        return Original.of(problem)
    return Original(problem.id, *problem.asked, None) if problem.asked else problem
