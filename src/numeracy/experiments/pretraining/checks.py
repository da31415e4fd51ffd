"""Our masked numbers beside the authors' released ones, and how often chance would pass a rule."""

import re
import tarfile
from collections import Counter
from collections.abc import Mapping
from fractions import Fraction
from random import Random
from typing import Any, ClassVar

from numeracy.data.documents import Context, Document
from numeracy.data.sources import INP_SPLITS, SCIGEN
from numeracy.pretraining.inputs import VERSION
from numeracy.pretraining.masking import Masked, inferences, maskings, quantities
from numeracy.pretraining.tasks import DEV, TASKS, TRAIN, parts_of
from numeracy.runs.spec import Computation, DataCheck
from numeracy.runs.store import Row

RELEASED = ("drop", "infotabs", "scigen")
_DRAWS = 20


def released_splits(task: str) -> dict[str, list[Document]]:
    """The authors' pairs of context and sentence. They hold no masks, which their code adds."""
    with tarfile.open(INP_SPLITS.fetch(f"datasets/inp_{task}.tar.gz")) as archive:
        lines = {
            member.name.rpartition("/")[2]: stream.read().rstrip(b"\n").split(b"\n")
            for member in archive
            if (stream := archive.extractfile(member))
        }
    return {
        part: [
            Document(source.decode(), _context(task, source.decode()), target.decode())
            for source, target in zip(lines[f"{part}.source"], lines[f"{part}.target"], strict=True)
        ]
        for part in (TRAIN, DEV, "test")
    }


def _context(task: str, source: str) -> Context:
    if task == "drop":
        return Context.of_passage(source)
    table, _, caption = re.sub(r"\[(?:BOLD|ITALIC|EMPTY)\]", "", source).partition("<CAP>")
    rows = [tuple(map(str.strip, row.split("<C>")[1:])) for row in table.split("<R>")[1:]]
    return Context(tuple(rows[1:]), rows[0] if rows else (), caption.strip())


def _split_rows() -> list[Row]:
    """For each part of each source, what our rule makes of it. `leaked` texts have a context that
    its training part has too."""
    sources = {("ours", task): parts_of(task, False) for task in TASKS}
    sources |= {("authors", task): released_splits(task) for task in RELEASED}
    rows = []
    for (source, task), parts in sources.items():
        trained = {each.context for each in parts[TRAIN]}
        for part, documents in parts.items():
            made = [list(maskings(each, TASKS[task].rule)) for each in documents]
            kept = [[m.reason.kind for m in own if isinstance(m, Masked)] for own in made]
            rows.append(
                {"source": source, "task": task, "part": part, "texts": len(documents)}
                | {"with_a_mask": sum(map(bool, kept))}
                | {"reasons": dict(Counter(kind for own in kept for kind in own))}
                | {"leaked": 0 if part == TRAIN else sum(d.context in trained for d in documents)}
            )
    return rows


def _chance_rows() -> list[Row]:
    """Each number of SciGen's texts, and random numbers with as many digits on each side of the
    point, by the rule and table of the real one."""
    random, counts = Random(0), dict[str, Counter[str]]()
    for document in (each for part in parts_of("scigen", False).values() for each in part):
        known = inferences(document.context, "arithmetic")
        for mention in quantities(document.text):
            whole, _, decimals = document.text[mention.start : mention.end].partition(".")
            size, places = sum(map(str.isdigit, whole)), len(decimals)
            least, most = (10 ** (size - 1), 10**size) if mention.values[0] >= 1 else (0, 1)
            shape = ("whole", "one decimal", "two decimals", "more decimals")[min(places, 3)]
            if shape == "whole":
                shape += ", one digit" if size == 1 else ", more digits"
            count = counts.setdefault(shape, Counter())
            draws = (random.randrange(least * 10**places, most * 10**places) for _ in range(_DRAWS))
            tried = {"real": mention.values[:1], "random": [Fraction(n, 10**places) for n in draws]}
            for origin, values in tried.items():
                for reason in map(known.reason, values):
                    how = "none" if not reason else "copy" if reason.kind == "copy" else "operation"
                    count[f"{origin} {how}"] += 1
    return [{"shape": shape, **count} for shape, count in sorted(counts.items())]


class SplitsCheck(DataCheck):
    """What our rules can mask in each part of our data and of the authors' released splits."""

    experiment = "inp_splits"
    method = "rules"
    source = INP_SPLITS
    columns: ClassVar[Mapping[str, type]] = {
        **dict.fromkeys(("source", "task", "part"), str),
        **{"texts": int, "with_a_mask": int, "reasons": object, "leaked": int},
    }
    versions: ClassVar[dict[str, int]] = Computation.versions

    @property
    def settings(self) -> dict[str, Any]:
        return super().settings | {"version": VERSION}

    def rows(self) -> list[Row]:
        return _split_rows()


class ChanceCheck(SplitsCheck):
    """How often a random number would pass the rule, against how often a real one does."""

    experiment = "inp_chance"
    method = "scigen"
    source = SCIGEN
    columns: ClassVar[Mapping[str, type]] = {"shape": str} | {
        f"{origin} {how}": float
        for origin in ("real", "random")
        for how in ("copy", "operation", "none")
    }

    def rows(self) -> list[Row]:
        return _chance_rows()
