"""The data and the scorer of the numeracy tasks. lm_eval runs a copy of this, without numeracy."""

import json
import re
from fractions import Fraction
from pathlib import Path
from typing import Any


def load(file: str, **_: Any) -> dict[str, Any]:
    import datasets

    lines = Path(__file__).with_name(file).read_text(encoding="utf-8").splitlines()
    return {"test": datasets.Dataset.from_list([json.loads(line) for line in lines])}


def process_results(doc: dict[str, str], results: list[str]) -> dict[str, float]:
    """The rule of FERMAT's authors: the last unsigned number, once spaces are removed."""
    numbers = re.findall(r"\d+(?:\.\d+)?", re.sub("[ \n]", "", results[0]))
    right = bool(numbers) and float(numbers[-1]) == float(Fraction(doc["answer"]))
    return {"exact_match": float(right)}
