"""FERMAT, zero-shot: the talk's models on all 19 views, under each of the authors' prompts."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import ClassVar, NamedTuple

from numeracy.analysis.claims import Scale
from numeracy.data.fermat import read_view
from numeracy.data.sources import FERMAT
from numeracy.data.views import VIEWS
from numeracy.experiments import weaknesses
from numeracy.experiments.experiment import Experiment
from numeracy.models.catalogue import (
    BART_BASE,
    BASE_MODELS,
    FLAN_BASE,
    FLAN_LARGE,
    FLAN_SMALL,
    FLAN_XL,
    TALK_MODELS,
)
from numeracy.models.checkpoint import locate
from numeracy.models.protocol import PROMPTS, protocol_of
from numeracy.runs.evaluation import ON_FERMAT, ZeroShot
from numeracy.runs.plan import Selection
from numeracy.runs.prompting import Prompting
from numeracy.runs.spec import DataCheck, RunSpec
from numeracy.runs.store import Row
from numeracy.scoring.scorers import is_correct

SAMPLE = 200
# Commuted lacks nearly half of the problems, so a sample of it would be too small.
_NEVER_SAMPLED = ("Original", "Commuted")
_SMALLEST_FIRST = (FLAN_SMALL, *reversed(TALK_MODELS.values()))
_FLANS = (FLAN_SMALL, FLAN_BASE, FLAN_LARGE, FLAN_XL)
_ECHO_LIMITS = (16, 24, 32, 48)


class Size(NamedTuple):
    models: Sequence[str]
    limit: int | None = None  # of the problems in each view
    sampled: Sequence[str] = ()  # these models get only SAMPLE problems in most views
    headline_only: Sequence[str] = ()  # these get no other prompt and no other token limit


SIZES = {
    "smoke": Size((FLAN_SMALL,), limit=9),
    "cpu": Size(
        _SMALLEST_FIRST,
        sampled=(FLAN_XL, TALK_MODELS["T0"], TALK_MODELS["Bhaskara"]),
        headline_only=[model for model in _SMALLEST_FIRST if model not in _FLANS],
    ),
    "gpu": Size(BASE_MODELS, headline_only=BASE_MODELS),  # to show what fine-tuning changes
    "paper": Size(_SMALLEST_FIRST),
}


class Echo(DataCheck):
    """A baseline with no model: repeat each question until BART's token limit cuts it off.

    Untuned BART does little else, so this shows what its row would be at other limits. A row counts
    the right answers, by the authors' scorer, for one limit and one view or operation.
    """

    experiment = "echo"
    source = FERMAT
    columns: ClassVar[Mapping[str, type]] = {"limit": int, "test_set": str, "right": int, "n": int}

    def rows(self) -> list[Row]:
        from numeracy.models import loading

        checkpoint = locate(BART_BASE)
        config, tokenizer = loading.load_config(checkpoint), loading.load_tokenizer(checkpoint)
        items = [item for view in VIEWS for item in read_view(view)]
        questions = tokenizer([it.question for it in items], add_special_tokens=False)["input_ids"]
        sizes = Counter(name for item in items for name in (item.view, item.operation))
        rows = []
        for limit in _ECHO_LIMITS:
            steps = loading.load_decoding(checkpoint, config, tokenizer, limit).steps
            echoes = tokenizer.batch_decode([question[:steps] for question in questions])
            right = Counter(
                name
                for item, echo in zip(items, echoes, strict=True)
                if is_correct(echo, item.gold, "fermat")
                for name in (item.view, item.operation)
            )
            rows += [
                {"limit": limit, "test_set": k, "right": right[k], "n": n} for k, n in sizes.items()
            ]
        return rows


def models(selection: Selection) -> Sequence[str]:
    return selection.models(SIZES[selection.profile].models)


def headline(selection: Selection, model: str) -> ZeroShot:
    """A model's run under its own defaults, which is the one that stands beside the talk's."""
    return ZeroShot(model, _limits(selection, model, VIEWS))


def headlines(selection: Selection) -> list[ZeroShot]:
    return [headline(selection, model) for model in models(selection)]


def _limits(selection: Selection, model: str, views: Iterable[str]) -> dict[str, int | None]:
    size = SIZES[selection.profile]
    is_sampled = model in size.sampled
    return {v: SAMPLE if is_sampled and v not in _NEVER_SAMPLED else size.limit for v in views}


def plan(selection: Selection) -> Iterator[RunSpec]:
    yield from headlines(selection)
    for model in models(selection):
        if model not in SIZES[selection.profile].headline_only:
            limits, own = _limits(selection, model, ["Original"]), protocol_of(model).prompt
            yield from (ZeroShot(model, limits, Prompting(p)) for p in PROMPTS if p != own)
    if BART_BASE in models(selection):
        yield Echo()


def _tested(selection: Selection) -> Iterator[tuple[RunSpec, Scale]]:
    yield from ((headline(selection, model), Scale.TALK) for model in TALK_MODELS.values())
    yield headline(selection, FLAN_SMALL), Scale.SMALLER


EXPERIMENT = Experiment(
    plan,
    stores={ON_FERMAT: ZeroShot, Echo.experiment: Echo},
    claims=weaknesses.claims(_tested, "zero-shot", "fermat_zero_shot"),
)
