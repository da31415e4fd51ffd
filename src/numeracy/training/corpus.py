"""What a run trains on: templates and the examples that it makes of them, or given texts."""

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import cycle, islice
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple
from warnings import warn

from numeracy.data.sources import DataUnavailable
from numeracy.data.templates import Template, read_templates
from numeracy.errors import NumeracyError
from numeracy.fermat.examples import Example, make_examples
from numeracy.fermat.operations import operation_of
from numeracy.fermat.svamp_templates import svamp_templates
from numeracy.fermat.template_audit import faults
from numeracy.training.recipe import Recipe


class Texts(NamedTuple):
    """Examples that are ready made.

    A miniature takes its vocabulary from the `templates`, and its noise leaves the `spared` words
    alone. A pretrained model gains the `markers` as tokens, each starting as the text it maps to.
    The `facts` go in the run's record.
    """

    recipe: Recipe
    name: str
    examples: list[Example]
    dev: list[Example]
    templates: Sequence[Template] = ()
    spared: Sequence[str] = ()
    markers: Mapping[str, str] = MappingProxyType({})
    facts: Mapping[str, int] = MappingProxyType({})

    @property
    def checksum(self) -> str:
        return hashlib.sha256(repr([e[:2] for e in self.examples + self.dev]).encode()).hexdigest()

    def training(self) -> tuple[list[Template], list[Example]]:
        """As many as the recipe asks for. Too few are repeated."""
        return list(self.templates), list(islice(cycle(self.examples), self.recipe.examples))

    def development(self) -> dict[str, list[Example]]:
        return {"examples": self.dev}


class Corpus(NamedTuple):
    """`templates` is the named set, before any are held out."""

    recipe: Recipe
    name: str
    templates: list[Template]
    keep_faulty: bool

    @classmethod
    def open(cls, recipe: Recipe, name: str | Path | None, keep_faulty: bool) -> "Corpus":
        return cls(recipe, *usable_templates(name, keep_faulty), keep_faulty)

    @property
    def checksum(self) -> str:
        return checksum_of(self.templates)

    def development(self) -> dict[str, list[Example]]:
        """The first set chooses the step that is kept."""
        return {str(k): v for k, v in self.recipe.held_out(self.templates, "dev").items()}

    def training(self) -> tuple[list[Template], list[Example]]:
        """The templates that are trained on, and their examples. Extra ones follow the others."""
        recipe = self.recipe
        own, count = recipe.split(self.templates)["train"], recipe.extra_examples
        examples = make_examples(own, recipe.mix, recipe.examples - count, recipe.seed)
        if recipe.extra is None:
            return own, examples
        if recipe.extra == "same":
            groups = [(own, count)]
        elif recipe.extra == "diverse":
            groups = [(usable_templates("diverse", self.keep_faulty)[1], count)]
        else:
            groups = _matched(svamp_templates(), examples, count)
        for i, (templates, share) in enumerate(groups):
            examples += make_examples(templates, recipe.mix, share, f"{recipe.seed} extra {i}")
        return list(dict.fromkeys(own + [t for found, _ in groups for t in found])), examples


def checksum_of(templates: list[Template]) -> str:
    return hashlib.sha256(repr([template[1:] for template in templates]).encode()).hexdigest()


def _matched(
    templates: list[Template], examples: list[Example], count: int
) -> list[tuple[list[Template], int]]:
    """Each operation's templates, with the share of `count` that it has of the examples."""
    groups, before = [], 0
    for operation, n in sorted(Counter(example.operation for example in examples).items()):
        found = [t for t in templates if operation_of(t.formula) == operation]
        if not found:
            raise NumeracyError(f"The extra templates have none for {operation}.")
        first, last = (place * count // len(examples) for place in (before, before + n))
        groups.append((found, last - first))
        before += n
    return groups


def usable_templates(name: str | Path | None, keep_faulty: bool) -> tuple[str, list[Template]]:
    try:
        templates = read_templates("expert" if name is None else name)
    except DataUnavailable as error:
        if name is not None:
            raise
        warn(
            "The teachers' templates cannot be had, so this trains on the built-in ones, which "
            f"are model-written. {error}",
            stacklevel=5,
        )
        return usable_templates("builtin", keep_faulty)
    name = "expert" if name is None else name
    faulty = faults(name, templates) if isinstance(name, str) and not keep_faulty else {}
    return Path(name).name, [template for template in templates if template.line not in faulty]
