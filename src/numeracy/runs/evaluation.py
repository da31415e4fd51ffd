"""Evaluations, which are runs on the views of some word problems."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from itertools import starmap
from typing import TYPE_CHECKING, Any, ClassVar
from warnings import warn

from numeracy.data.fermat import read_view
from numeracy.data.records import whole_characters
from numeracy.data.sources import DataUnavailable
from numeracy.data.spilling import SpillingDict
from numeracy.data.views import VIEWS, Item, in_order_of_operations
from numeracy.digits.methods import Method
from numeracy.digits.own_methods import check_own_method
from numeracy.errors import NumeracyError, check_count, unknown
from numeracy.fermat.audit import flags
from numeracy.fermat.generator import Skip
from numeracy.fermat.sets import (
    EVERYTHING,
    SIZES,
    TITLES,
    Fermat,
    Generated,
    Limits,
    ProblemSet,
    check_limits,
    open_set,
)
from numeracy.fermat.verdicts import verdicts
from numeracy.models.catalogue import SUGGESTED
from numeracy.models.checkpoint import Checkpoint, locate
from numeracy.models.protocol import (
    MOST_TOKENS,
    PROMPTS,
    TALK_TOKENS,
    Protocol,
    filled,
    protocol_of,
)
from numeracy.runs.answering import (
    BATCH_SIZE,
    Answers,
    ModelRun,
    Tally,
    accuracies,
    decoding_changes,
    generate,
    key_of,
    split,
    tally,
)
from numeracy.runs.prompting import Prompting
from numeracy.runs.spec import Cost, Figure
from numeracy.runs.store import CUSTOM, Row, Run
from numeracy.training.recipe import USUAL_QUESTION_TOKENS, USUAL_TOKENS

# Where a model that was not trained here is stored: by whether it answered FERMAT or another set.
ON_FERMAT, ON_OTHERS = "zero_shot", "problems"
# The method of a run that follows the talk's protocol.
TALK = "talk"
PRECISIONS = ("float32", "int8")


@dataclass(frozen=True)
class TestSet:
    """The items that a run asks: some views of a set of problems, each with a limit."""

    problems: ProblemSet
    limits: Limits

    def __post_init__(self) -> None:
        check_limits(self.limits)

    @property
    def settings(self) -> dict[str, Any]:
        return self.problems.settings(self.limits) | {"limits": dict(self.limits)}

    @cached_property
    def items(self) -> SpillingDict[Item]:
        items, reasons = self._made
        if not items:
            why = f"They were skipped: {'; '.join(sorted(reasons))}." if reasons else ""
            raise NumeracyError(
                f"These views hold none of the problems asked for. {why or 'Raise the limit.'}"
            )
        return items

    @property
    def skipped(self) -> dict[str, Counter[str]]:
        """For each reason, how many items of each view the generator did not make."""
        return self._made[1]

    @cached_property
    def _made(self) -> tuple[SpillingDict[Item], dict[str, Counter[str]]]:
        items, skipped = SpillingDict[Item](), defaultdict[str, Counter[str]](Counter)
        for made in self.problems.select(self.limits):
            if isinstance(made, Skip):
                skipped[made.reason][made.view] += 1
            else:
                items[key_of(made.view, made.id)] = made
        return items, skipped


class ViewsRun(ModelRun):
    """An evaluation: some model answers a test set, and each output is scored."""

    columns: ClassVar[Mapping[str, type]] = {
        **ModelRun.columns,
        **dict.fromkeys(("problems", "view", "operation", "kind"), str),
        **dict.fromkeys(("correct_fermat", "correct_strict", "copied", "in_every_view"), bool),
        **dict.fromkeys(("relative_error", "digit_match"), float),
        "flags": object,
    }
    # The fields of a row by which its figures are grouped.
    grouped_by: ClassVar[tuple[str, ...]] = ("view", "operation")
    # An operation's figure pools these views, so a run that lacks one of them has no such figure.
    pooled_views: ClassVar[Iterable[str]] = VIEWS

    if TYPE_CHECKING:

        @property
        def test_set(self) -> TestSet: ...

    @property
    def experiment(self) -> str:
        return ON_FERMAT if self.test_set.problems.name == Fermat.name else ON_OTHERS

    def prompts(self) -> dict[str, str]:
        template, items = self.settings["prompt"], self.test_set.items
        return {key: filled(template, item.question) for key, item in items.pairs()}

    def rows(self, outputs: Mapping[str, Row]) -> list[Row]:
        return list(self.each_row(outputs))

    def each_row(self, outputs: Mapping[str, Row]) -> Iterator[Row]:
        name = self.test_set.problems.name
        score = _row_scorer(name)
        for key, item in self.test_set.items.pairs():
            if output := outputs.get(key):
                row = {"index": item.id, "view": item.view, **output}
                if name not in TITLES:  # a run on a user's file must stay whole without that file
                    row.update(question=item.question, equation=item.equation, answer=item.gold)
                yield score(row, item)

    def notes(self) -> dict[str, Any]:
        skipped = self.test_set.skipped
        return super().notes() | ({"skipped": skipped} if skipped else {})

    def cost(self) -> Cost:
        """An output that has room is taken to use half of it."""
        tests, written = self.test_set, self.settings.get("max_tokens", 0) / 2
        count = sum(limit or SIZES[tests.problems.name] for limit in tests.limits.values())
        length = max(1, (USUAL_QUESTION_TOKENS + written) / USUAL_TOKENS)
        return super().cost()._replace(answered=count * length)

    @classmethod
    def rescored(cls, run: Run) -> list[Row]:
        rows = run.rows()
        return scored(problems_of(run.manifest), rows, items_behind(run, rows))

    @classmethod
    def labels(cls, manifest: Mapping[str, Any]) -> dict[str, Any]:
        return {"problems": problems_of(manifest)}

    @classmethod
    def conditions(cls, run: Run) -> list[str]:
        limits, said = run.settings["limits"], []
        if cut := [limit for limit in limits.values() if limit]:
            where = "" if len(cut) == len(limits) else f" in {len(cut)} of the views"
            said.append(f"a sample of {min(cut)} problems{where}")
        tokens = run.settings.get("max_tokens", TALK_TOKENS)
        if tokens != TALK_TOKENS and "training" not in run.settings:
            said.append(f"a limit of {tokens} tokens")
        return [*said, *super().conditions(run)]

    @classmethod
    def table(cls, run: Run, fields: Sequence[str] | None = None) -> dict[str, list[Any]]:
        fields = fields and list(dict.fromkeys(["index", "view", *fields]))
        table, smallest = super().table(run, fields), _smallest_views(run)
        pairs = zip(table["index"], table["view"], strict=True)
        common = {problem for problem, view in pairs if view in smallest} if smallest else None
        return table | {"in_every_view": [not common or i in common for i in table["index"]]}

    @classmethod
    def figures(cls, run: Run) -> Iterator[Figure]:
        is_uneven = bool(_smallest_views(run))
        counts = tally(run, *cls.grouped_by, *(["index"] if is_uneven else []))
        unanswered, judged = unanswered_views(run), {}
        for (experiment, name), part in cls.test_sets(run, counts).items():
            view = name.rpartition(": ")[2]  # as in "builtin: Worded"; it may be an operation
            if view in unanswered:
                yield Figure(experiment, name, sum(part.values()), "unanswered", unanswered[view])
            elif not unanswered or not any(row.view in unanswered for row in part):
                judged[experiment, name] = part
        yield from accuracies(judged)
        yield from super().figures(run)

    @classmethod
    def test_sets(cls, run: Run, counts: Tally) -> dict[tuple[str, str], Tally]:
        """The verdicts behind each accuracy, by the experiment and test set that list it."""
        parts = split(counts, "view", VIEWS)
        if run.settings["limits"].keys() >= set(cls.pooled_views):
            if smallest := _smallest_views(run):
                common = {row.index for row in counts if row.view in smallest}
                counts = {row: n for row, n in counts.items() if row.index in common}
            parts |= split(counts, "operation", in_order_of_operations(r.operation for r in counts))
        # A bare view or operation is always FERMAT's.
        problems = problems_of(run.manifest)
        prefix = "" if problems == Fermat.name else f"{problems}: "
        return {(run.experiment, prefix + name): part for name, part in parts.items()}


def unanswered_views(run: Run) -> dict[str, float]:
    """The views in which most outputs are cut off or faults, each with the percentage of those.

    Accuracy there measures the token limit or the server, so no such view is judged. A limit is
    fair if the model was trained to it, or if it is the talk's and the model is no chat model.
    """
    is_chat = any(
        entry.get("chat_template") or entry.get("engine") == "endpoint"
        for entry in run.manifest.get("provenance", ())
    )
    has_talks_limit = run.settings.get("max_tokens") == TALK_TOKENS and not is_chat
    if has_talks_limit or "training" in run.settings:
        return {}
    asked, lost = Counter[str](), Counter[str]()
    for part in run.parts():
        rows = part.records(["view", "truncated", "fault", "correct_strict"])
        asked.update(row.view for row in rows)
        lost.update(
            row.view for row in rows if (row.truncated or row.fault) and not row.correct_strict
        )
    return {view: 100 * lost[view] / n for view, n in asked.items() if lost[view] > n / 2}


def _smallest_views(run: Run) -> set[str]:
    """The views with the lowest limit, whose problems are in every view. Empty if none differs."""
    limits = run.settings["limits"]
    least = min(limits.values(), key=lambda limit: limit or math.inf)
    smallest = {view for view, limit in limits.items() if limit == least}
    return set() if smallest == limits.keys() else smallest


@dataclass(frozen=True)
class ZeroShot(ViewsRun):
    """A checkpoint answers with no training and, unless it is given shots, with no examples.

    Without a prompt or `max_tokens`, the model gets those of its protocol.
    """

    model: str
    limits: Limits = field(default_factory=lambda: EVERYTHING)
    prompting: Prompting = field(default_factory=Prompting)
    max_tokens: int | None = None
    precision: str = "float32"
    problems: ProblemSet = field(default_factory=Fermat)
    batch_size: int = BATCH_SIZE
    own_method: Method | None = None  # if the model was trained with a user's code
    chat: bool | None = None
    thinking: bool | None = None

    seed = None
    fills_a_table = True
    columns: ClassVar[Mapping[str, type]] = {**ViewsRun.columns, "prompt": str, "max_tokens": int}

    def __post_init__(self) -> None:
        if self.precision not in PRECISIONS:
            raise unknown("precision", self.precision, PRECISIONS)
        if self.max_tokens is not None:
            check_count("The token limit", self.max_tokens, MOST_TOKENS)
        check_limits(self.limits)

    @cached_property
    def test_set(self) -> TestSet:
        return TestSet(self.problems, self.limits)

    @cached_property
    def protocol(self) -> Protocol:
        return protocol_of(self.model).with_options(self.chat, self.thinking)

    @property
    def token_limit(self) -> int:
        return self.max_tokens or self.protocol.max_tokens

    @property
    def method(self) -> str:
        """`talk` for the talk's protocol, else the ways in which this differs from it."""
        others = {
            f"tokens-{self.token_limit}": self.token_limit != TALK_TOKENS,
            self.precision: self.precision != "float32",
        }
        changes = self.prompting.changes(self.protocol.prompt) + self.protocol.changes()
        return "+".join([*changes, *(name for name, differs in others.items() if differs)]) or TALK

    @cached_property
    def settings(self) -> dict[str, Any]:
        tested = self.test_set.items.values() if self.prompting.shots else ()
        own = self.prompting.settings(tested, self.protocol.prompt)
        own |= {"decoding": "greedy", "max_tokens": self.token_limit, "precision": self.precision}
        return self.test_set.settings | own | decoding_changes(self.protocol, self.method == TALK)

    def revision(self) -> str:
        return self._checkpoint.revision

    def inputs(self) -> dict[str, str]:
        """The source of a user's method. Without it, no run of such a model is made or reused."""
        check_own_method(self._checkpoint.notes, self.own_method)
        return {"method": m.source} if (m := self.own_method) and m.source else {}

    def answer(self, prompts: list[str]) -> Answers:
        size, as_talk, options = self.batch_size, self.method == TALK, self.protocol.options
        return generate(self._checkpoint, prompts, self.settings, size, as_talk, **options)

    @classmethod
    def labels(cls, manifest: Mapping[str, Any]) -> dict[str, Any]:
        settings, names = manifest["settings"], {text: name for name, text in PROMPTS.items()}
        asked = {"prompt": names.get(settings["prompt"]), "max_tokens": settings.get("max_tokens")}
        return super().labels(manifest) | asked

    @cached_property
    def _checkpoint(self) -> Checkpoint:
        return replace(locate(self.model, SUGGESTED), method=self.own_method)


