"""What `numeracy bootstrap` does."""

from pathlib import Path
from warnings import warn

from numeracy.bootstrap.harvest import FIELDS, Harvest
from numeracy.bootstrap.kinds import KINDS, Tools
from numeracy.bootstrap.originals import TRAINING_SET, read_originals
from numeracy.bootstrap.writers import Replies, open_writer
from numeracy.errors import NumeracyError, check_count, unknown
from numeracy.files import NothingToWrite, check_output, rows_with, write_lines
from numeracy.models.catalogue import WRITER
from numeracy.models.endpoint import check_url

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
    if base_url:
        check_url(base_url)
    if base_url and not model:
        raise NumeracyError("An endpoint needs --model, the name by which it knows its model.")
    originals = read_originals(problems)[:limit]
    check_output(out, rows_with(FIELDS), problems)  # before any reply is paid for
    if problems.lower() == "gsm8k":
        warn(f"gsm8k is the test set. To make training data, use {TRAINING_SET}.", stacklevel=2)

    replies = None
    if model or any(KINDS[kind].needs_model for kind in chosen):
        writer = open_writer(model or WRITER, base_url)
        replies = Replies(writer, seed, max_tokens, out.with_name(f"{out.name}.replies"))
    harvest = Harvest(chosen, Tools(replies, samples))
    try:
        write_lines(out, harvest.rows(originals), FIELDS, problems)
    except NothingToWrite as error:
        raise NumeracyError(f"{error}\n{harvest.summary()}") from None
    finally:
        if replies:
            replies.announce_reuse()
    kept = sum(counts[""] for counts in harvest.counts.values())
    return f"Wrote {kept:,} rows from {len(originals):,} problems to {out}\n{harvest.summary()}"
