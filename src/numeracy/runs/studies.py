"""Results that need no model to answer. They are stored as runs are, for the book to read."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from numeracy.data.sources import FERMAT, GSM8K, Source
from numeracy.fermat.audit import audit_rows
from numeracy.fermat.generator_check import agreement_rows, coverage_rows
from numeracy.fermat.scorer_check import scorer_check_rows
from numeracy.fermat.sets import PUBLISHED
from numeracy.runs.echo import echo_rows
from numeracy.runs.sheet import EVALUATIONS, items_behind, problems_of, scored
from numeracy.runs.store import Row, Store


@dataclass(frozen=True)
class Study:
    experiment: str
    method: str
    settings: dict[str, Any]
    compute: Callable[[], list[Row]]
    model: str | None = None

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
    return Study(experiment, method or source.folder, {"data_checksum": source.checksum}, compute)


AUDIT = data_study("audit", FERMAT, audit_rows)
SCORER_CHECK = data_study("scorer_check", GSM8K, scorer_check_rows)
ECHO = data_study("echo", FERMAT, echo_rows)
VIEW_CHECK = data_study("view_check", FERMAT, agreement_rows)
COVERAGE = {
    name: data_study("coverage", source, partial(coverage_rows, name), name)
    for name, source in PUBLISHED.items()
}
STUDIES = (AUDIT, SCORER_CHECK, ECHO, VIEW_CHECK, *COVERAGE.values())


def rescore(store: Store) -> int:
    """Derive everything again from the data and the raw outputs. Returns how many runs changed."""
    changed = 0
    for run in store.runs():
        experiment, rows = run.manifest["experiment"], run.rows()
        if experiment in EVALUATIONS:
            fresh = scored(problems_of(run), rows, items_behind(run, rows))
        elif study := next((study for study in STUDIES if run.matches(study.identity)), None):
            fresh = study.compute()
        else:
            continue
        if fresh != rows:
            run.replace_rows(fresh)
            changed += 1
    return changed
