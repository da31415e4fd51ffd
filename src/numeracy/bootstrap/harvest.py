"""Making the rows of a set of problems, with an account of all that was rejected."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import TypeVar

from tqdm import tqdm

from numeracy.bootstrap.kinds import KINDS, Candidate, Tools, words_of
from numeracy.bootstrap.originals import Original
from numeracy.data.problems import Unusable

T = TypeVar("T")
FIELDS = ("type", "query", "original_question", "response", "answer", "generator", "id")
_REPLIES_AT_ONCE = 256


def prepared(
    items: Sequence[T], original_of: Callable[[T], object], kinds: Iterable[str], tools: Tools
) -> Iterator[T]:
    """The items, with progress. The replies for many are got at once, which a local model writes
    several times faster."""

    def rehearse(kind: str, group: Sequence[T]) -> None:
        for original in map(original_of, group):
            if isinstance(original, Original):
                list(KINDS[kind].make(original, tools))

    size, kinds = max(1, _REPLIES_AT_ONCE // tools.samples), list(kinds)
    for i, item in enumerate(tqdm(items, f"Bootstrapping ({', '.join(kinds)})", unit="problem")):
        if tools.replies and i % size == 0:
            for kind in kinds:
                tools.replies.get_for(partial(rehearse, kind, items[i : i + size]))
        yield item


class Harvest:
    """`counts` holds, for each kind, how many candidates had each fault. Kept ones have none."""

    def __init__(self, kinds: list[str], tools: Tools) -> None:
        self.tools = tools
        self.counts: dict[str, Counter[str]] = {kind: Counter() for kind in kinds}
        self._seen: set[tuple[str, str]] = set()

    def candidates(self, original: Original | Unusable) -> Iterator[tuple[str, Candidate]]:
        for kind, counts in self.counts.items():
            if isinstance(original, Unusable):
                counts[original.reason] += 1
                continue
            for candidate in KINDS[kind].make(original, self.tools):
                if not candidate.rejected and self._is_repeat(candidate):
                    candidate = candidate._replace(rejected="a duplicate")
                counts[candidate.rejected] += 1
                yield kind, candidate

    def _is_repeat(self, candidate: Candidate) -> bool:
        key = (" ".join(words_of(candidate.query)), " ".join(words_of(candidate.response)))
        repeated = key in self._seen
        self._seen.add(key)
        return repeated

    def rows(self, originals: Sequence[Original | Unusable]) -> Iterator[dict[str, str]]:
        for original in prepared(originals, lambda each: each, self.counts, self.tools):
            for kind, candidate in self.candidates(original):
                if isinstance(original, Original) and not candidate.rejected:
                    is_gsm8k = original.problem is None or original.problem.inferred
                    yield {
                        "type": "GSM_" * is_gsm8k + KINDS[kind].type,
                        "query": candidate.query,
                        "original_question": original.question,
                        "response": f"{candidate.response}\nThe answer is: {candidate.answer}",
                        "answer": candidate.answer,
                        "generator": candidate.generator,
                        "id": original.id,
                    }

    def summary(self) -> str:
        lines = []
        for kind, counts in self.counts.items():
            kept, total = counts[""], counts.total()
            lines.append(f"{kind}: kept {kept:,} of {total:,} candidates ({kept / total:.1%})")
            lines += [f"  {n:,}: {reason}" for reason, n in counts.most_common() if reason]
        return "\n".join(lines)
