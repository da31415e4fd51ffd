"""Every experiment of the book, at three sizes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from numeracy.data.views import VIEWS
from numeracy.errors import unknown
from numeracy.fermat.prompts import PROMPTS, headline_prompt
from numeracy.fermat.sets import open_set
from numeracy.models.catalogue import (
    BART_BASE,
    FLAN_BASE,
    FLAN_LARGE,
    FLAN_SMALL,
    FLAN_XL,
    SMOL,
    T5_BASE,
    TALK_MODELS,
)
from numeracy.runs.execute import Request
from numeracy.runs.fine_tuned import FineTuned, HeldOut, Trained
from numeracy.runs.opening import Opening
from numeracy.runs.studies import AUDIT, COVERAGE, ECHO, SCORER_CHECK, VIEW_CHECK, Study
from numeracy.runs.zero_shot import ZeroShot
from numeracy.training.recipe import MINIATURE_RECIPE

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


@dataclass(frozen=True)
class Profile:
    """`limit` cuts every view for every model; `sampled` models get `SAMPLE` problems a view.

    `own_models` answer `own_sets`, each a set's name with its number of problems. The generator
    is tried on the `covered` sets.
    """

    name: str
    about: str
    models: tuple[str, ...]
    opening_models: tuple[str, ...]
    own_models: tuple[str, ...] = (FLAN_SMALL, FLAN_BASE, SMOL)
    own_sets: tuple[tuple[str, int | None], ...] = (("builtin", None), ("svamp", SAMPLE))
    covered: tuple[str, ...] = tuple(COVERAGE)
    trained: tuple[Trained, ...] = tuple(
        Trained(replace(MINIATURE_RECIPE, seed=seed), "expert") for seed in range(1, 6)
    )
    limit: int | None = None
    sampled: tuple[str, ...] = ()
    headline_only: tuple[str, ...] = ()
    long_views: tuple[str, ...] = ("Original",)
    chat_views: tuple[str, ...] = ("Original", "Worded", "3 digit")

    def only(self, model: str) -> "Profile":
        """The same experiments on one model, which need not be one of the profile's own."""
        return replace(
            self, models=(model,), opening_models=(model,), own_models=(model,), trained=()
        )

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

    def requests(self) -> Iterator[Request]:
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

    def studies(self) -> list[Study]:
        echo = [ECHO] if BART_BASE in self.models else []
        return [AUDIT, SCORER_CHECK, *echo, VIEW_CHECK, *map(COVERAGE.__getitem__, self.covered)]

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
            trained=(Trained(replace(MINIATURE_RECIPE, examples=128, epochs=1), "builtin"),),
            limit=9,
        ),
        Profile(
            "cpu",
            "what two processor cores can do. Each reduction is stated beside its figures",
            models=_ALL_MODELS,
            opening_models=(FLAN_BASE, FLAN_LARGE),
            sampled=(FLAN_LARGE, FLAN_XL, _T0, _BHASKARA),
            headline_only=(T5_BASE, BART_BASE, _T0, _BHASKARA, _NT5),
        ),
        Profile(
            "paper",
            "the talk's models on all of its data",
            models=_ALL_MODELS,
            opening_models=(FLAN_BASE, FLAN_LARGE),
            own_sets=(("builtin", None), ("svamp", None)),
            long_views=tuple(VIEWS),
            chat_views=tuple(VIEWS),
        ),
    )
}


def get_profile(name: str) -> Profile:
    if name not in PROFILES:
        raise unknown("profile", name, PROFILES)
    return PROFILES[name]
