"""The prompts of the authors' evaluation."""

import re

from numeracy.errors import unknown

PROMPTS = {
    "none": "{question}",
    "flan": "Please answer this question: {question}",
    "qa": "Question: {question} Answer: ",
    "t0": "Answer the following question. {question}",
    "nt5": "answer_me: {question}",
}


def check_prompt(name: str | None) -> None:
    if name is not None and name not in PROMPTS:
        raise unknown("prompt", name, PROMPTS)


def headline_prompt(model: str) -> str:
    """The FLAN prompt for a model with the word FLAN in its name, and none for the others."""
    return "flan" if re.search(r"(?<![a-z])flan(?![a-z])", model.lower()) else "none"
