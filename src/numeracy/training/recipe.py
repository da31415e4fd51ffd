"""All that determines a training run, with the talk's values and the miniature's."""

import math
from dataclasses import dataclass
from typing import Any, Literal

from numeracy.data.templates import Template
from numeracy.digits.methods import PLAIN, Method, check_ce_weight
from numeracy.digits.own_methods import get_method
from numeracy.digits.tokenization import TOKENIZATIONS
from numeracy.errors import NumeracyError, check_count, unknown
from numeracy.models.catalogue import BART_BASE
from numeracy.training.examples import MIXES, Example, Part, Unseen, make_examples, split_templates

# Part of a recorded run's name. Raise it with any change to what a recipe and a seed give.
VERSION = 1
MINIATURE = "miniature"
LARGE_MINIATURE = "miniature-large"
MOST_EXAMPLES = 2_000_000
# The digit tokens of a usual word problem, without and with its answer. Costs are counted in these.
USUAL_QUESTION_TOKENS, USUAL_TOKENS = 48, 56
_FAST_STEPS_BETWEEN_CHECKS = 100

Extra = Literal["same", "diverse", "svamp"]
_OPTIONAL = (
    "extra",
    "extra_examples",
    "method",
    "ce_weight",
    "keep",
    "contrastive",
    "lora",
    "without_slot",
    "fast",
    "bare",
    "steady",
)


