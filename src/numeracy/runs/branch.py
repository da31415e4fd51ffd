"""A run of the testbed: one arm is trained on from one trunk, and then answers every test."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property, lru_cache
from itertools import chain, repeat
from typing import Any, ClassVar, NamedTuple

from numeracy import environment
from numeracy.data.views import VIEWS
from numeracy.digits.methods import PLAIN, Method
from numeracy.digits.own_methods import get_method
from numeracy.errors import NumeracyError
from numeracy.fermat.sets import SIZES, Fermat, open_set
from numeracy.files import Journal
from numeracy.runs.evaluation import TestSet
from numeracy.runs.spec import Cost, Figure, RunSpec
from numeracy.runs.store import Row, Run
from numeracy.scoring import scorers
from numeracy.testbed import examples, trunks
from numeracy.testbed.examples import BATCH_SIZE, BUILTIN, TEACHERS
from numeracy.training.examples import Part
from numeracy.training.recipe import MINIATURE, Extra

# Part of a recorded run's name. Raise it with any change to what an arm and a seed give.
VERSION = 1
_VERDICTS = tuple(f"correct_{scorer}" for scorer in scorers.SCORERS)
# The fields of a stored row that are strings of 0 and 1, with a character for each item.
_FLAGS = ("truncated", *_VERDICTS)


@dataclass(frozen=True)
class Arm:
    """One way to train on from a trunk. By default it is Digits, on the teachers' templates."""

    name: str
    method: str | Method = PLAIN  # a name, or a user's `file.py:name`
    source: str | None = None  # the checksum of a user's method
    ce_weight: float | None = None
    length: float = 1  # its fresh examples, as a multiple of the usual number
    order: int = 0  # another number gives the same examples in another order, with other noise
    extra: Extra | None = None  # the source of half as many examples again
    # If not None, each problem is asked a second time, in one of these kinds of new form.
    again: tuple[str, ...] | None = None
    templates: str | None = None  # if they must be others than the design's

    @classmethod
    def of(cls, given: str | Method) -> "Arm":
        """The arm of a number method."""
        method = get_method(given)
        return cls(method.name, given, method.source or None, method.ce_weight)

    @property
    def settings(self) -> dict[str, Any]:
        """Its fields, as a run's name has them. A user's method is not named by where it is."""
        own = {name: value for name, value in vars(self).items() if name != "name"}
        own |= {"method": self.name} if self.source else {}
        own |= {} if self.again is None else {"again": list(self.again)}
        return {name: value for name, value in own.items() if value is not None}


def own_arms(methods: Iterable[str]) -> list[Arm]:
    """The arms of some number methods, which may be a user's. No two may share a name."""
    arms: dict[str, Arm] = {}
    for arm in map(Arm.of, methods):
        if (first := arms.setdefault(arm.name, arm)) != arm and arm.source:
            raise NumeracyError(f"{first.method} and {arm.method} are both named {arm.name!r}.")
    return list(arms.values())


@dataclass(frozen=True)
class Design:
    """What all the arms of a comparison share: how long a branch is, and what it is tested on."""

    examples: int = 1000 * BATCH_SIZE
    templates: str = TEACHERS
    problems: str = Fermat.name  # whose 19 views are asked
    limit: int | None = None  # of those problems
    held_out: int = 4000  # items of unseen combinations, and of unseen wordings
    part: Part = "test"


class _Test(NamedTuple):
    """One view or one held-out set, with a list for each field of its items."""

    labels: dict[str, Any]
    questions: list[str]
    golds: list[str]


