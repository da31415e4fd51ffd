"""What a run trains on: templates and the examples that it makes of them, or given texts."""

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import cycle, islice
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple
from warnings import warn

from numeracy.data.download import NotFound
from numeracy.data.fermat import read_view
from numeracy.data.problems import Problem
from numeracy.data.sources import DataUnavailable
from numeracy.data.templates import NAMES, Template, faults, near_duplicates, read_templates
from numeracy.data.views import operation_of
from numeracy.errors import NumeracyError
from numeracy.fermat.binding import Unsound, bind
from numeracy.fermat.sets import read_published
from numeracy.numbers.equations import Leaf, substitute
from numeracy.training.examples import Example, as_bare_sums, make_examples
from numeracy.training.recipe import Extra, Recipe


class Texts(NamedTuple):
    """Training data whose examples are ready made, and not generated from templates.

    The model gains the `markers` as tokens, each starting as the text it maps to. The `facts`, and
    the number of `templates` behind the examples, go in the run's record.
    """

    recipe: Recipe
    name: str
    examples: list[Example]
    dev: list[Example]
    templates: Sequence[Template] = ()
    markers: Mapping[str, str] = MappingProxyType({})
    facts: Mapping[str, int] = MappingProxyType({})

    @property
    def checksum(self) -> str:
        return hashlib.sha256(repr([e[:2] for e in self.examples + self.dev]).encode()).hexdigest()

    def training(self) -> tuple[list[Template], list[Example]]:
        """The templates, and as many examples as the recipe asks for. Too few are repeated."""
        return list(self.templates), list(islice(cycle(self.examples), self.recipe.examples))

    def development(self) -> dict[str, list[Example]]:
        return {"examples": self.dev}


class Corpus(NamedTuple):
    """Training data that is generated from templates.

    `templates` is the named set, before any are held out.
    """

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
        """The development sets, of which the first chooses the step that is kept."""
        return {str(k): v for k, v in self.recipe.held_out(self.templates, "dev").items()}

    def training(self) -> tuple[list[Template], list[Example]]:
        """The templates that are trained on, and their examples. Extra ones follow the others."""
        recipe = self.recipe
        own, count = recipe.split(self.templates)["train"], recipe.extra_examples
        examples = make_examples(own, recipe.mix, recipe.examples - count, recipe.seed)
        first = recipe.warm_up_examples
        examples[:first] = as_bare_sums(examples[:first], own, recipe.seed)
        if recipe.extra is None:
            return own, examples
        return with_extra(
            own, examples, recipe.extra, count, recipe.mix, recipe.seed, self.keep_faulty
        )


def with_extra(
    own: list[Template],
    examples: list[Example],
    extra: Extra,
    count: int,
    mix: str,
    seed: int | str,
    keep_faulty: bool = False,
) -> tuple[list[Template], list[Example]]:
    """Some templates and their examples, followed by `count` examples from the source `extra`."""
    if extra == "same":
        groups = [(own, count)]
    elif extra == "diverse":
        groups = [(usable_templates("diverse", keep_faulty)[1], count)]
    else:
        groups = _matched(svamp_templates(), examples, count)
    for i, (templates, share) in enumerate(groups):
        examples = examples + make_examples(templates, mix, share, f"{seed} extra {i}")
    return list(dict.fromkeys(own + [t for found, _ in groups for t in found])), examples


def checksum_of(templates: list[Template]) -> str:
    return hashlib.sha256(repr([template[1:] for template in templates]).encode()).hexdigest()


def extra_checksums(extra: Extra | None, keep_faulty: bool = False) -> dict[str, str]:
    """The checksum of the templates that extra examples come from, if those are new ones."""
    if extra == "diverse":
        return {extra: checksum_of(usable_templates(extra, keep_faulty)[1])}
    return {extra: checksum_of(svamp_templates())} if extra == "svamp" else {}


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
    """Some templates, and the name under which a run records them.

    The default is the teachers'. Only without a network do the built-in ones stand in for those.
    """
    try:
        templates = read_templates("expert" if name is None else name)
    except DataUnavailable as error:
        if name is not None:
            raise
        if isinstance(error.__cause__, NotFound):
            raise NumeracyError(
                f"The teachers' templates cannot be had. {error} Or give --templates builtin, "
                "which are model-written and not comparable with the recorded figures."
            ) from error
        warn(
            "The teachers' templates cannot be had, so this trains on the built-in ones, which "
            f"are model-written. {error}",
            stacklevel=5,
        )
        return usable_templates("builtin", keep_faulty)
    name = "expert" if name is None else name
    faulty = faults(name, templates) if isinstance(name, str) and not keep_faulty else {}
    label = Path(name).name
    if label in NAMES and label != name:  # a user's file must not pass for a named set
        label = f"./{label}"
    return label, [template for template in templates if template.line not in faulty]


@cache
def svamp_templates() -> list[Template]:
    """SVAMP's problems as templates, but for those that resemble a FERMAT problem or whose numbers
    cannot safely be changed.
    """
    problems = [problem for problem in read_published("svamp") if isinstance(problem, Problem)]
    templates = list(filter(None, map(template_of, problems)))
    near = set(near_duplicates(templates, (item.question for item in read_view("Original"))))
    return [template for template in templates if template.line not in near]


def template_of(problem: Problem) -> Template | None:
    """A problem as a template.

    A distractor becomes a place too. Left as it is, its size would give it away.
    """
    try:
        binding = bind(problem)
    except Unsound:
        return None
    if binding.doubt or not binding.values:
        return None
    changed = [m for m in binding.mentions if m in binding.names or m.kind == "digits"]
    values = dict.fromkeys(mention.values[0] for mention in changed)
    places = {value: f"num{i}" for i, value in enumerate(values, 1)}
    text = problem.question
    for mention in reversed(changed):
        text = text[: mention.start] + places[mention.values[0]] + text[mention.end :]
    renamed: dict[Leaf, str] = {name: places[value] for name, value in binding.values.items()}
    return Template(problem.line, text, substitute(binding.formula, lambda n: renamed.get(n, n)))
