"""Templates, which are word problems with num1, num2 and so on in place of their numbers.

This reads them, and knows which of the released ones are faulty.
"""

import csv
import re
from collections.abc import Callable, Iterable
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

from numeracy.data.problems import MOST_QUESTION
from numeracy.data.records import Record, RecordFile
from numeracy.data.sources import DIVERSE_TEMPLATES, EXPERT_TEMPLATES
from numeracy.data.tables import open_rows
from numeracy.errors import NumeracyError
from numeracy.numbers.equations import Equation, leaves, parse

MOST_TEMPLATES = 20_000
PLACE = re.compile(r"num\d+")
RELEASED = {"expert": (EXPERT_TEMPLATES, 100), "diverse": (DIVERSE_TEMPLATES, 226)}
NAMES = (*RELEASED, "builtin")
_COLUMNS = ("template", "formula")


class Template(NamedTuple):
    """A word problem with a named place for each number, and a formula over those names."""

    line: int
    text: str
    formula: Equation

    @property
    def missing(self) -> list[str]:
        """The formula's operands that the text never shows."""
        names = {leaf for leaf in leaves(self.formula) if isinstance(leaf, str)}
        return sorted(names - set(PLACE.findall(self.text)))


def read_templates(name: str | Path) -> list[Template]:
    """Reads a named set of templates, or a user's file.

    A user's file may not lack an operand. The released ones are read as they are.
    """
    if isinstance(name, str) and name in RELEASED:
        source, size = RELEASED[name]
        path = source.only_file()
        templates = RecordFile.open(path).read(_COLUMNS, _template)
        if len(templates) != size:
            raise NumeracyError(f"{path} has {len(templates)} templates, not the released {size}.")
        return templates
    path = Path(__file__).with_name("builtin_templates.csv") if name == "builtin" else Path(name)
    if not path.expanduser().exists():
        raise NumeracyError(f"{path} is neither a file nor one of the sets {', '.join(NAMES)}.")
    file = open_rows(path.expanduser())
    file.check_commas(_COLUMNS, "formula")
    templates = file.read(_COLUMNS, _whole_template)
    if len(templates) > MOST_TEMPLATES:
        raise NumeracyError(f"A file may hold at most {MOST_TEMPLATES:,} templates.")
    return templates


def _template(record: Record) -> Template:
    text = record.required("template")
    if len(text) > MOST_QUESTION:
        raise NumeracyError(f"A template may have at most {MOST_QUESTION:,} characters.")
    formula = parse(record.required("formula").lower(), names=True)
    names = [leaf for leaf in leaves(formula) if isinstance(leaf, str)]
    if not names or not all(map(PLACE.fullmatch, names)):
        raise NumeracyError("The formula must be over num1, num2 and so on.")
    return Template(record.line, re.sub(r"(?i)num(?=\d)", "num", text), formula)


def _whole_template(record: Record) -> Template:
    template = _template(record)
    if template.missing:
        raise NumeracyError(f"The formula uses {template.missing[0]}, which the text lacks.")
    return template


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
        shared = ((len(words & other), len(other)) for other in others)
        return any(both >= NEAR * (len(words) + size - both) for both, size in shared)

    return resembles


def _words(text: str) -> set[str]:
    return set(re.findall("[a-z]+", PLACE.sub(" ", text).lower()))