def check_name(model: object) -> None:
    if not isinstance(model, str) or not model.strip():
        raise NumeracyError(f"The model's name must be some text, not {model!r}.")


def as_scored_now(run: Run) -> Run:
    """A user's own run of an earlier scorer, scored again for reading. Its files are left alone.

    A profile's runs are too many for that, so they wait for `numeracy rescore`.
    """
    is_stale = run.is_outdated(ViewsRun.versions) and not run.lines_in_memory
    if run.manifest["profile"] == CUSTOM and is_stale:
        try:
            return run.with_rows(ViewsRun.rescored(run))
        except DataUnavailable:
            warn(
                f"{run.folder} keeps an earlier scorer's verdicts: it lacks its data.", stacklevel=1
            )
    return run


def problems_of(manifest: Mapping[str, Any]) -> str:
    """The name of the set that an evaluation asked."""
    return str(manifest["settings"].get("problems", Fermat.name))


def scored(problems: str, rows: Iterable[Row], items: Iterable[Item]) -> list[Row]:
    """The rows, with all that follows from each item and its output derived afresh."""
    return list(starmap(_row_scorer(problems), zip(rows, items, strict=True)))


def _row_scorer(problems: str) -> Callable[[Row, Item], Row]:
    originals = cache(lambda: {item.id: item for item in read_view("Original")})
    return lambda row, item: (
        row
        | {"output": whole_characters(row["output"])}
        | verdicts(item, row["output"], bool(row["truncated"]))
        | ({"kind": "fault"} if row.get("fault") else {})
        | (
            {"flags": flags(item, originals()[item.id])}
            if problems == Fermat.name
            else {"item": item.digest}
        )
    )


def items_behind(run: Run, rows: list[Row]) -> list[Item]:
    """The item that each row answers: from the row itself, or from its named set."""
    if (name := problems_of(run.manifest)) not in TITLES:
        fields = ("index", "view", "operation", "question", "equation", "answer")
        return [Item(*(row[field] for field in fields)) for row in rows]
    problems = open_set(name, run.settings.get("views_seed", 0), run.settings.get("generator"))
    views: dict[int | str, list[str]] = defaultdict(list)
    for row in rows:
        views[row["index"]].append(row["view"])
    made: Iterable[Item | Skip]
    if isinstance(problems, Generated):  # an earlier release may have had fewer doubts
        asked = (problem for problem in problems.problems if problem.id in views)
        made = (it for p in asked for it in problems.views_of(p, views[p.id], cautious=False))
    else:
        made = problems.select(dict.fromkeys(row["view"] for row in rows))
    by_key = {(item.id, item.view): item for item in made if isinstance(item, Item)}
    items = []
    for row in rows:
        item = by_key.get((row["index"], row["view"]))
        if item is None or row.get("item", item.digest) != item.digest:
            raise NumeracyError(f"This release makes other items than those of {run.folder}.")
        items.append(item)
    return items
