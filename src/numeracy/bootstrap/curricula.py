"""The training data and tests of the bootstrapping experiment, on templates and on GSM8K.

A curriculum gives each arm the same number of examples. An arm has some of them in a new form.
"""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from itertools import cycle
from random import Random
from typing import Any

from filelock import FileLock

from numeracy.bootstrap.candidates import Bootstrapper, prepared
from numeracy.bootstrap.forms import Form, forms_of, original_of, probe
from numeracy.bootstrap.kinds import KINDS, Generation
from numeracy.bootstrap.originals import TRAINING_SET, Original, read_originals
from numeracy.bootstrap.writers import open_writer
from numeracy.data.sources import GSM8K_BACKWARD, GSM8K_TRAIN, json_lines
from numeracy.data.templates import read_templates
from numeracy.locations import cache_dir
from numeracy.models.replies import Replies
from numeracy.numbers.writing import plain
from numeracy.scoring.markup import plain_text
from numeracy.training.corpus import Texts, checksum_of
from numeracy.training.examples import Example, make_examples, split_templates
from numeracy.training.recipe import Recipe

# Part of a recorded run's name. Raise it with any change to the prompts or to what is kept.
VERSION = 3
ORIGINAL = "original"
NEW_SHARE = 0.5


@dataclass(frozen=True)
class Curriculum:
    """The source of an experiment's training data and tests, with the model that writes new
    questions.

    The `writer` gives `samples` replies for each of the first `limit` problems, or for all.
    """

    writer: str
    samples: int
    reply_tokens: int
    limit: int | None = None
    base_url: str | None = None

    def settings(self, kinds: Sequence[str]) -> dict[str, Any]:
        """What determines the data of an arm with these kinds.

        Rules need no writer, so their runs serve with any.
        """
        written = {"writer": self.writer, "samples": self.samples, "tokens": self.reply_tokens}
        needed = any(KINDS[kind].needs_model for kind in kinds)
        own = {"kinds": list(kinds), "limit": self.limit, "version": VERSION}
        return own | (written if needed else {})

    def inputs(self, kinds: Iterable[str]) -> dict[str, str]:
        """The content of what `settings` only name: the writer's revision, or its endpoint."""
        if not any(KINDS[kind].needs_model for kind in kinds):
            return {}
        return {"writer": open_writer(self.writer, self.base_url).revision}

    @contextmanager
    def generation(self, kind: str) -> Iterator[Generation]:
        """What one kind needs to make its candidates.

        Replies are kept in the cache, so that none is asked for twice.
        """
        if not KINDS[kind].needs_model:
            yield Generation(None, 1)
            return
        file = cache_dir() / "replies" / hashlib.sha256(self.writer.encode()).hexdigest()[:24]
        file.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(file.with_suffix(".lock")):
            writer = open_writer(self.writer, self.base_url)
            replies = Replies(writer, 0, self.reply_tokens, file)
            yield Generation(replies, self.samples)
            replies.announce_reuse()


_BACKWARD = {"fobar": "backward, FOBAR", "sv": "backward, SV"}


class OnTemplates(Curriculum):
    """The curriculum of the built-in templates. Every arm has the same problems, and asks some in
    another form.
    """

    name = "builtin"
    answer_tokens = 48

    def inputs(self, kinds: Iterable[str]) -> dict[str, str]:
        return super().inputs(kinds) | {self.name: checksum_of(read_templates(self.name))}

    def rejections(self, kind: str) -> list[str]:
        return [form.rejected for form in _forms(self, kind)]

    def samples_of(self, kind: str) -> list[Example]:
        """Each template, or each of its forms, with the numbers of its probe."""
        probes = {t.line: example for t in read_templates(self.name) if (example := probe(t))}
        if kind == ORIGINAL:
            return list(probes.values())
        kept = (form for form in _forms(self, kind) if not form.rejected)
        return list(filter(None, (form.fill(probes[form.line]) for form in kept)))

    def texts(self, recipe: Recipe, kinds: Sequence[str]) -> Texts:
        templates = split_templates(read_templates(self.name), recipe.seed)["train"]
        forms, random = self._by_line(kinds), Random(f"{recipe.seed} forms")
        examples = make_examples(templates, recipe.mix, recipe.examples, recipe.seed)
        for i in Random(recipe.seed).sample(range(len(examples)), int(NEW_SHARE * len(examples))):
            if own := forms.get(examples[i].line):
                chosen = random.choice(random.choice(list(own.values())))
                examples[i] = chosen.fill(examples[i]) or examples[i]
        dev = make_examples(templates, recipe.mix, _held_out(recipe), 0, "dev")
        return Texts(recipe, self.name, examples, dev, templates)

    def tests(self, recipe: Recipe) -> dict[str, list[Example]]:
        """The test sets, by name.

        No training example has a test's operands, and none an unseen wording in any form.
        """
        parts, count = split_templates(read_templates(self.name), recipe.seed), _held_out(recipe)
        forward = make_examples(parts["train"], recipe.mix, count, 0, "test")
        unseen = make_examples(parts["test"], recipe.mix, count, 0, "test", "templates")

        def backward(examples: list[Example], kind: str) -> list[Example]:
            forms, random = self._by_line([kind]), Random(kind)
            made = (random.choice(forms[e.line][kind]).fill(e) for e in examples if e.line in forms)
            return list(filter(None, made))

        return {
            "forward": forward,
            **{name: backward(forward, kind) for kind, name in _BACKWARD.items()},
            "unseen wordings": unseen,
            "unseen wordings, FOBAR": backward(unseen, "fobar"),
        }

    def _by_line(self, kinds: Sequence[str]) -> dict[int, dict[str, list[Form]]]:
        found: dict[int, dict[str, list[Form]]] = {}
        for form in (form for kind in kinds for form in _forms(self, kind) if not form.rejected):
            found.setdefault(form.line, defaultdict(list))[form.kind].append(form)
        return found


