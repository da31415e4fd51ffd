"""The reader of the model solutions that GSM8K's authors published with their verdicts."""

from typing import NamedTuple

from numeracy.data.sources import GSM8K, json_lines


class Solution(NamedTuple):
    problem: int
    question: str
    solver: str
    text: str
    gold: str
    published_verdict: bool


def read_solutions() -> list[Solution]:
    return [
        Solution(i, row["question"], solver, it["solution"], gold, it["is_correct"])
        for i, row in enumerate(json_lines(GSM8K))
        for gold in [final_answer(row["ground_truth"])]
        for solver, it in row.items()
        if isinstance(it, dict)
    ]


def final_answer(solution: str) -> str:
    """What follows the closing `A:`; empty if the solution was cut off before it."""
    _, marker, answer = solution.rpartition("\nA:")
    return answer.strip() if marker else ""
