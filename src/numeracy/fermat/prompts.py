"""The prompts of the authors' evaluation."""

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
