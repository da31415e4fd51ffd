"""Both scorers against verdicts that someone else gave to real model solutions."""

from typing import Any

from numeracy.data.gsm8k import Solution, final_answer, read_solutions
from numeracy.scoring.scorers import by_each_scorer


def scorer_check_rows() -> list[dict[str, Any]]:
    return [
        {
            "index": solution.problem,
            "solver": solution.solver,
            "published": solution.published_verdict,
            **by_each_scorer(solution.text, solution.gold, solution.question, truncated=False),
            "form": _form(solution),
        }
        for solution in read_solutions()
    ]


def _form(solution: Solution) -> str:
    """What is unusual about how the solution ends, which is what explains a disagreement."""
    answer = final_answer(solution.text)
    if not answer:
        return "cut off before its answer"
    if answer.startswith("-"):
        return "a negative answer"
    if "," in answer:
        return "an answer with a comma"
    return "a plain number" if answer.replace(".", "", 1).isdigit() else "an answer of another form"
