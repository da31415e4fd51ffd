"""A size of the book: which runs and studies each of its experiments has."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

from numeracy.bootstrap.on_gsm8k import OnGsm8k
from numeracy.bootstrap.on_templates import OnTemplates
from numeracy.data.views import VIEWS
from numeracy.digits.methods import METHODS
from numeracy.errors import unknown
from numeracy.fermat.prompts import PROMPTS
from numeracy.fermat.sets import open_set
from numeracy.models.catalogue import (
    BART_BASE,
    FLAN_BASE,
    FLAN_LARGE,
    FLAN_SMALL,
    SMOL,
    WRITER,
)
from numeracy.models.protocol import TALK_TOKENS, protocol_of
from numeracy.runs import pretraining
from numeracy.runs.aggregation import Aggregation
from numeracy.runs.augmentation import arms
from numeracy.runs.bootstrap_studies import BACKWARD, RULE_YIELD, example_study
from numeracy.runs.bootstrapped import ARMS, Bootstrapped, yield_study
from numeracy.runs.digit_studies import NUMBER_SETS, geometry_study, knn_studies, splits_study
from numeracy.runs.execute import Planned
from numeracy.runs.fine_tuned import Examined, FineTuned, HeldOut
from numeracy.runs.opening import Opening
from numeracy.runs.pretraining import Track
from numeracy.runs.studies import AUDIT, COVERAGE, ECHO, SCORER_CHECK, VIEW_CHECK, Study
from numeracy.runs.trained import Trained
from numeracy.runs.zero_shot import ZeroShot
from numeracy.training.recipe import FROM_SCRATCH, MINIATURE_RECIPE, Recipe

LONG_TOKENS = 96
SAMPLE = 200
# Commuted lacks nearly half of the problems, so a sample of it would be too small.
_NEVER_SAMPLED = ("Original", "Commuted")
SEEDS = range(1, 6)

_MODEL_LISTS = ("models", "opening_models", "own_models", "embedded")
_TRAINING_LISTS = ("trained", "larger", "aggregated", "bootstrapped", "on_gsm8k", "tracks")
_Run = Recipe | Trained | Examined | Track


def _recipe(run: _Run) -> Recipe:
    if isinstance(run, Examined):
        return run.trained.recipe
    return run if isinstance(run, Recipe) else run.recipe


def _seeded(run: _Run, seed: int) -> _Run:
    if isinstance(run, Examined):
        return replace(run, trained=run.trained.but(seed=seed))
    return replace(run, seed=seed) if isinstance(run, Recipe) else run.but(seed=seed)


@dataclass(frozen=True)
class Profile:
    """`limit` cuts every view for every model; `sampled` models get `SAMPLE` problems a view,
    and so do the `sampled_long` ones at the longer token limit. A chat model is slow, so it answers
    only the `chat_views`.

    `own_models` answer `own_sets`, each a set's name with its number of problems. The generator
    is tried on the `covered` sets. `trained` are the miniatures, and `larger` the other models that
    it trains. The miniatures get the arms of the augmentation, and so do the `augmented` models.
    The miniatures also get the number `methods`, and the `aggregated` models get the talk's.
    The digit embeddings of the `embedded` models are scored on the `number_sets`. The `writer`
    bootstraps the talk's example, and the built-in templates for the `bootstrapped` recipes, and
    GSM8K for those `on_gsm8k`. It is behind `base_url`, if there is one. Each of the `tracks`
    gets the `extensions` of its pretraining.
    """

    name: str
    about: str
    models: tuple[str, ...]
    opening_models: tuple[str, ...]
    own_models: tuple[str, ...] = (FLAN_SMALL, FLAN_BASE, SMOL)
    own_sets: tuple[tuple[str, int | None], ...] = (("builtin", None), ("svamp", SAMPLE))
    covered: tuple[str, ...] = tuple(COVERAGE)
    trained: tuple[Trained, ...] = tuple(
        Trained(replace(MINIATURE_RECIPE, seed=seed), "expert") for seed in SEEDS
    )
    larger: tuple[Examined, ...] = ()
    augmented: tuple[str, ...] = ()
    methods: tuple[str, ...] = tuple(METHODS)
    tried_weights: tuple[float, ...] = (0.5, 0.9, 0.99)
    aggregated: tuple[Examined, ...] = ()
    embedded: tuple[str, ...] = (FLAN_BASE, FLAN_LARGE, BART_BASE)
    number_sets: tuple[str, ...] = tuple(NUMBER_SETS)
    writer: str = WRITER
    writer_samples: int = 8
    writer_tokens: int = 256
    base_url: str | None = None
    bootstrapped: tuple[Recipe, ...] = (
        *(replace(MINIATURE_RECIPE, seed=seed, keep="last") for seed in SEEDS),
        Recipe(FLAN_SMALL, 6400, "small", epochs=1, learning_rate=3e-4, batch_size=16, keep="last"),
    )
    on_gsm8k: tuple[Recipe, ...] = ()
    arms: tuple[str, ...] = tuple(ARMS)
    tracks: tuple[Track, ...] = ()
    extensions: tuple[str, ...] = pretraining.ARMS
    limit: int | None = None
    sampled: tuple[str, ...] = ()
    sampled_long: tuple[str, ...] = ()
    headline_only: tuple[str, ...] = ()
    long_views: tuple[str, ...] = ("Original",)
    chat_views: tuple[str, ...] = ("Original", "Worded", "3 digit")

    def only(self, model: str) -> "Profile":
        """The same experiments on one model, which need not be one of the profile's own."""
        named: dict[str, Any] = {
            name: tuple(run for run in getattr(self, name) if _recipe(run).model == model)
            for name in _TRAINING_LISTS
        }
        if model not in FROM_SCRATCH:
            named |= dict.fromkeys(_MODEL_LISTS, (model,))
            named |= {} if named["bootstrapped"] or named["on_gsm8k"] else {"writer": model}
        return replace(self, **named)

    def with_seeds(self, seeds: Sequence[int]) -> "Profile":
        """Every model that it trains is trained with each of these."""
        lists: dict[str, Any] = {}
        for name in _TRAINING_LISTS:
            distinct = {repr(_seeded(run, 0)): run for run in getattr(self, name)}
            lists[name] = tuple(
                _seeded(run, seed) for run in distinct.values() for seed in dict.fromkeys(seeds)
            )
        return replace(self, **lists)

    def with_methods(self, names: Sequence[str]) -> "Profile":
        """Only these arms of the number methods, bootstrapping and pretraining, and the baseline
        of each."""
        known = (tuple(METHODS), tuple(ARMS), pretraining.ARMS)
        for name in set(names).difference(*known):
            raise unknown("method", name, chain(*known))
        methods, arms, extensions = ((k[0], *(n for n in k[1:] if n in names)) for k in known)
        return replace(self, methods=methods, arms=arms, extensions=extensions)

    def headline(self, model: str) -> ZeroShot:
        return ZeroShot(model, self._limits(model, tuple(VIEWS)))

    def other_prompts(self, model: str) -> list[ZeroShot]:
        if model in self.headline_only:
            return []
        limits = self._limits(model, ("Original",))
        own = protocol_of(model).prompt
        return [ZeroShot(model, limits, name) for name in PROMPTS if name != own]

    def long_outputs(self, model: str) -> ZeroShot | None:
        if model in self.headline_only or protocol_of(model).is_chat:
            return None
        limit = SAMPLE if model in (*self.sampled, *self.sampled_long) else self.limit
        return ZeroShot(model, dict.fromkeys(self.long_views, limit), max_tokens=LONG_TOKENS)

    def own_problems(self, model: str, name: str) -> ZeroShot:
        views = self.chat_views if protocol_of(model).is_chat else tuple(VIEWS)
        limits = dict.fromkeys(views, dict(self.own_sets)[name])
        return ZeroShot(model, limits, problems=open_set(name))

    def chat_at_talks_limit(self, model: str, name: str) -> ZeroShot | None:
        """To show what the talk's token limit would make of a chat model."""
        if not protocol_of(model).is_chat:
            return None
        limits = dict.fromkeys(VIEWS, dict(self.own_sets)[name])
        return ZeroShot(model, limits, max_tokens=TALK_TOKENS, problems=open_set(name))

    def fine_tuned(self) -> list[FineTuned]:
        return [FineTuned(trained, dict.fromkeys(VIEWS, self.limit)) for trained in self.trained]

    def bases(self) -> list[FineTuned]:
        """The runs that the augmentation adds to."""
        return [*self.fine_tuned(), *(run for run in self.larger if run.model in self.augmented)]

    def aggregation(self) -> Aggregation:
        return Aggregation((*self.fine_tuned(), *self.aggregated), self.methods, self.tried_weights)

    def bootstrap_arms(self) -> list[Bootstrapped]:
        """With a `limit`, the writer gets only that many problems."""
        written = (self.writer, self.writer_samples, self.writer_tokens, self.limit, self.base_url)
        courses = ((OnTemplates(*written), self.bootstrapped), (OnGsm8k(*written), self.on_gsm8k))
        return [
            Bootstrapped.of(recipe, course, arm)
            for course, recipes in courses
            for recipe in recipes
            for arm in self.arms
        ]

    def requests(self) -> Iterator[Planned]:
        """All its runs, the headline ones first."""
        yield from map(self.headline, self.models)
        yield from map(Opening, self.opening_models)
        yield from filter(None, map(self.long_outputs, self.models))
        for model in self.models:
            yield from self.other_prompts(model)
        for model in self.own_models:
            for name, _ in self.own_sets:
                yield self.own_problems(model, name)
                yield from filter(None, [self.chat_at_talks_limit(model, name)])
        yield from self.fine_tuned()
        yield from map(HeldOut, self.trained)
        yield from self.larger
        for base in self.bases():
            yield from arms(base).values()
        yield from self.aggregation().requests()
        yield from self.bootstrap_arms()
        yield from pretraining.requests(self.tracks, self.extensions)

    def bootstrap_example(self) -> Study:
        return example_study(self.writer, self.base_url, self.writer_samples, self.writer_tokens)

    def studies(self) -> list[Study]:
        echo = [ECHO] if BART_BASE in self.models else []
        found = [AUDIT, SCORER_CHECK, *echo, VIEW_CHECK, *map(COVERAGE.__getitem__, self.covered)]
        found += [RULE_YIELD, BACKWARD, pretraining.SPLITS, pretraining.CHANCE] * bool(self.covered)
        found.append(self.bootstrap_example())
        found += map(yield_study, dict.fromkeys(r.trained.course for r in self.bootstrap_arms()))
        for model in self.embedded:
            found += [splits_study(model), geometry_study(model)]
            found += knn_studies(model, self.number_sets).values()
        return [*found, *knn_studies(None, self.number_sets).values()]

    def _limits(self, model: str, views: tuple[str, ...]) -> dict[str, int | None]:
        return {
            view: SAMPLE if model in self.sampled and view not in _NEVER_SAMPLED else self.limit
            for view in views
        }
