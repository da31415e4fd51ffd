"""What `numeracy inp` and `numeracy pretrain` do."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from numeracy.data import downstream
from numeracy.data.documents import read_own
from numeracy.data.records import Record
from numeracy.data.tables import open_rows
from numeracy.errors import NumeracyError, check_count, unknown
from numeracy.files import write_lines
from numeracy.models.checkpoint import tidy_name
from numeracy.pretraining.inputs import FILL_IN, MARKERS, prompt
from numeracy.pretraining.masking import MASK, Masked, maskings
from numeracy.pretraining.tasks import TASKS, fold
from numeracy.training.corpus import Texts
from numeracy.training.examples import Example
from numeracy.training.recipe import FROM_SCRATCH, Recipe
from numeracy.training.train import train_on

# The contrastive loss's share of each.
LOSSES = {"contrastive": 1.0, "inp": 0.0, "both": 0.5}
_OWN = "table"
_FIELDS = ("text", "context", "answer", "reason", "cells", "explanation", "group")
_READERS = {
    "drop": downstream.read_drop,
    "infotabs": downstream.read_infotabs,
    "scigen": downstream.read_scigen,
    "wikibio": downstream.read_wikibio,
}


def inp(kind: str, file: Path, text: Path | None, out: Path, rows: int | None) -> str:
    """Writes the examples, and returns an account of them."""
    if (kind := kind.lower()) not in (*_READERS, _OWN):
        raise unknown("format", kind, (*_READERS, _OWN))
    if (kind == _OWN) != (text is not None):
        raise NumeracyError(
            "A table needs --text, the file that describes it. No other format does."
        )
    if rows is not None:
        check_count("The number of rows", rows)
    documents = read_own(file, text) if text else _READERS[kind](file)
    kept, skipped = Counter[str](), Counter[str]()

    def examples() -> Iterator[dict[str, Any]]:
        for document in documents:
            for each in maskings(document, "arithmetic" if text else TASKS[kind].rule, rows):
                if isinstance(each, Masked):
                    kept[each.reason.kind] += 1
                    yield _row(each)
                else:
                    skipped[each] += 1
        if not kept:
            raise NumeracyError(
                "\n".join(["No number can be masked, so nothing was written.", *account(skipped)])
            )

    def account(counts: Counter[str]) -> list[str]:
        return [f"  {n:,}: {reason}" for reason, n in counts.most_common()]

    write_lines(out, examples(), "inp", file, text)
    lines = [f"Wrote {kept.total():,} examples to {out}", *account(kept)]
    return "\n".join([*lines, f"Skipped {skipped.total():,} numbers", *account(skipped)])


def _row(masked: Masked) -> dict[str, Any]:
    reason = (masked.reason.kind, masked.reason.cells, masked.explanation)
    values = (masked.text, str(masked.context), masked.answer, *reason, masked.group)
    return dict(zip(_FIELDS, values, strict=True))


def pretrain(model: str, data: Path, out: Path, loss: str, tokens: int, **recipe: Any) -> str:
    """Extends a model's pretraining on a file of masked numbers, and gives an account of it.

    A tenth of the groups are for development, or of the examples if there are too few.
    """
    if loss not in LOSSES:
        raise unknown("loss", loss, LOSSES)
    if model in FROM_SCRATCH:
        raise NumeracyError("Pretraining extends a pretrained T5 or BART, not the miniature.")
    check_count("The token limit", tokens)
    model, rows = tidy_name(model), open_rows(data).read(("text", "context", "answer"), _read)
    if len(rows) < 2:
        raise NumeracyError(f"{data} needs at least two examples, since one is for development.")
    held = [fold(group, 10) == 0 for *_, group in rows]
    held = held if len(set(held)) == 2 else [i % 10 == 0 for i in range(len(rows))]
    prompts = [prompt(model, FILL_IN, text, context, tokens) for text, context, *_ in rows]
    parts: tuple[list[Example], list[Example]] = ([], [])
    for is_held, made, row in zip(held, prompts, rows, strict=True):
        parts[is_held].append(Example(made.text, row[2]))
    recipe["batch_size"] = min(recipe["batch_size"], len(parts[0]))
    whole = Recipe(model, len(parts[0]), keep="last", contrastive=LOSSES[loss], **recipe)
    done = train_on(Texts(whole, data.name, *parts, markers=MARKERS), out.expanduser())
    return f"{sum(made.is_cut for made in prompts):,} of {len(rows):,} contexts were cut.\n{done}"


def _read(record: Record) -> tuple[str, str, str, str]:
    if record.required("text").count(MASK) != 1:
        raise NumeracyError(f"The text must have one {MASK}.")
    context = record.required("context")
    return record.text("text"), context, record.required("answer"), record.text("group") or context