@dataclass(frozen=True)
class Branch(RunSpec):
    """One arm with one seed. The seed picks the trunk and draws the examples.

    Its weights are not kept. To be small and quick to read, a stored row holds a whole test set.
    """

    arm: Arm
    seed: int
    design: Design
    generator: int | None = None  # the view generator's version; None is this release's

    experiment = "testbed"
    model = MINIATURE
    versions: ClassVar[dict[str, int]] = {"scoring": scorers.VERSION}
    columns: ClassVar[Mapping[str, type]] = {
        "index": int,
        **dict.fromkeys(("problems", "view", "size", "operation", "output"), str),
        **dict.fromkeys(_FLAGS, bool),
    }

    @property
    def method(self) -> str:
        return self.arm.name

    @property
    def templates(self) -> str:
        return self.arm.templates or self.design.templates

    @property
    def settings(self) -> dict[str, Any]:
        return {
            "arm": self.arm.settings,
            "design": asdict(self.design),
            "test": open_set(self.design.problems, version=self.generator).settings(VIEWS),
            "trunk": trunks.checksum_of(trunks.trunk_of(self.seed)),
            "version": VERSION,
        }

    def revision(self) -> str:
        return "shared trunks"

    def inputs(self) -> dict[str, str]:
        return examples.checksums(self.templates, self.arm.extra, self.arm.again)

    def check_inputs(self) -> None:
        _ = self._tests

    def compute(self, journal: Journal) -> tuple[list[Row], dict[str, Any]]:
        """A branch takes two minutes, so one that is killed starts again and needs no journal."""
        return self.train_and_test()

    def train_and_test(self) -> tuple[list[Row], dict[str, Any]]:
        from numeracy.testbed.training import one_thread
        from numeracy.training.miniature import common_words

        arm, method, provenance = self.arm, get_method(self.arm.method), environment.describe()
        if method.source != (arm.source or ""):
            raise NumeracyError(
                f"{arm.method} or a value that it reads changed while its runs were under way."
            )
        count = round(arm.length * self.design.examples)
        data = examples.branch_data(
            self.templates, self.seed, self.design.part, count, arm.extra, arm.again
        )
        steps = len(data.examples) // BATCH_SIZE
        with one_thread():
            trunk, words = trunks.trunk_of(self.seed), common_words(data.texts)
            miniature = trunks.open_trunk(trunk, words, method, arm.ce_weight)
            curve = miniature.train(data.examples, [self.seed, arm.order, 1], trunks.falling(steps))
            trained, clock = environment.now(), time.monotonic()
            answers = miniature.answer([q for test in self._tests for q in test.questions])
        provenance |= {"engine": "testbed", "device": "cpu", "threads": 1, "items": len(answers)}
        training = {
            "settings": {"examples": len(data.examples), **self.settings["arm"], "seed": self.seed},
            "provenance": {"started": provenance["started"]},
            "finished": trained,
            "precision": "float32",
            **dict.fromkeys(("last_step", "best_step"), steps),
            "templates_trained": len(data.texts),
            "operations": dict(Counter(e.operation for e in data.examples).most_common()),
            "curve": curve,
            "development": {},
        }
        provenance["seconds"] = round(time.monotonic() - clock, 2)
        return self._rows(answers), {"provenance": [provenance], "training": training}

    def cost(self) -> Cost:
        arm, design = self.arm, self.design
        times = (1.5 if arm.extra else 1) * (1 if arm.again is None else 2)
        answered = 2 * design.held_out + len(VIEWS) * (design.limit or SIZES[design.problems])
        return Cost(answered, trained_unsaved=arm.length * times * design.examples)

    @cached_property
    def _tests(self) -> list[_Test]:
        design, is_bootstrapped = self.design, self.arm.templates == BUILTIN
        sets = examples.held_out(
            self.templates, self.seed, design.part, design.held_out, is_bootstrapped
        )
        tests = list(_views(design.problems, design.limit, self.generator))
        for name, items in sets.items():
            questions, golds, sizes, _, operations, *_ = map(list, zip(*items, strict=True))
            labels = {"problems": name, "index": list(range(len(items))), "size": sizes}
            tests.append(_Test(labels | {"operation": operations}, questions, golds))
        return tests

    def _rows(self, answers: Iterable[tuple[str, bool]]) -> list[Row]:
        rows, answers = [], iter(answers)
        for labels, questions, golds in self._tests:
            outputs, cut = zip(*(next(answers) for _ in questions), strict=True)
            scored = list(map(scorers.by_each_scorer, outputs, golds, questions, cut))
            flags = {"truncated": cut} | {
                name: [each[name] for each in scored] for name in _VERDICTS
            }
            bits = {name: "".join(str(int(flag)) for flag in own) for name, own in flags.items()}
            rows.append(_packed(labels) | {"output": list(outputs)} | bits)
        return rows

    @classmethod
    def rescored(cls, run: Run) -> list[Row]:
        """The tests do not depend on the method, so a user's code is not needed."""
        arm = Arm(run.manifest["method"], templates=run.settings["arm"].get("templates"))
        design, generator = Design(**run.settings["design"]), run.settings["test"].get("generator")
        spec, table = cls(arm, run.manifest["seed"], design, generator), cls.table(run)
        is_same = all(spec.settings[key] == run.settings[key] for key in ("test", "version"))
        if not is_same or sum(len(test.golds) for test in spec._tests) != len(table["output"]):
            raise NumeracyError("This release makes other test items than those that it answered.")
        return spec._rows(zip(table["output"], table["truncated"], strict=True))

    @classmethod
    def table(cls, run: Run, fields: Sequence[str] | None = None) -> dict[str, list[Any]]:
        rows = run.rows()
        names = [name for name in Branch.columns if not fields or name in ("problems", *fields)]
        return {
            name: list(chain.from_iterable(_column(row, name) for row in rows)) for name in names
        }

    @classmethod
    def conditions(cls, run: Run) -> list[str]:
        design = run.settings["design"]
        said = ["branched from shared trunks"]
        if design["examples"] != Design.examples:
            said.append(f"a usual branch has {design['examples']:,} examples")
        if design["limit"]:
            said.append(f"a sample of {design['limit']} problems")
        return said + (
            ["trained on the built-in templates"] if design["templates"] == BUILTIN else []
        )

    @classmethod
    def figures(cls, run: Run) -> Iterator[Figure]:
        """Each view, all views together, and each held-out set. A bare view is always FERMAT's."""
        rows, problems = (
            run.records(["problems", "view", *_VERDICTS]),
            run.settings["design"]["problems"],
        )
        prefix = "" if problems == Fermat.name else f"{problems}: "
        for name in _VERDICTS:
            sets = {prefix + r.view if r.view else r.problems: getattr(r, name) for r in rows}
            sets[f"{prefix}all views"] = "".join(getattr(row, name) for row in rows if row.view)
            for test_set, bits in sets.items():
                metric, share = name.replace("correct", "accuracy"), bits.count("1") / len(bits)
                yield Figure(cls.experiment, test_set, len(bits), metric, 100 * share)


