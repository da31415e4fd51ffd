"""FERMAT's method on other problems: checks of the view generator, and models on its views."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import ClassVar, NamedTuple, Self

from numeracy.data.fermat import read_view
from numeracy.data.problems import Problem
from numeracy.data.sources import FERMAT, Source
from numeracy.data.views import VIEWS, Item
from numeracy.experiments import zero_shot
from numeracy.experiments.experiment import Experiment
from numeracy.fermat.audit import flags, shown
from numeracy.fermat.generator import Skip, make_views
from numeracy.fermat.sets import EVERYTHING, PUBLISHED, open_set
from numeracy.models.catalogue import FLAN_BASE, FLAN_SMALL, SMOL
from numeracy.models.protocol import protocol_of
from numeracy.numbers.equations import operands, parse
from numeracy.numbers.writing import decimal_places
from numeracy.runs.evaluation import ON_OTHERS, ZeroShot
from numeracy.runs.plan import Selection
from numeracy.runs.spec import DataCheck, RunSpec
from numeracy.runs.store import Row, Run

# The views that follow from Original with no choice left open.
DETERMINISTIC = [
    view.name
    for view in VIEWS.values()
    if view.group in ("Same numbers", "Same digits") and view.name not in ("Original", "Commuted")
]


class Size(NamedTuple):
    models: Sequence[str]
    sets: Mapping[str, int | None]  # each set of problems, with its limit
    chat_views: Sequence[str]  # a chat model is slow at its own token limit, so it gets only these
    published: Sequence[str] = tuple(PUBLISHED)  # the sets that the generator is tried on


_MODELS, _FEW_VIEWS = (FLAN_SMALL, FLAN_BASE, SMOL), ("Original", "Worded", "3 digit")
SIZES = {
    "smoke": Size([FLAN_SMALL], {"builtin": 9}, _FEW_VIEWS, published=()),
    "cpu": Size(_MODELS, {"builtin": None, "svamp": 200}, _FEW_VIEWS),
    "paper": Size(_MODELS, {"builtin": None, "svamp": None}, list(VIEWS)),
}


class ViewCheck(DataCheck):
    """The generator's items against FERMAT's released ones: how many have each outcome."""

    experiment = "view_check"
    source = FERMAT
    columns: ClassVar[Mapping[str, type]] = {"view": str, "outcome": str, "n": int}

    def rows(self) -> list[Row]:
        released = {view: read_view(view) for view in DETERMINISTIC}
        counts: Counter[tuple[str, str]] = Counter()
        for index, original in enumerate(read_view("Original")):
            problem = Problem(str(index), 0, original.question, parse(original.equation))
            for ours in make_views(problem, 0, DETERMINISTIC):
                counts[ours.view, _outcome(ours, released[ours.view][index], original)] += 1
        return [{"view": view, "outcome": outcome, "n": n} for (view, outcome), n in counts.items()]


def _outcome(ours: Item | Skip, theirs: Item, original: Item) -> str:
    """Whether the two items are the same by value, or else what explains their difference."""
    if isinstance(ours, Skip):
        return "skipped"
    if shown(ours) == shown(theirs) and Fraction(ours.gold) == Fraction(theirs.gold):
        return "same"
    if set(shown(ours)) & set(shown(original)) & {1, *range(1900, 2100)}:
        return "kept"
    faults = flags(theirs, original)
    if "stray_number" in faults:
        return "stray number"
    if "rounded_gold" in faults and shown(ours) == shown(theirs):
        return "rounded gold"
    if theirs.view == "Original 1000+" and min(operands(theirs.equation)) < 1000:
        return "below 1,000"
    return "decimal" if any(map(decimal_places, operands(original.equation))) else "unexplained"


@dataclass(frozen=True)
class Coverage(DataCheck):
    """How many items of each view a published set gives, and why it gives no more."""

    problems: str

    experiment = "coverage"
    columns: ClassVar[Mapping[str, type]] = {"view": str, "skipped": str, "n": int}

    @property
    def method(self) -> str:
        return self.problems

    @property
    def source(self) -> Source:
        return PUBLISHED[self.problems]

    @classmethod
    def behind(cls, run: Run) -> Self:
        return cls(run.manifest["method"])

    def rows(self) -> list[Row]:
        counts = Counter(
            (made.view, made.reason if isinstance(made, Skip) else None)
            for made in open_set(self.problems).select(EVERYTHING)
        )
        return [{"view": view, "skipped": reason, "n": n} for (view, reason), n in counts.items()]


def models(selection: Selection) -> Sequence[str]:
    return selection.models(SIZES[selection.profile].models)


def at_defaults(selection: Selection, model: str, problems: str) -> ZeroShot:
    """A model on a named set, with its own prompt and token limit."""
    size = SIZES[selection.profile]
    views = size.chat_views if protocol_of(model).is_chat else VIEWS
    return ZeroShot(model, dict.fromkeys(views, size.sets[problems]), problems=open_set(problems))


def plan(selection: Selection) -> Iterator[RunSpec]:
    size = SIZES[selection.profile]
    yield ViewCheck()
    yield from map(Coverage, size.published)
    for model in models(selection):
        yield from (at_defaults(selection, model, name) for name in size.sets)
        if model in zero_shot.SIZES[selection.profile].models:  # for the check of contamination
            yield zero_shot.headline(selection, model)


EXPERIMENT = Experiment(
    plan,
    stores={ON_OTHERS: ZeroShot, ViewCheck.experiment: ViewCheck, Coverage.experiment: Coverage},
)
