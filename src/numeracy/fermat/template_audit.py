"""Faults in the released templates.

template_findings.csv is model-labelled where it says `misfit`: a model read each story against its
formula. Its `near-duplicate` rows are those that `near_duplicates` finds, and a test compares them.
"""

import csv
import re
from collections.abc import Callable, Iterable
from importlib.resources import files

from numeracy.data.templates import PLACE, Template

# The share of two texts' distinct words, numbers aside, that both have.
NEAR = 0.6


def faults(name: str, templates: list[Template]) -> dict[int, str]:
    """The fault on each faulty line of a named set."""
    text = files(__package__).joinpath("template_findings.csv").read_text("utf-8")
    rows = csv.DictReader(text.splitlines())
    return {int(row["line"]): row["fault"] for row in rows if row["templates"] == name} | {
        template.line: "missing operand" for template in templates if template.missing
    }


def near_duplicates(templates: list[Template], questions: Iterable[str]) -> list[int]:
    """The lines of the templates that resemble one of the questions."""
    resembles = resembler(questions)
    return [template.line for template in templates if resembles(template.text)]


def resembler(questions: Iterable[str]) -> Callable[[str], bool]:
    """Tells whether a text resembles one of the questions."""
    others = list(map(_words, questions))

    def resembles(text: str) -> bool:
        words = _words(text)
        return any(len(words & other) >= NEAR * len(words | other) for other in others)

    return resembles


def _words(text: str) -> set[str]:
    return set(re.findall("[a-z]+", PLACE.sub(" ", text).lower()))
