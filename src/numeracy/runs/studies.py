"""Results that need no model to answer. They are stored as runs are, for the book to read."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from numeracy.data.sources import FERMAT, GSM8K, Source
from numeracy.fermat import generator
from numeracy.fermat.audit import audit_rows
from numeracy.fermat.generator_check import agreement_rows, coverage_rows
from numeracy.fermat.scorer_check import scorer_check_rows
from numeracy.fermat.sets import PUBLISHED
from numeracy.runs.echo import echo_rows
from numeracy.runs.store import Row
from numeracy.scoring import scorers

# The version of the studies that check the scorer and the generator. It rises with theirs.
CHECKS_VERSION = scorers.VERSION + generator.VERSION - 1


@dataclass(frozen=True)
class Study:
    """`inputs` gives the content of what its settings only name. `version` is that of its code,
    and a stored study of another version is computed again."""

    experiment: str
    method: str
    settings: dict[str, Any]
    compute: Callable[[], list[Row]]
    model: str | None = None
    inputs: Callable[[], dict[str, str]] = dict
    version: int = 1

    @property
    def identity(self) -> dict[str, Any]:
        return {
            "experiment": self.experiment,
            "model": self.model,
            "method": self.method,
            "seed": None,
            "settings": self.settings,
        }


def data_study(
    experiment: str, source: Source, compute: Callable[[], list[Row]], method: str = ""
) -> Study:
    settings = {"data_checksum": source.checksum}
    return Study(experiment, method or source.folder, settings, compute, version=CHECKS_VERSION)


AUDIT = data_study("audit", FERMAT, audit_rows)
SCORER_CHECK = data_study("scorer_check", GSM8K, scorer_check_rows)
ECHO = data_study("echo", FERMAT, echo_rows)
VIEW_CHECK = data_study("view_check", FERMAT, agreement_rows)
COVERAGE = {
    name: data_study("coverage", source, partial(coverage_rows, name), name)
    for name, source in PUBLISHED.items()
}
STUDIES = (AUDIT, SCORER_CHECK, ECHO, VIEW_CHECK, *COVERAGE.values())
