"""A task's items as a model gets them: for the task itself, or with a number masked."""

import hashlib
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cache
from itertools import chain, islice
from random import Random
from typing import Any, Literal, NamedTuple

import msgspec
from filelock import FileLock

from numeracy.data.documents import Context, Document
from numeracy.digits.tokenization import CLOSE, OPEN, Digits
from numeracy.files import replacing
from numeracy.locations import cache_dir
from numeracy.models.catalogue import SUGGESTED
from numeracy.models.checkpoint import locate
from numeracy.pretraining.masking import MASK, Masked, maskings, with_word_masked
from numeracy.pretraining.tasks import DEV, TASKS, TRAIN, parts_of
from numeracy.training.corpus import Texts
from numeracy.training.examples import Example
from numeracy.training.recipe import Recipe

# BART's own <mask> is a special token, which an input cannot hold.
_MASK_TOKEN = "[MASK]"
# The tokens that a model gains, and the text that each starts as. T5 cannot write "<".
MARKERS = {_MASK_TOKEN: MASK, "<R>": "row", "<C>": "|", "<CAP>": "caption"}
FILL_IN = "Fill in the number:"
# A model writes several spans as one text.
BETWEEN_SPANS = "; "


class Prompt(NamedTuple):
    """A model's input, and whether its context had to be cut."""

    text: str
    is_cut: bool


def prompt(model: str, instruction: str, question: str, context: str, tokens: int) -> Prompt:
    """Joins an instruction, a question and its context, within a token limit.

    Only the context loses words, from its end. A question that is too long alone stays whole.
    """
    codec, words = _codec(model), context.split()
    head = [*instruction.split(), *question.replace(MASK, _MASK_TOKEN).split(), "Context:"]

    def length(kept: int) -> int:
        return len(codec.encode(" ".join(head + words[:kept])))

    kept = len(words)
    if kept > tokens or length(kept) > tokens:
        kept = max(bisect_right(range(min(kept, tokens)), tokens, key=length) - 1, 0)
    return Prompt(" ".join(head + words[:kept]), kept < len(words))


@cache
def _codec(model: str) -> Digits:
    from numeracy.models.loading import load_tokenizer

    tokenizer = load_tokenizer(locate(model, SUGGESTED))
    tokenizer.add_tokens([OPEN, CLOSE], special_tokens=True)
    tokenizer.add_tokens(list(MARKERS))
    return Digits(tokenizer)


# Part of a recorded run's name. Raise it with any change to the items or their prompts.
VERSION = 1


# True masks an inferable number, and "words" a word of the same sentence. False is the task itself.
Masking = bool | Literal["words"]


class TaskItem(NamedTuple):
    """One input of a task, with its right answers.

    `context` is what was left of it by the cut to rows. `reason` is a masked number's.
    """

    group: str
    context: Context
    prompt: Prompt
    answers: tuple[tuple[str, ...], ...]
    reason: str = ""

    @property
    def example(self) -> Example:
        return Example(self.prompt.text, BETWEEN_SPANS.join(self.answers[0]))


@dataclass(frozen=True)
class TaskData:
    """A task's training data and tests, at some size.

    Each context is cut to `rows` rows or sentences, and each input to `tokens`. A test set has at
    most `tested` items.
    """

    task: str
    rows: int | None
    tokens: int
    tested: int | None
    full: bool = False

    @property
    def settings(self) -> dict[str, Any]:
        return asdict(self) | {"version": VERSION}

    def texts(self, recipe: Recipe, masked: Masking) -> Texts:
        checks = min(500, max(4, recipe.examples // 20))
        dev = self.asked(recipe.model, [DEV], masked, checks)
        train = self._training(recipe, masked)
        facts = {"distinct": len(train), "inputs_cut": sum(train.values())}
        held = [each.example for each in dev]
        return Texts(recipe, self.task, list(train), held, markers=MARKERS, facts=facts)

    def _training(self, recipe: Recipe, masked: Masking) -> dict[Example, bool]:
        """The examples that `asked` would give, each with whether its context was cut.

        A full set takes many minutes to make, so it is kept in the cache for other arms and seeds.
        """
        if not self.full:
            items = self.asked(recipe.model, [TRAIN], masked, recipe.examples, recipe.seed)
            return {each.example: each.prompt.is_cut for each in items}
        named = [self.settings, masked, recipe.model, locate(recipe.model).revision]
        file = cache_dir() / "examples" / hashlib.sha256(repr(named).encode()).hexdigest()[:24]
        file.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(file.with_suffix(".lock")):
            if not file.exists():
                made = (
                    self._items(recipe.model, d, masked) for d in parts_of(self.task, True)[TRAIN]
                )
                rows = [[(*each.example[:2], each.prompt.is_cut) for each in own] for own in made]
                with replacing(file) as stream:
                    stream.write(msgspec.json.encode(rows))
        documents, distinct = msgspec.json.decode(file.read_bytes()), dict[Example, bool]()
        Random(recipe.seed).shuffle(documents)
        for question, answer, is_cut in chain.from_iterable(documents):
            distinct.setdefault(Example(question, answer), is_cut)
        return dict(islice(distinct.items(), recipe.examples))

    def tests(self, model: str, masked: bool) -> dict[str, list[TaskItem]]:
        """The test sets, by name.

        Masked numbers are few, so they are pooled over a task's test sets.
        """
        names = [part for part in parts_of(self.task, self.full) if part not in (TRAIN, DEV)]
        sets = {"INP": names} if masked else {name: [name] for name in names}
        return {name: self.asked(model, parts, masked, self.tested) for name, parts in sets.items()}

    def asked(
        self, model: str, parts: list[str], masked: Masking, count: int | None, seed: int = 0
    ) -> list[TaskItem]:
        """A seeded sample of the items of some parts, without repeats."""
        documents = [each for part in parts for each in parts_of(self.task, self.full)[part]]
        Random(seed).shuffle(documents)
        distinct: dict[Example, TaskItem] = {}
        for each in (
            each for document in documents for each in self._items(model, document, masked)
        ):
            distinct.setdefault(each.example, each)
            if len(distinct) == count:
                break
        return list(distinct.values())

    def _items(self, model: str, document: Document, masked: Masking) -> Iterator[TaskItem]:
        if masked:
            return self._masked(model, document, on_words=masked == "words")
        return self._whole(model, document)

    def _whole(self, model: str, document: Document) -> Iterator[TaskItem]:
        task = TASKS[self.task]
        question = "" if task.describes else document.text
        context = (
            document.context if task.describes else document.context.about(question, self.rows)
        )
        made = prompt(model, task.instruction, question, str(context), self.tokens)
        yield TaskItem(document.group, context, made, document.answers)

    def _masked(self, model: str, document: Document, on_words: bool) -> Iterator[TaskItem]:
        for found in maskings(document, TASKS[self.task].rule, self.rows):
            if isinstance(found, Masked):
                each = with_word_masked(found) if on_words else found
                made = prompt(model, FILL_IN, each.text, str(each.context), self.tokens)
                yield TaskItem(each.group, each.context, made, ((each.answer,),), each.reason.kind)
