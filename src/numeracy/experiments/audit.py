"""The audit: which of FERMAT's items are faulty, and whether that changes the zero-shot tables."""

from collections.abc import Mapping
from typing import ClassVar

from numeracy.data.sources import FERMAT
from numeracy.experiments.experiment import Experiment
from numeracy.experiments.zero_shot import headlines
from numeracy.fermat.audit import audit_rows
from numeracy.runs.plan import Selection
from numeracy.runs.spec import DataCheck, RunSpec
from numeracy.runs.store import Row


class Audit(DataCheck):
    """The faults of each released item."""

    experiment = "audit"
    source = FERMAT
    columns: ClassVar[Mapping[str, type]] = {
        "index": int,
        "view": str,
        "operation": str,
        "flags": object,
        "commas_accepted": bool,
    }

    def rows(self) -> list[Row]:
        return audit_rows()


def plan(selection: Selection) -> list[RunSpec]:
    return [Audit(), *headlines(selection)]


EXPERIMENT = Experiment(plan, stores={Audit.experiment: Audit})
