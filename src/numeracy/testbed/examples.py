"""What the testbed trains on and tests on. All of it follows from a seed."""

import csv
import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache
from importlib.resources import files
from random import Random
from typing import NamedTuple

from numeracy.bootstrap.forms import Form, forms_of, with_forms, worked
from numeracy.bootstrap.kinds import KINDS, Generation
from numeracy.data.templates import Template
from numeracy.testbed.trunks import trunk_of
from numeracy.training.corpus import checksum_of, extra_checksums, usable_templates, with_extra
from numeracy.training.examples import Example, Part, make_examples, split_templates
from numeracy.training.recipe import Extra

MIX = "broad"
BATCH_SIZE = 64
TEACHERS, BUILTIN = "expert", "builtin"
COMBINATIONS, WORDINGS = "unseen combinations", "unseen wordings"
BACKWARD = {"fobar": "backward, FOBAR", "sv": "backward, SV"}
# The kinds of new question that a rule can make of any template.
_BY_RULE = ("answer", "sv", "fobar")
# One in this many of a trunk's examples is of such a kind, so that no arm's format is new to it.
_TRUNK_FORMS = 16


class Data(NamedTuple):
    """Training examples, and the texts whose common words the model should know."""

    texts: Sequence[Template]
    examples: Sequence[Example]


@cache
def templates_of(name: str, seed: int) -> dict[Part, list[Template]]:
    """A named set's templates for training, development and testing, as a seed's trunk has them."""
    return split_templates(usable_templates(name, keep_faulty=False)[1], trunk_of(seed))


def checksums(name: str, extra: Extra | None, again: Sequence[str] | None) -> dict[str, str]:
    """The content of the files behind a branch's examples."""
    found = {name: checksum_of(usable_templates(name, keep_faulty=False)[1])}
    if "rephrase" in (again or ()):
        found["rephrasings"] = hashlib.sha256(
            repr(sorted(rephrasings().items())).encode()
        ).hexdigest()
    return found | extra_checksums(extra)


def trunk_data(trunk: int, count: int) -> Data:
    templates = templates_of(TEACHERS, trunk)["train"]
    examples = make_examples(templates, MIX, count, f"trunk {trunk}")
    random = Random(f"trunk {trunk} forms")
    for i in random.sample(range(count), count // _TRUNK_FORMS):
        examples[i] = _in_new_form(examples[i], _forms(TEACHERS, _BY_RULE), random)
    return Data(_texts(templates, _forms(TEACHERS, _BY_RULE)), examples)


def branch_data(
    name: str, seed: int, part: Part, count: int, extra: Extra | None, again: Sequence[str] | None
) -> Data:
    """`count` fresh examples of a set's training templates. Trials on development data get others.

    With `extra`, half as many follow from that source. With `again`, each problem is asked once
    more: in one of those kinds of new form, or as it was if there is none.
    """
    templates, draw = templates_of(name, seed)["train"], f"branch {seed} {part}"
    examples = _drawn(tuple(templates), count, draw)
    if extra:
        return Data(*with_extra(templates, examples, extra, count // 2, MIX, draw))
    if again is None:
        return Data(templates, examples)
    forms, random = _forms(name, tuple(again)), Random(f"{draw} forms")
    return Data(
        _texts(templates, forms), examples + [_in_new_form(e, forms, random) for e in examples]
    )


@lru_cache(maxsize=2)
def _drawn(templates: tuple[Template, ...], count: int, seed: str) -> list[Example]:
    return make_examples(list(templates), MIX, count, seed)


def held_out(
    name: str, seed: int, part: Part, count: int, backward: bool
) -> dict[str, list[Example]]:
    """Sets of `count` examples whose operands no training example has together.

    Unseen combinations are in the training templates' words, and unseen wordings are not.
    """
    templates = templates_of(name, seed)
    sets = {
        COMBINATIONS: make_examples(templates["train"], MIX, count, 0, part),
        WORDINGS: make_examples(templates[part], MIX, count, 0, part, "templates"),
    }
    for kind, title in BACKWARD.items() if backward else ():
        forms, random = _forms(name, (kind,)), Random(kind)
        able = [e for e in sets[COMBINATIONS] if e.line in forms][: count // 4]
        sets[title] = [_in_new_form(example, forms, random) for example in able]
    return sets


# For the line of each template that has any, its forms of each kind.
_Forms = dict[int, dict[str, list[Form]]]


@cache
def _forms(name: str, kinds: tuple[str, ...]) -> _Forms:
    found: _Forms = {}
    for template in usable_templates(name, keep_faulty=False)[1]:
        for form in (form for kind in kinds for form in _of_kind(template, kind)):
            found.setdefault(form.line, defaultdict(list))[form.kind].append(form)
    return found


def _of_kind(template: Template, kind: str) -> Iterator[Form]:
    """A template's forms of one kind. None needs a model to write it when the testbed runs."""
    if kind == "answer":
        yield worked(template)
    elif KINDS[kind].needs_model:
        yield from (Form(template.line, kind, text) for text in rephrasings()[template.line])
    else:
        yield from (f for f in forms_of(template, [kind], Generation(None, 1)) if not f.rejected)


@cache
def rephrasings() -> dict[int, list[str]]:
    """Model-written rewordings of the built-in template on each line."""
    text = files(__package__).joinpath("rephrasings.csv").read_text("utf-8")
    found = defaultdict(list)
    for row in csv.DictReader(text.splitlines()):
        found[int(row["line"])].append(row["template"])
    return dict(found)


def _in_new_form(example: Example, forms: _Forms, random: Random) -> Example:
    if not (own := forms.get(example.line)):
        return example
    return random.choice(random.choice(list(own.values()))).fill(example) or example


def _texts(templates: Iterable[Template], forms: _Forms) -> list[Template]:
    return [with_forms(template, forms.get(template.line, {})) for template in templates]
