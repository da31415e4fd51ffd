"""The runs of the bootstrapping experiment: the trained arms, and what each kind yields."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from numeracy.bootstrap.candidates import Bootstrapper
from numeracy.bootstrap.curricula import ORIGINAL, VERSION, OnGsm8k, OnTemplates
from numeracy.bootstrap.kinds import KINDS, Candidate, Generation
from numeracy.bootstrap.masking import Masked, maskings
from numeracy.bootstrap.originals import TRAINING_SET, Original, read_originals
from numeracy.bootstrap.writers import open_writer
from numeracy.data.problems import Problem
from numeracy.data.sources import GSM8K_BACKWARD, GSM8K_TRAIN, json_lines
from numeracy.fermat.verdicts import digit_match
from numeracy.models.catalogue import EMBEDDER
from numeracy.models.replies import Replies
from numeracy.numbers.equations import parse
from numeracy.numbers.reading import find_numbers, parse_number
from numeracy.runs.answering import accuracies, key_of, split, tally
from numeracy.runs.spec import Computation, DataCheck, Figure
from numeracy.runs.store import Row, Run
from numeracy.runs.trained import Trained, TrainedRun
from numeracy.scoring.scorers import answer_of, by_each_scorer
from numeracy.training.corpus import Texts
from numeracy.training.examples import Example
from numeracy.training.recipe import USUAL_TOKENS, Recipe

# Each arm, with the kinds of new question that it trains on.
ARMS = {ORIGINAL: (), **{kind: (kind,) for kind in KINDS}, "all": tuple(KINDS)}
_BEEF = Problem(
    "beef",
    1,
    "James buys 5 packs of beef that weigh 4 pounds each. Beef costs $5.50 a pound. How much does "
    "he pay?",
    parse("5*4*5.5"),
)


@dataclass(frozen=True, kw_only=True)
class OnCurriculum(Trained):
    """A model that is trained on a curriculum with some kinds of new question."""

    curriculum: OnTemplates | OnGsm8k
    kinds: tuple[str, ...]

    @property
    def settings(self) -> dict[str, Any]:
        return super().settings | {"bootstrap": self.curriculum.settings(self.kinds)}

    @cached_property
    def inputs(self) -> dict[str, str]:
        return self.curriculum.inputs(self.kinds)

    @cached_property
    def corpus(self) -> Texts:
        return self.curriculum.texts(self.recipe, self.kinds)

    def cost(self, length: float = 1) -> dict[Path, float]:
        return super().cost(length + self.curriculum.answer_tokens / USUAL_TOKENS)


@dataclass(frozen=True)
class Bootstrapped(TrainedRun):
    """One arm's model on forward questions, backward questions and unseen wordings."""

    trained: OnCurriculum

    experiment = "bootstrap"
    columns: ClassVar[Mapping[str, type]] = {
        **TrainedRun.columns,
        **{"problems": str, "test_set": str, "digit_match": float},
        **dict.fromkeys(("correct_fermat", "correct_strict"), bool),
    }

    @classmethod
    def of(cls, recipe: Recipe, curriculum: OnTemplates | OnGsm8k, arm: str) -> "Bootstrapped":
        return cls(
            OnCurriculum(recipe, curriculum.name, curriculum=curriculum, kinds=ARMS[arm]), arm
        )

    @cached_property
    def examples(self) -> dict[str, Example]:
        sets = self.trained.curriculum.tests(self.trained.recipe)
        return {key_of(name, i): e for name, found in sets.items() for i, e in enumerate(found)}

    @property
    def settings(self) -> dict[str, Any]:
        return super().settings | {"max_tokens": self.trained.curriculum.answer_tokens}

    def prompts(self) -> dict[str, str]:
        return {key: example.question for key, example in self.examples.items()}

    def rows(self, outputs: Mapping[str, Row]) -> list[Row]:
        rows = []
        for key, example in self.examples.items():
            (name, index), text = key.split("/"), outputs[key]["output"]
            row: Row = {"index": int(index), "test_set": name} | outputs[key]
            row |= by_each_scorer(text, example.answer, example.question, row["truncated"])
            number = answer_of(text, example.question, row["truncated"])
            said = number.value if number else None
            row["digit_match"] = round(digit_match(said, parse_number(example.answer).value), 2)
            rows.append(row)
        return rows

    def notes(self) -> dict[str, Any]:
        """The training record, and how many of its examples the arm of originals lacks."""
        old = {e[:2] for e in self.trained.curriculum.texts(self.trained.recipe, ()).examples}
        new = sum(example[:2] not in old for example in self.trained.corpus.examples)
        return super().notes() | {"new_examples": new}

    @classmethod
    def rescored(cls, run: Run) -> list[Row]:
        """Every arm has the same tests, and those need no writer."""
        trained = Trained.behind(run)
        kind = OnGsm8k if trained.templates == OnGsm8k.name else OnTemplates
        curriculum = kind("", 1, 1, run.settings["bootstrap"]["limit"])
        return cls.of(trained.recipe, curriculum, ORIGINAL).scored_again(run)

    @classmethod
    def labels(cls, manifest: Mapping[str, Any]) -> dict[str, Any]:
        return {"problems": manifest["settings"]["training"]["templates"]}

    @classmethod
    def conditions(cls, run: Run) -> list[str]:
        size = f"{run.settings['training']['examples']:,} examples in each arm"
        return [size, *super().conditions(run)]

    @classmethod
    def figures(cls, run: Run) -> Iterator[Figure]:
        data, parts = (
            run.settings["training"]["templates"],
            split(tally(run, "test_set"), "test_set"),
        )
        prefix = "" if data == OnTemplates.name else f"{data}: "
        return accuracies({(cls.experiment, prefix + name): part for name, part in parts.items()})


