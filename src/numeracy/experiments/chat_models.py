"""Do today's small models still fail this way? Chat models on FERMAT, with room to answer."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from numeracy.analysis.claims import Scale
from numeracy.data.views import SAME_NUMBERS, VIEWS
from numeracy.experiments import problems, weaknesses, zero_shot
from numeracy.experiments.experiment import Experiment
from numeracy.fermat.sets import EVERYTHING, Limits, open_set
from numeracy.models.catalogue import FLAN_BASE, FLAN_LARGE, FLAN_SMALL, SMOL, SMOL_360M
from numeracy.models.protocol import protocol_of
from numeracy.runs.evaluation import ZeroShot
from numeracy.runs.plan import Selection
from numeracy.runs.spec import RunSpec

# The limit on an output, which is half of a chat model's default. In a pilot on SVAMP, SmolLM2
# 135M's longer outputs were never right.
TOKENS = 256
_BUILTIN = "builtin"


class Size(NamedTuple):
    models: Sequence[str]
    fermat: Limits
    builtin: int | None = None  # the limit on the built-in problems
    beside: Sequence[str] = (FLAN_LARGE, FLAN_BASE)  # shown for comparison, at the talk's limit


# The views that decide a claim get more problems. Only half of the problems can be commuted.
_SAMPLE = (
    dict.fromkeys(VIEWS, 100)
    | {"Commuted": 200}
    | dict.fromkeys((*weaknesses.FORMATTING_VIEWS, *weaknesses.MAGNITUDE_VIEWS), 300)
)
SIZES = {
    "smoke": Size([FLAN_SMALL], dict.fromkeys(VIEWS, 9), builtin=9, beside=()),
    "cpu": Size([SMOL_360M, SMOL], _SAMPLE),
    "paper": Size([SMOL_360M, SMOL], EVERYTHING),
}


def _with_room(selection: Selection) -> list[str]:
    """The models that may write `TOKENS` tokens: the profile's, or a reader's own chat model."""
    own = SIZES[selection.profile].models
    return [m for m in selection.models(own) if m in own or protocol_of(m).is_chat]


def _on_fermat(selection: Selection, model: str) -> ZeroShot:
    return ZeroShot(model, SIZES[selection.profile].fermat, max_tokens=TOKENS)


def plan(selection: Selection) -> Iterator[RunSpec]:
    size, with_room = SIZES[selection.profile], _with_room(selection)
    for model in with_room:
        limits = dict.fromkeys(SAME_NUMBERS, size.builtin)
        yield _on_fermat(selection, model)
        yield ZeroShot(model, limits, max_tokens=TOKENS, problems=open_set(_BUILTIN))
    for model in selection.models(size.beside):
        if model not in with_room:
            yield zero_shot.headline(selection, model)
            if model in problems.models(selection):
                yield problems.at_defaults(selection, model, _BUILTIN)


def _tested(selection: Selection) -> Iterator[tuple[RunSpec, Scale]]:
    return ((_on_fermat(selection, model), Scale.LATER) for model in _with_room(selection))


EXPERIMENT = Experiment(plan, claims=weaknesses.claims(_tested, "zero-shot", "chat_models"))
