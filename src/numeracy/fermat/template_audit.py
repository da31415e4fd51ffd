"""Faults in the released templates.

template_findings.csv is model-labelled where it says `misfit`: a model read each story against its
formula. Its `near-duplicate` rows are those that `near_duplicates` finds, and a test compares them.
"""

import csv
import re
from collections.abc import Iterable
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
    others = list(map(_words, questions))
    ours = {template.line: _words(template.text) for template in templates}
    return [
        line
        for line, words in ours.items()
        if any(len(words & other) >= NEAR * len(words | other) for other in others)
    ]


def _words(text: str) -> set[str]:
    return set(re.findall("[a-z]+", PLACE.sub(" ", text).lower()))
