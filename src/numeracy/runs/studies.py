"""Results that need the data but no model. They are stored as runs are, for the book to read."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from numeracy.data.sources import FERMAT, GSM8K, Source
from numeracy.fermat.audit import audit_rows
from numeracy.fermat.scorer_check import scorer_check_rows
from numeracy.runs.echo import echo_rows
from numeracy.runs.store import Row, Store
from numeracy.runs.zero_shot import ZeroShot, scored


@dataclass(frozen=True)
class Study:
    experiment: str
    source: Source
    compute: Callable[[], list[Row]]

    @property
    def identity(self) -> dict[str, Any]:
        return {
            "experiment": self.experiment,
            "model": None,
            "method": self.source.folder,
            "seed": None,
            "settings": {"data_checksum": self.source.checksum},
        }


AUDIT = Study("audit", FERMAT, audit_rows)
SCORER_CHECK = Study("scorer_check", GSM8K, scorer_check_rows)
ECHO = Study("echo", FERMAT, echo_rows)
STUDIES = {study.experiment: study for study in (AUDIT, SCORER_CHECK, ECHO)}


def rescore(store: Store) -> int:
    """Derive everything again from the data and the raw outputs. Returns how many runs changed."""
    changed = 0
    for run in store.runs():
        experiment, rows = run.manifest["experiment"], run.rows()
        if experiment == ZeroShot.experiment:
            fresh = scored(rows)
        elif experiment in STUDIES:
            fresh = STUDIES[experiment].compute()
        else:
            continue
        if fresh != rows:
            run.replace_rows(fresh)
            changed += 1
    return changed