@dataclass(frozen=True)
class Recipe:
    """All that determines a training run but its data.

    The defaults are the talk's. `patience` counts checks on development data.

    Of the examples, `extra_examples` come from `extra`: the same templates, FERMAT's diverse ones,
    or SVAMP's in the mix of operations that the other examples have.

    The step that is kept has the best development accuracy, unless `keep` asks for the lowest loss
    or the last. `contrastive` is the contrastive loss's share of the whole. With `lora`, only an
    adapter learns. `without_slot` is the share of the examples that lose their [AGG] tokens.

    With `fast`, the learning rate is a share of each tensor's size, and a step leaves out what
    `training.fast` lists. The first examples, a share of `bare`, are mostly sums without a story.
    The rate holds for the share `steady` of the steps, and then falls to zero.
    """

    model: str
    examples: int = 200_000
    mix: str = "talk"
    tokenization: str = "digits"
    epochs: float = 30
    learning_rate: float = 5e-5
    batch_size: int = 64
    weight_decay: float = 0.005
    warmup_steps: int = 30
    patience: int = 10
    seed: int = 42
    extra: Extra | None = None
    extra_examples: int = 0
    method: str | Method | None = None
    ce_weight: float | None = None
    keep: Literal["loss", "last"] | None = None
    contrastive: float = 0
    lora: bool = False
    without_slot: float = 0
    fast: bool = False
    bare: float = 0
    steady: float = 0

    def __post_init__(self) -> None:
        check_count("The number of examples", self.examples, MOST_EXAMPLES)
        check_count("The batch size", self.batch_size, self.examples)
        if self.mix not in MIXES:
            raise unknown("mix", self.mix, MIXES)
        if self.tokenization not in TOKENIZATIONS:
            raise unknown("tokenization", self.tokenization, TOKENIZATIONS)
        if self.is_miniature and self.tokenization != "digits":
            raise NumeracyError("The miniature has whole words and digits, and no subwords.")
        if self.is_miniature and self.lora:
            raise NumeracyError("The miniature is trained from scratch, so it takes no adapter.")
        if self.fast and self.lora:
            raise NumeracyError("The fast recipe trains the whole model, so it takes no adapter.")
        check_ce_weight(get_method(self.method or PLAIN), self.ce_weight)
        if self.method and self.tokenization != "digits":
            raise NumeracyError("A number method needs digit tokenisation.")
        for name, value in (("epochs", self.epochs), ("learning rate", self.learning_rate)):
            if (
                isinstance(value, bool)
                or not isinstance(value, int | float)
                or not 0 < value < math.inf
            ):
                raise NumeracyError(f"The {name} must be a number above 0, not {value!r}.")
        if (
            isinstance(self.seed, bool)
            or not isinstance(self.seed, int)
            or not 0 <= self.seed < 2**32
        ):
            raise NumeracyError(f"The seed must be a whole number of 0 or more, not {self.seed!r}.")

    @property
    def settings(self) -> dict[str, Any]:
        """Its fields, as a run's name and record have them.

        An option that is not used is left out, so that adding one renames no stored run.
        """
        own = {key: value for key, value in vars(self).items() if value or key not in _OPTIONAL}
        if self.method:  # a user's is named by its source, and not by where that is
            method = get_method(self.method)
            own |= {"method": method.name} | (
                {"method_source": method.source} if method.source else {}
            )
        return own

    @property
    def is_miniature(self) -> bool:
        return self.model in (MINIATURE, LARGE_MINIATURE)

    @property
    def steps_per_epoch(self) -> int:
        return self.examples // self.batch_size

    @property
    def steps(self) -> int:
        return math.ceil(self.epochs * self.steps_per_epoch)

    @property
    def warm_up_examples(self) -> int:
        """How many examples come first in each epoch, to teach arithmetic on bare sums."""
        return int(self.bare * self.steps_per_epoch) * self.batch_size

    @property
    def check_every(self) -> int:
        """The steps between checks on development data: an epoch, or fewer so as to give ten
        checks. The fast recipe's checks choose nothing, so a short run of it has fewer.
        """
        least = _FAST_STEPS_BETWEEN_CHECKS if self.fast else 1
        return min(self.steps_per_epoch, max(math.ceil(self.steps / 10), least))

    @property
    def early_stopping_gain(self) -> float:
        """The points of development accuracy that a check must gain to renew the patience.

        The talk's authors ask for one. It is zero for a run too short for the patience to matter.
        """
        may_stop = self.steps > (self.patience + 1) * self.check_every
        return 1.0 if may_stop and self.keep is None and not self.is_miniature else 0.0

    def split(self, templates: list[Template]) -> dict[Part, list[Template]]:
        """The templates for training, development and testing.

        The talk trains on every template. Only a miniature has some held out.
        """
        if self.is_miniature:
            return split_templates(templates, self.seed)
        return {"train": templates, "dev": [], "test": []}

    def held_out(self, templates: list[Template], part: Part) -> dict[Unseen, list[Example]]:
        """The development or test sets that this recipe leaves room for."""
        parts = self.split(templates)
        count = min(1000, max(100, self.examples // (160 if self.fast else 20)))
        sources: dict[Unseen, list[Template]] = {
            "combinations": parts["train"],
            "numbers": parts["train"] if self.mix == "small" else [],
            "templates": parts[part],
        }
        return {
            unseen: make_examples(source, self.mix, count, 0, part, unseen)
            for unseen, source in sources.items()
            if source
        }


# An adapter starts at zero, and needs a higher rate than the talk's. This one is not tuned.
LORA_RATE = 5e-4
# Chosen on development data.
MINIATURE_RECIPE = Recipe(MINIATURE, mix="small", epochs=2, learning_rate=0.01, warmup_steps=100)
# For a GPU, with the talk's numbers and epochs. It has not been tuned.
LARGE_RECIPE = Recipe(LARGE_MINIATURE, learning_rate=0.003, warmup_steps=100)
FROM_SCRATCH = {recipe.model: recipe for recipe in (MINIATURE_RECIPE, LARGE_RECIPE)}


def fast_recipe(model: str) -> Recipe:
    """For a small budget, such as an hour of one core.

    docs/training.md describes the trials that chose its learning rate, and BART base's lower one.
    """
    rate = 0.001 if model == BART_BASE else 0.004
    settings: dict[str, Any] = {"mix": "broad", "epochs": 1, "batch_size": 32, "keep": "last"}
    settings |= {"learning_rate": rate, "weight_decay": 0, "bare": 0.6, "steady": 0.7}
    return Recipe(model, 32_000, fast=True, **settings)


RECIPES = {"talk": Recipe, "fast": fast_recipe}


def named_recipe(name: str, model: str) -> Recipe:
    """A model's recipe before any option changes it. A miniature has only its own."""
    if name not in RECIPES:
        raise unknown("recipe", name, RECIPES)
    if model in FROM_SCRATCH and name != "talk":
        raise NumeracyError(f"The {name} recipe is for pretrained models. {model} has its own.")
    return FROM_SCRATCH.get(model) or RECIPES[name](model)
