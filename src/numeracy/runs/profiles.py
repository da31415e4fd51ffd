"""Every experiment of the book, at three sizes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from numeracy.data.views import VIEWS
from numeracy.errors import unknown
from numeracy.fermat.prompts import PROMPTS, headline_prompt
from numeracy.fermat.sets import EVERYTHING, open_set
from numeracy.models.catalogue import (
    BART_BASE,
    FLAN_BASE,
    FLAN_LARGE,
    FLAN_SMALL,
    FLAN_XL,
    SMOL,
    T5_BASE,
    TALK_MODELS,
    WRITER,
)
from numeracy.runs.augmentation import arms
from numeracy.runs.bootstrap_studies import BACKWARD, RULE_YIELD, example_study
from numeracy.runs.digit_studies import NUMBER_SETS, geometry_study, knn_studies, splits_study
from numeracy.runs.execute import Planned
from numeracy.runs.fine_tuned import Examined, FineTuned, HeldOut
from numeracy.runs.opening import Opening
from numeracy.runs.studies import AUDIT, COVERAGE, ECHO, SCORER_CHECK, VIEW_CHECK, Study
from numeracy.runs.trained import Trained
from numeracy.runs.zero_shot import ZeroShot
from numeracy.training.recipe import LARGE_RECIPE, MINIATURE_RECIPE, Recipe

LONG_TOKENS = 96
# A chat model explains before it answers. On 64 MAWPS problems, SmolLM2 ended within this 62 times.
CHAT_TOKENS = 256
SAMPLE = 200
# Commuted lacks nearly half of the problems, so a sample of it would be too small.
_NEVER_SAMPLED = ("Original", "Commuted")

_T0, _BHASKARA, _NT5 = (TALK_MODELS[name] for name in ("T0", "Bhaskara", "NT5"))
_ALL_MODELS = (FLAN_SMALL, *reversed(TALK_MODELS.values()))
# If the hub does not serve one of these, the book says so. Any other missing model is an error.
OPTIONAL = (_T0, FLAN_XL, _BHASKARA, _NT5)
_SEEDS = range(1, 6)
_TALK_BEAMS = 3


def _briefly(model: str, examples: int) -> Examined:
    """The talk's recipe for one pass over few examples. Commuted has about half of the problems."""
    limits = dict.fromkeys(VIEWS, SAMPLE) | {"Commuted": 2 * SAMPLE}
    return Examined(Trained(Recipe(model, examples, epochs=1), "expert"), limits)


def _in_full(model: str) -> Examined:
    trained = Trained(Recipe(model), "expert", keep_faulty=True)
    return Examined(trained, EVERYTHING, beams=_TALK_BEAMS)