@dataclass(frozen=True)
class Yields(Computation):
    """For each kind in a curriculum: what became of its candidates, and its diversity gain.
    An example is kept only of our own templates."""

    curriculum: OnTemplates | OnGsm8k

    experiment = "bootstrap_kinds"
    columns: ClassVar[Mapping[str, type]] = {
        **{"problems": str, "kind": str, "diversity_gain": float},
        **dict.fromkeys(("outcomes", "example"), object),
    }

    @property
    def method(self) -> str:
        return self.curriculum.name

    @property
    def settings(self) -> dict[str, Any]:
        return self.curriculum.settings(list(KINDS)) | {"embedder": EMBEDDER}

    def inputs(self) -> dict[str, str]:
        return self.curriculum.inputs(KINDS)

    def rows(self) -> list[Row]:
        from numeracy.models.embeddings import nearest_distances

        def texts(kind: str) -> list[str]:
            return [f"{each.question} {each.answer}" for each in self.curriculum.samples_of(kind)]

        rows: list[Row] = []
        for kind in KINDS:
            distances = nearest_distances(EMBEDDER, texts(kind), texts(ORIGINAL))
            gain = round(sum(distances) / len(distances), 5) if distances else None
            outcomes = dict(Counter(self.curriculum.rejections(kind)).most_common())
            is_ours = isinstance(self.curriculum, OnTemplates)
            shown = self.curriculum.samples_of(kind)[:1] if is_ours else []
            rows.append({"kind": kind, "outcomes": outcomes, "diversity_gain": gain})
            rows[-1]["example"] = [text for each in shown for text in each[:2]]
        return rows

    @classmethod
    def labels(cls, manifest: Mapping[str, Any]) -> dict[str, Any]:
        return {"problems": manifest["method"]}

    @classmethod
    def conditions(cls, run: Run) -> list[str]:
        return [f"written by {run.settings['writer']}", f"embedded by {run.settings['embedder']}"]


@dataclass(frozen=True)
class TalkExample(Computation):
    """Every candidate that a writer and the rules make of the talk's example, in our wording."""

    writer: str
    base_url: str | None
    samples: int
    max_tokens: int

    experiment = "bootstrap_example"
    method = "beef"
    columns: ClassVar[Mapping[str, type]] = dict.fromkeys(("kind", *Candidate._fields), str)
    versions: ClassVar[dict[str, int]] = DataCheck.versions

    @property
    def model(self) -> str | None:
        """A writer behind an endpoint is no checkpoint, so it is among the settings instead."""
        return None if self.base_url else self.writer

    @property
    def settings(self) -> dict[str, Any]:
        asked = {"samples": self.samples, "max_tokens": self.max_tokens, "seed": 0}
        writer = {"writer": self.writer} if self.base_url else {}
        return {"question": _BEEF.question, **asked, "version": VERSION, **writer}

    def inputs(self) -> dict[str, str]:
        return {"writer": self.base_url.rstrip("/")} if self.base_url else {}

    def rows(self) -> list[Row]:
        replies = Replies(open_writer(self.writer, self.base_url), 0, self.max_tokens, file=None)
        bootstrapper = Bootstrapper(list(KINDS), Generation(replies, self.samples))
        made = bootstrapper.candidates(Original.of(_BEEF))
        return [{"kind": kind, **candidate._asdict()} for kind, candidate in made]

    @classmethod
    def conditions(cls, run: Run) -> list[str]:
        return ["seed {seed}, replies of at most {max_tokens} tokens".format(**run.settings)]


class RuleYield(DataCheck):
    """What the two kinds that need no model make of GSM8K's training set."""

    experiment = "bootstrap_yield"
    source = GSM8K_TRAIN
    columns: ClassVar[Mapping[str, type]] = {
        **dict.fromkeys(("kind", "rejected"), str),
        **dict.fromkeys(("n", "problems", "of"), int),
    }

    def rows(self) -> list[Row]:
        bootstrapper = Bootstrapper(["fobar", "sv"], Generation(None, 1))
        originals, covered = read_originals(TRAINING_SET), defaultdict(set)
        for original in originals:
            for kind, candidate in bootstrapper.candidates(original):
                covered[kind, candidate.rejected].add(original.id)
        return [
            {"kind": kind, "rejected": reason, "n": n, "problems": len(covered[kind, reason])}
            | {"of": len(originals)}
            for kind, counts in bootstrapper.counts.items()
            for reason, n in counts.most_common()
        ]


class BackwardCheck(DataCheck):
    """For each item of GSM8K-Backward, why we do not mask the same value, if we do not."""

    experiment = "backward_check"
    source = GSM8K_BACKWARD
    columns: ClassVar[Mapping[str, type]] = {"index": int, "rejected": str}

    def rows(self) -> list[Row]:
        originals = (each for each in read_originals("gsm8k") if isinstance(each, Original))
        by_question = {" ".join(original.question.split()): original for original in originals}
        rows, not_shown = [], "its x is not one of the numbers that the question shows"
        for index, item in enumerate(json_lines(GSM8K_BACKWARD)):
            original = by_question[" ".join(item["original_question"].split())]
            ours: dict[Fraction | None, str] = {
                m.value: "" if isinstance(m, Masked) else m.reason for m in maskings(original)
            }
            value = next((number.value for number in find_numbers(item["answer"])), None)
            rows.append({"index": index, "rejected": ours.get(value, not_shown)})
        return rows
