"""`numeracy bootstrap`: every kind's candidates for a set of problems, less the rejected ones."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TypeVar
from warnings import warn

from tqdm import tqdm

from numeracy.bootstrap.kinds import KINDS, Candidate, Generation, words_of
from numeracy.bootstrap.originals import TRAINING_SET, Original, read_originals
from numeracy.bootstrap.writers import open_writer
from numeracy.data.problems import Unusable
from numeracy.errors import NumeracyError, check_count, unknown
from numeracy.files import NothingToWrite, check_output, write_lines
from numeracy.models.catalogue import WRITER
from numeracy.models.endpoint import check_url
from numeracy.models.protocol import MOST_TOKENS
from numeracy.models.replies import Replies

T = TypeVar("T")
FIELDS = ("type", "query", "original_question", "response", "answer", "generator", "id")
_REPLIES_AT_ONCE = 256


def prepared(
    items: Sequence[T],
    original_of: Callable[[T], object],
    kinds: Iterable[str],
    generation: Generation,
) -> Iterator[T]:
    """Goes through the items with a progress bar, and gets the replies for many at once.

    A local model writes them several times faster that way.
    """

    def rehearse(kind: str, group: Sequence[T]) -> None:
        for original in map(original_of, group):
            if isinstance(original, Original):
                list(KINDS[kind].make(original, generation))

    size, kinds = max(1, _REPLIES_AT_ONCE // generation.samples), list(kinds)
    for i, item in enumerate(tqdm(items, f"Bootstrapping ({', '.join(kinds)})", unit="problem")):
        if generation.replies and i % size == 0:
            for kind in kinds:
                generation.replies.get_for(partial(rehearse, kind, items[i : i + size]))
        yield item


class Bootstrapper:
    """Makes each kind's candidates for a set of problems, and rejects the duplicates.

    `counts` holds, for each kind, how many candidates had each fault. Kept ones have none.
    """

    def __init__(self, kinds: list[str], generation: Generation) -> None:
        self.generation = generation
        self.counts: dict[str, Counter[str]] = {kind: Counter() for kind in kinds}
        self._seen: set[tuple[str, str]] = set()

    def candidates(self, original: Original | Unusable) -> Iterator[tuple[str, Candidate]]:
        for kind, counts in self.counts.items():
            if isinstance(original, Unusable):
                counts[original.reason] += 1
                continue
            for candidate in KINDS[kind].make(original, self.generation):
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
        for original in prepared(originals, lambda each: each, self.counts, self.generation):
            for kind, candidate in self.candidates(original):
                if isinstance(original, Original) and not candidate.rejected:
                    is_gsm8k = original.problem is None or original.problem.inferred
                    yield {
                        "type": ("GSM_" if is_gsm8k else "") + KINDS[kind].type,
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


_MOST_SAMPLES = 100


def bootstrap(
    problems: str,
    out: Path,
    *,
    kinds: str,
    model: str | None,
    base_url: str | None,
    samples: int,
    max_tokens: int,
    limit: int | None,
    seed: int,
) -> str:
    """Writes the rows, and returns an account of them."""
    chosen = list(dict.fromkeys(kind.strip().lower() for kind in kinds.split(",")))
    for kind in chosen:
        if kind not in KINDS:
            raise unknown("kind", kind, KINDS)
    check_count("The number of samples", samples, _MOST_SAMPLES)
    check_count("The token limit", max_tokens, MOST_TOKENS)
    if limit is not None:
        check_count("The limit", limit)
    if base_url:
        check_url(base_url)
    if base_url and not model:
        raise NumeracyError("An endpoint needs --model, the name by which it knows its model.")
    originals = read_originals(problems)[:limit]
    check_output(out, "bootstrap", problems)  # before any reply is paid for
    if problems.lower() == "gsm8k":
        warn(f"gsm8k is the test set. To make training data, use {TRAINING_SET}.", stacklevel=2)

    replies = None
    if model or any(KINDS[kind].needs_model for kind in chosen):
        writer = open_writer(model or WRITER, base_url)
        replies = Replies(writer, seed, max_tokens, out.with_name(f"{out.name}.replies"))
    bootstrapper = Bootstrapper(chosen, Generation(replies, samples))
    try:
        write_lines(out, bootstrapper.rows(originals), "bootstrap", problems)
    except NothingToWrite as error:
        raise NumeracyError(f"{error}\n{bootstrapper.summary()}") from None
    finally:
        if replies:
            replies.announce_reuse()
    kept = sum(counts[""] for counts in bootstrapper.counts.values())
    return (
        f"Wrote {kept:,} rows from {len(originals):,} problems to {out}\n{bootstrapper.summary()}"
    )
