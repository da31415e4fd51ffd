"""Making the rows of a set of problems, with an account of all that was rejected."""

from collections import Counter
from collections.abc import Iterable, Iterator

from numeracy.bootstrap.kinds import KINDS, Candidate, Tools, words_of
from numeracy.bootstrap.originals import Original
from numeracy.data.problems import Unusable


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

    def rows(self, originals: Iterable[Original | Unusable]) -> Iterator[dict[str, str]]:
        for original in originals:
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
