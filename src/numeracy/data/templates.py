"""The reader of templates: word problems with num1, num2 and so on in place of their numbers."""

import re
from pathlib import Path
from typing import NamedTuple

from numeracy.data.problems import MOST_QUESTION
from numeracy.data.records import Record, RecordFile
from numeracy.data.sources import DIVERSE_TEMPLATES, EXPERT_TEMPLATES
from numeracy.errors import NumeracyError
from numeracy.numbers.equations import Equation, leaves, parse

MOST_TEMPLATES = 20_000
PLACE = re.compile(r"num\d+")
RELEASED = {"expert": (EXPERT_TEMPLATES, 100), "diverse": (DIVERSE_TEMPLATES, 226)}
NAMES = (*RELEASED, "builtin")


class Template(NamedTuple):
    line: int
    text: str
    formula: Equation

    @property
    def missing(self) -> list[str]:
        """The formula's operands that the text never shows."""
        names = {leaf for leaf in leaves(self.formula) if isinstance(leaf, str)}
        return sorted(names - set(PLACE.findall(self.text)))


def read_templates(name: str | Path) -> list[Template]:
    """A user's file may not lack an operand. The released ones are read as they are."""
    if isinstance(name, str) and name in RELEASED:
        source, size = RELEASED[name]
        path = source.only_file()
        templates = RecordFile.open(path).read(("template", "answers"), _template)
        if len(templates) != size:
            raise NumeracyError(f"{path} has {len(templates)} templates, not the released {size}.")
        return templates
    path = Path(__file__).with_name("builtin_templates.csv") if name == "builtin" else Path(name)
    if not path.expanduser().exists():
        raise NumeracyError(f"{path} is neither a file nor one of the sets {', '.join(NAMES)}.")
    file = RecordFile.open(path.expanduser())
    file.check_commas(("template", "formula"), "formula")
    templates = file.read(("template", "formula"), _whole_template)
    if len(templates) > MOST_TEMPLATES:
        raise NumeracyError(f"A file may hold at most {MOST_TEMPLATES:,} templates.")
    return templates


def _template(record: Record) -> Template:
    """The released files call the two columns `templates` and `answers`."""
    text = record.text("templates") or record.required("template")
    if len(text) > MOST_QUESTION:
        raise NumeracyError(f"A template may have at most {MOST_QUESTION:,} characters.")
    formula = parse((record.text("answers") or record.required("formula")).lower(), names=True)
    names = [leaf for leaf in leaves(formula) if isinstance(leaf, str)]
    if not names or not all(map(PLACE.fullmatch, names)):
        raise NumeracyError("The formula must be over num1, num2 and so on.")
    return Template(record.line, re.sub(r"(?i)num(?=\d)", "num", text), formula)


def _whole_template(record: Record) -> Template:
    template = _template(record)
    if template.missing:
        raise NumeracyError(f"The formula uses {template.missing[0]}, which the text lacks.")
    return template