class Trial(Branch):
    """A branch on development data, by which a setting is chosen. It gives no figure."""

    experiment = "testbed_trials"
    can_be_added = False
    columns: ClassVar[Mapping[str, type]] = {**Branch.columns, "ce_weight": float}

    @classmethod
    def labels(cls, manifest: Mapping[str, Any]) -> dict[str, Any]:
        return {"ce_weight": manifest["settings"]["arm"].get("ce_weight")}

    @classmethod
    def figures(cls, run: Run) -> Iterator[Figure]:
        return iter(())


@lru_cache(maxsize=2)
def _views(problems: str, limit: int | None, generator: int | None) -> list[_Test]:
    asked = TestSet(open_set(problems, version=generator), dict.fromkeys(VIEWS, limit))
    items, tests = asked.items.values(), []
    for view in VIEWS:
        if own := [item for item in items if item.view == view]:
            ids, _, operations, questions, _, golds = map(list, zip(*own, strict=True))
            labels = {"problems": problems, "view": view, "index": ids, "operation": operations}
            tests.append(_Test(labels, questions, golds))
    return tests


def _packed(labels: Mapping[str, Any]) -> Row:
    """A test's labels. A list of few distinct names becomes those, and a code for each item."""
    row = dict(labels)
    for field in {"size", "operation"} & row.keys():
        names = list(dict.fromkeys(row[field]))
        row[field] = {"names": names, "codes": list(map(names.index, row[field]))}
    return row


def _column(row: Row, name: str) -> Iterable[Any]:
    """One field of a stored row, with a value for each item."""
    value = row.get(name)
    if name in _FLAGS:
        return map("1".__eq__, row[name])
    if isinstance(value, dict):
        return map(value["names"].__getitem__, value["codes"])
    return value if isinstance(value, list) else repeat(value, len(row["output"]))