@dataclass(frozen=True)
class Profile:
    """`limit` cuts every view for every model; `sampled` models get `SAMPLE` problems a view.

    `own_models` answer `own_sets`, each a set's name with its number of problems. The generator
    is tried on the `covered` sets. `trained` are the miniatures, and `larger` the other models that
    it trains. The miniatures get the arms of the augmentation, and so do the `augmented` models.
    The digit embeddings of the `embedded` models are scored on the `number_sets`. The `writer`
    bootstraps the talk's example.
    """

    name: str
    about: str
    models: tuple[str, ...]
    opening_models: tuple[str, ...]
    own_models: tuple[str, ...] = (FLAN_SMALL, FLAN_BASE, SMOL)
    own_sets: tuple[tuple[str, int | None], ...] = (("builtin", None), ("svamp", SAMPLE))
    covered: tuple[str, ...] = tuple(COVERAGE)
    trained: tuple[Trained, ...] = tuple(
        Trained(replace(MINIATURE_RECIPE, seed=seed), "expert") for seed in _SEEDS
    )
    larger: tuple[Examined, ...] = ()
    augmented: tuple[str, ...] = ()
    embedded: tuple[str, ...] = (FLAN_BASE, FLAN_LARGE, BART_BASE)
    number_sets: tuple[str, ...] = tuple(NUMBER_SETS)
    writer: str = WRITER
    writer_samples: int = 8
    writer_tokens: int = CHAT_TOKENS
    limit: int | None = None
    sampled: tuple[str, ...] = ()
    headline_only: tuple[str, ...] = ()
    long_views: tuple[str, ...] = ("Original",)
    chat_views: tuple[str, ...] = ("Original", "Worded", "3 digit")

    def only(self, model: str) -> "Profile":
        """The same experiments on one model, which need not be one of the profile's own."""
        one, larger = (model,), tuple(run for run in self.larger if run.model == model)
        named = replace(self, models=one, opening_models=one, own_models=one, embedded=one)
        return replace(named, trained=(), larger=larger, writer=model)

    def headline(self, model: str) -> ZeroShot:
        return ZeroShot(model, self._limits(model, tuple(VIEWS)))

    def other_prompts(self, model: str) -> list[ZeroShot]:
        if model in self.headline_only:
            return []
        limits = self._limits(model, ("Original",))
        return [ZeroShot(model, limits, name) for name in PROMPTS if name != headline_prompt(model)]

    def long_outputs(self, model: str) -> ZeroShot | None:
        if model in self.headline_only:
            return None
        limit = SAMPLE if model in self.sampled else self.limit
        return ZeroShot(model, dict.fromkeys(self.long_views, limit), max_tokens=LONG_TOKENS)

    def own_problems(self, model: str, name: str) -> ZeroShot:
        limits = dict.fromkeys(VIEWS, dict(self.own_sets)[name])
        return ZeroShot(model, limits, problems=open_set(name))

    def chat_outputs(self, model: str, name: str) -> ZeroShot | None:
        if model != SMOL:
            return None
        limits = dict.fromkeys(self.chat_views, dict(self.own_sets)[name])
        return ZeroShot(model, limits, max_tokens=CHAT_TOKENS, problems=open_set(name))

    def fine_tuned(self) -> list[FineTuned]:
        return [FineTuned(trained, dict.fromkeys(VIEWS, self.limit)) for trained in self.trained]

    def bases(self) -> list[FineTuned]:
        """The runs that the augmentation adds to."""
        return [*self.fine_tuned(), *(run for run in self.larger if run.model in self.augmented)]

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
                yield from filter(None, [self.chat_outputs(model, name)])
        yield from self.fine_tuned()
        yield from map(HeldOut, self.trained)
        yield from self.larger
        for base in self.bases():
            yield from arms(base).values()

    def bootstrap_example(self) -> Study:
        return example_study(self.writer, self.writer_samples, self.writer_tokens)

    def studies(self) -> list[Study]:
        echo = [ECHO] if BART_BASE in self.models else []
        found = [AUDIT, SCORER_CHECK, *echo, VIEW_CHECK, *map(COVERAGE.__getitem__, self.covered)]
        found += [self.bootstrap_example(), *[RULE_YIELD, BACKWARD] * bool(self.covered)]
        for model in self.embedded:
            found += [splits_study(model), geometry_study(model)]
            found += knn_studies(model, self.number_sets).values()
        return [*found, *knn_studies(None, self.number_sets).values()]

    def _limits(self, model: str, views: tuple[str, ...]) -> dict[str, int | None]:
        return {
            view: SAMPLE if model in self.sampled and view not in _NEVER_SAMPLED else self.limit
            for view in views
        }


PROFILES = {
    profile.name: profile
    for profile in (
        Profile(
            "smoke",
            "a few problems, to test the plumbing. The measured figures mean nothing",
            models=(FLAN_SMALL,),
            opening_models=(FLAN_SMALL,),
            own_models=(FLAN_SMALL,),
            own_sets=(("builtin", 9),),
            covered=(),
            embedded=(FLAN_SMALL,),
            writer=FLAN_SMALL,
            writer_samples=2,
            writer_tokens=16,
            number_sets=("2 digit", "3 digit"),
            trained=(Trained(replace(MINIATURE_RECIPE, examples=128, epochs=1), "builtin"),),
            larger=(
                Examined(
                    Trained(Recipe(FLAN_SMALL, examples=8, epochs=1, batch_size=8), "builtin"),
                    dict.fromkeys(VIEWS, 2),
                    beams=_TALK_BEAMS,
                ),
            ),
            limit=9,
        ),
        Profile(
            "cpu",
            "what two processor cores can do. Each reduction is stated beside its figures",
            models=_ALL_MODELS,
            opening_models=(FLAN_BASE, FLAN_LARGE),
            # Each is about an hour of one core.
            larger=(_briefly(FLAN_BASE, 3072), _briefly(T5_BASE, 3072), _briefly(BART_BASE, 6144)),
            sampled=(FLAN_LARGE, FLAN_XL, _T0, _BHASKARA),
            headline_only=(T5_BASE, BART_BASE, _T0, _BHASKARA, _NT5),
        ),
        Profile(
            "paper",
            "the talk's models on all of its data",
            models=_ALL_MODELS,
            opening_models=(FLAN_BASE, FLAN_LARGE),
            own_sets=(("builtin", None), ("svamp", None)),
            larger=(
                *map(_in_full, (FLAN_LARGE, FLAN_BASE, T5_BASE, BART_BASE, _NT5)),
                *(
                    Examined(Trained(replace(LARGE_RECIPE, seed=seed), "expert"), EVERYTHING)
                    for seed in _SEEDS
                ),
            ),
            augmented=(FLAN_BASE, T5_BASE, BART_BASE),
            long_views=tuple(VIEWS),
            chat_views=tuple(VIEWS),
        ),
    )
}


def get_profile(name: str) -> Profile:
    if name not in PROFILES:
        raise unknown("profile", name, PROFILES)
    return PROFILES[name]
