"""The data and the scorer of the numeracy tasks. lm_eval runs a copy of this, without numeracy."""

import json
import re
import sys
from fractions import Fraction
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any
from warnings import warn


def load(file: str, **_: Any) -> dict[str, Any]:
    import datasets

    lines = Path(__file__).with_name(file).read_text(encoding="utf-8").splitlines()
    return {"test": datasets.Dataset.from_list([json.loads(line) for line in lines])}


def process_results(doc: dict[str, str], results: list[str]) -> dict[str, float]:
    """`exact_match` is the rule of FERMAT's authors: the last unsigned number, once spaces are
    removed. `strict` finds the answer as a reader would, and compares exact values."""
    numbers = re.findall(r"\d+(?:\.\d+)?", re.sub("[ \n]", "", results[0]))
    right = bool(numbers) and float(numbers[-1]) == float(Fraction(doc["answer"]))
    scores = {"exact_match": float(right)}
    if is_correct := _strict_scorer():
        scores["strict"] = float(
            is_correct(results[0], doc["answer"], "strict", doc.get("question"))
        )
    return scores


@cache
def _strict_scorer() -> Any:
    """From the copy of numeracy's scorer beside this file."""
    sys.path.append(str(Path(__file__).parent))
    try:
        import_module("pylatexenc")
        return import_module("numeracy_scorer.scoring.scorers").is_correct
    except ImportError as error:
        warn(f"No strict figure ({error}). It needs pylatexenc and text2num.", stacklevel=2)
        return None
