"""Every figure of a store as one tidy table."""

import csv
from collections.abc import Iterator
from typing import Any, TextIO

from numeracy.data.views import VIEWS
from numeracy.errors import NumeracyError
from numeracy.fermat.scoring import SCORERS
from numeracy.report.scores import Scores, frame
from numeracy.report.stats import Estimate, accuracy
from numeracy.runs.digit_studies import KNN
from numeracy.runs.fine_tuned import HeldOut
from numeracy.runs.sheet import AUGMENTATION, EVALUATIONS, FINE_TUNED, ON_OTHERS
from numeracy.runs.store import Run, Store

_OF_THE_RUN = ("experiment", "profile", "model", "method", "seed")
COLUMNS = (*_OF_THE_RUN, "test_set", "n", "metric", "value")


def figures(store: Store) -> Iterator[list[Any]]:
    runs = store.runs()
    arms = (run.manifest for run in runs if run.manifest["experiment"] == AUGMENTATION)
    augmented = {(arm["model"], arm["seed"]) for arm in arms}
    for run in sorted(runs, key=lambda run: (run.manifest["model"] or "", run.manifest["method"])):
        stored_as, profile, model, method, seed = (run.manifest[column] for column in _OF_THE_RUN)
        for experiment, test_set, n, metric, value in _figures(run):
            row = [profile, model, method, seed, test_set, n, metric, round(value, 4)]
            yield [experiment, *row]
            if experiment == stored_as == FINE_TUNED and (model, seed) in augmented:
                yield [AUGMENTATION, *row]  # Base is an arm too


def _figures(run: Run) -> Iterator[tuple[str, str, int, str, float]]:
    if run.manifest["experiment"] == KNN:
        yield from ((KNN, r["set"], r["n"], f"f1@{r['k']}", r["f1"]) for r in run.rows())
    if run.manifest["experiment"] not in (*EVALUATIONS, HeldOut.experiment):
        return
    for scorer in SCORERS:
        for experiment, test_set, estimate in _estimates(run, scorer):
            yield experiment, test_set, estimate.n, f"accuracy_{scorer}", estimate.value
    if "log_likelihood" in (items := frame(run)):
        for view, found in items.groupby("view", sort=False)["log_likelihood"]:
            yield run.manifest["experiment"], str(view), len(found), "log_likelihood", found.mean()


def _estimates(run: Run, scorer: str) -> Iterator[tuple[str, str, Estimate]]:
    experiment, items, correct = run.manifest["experiment"], frame(run), f"correct_{scorer}"
    if experiment == HeldOut.experiment:
        for unseen, group in items.groupby("unseen"):
            yield FINE_TUNED, f"unseen {unseen}", accuracy(group[correct])
        return
    scores = Scores(run)
    estimates = scores.by_view(scorer)
    # An operation's figure is over all views, so a run of fewer views has none.
    if scores.settings["limits"].keys() == VIEWS.keys():
        estimates |= scores.by_operation(scorer)
    # A bare view or operation is always FERMAT's.
    prefix = f"{scores.problems}: " * (experiment == ON_OTHERS)
    yield from ((experiment, prefix + name, estimate) for name, estimate in estimates.items())
    if experiment == FINE_TUNED:
        for name, group in items.groupby("dependency"):
            yield "training_dependency", str(name), accuracy(group[correct])


def write_csv(store: Store, stream: TextIO) -> None:
    rows = [list(map(_inert, row)) for row in figures(store)]
    if not rows:
        raise NumeracyError(f"{store.root} holds no finished evaluation.")
    csv.writer(stream, lineterminator="\n").writerows([COLUMNS, *rows])


def _inert(cell: Any) -> Any:
    """A spreadsheet would run a folder name such as =SUM(A1) as a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(tuple("=+-@\t\r")) else cell