@cache
def _forms(curriculum: OnTemplates, kind: str) -> list[Form]:
    limit = curriculum.limit if KINDS[kind].needs_model else None
    with curriculum.generation(kind) as generation:
        templates = prepared(
            read_templates(curriculum.name)[:limit], original_of, [kind], generation
        )
        return [form for template in templates for form in forms_of(template, [kind], generation)]


def _held_out(recipe: Recipe) -> int:
    return min(1000, max(20, recipe.examples // 12))


class OnGsm8k(Curriculum):
    """The curriculum of GSM8K's training set, with worked solutions. Every 25th problem is for
    development.
    """

    name = "gsm8k"
    answer_tokens = 768  # the writer may take 512 tokens, and T5 cuts the same text into more

    def inputs(self, kinds: Iterable[str]) -> dict[str, str]:
        """The writer's revision, and the last version of the generator that changed `bind`, whose
        doubts decide what can be masked.
        """
        own = {"generator": "2", "solutions": "without markup"}
        return super().inputs(kinds) | (own if kinds else {})

    def rejections(self, kind: str) -> list[str]:
        return [reason for reason, n in _bootstrapped(self, kind)[1].items() for _ in range(n)]

    def samples_of(self, kind: str) -> list[Example]:
        return self._originals(dev=False) if kind == ORIGINAL else _bootstrapped(self, kind)[0]

    def texts(self, recipe: Recipe, kinds: Sequence[str]) -> Texts:
        random = Random(recipe.seed)

        def endless(kind: str) -> Iterator[Example]:
            samples = self.samples_of(kind) or self.samples_of(ORIGINAL)
            return cycle(random.sample(samples, len(samples)))

        old, new = endless(ORIGINAL), [endless(kind) for kind in kinds or [ORIGINAL]]
        count = int(NEW_SHARE * recipe.examples)
        examples = [next(new[i % len(new)] if i < count else old) for i in range(recipe.examples)]
        return Texts(recipe, self.name, examples, self._originals(dev=True))

    def tests(self, recipe: Recipe) -> dict[str, list[Example]]:
        def asked(name: str) -> list[Example]:
            found = (each for each in read_originals(name) if isinstance(each, Original))
            return [Example(each.question, plain(each.answer)) for each in found]

        backward = [Example(row["question"], row["answer"]) for row in json_lines(GSM8K_BACKWARD)]
        sets = {"forward": asked("gsm8k"), "backward": backward, "unseen wordings": asked("svamp")}
        return {name: examples[: self.limit] for name, examples in sets.items()}

    def _originals(self, dev: bool) -> list[Example]:
        rows = enumerate(json_lines(GSM8K_TRAIN)[: self.limit])
        return [
            Example(row["question"], _bare(row["answer"])) for i, row in rows if _is_dev(i) == dev
        ]


@cache
def _bootstrapped(curriculum: OnGsm8k, kind: str) -> tuple[list[Example], dict[str, int]]:
    originals = read_originals(TRAINING_SET)[: curriculum.limit]
    with curriculum.generation(kind) as generation:
        bootstrapper = Bootstrapper([kind], generation)
        kept = [original for i, original in enumerate(originals) if not _is_dev(i)]
        rows = bootstrapper.rows(kept)
        # T5 has no token for LaTeX's backslash or braces.
        examples = [Example(plain_text(row["query"]), plain_text(row["response"])) for row in rows]
        return [each for each in examples if each.answer], bootstrapper.counts[kind]


def _is_dev(place: int) -> bool:
    return place % 25 == 0


def _bare(solution: str) -> str:
    """A solution without its calculator notes, and ending as a bootstrapped response does."""
    return re.sub(r"<<[^<>]*>>", "", solution).replace("####", "The answer is:")
