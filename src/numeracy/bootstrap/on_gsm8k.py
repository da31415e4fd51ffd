"""Training data with and without bootstrapped GSM8K, at one size, and the tests for both."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import cycle
from random import Random

from numeracy.bootstrap.course import NEW_SHARE, ORIGINAL, Course
from numeracy.bootstrap.harvest import Harvest
from numeracy.bootstrap.originals import TRAINING_SET, Original, read_originals
from numeracy.data.sources import GSM8K_BACKWARD, GSM8K_TRAIN, json_lines
from numeracy.fermat import generator
from numeracy.fermat.examples import Example
from numeracy.numbers.writing import plain
from numeracy.training.corpus import Texts
from numeracy.training.recipe import Recipe

_read = cache(read_originals)  # every arm needs the same sets


class OnGsm8k(Course):
    """GSM8K's training set, with worked solutions. Every 25th problem is for development."""

    name = "gsm8k"
    answer_tokens = 256

    def inputs(self, kinds: Iterable[str]) -> dict[str, str]:
        """The generator's doubts decide which numbers can be masked."""
        return super().inputs(kinds) | ({"generator": str(generator.VERSION)} if kinds else {})

    def rejections(self, kind: str) -> list[str]:
        return [reason for reason, n in _harvest(self, kind)[1].items() for _ in range(n)]

    def samples_of(self, kind: str) -> list[Example]:
        return self._originals(dev=False) if kind == ORIGINAL else _harvest(self, kind)[0]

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
            found = (each for each in _read(name) if isinstance(each, Original))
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
def _harvest(course: OnGsm8k, kind: str) -> tuple[list[Example], dict[str, int]]:
    originals = _read(TRAINING_SET)[: course.limit]
    with course.tools(kind) as tools:
        harvest = Harvest([kind], tools)
        kept = [original for i, original in enumerate(originals) if not _is_dev(i)]
        rows = harvest.rows(kept)
        return [Example(row["query"], row["response"]) for row in rows], harvest.counts[kind]


def _is_dev(place: int) -> bool:
    return place % 25 == 0


def _bare(solution: str) -> str:
    """Without calculator notes, and ending as a bootstrapped response does."""
    return re.sub(r"<<[^<>]*>>", "", solution).replace("####", "The answer is:")
