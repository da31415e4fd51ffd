"""Every figure of a store as one tidy table."""

import csv
from collections.abc import Iterator
from typing import Any, TextIO

from numeracy.data.views import VIEWS
from numeracy.errors import NumeracyError
from numeracy.fermat.scoring import SCORERS
from numeracy.report.scores import Scores
from numeracy.runs.sheet import EVALUATIONS, ON_FERMAT
from numeracy.runs.store import Store

_OF_THE_RUN = ("experiment", "profile", "model", "method", "seed")
COLUMNS = (*_OF_THE_RUN, "test_set", "n", "metric", "value")


def figures(store: Store) -> Iterator[list[Any]]:
    runs = [run for run in store.runs() if run.manifest["experiment"] in EVALUATIONS]
    for run in sorted(runs, key=lambda run: (run.manifest["model"], run.manifest["method"])):
        scores = Scores(run)
        # A bare view or operation is always FERMAT's.
        prefix = "" if run.manifest["experiment"] == ON_FERMAT else f"{scores.problems}: "
        for scorer in SCORERS:
            estimates = scores.by_view(scorer)
            # An operation's figure is over all views, so a run of fewer views has none.
            if scores.settings["limits"].keys() == VIEWS.keys():
                estimates |= scores.by_operation(scorer)
            for test_set, estimate in estimates.items():
                figure = [
                    prefix + test_set,
                    estimate.n,
                    f"accuracy_{scorer}",
                    round(estimate.value, 4),
                ]
                yield [run.manifest[column] for column in _OF_THE_RUN] + figure


def write_csv(store: Store, stream: TextIO) -> None:
    rows = [list(map(_inert, row)) for row in figures(store)]
    if not rows:
        raise NumeracyError(f"{store.root} holds no finished evaluation.")
    csv.writer(stream, lineterminator="\n").writerows([COLUMNS, *rows])


def _inert(cell: Any) -> Any:
    """A spreadsheet would run a folder name such as =SUM(A1) as a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(tuple("=+-@\t\r")) else cell
