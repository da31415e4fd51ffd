"""What `numeracy bootstrap` does."""

from pathlib import Path
from warnings import warn

from numeracy.bootstrap.harvest import Harvest
from numeracy.bootstrap.kinds import KINDS, Tools
from numeracy.bootstrap.originals import TRAINING_SET, read_originals
from numeracy.bootstrap.writers import Replies, open_writer
from numeracy.errors import NumeracyError, check_count, unknown
from numeracy.files import check_writable, refuse_to_overwrite, write_lines
from numeracy.journal import Journal
from numeracy.models.catalogue import WRITER

_MOST_SAMPLES, _MOST_TOKENS = 100, 32_768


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
    check_count("The token limit", max_tokens, _MOST_TOKENS)
    if limit is not None:
        check_count("The limit", limit)
    if base_url and not model:
        raise NumeracyError("An endpoint needs --model, the name by which it knows its model.")
    check_writable(out)
    kept_replies = out.with_name(f"{out.name}.replies")
    for target in (out, kept_replies):
        refuse_to_overwrite(target, problems)
    originals = read_originals(problems)[:limit]
    if problems.lower() == "gsm8k":
        warn(f"gsm8k is the test set. To make training data, use {TRAINING_SET}.", stacklevel=2)

    replies = None
    if model or any(KINDS[kind].needs_model for kind in chosen):
        writer = open_writer(model or WRITER, base_url)
        replies = Replies(writer, seed, max_tokens, Journal(kept_replies))
    harvest = Harvest(chosen, Tools(replies, samples))
    write_lines(out, harvest.rows(originals))
    kept = sum(counts[""] for counts in harvest.counts.values())
    return f"Wrote {kept:,} rows from {len(originals):,} problems to {out}\n{harvest.summary()}"
