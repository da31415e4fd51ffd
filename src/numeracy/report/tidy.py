"""Every figure of a store as one tidy table."""

import csv
from collections.abc import Iterator
from typing import Any, BinaryIO, TextIO

from numeracy.data.views import VIEWS
from numeracy.errors import NumeracyError
from numeracy.pretraining.measures import bleu
from numeracy.report.downloads import inert
from numeracy.report.scores import Scores, check_scoring, frame
from numeracy.report.stats import Estimate, accuracy
from numeracy.runs.bootstrapped import BOOTSTRAP
from numeracy.runs.digit_studies import KNN
from numeracy.runs.fine_tuned import HeldOut
from numeracy.runs.pretraining import PRETRAINING, RETRIEVAL
from numeracy.runs.sheet import AGGREGATION, AUGMENTATION, EVALUATIONS, FINE_TUNED, ON_OTHERS
from numeracy.runs.store import Run, Store
from numeracy.scoring.scorers import SCORERS

_OF_THE_RUN = ("experiment", "profile", "model", "method", "seed")
_TASK_METRICS = ["accuracy", "em", "f1", "em_signed", "f1_signed", "rouge_l"]
COLUMNS = (*_OF_THE_RUN, "test_set", "n", "metric", "value", "run")


def figures(runs: list[Run]) -> Iterator[list[Any]]:
    arms = (run.manifest for run in runs if run.manifest["experiment"] == AUGMENTATION)
    augmented = {(arm["model"], arm["seed"]) for arm in arms}
    for run in sorted(runs, key=lambda run: (run.manifest["model"] or "", run.manifest["method"])):
        stored_as, profile, model, method, seed = (run.manifest[column] for column in _OF_THE_RUN)
        for experiment, test_set, n, metric, value in _figures(run):
            row = [
                profile,
                model,
                method,
                seed,
                test_set,
                n,
                metric,
                round(value, 4),
                run.folder.name,
            ]
            yield [experiment, *row]
            if experiment == stored_as == FINE_TUNED and (model, seed) in augmented:
                yield [AUGMENTATION, *row]  # Base is an arm too


def _figures(run: Run) -> Iterator[tuple[str, str, int, str, float]]:
    if run.manifest["experiment"] == KNN:
        yield from ((KNN, r["set"], r["n"], f"f1@{r['k']}", r["f1"]) for r in run.rows())
    if run.manifest["experiment"] in (PRETRAINING, RETRIEVAL):
        yield from ((PRETRAINING, *figure) for figure in _of_pretraining(run))
    if run.manifest["experiment"] not in (*EVALUATIONS, HeldOut.experiment, BOOTSTRAP):
        return
    for scorer in SCORERS:
        for experiment, test_set, estimate in _estimates(run, scorer):
            yield experiment, test_set, estimate.n, f"accuracy_{scorer}", estimate.value
    if "log_likelihood" in (items := frame(run)) and "in_fermat" not in items:
        for view, found in items.groupby("view", sort=False)["log_likelihood"]:
            yield run.manifest["experiment"], str(view), len(found), "log_likelihood", found.mean()


def _of_pretraining(run: Run) -> Iterator[tuple[str, int, str, float]]:
    settings = run.manifest["settings"]
    task, source = settings["test"]["task"], settings["training"]["templates"]
    for name, items in frame(run).groupby("test_set", sort=False):
        test_set, n = f"{task}: {name}" + f", after {source}" * (source != task), len(items)
        for metric in items.columns.intersection(_TASK_METRICS):
            yield test_set, n, metric, 100 * items[metric].mean()
        if "bleu_counts" in items:
            yield test_set, n, "bleu", bleu(items["bleu_counts"])
        if "supported" in items and (numbers := items["numbers"].sum()):
            yield test_set, numbers, "supported", 100 * items["supported"].sum() / numbers
        if "retrieved" in items:
            yield test_set, n, "retrieval", 100 * (items["retrieved"] / items["numbers"]).mean()


def _estimates(run: Run, scorer: str) -> Iterator[tuple[str, str, Estimate]]:
    experiment, items, correct = run.manifest["experiment"], frame(run), f"correct_{scorer}"
    if experiment == HeldOut.experiment:
        experiment = FINE_TUNED if run.manifest["method"] == HeldOut.method else AGGREGATION
        for unseen, group in items.groupby("unseen"):
            yield experiment, f"unseen {unseen}", accuracy(group[correct])
            for size, part in group.groupby("size") if experiment == AGGREGATION else ():
                yield experiment, f"unseen {unseen}, {size}", accuracy(part[correct])
        return
    if experiment == BOOTSTRAP:
        data = run.manifest["settings"]["training"]["templates"]
        for name, group in items.groupby("test_set", sort=False):
            yield (
                experiment,
                f"{data}: " * (data != "builtin") + str(name),
                accuracy(group[correct]),
            )
        return
    if "in_fermat" in items:
        yield experiment, "MAWPS", accuracy(items[correct])
        if len(others := items[~items["in_fermat"]]):
            yield experiment, "MAWPS not in FERMAT", accuracy(others[correct])
        return
    scores = Scores(run)
    estimates = scores.by_view(scorer)
    # An operation's figure is over all views, but the talk's aggregation table has ten.
    if scores.settings["limits"].keys() == VIEWS.keys() or experiment == AGGREGATION:
        estimates |= scores.by_operation(scorer)
    # A bare view or operation is always FERMAT's.
    prefix = f"{scores.problems}: " * (experiment == ON_OTHERS)
    yield from ((experiment, prefix + name, estimate) for name, estimate in estimates.items())
    if experiment == FINE_TUNED:
        for name, group in items.groupby("dependency"):
            yield "training_dependency", str(name), accuracy(group[correct])


def write_csv(store: Store, stream: TextIO) -> None:
    check_scoring(store)
    if not (rows := list(figures(store.runs()))):
        raise NumeracyError(f"{store.root} holds no finished evaluation.")
    write_rows(rows, stream)


def is_table(stream: BinaryIO) -> bool:
    """Whether a file is one of these tables. The first release's lack the last column."""
    header = tuple(stream.readline(1000).decode(errors="replace").strip().split(","))
    return header in (COLUMNS, COLUMNS[:-1])


def write_rows(rows: list[list[Any]], stream: TextIO) -> None:
    csv.writer(stream, lineterminator="\n").writerows(map(inert, row) for row in [COLUMNS, *rows])
