"""The templates of a run, and the training examples that it makes of them."""

import hashlib
from collections import Counter
from pathlib import Path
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
        return hashlib.sha256(repr([t[1:] for t in self.templates]).encode()).hexdigest()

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
