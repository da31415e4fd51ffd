"""Two evaluations on the items that they share."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from numeracy.errors import NumeracyError
from numeracy.report.graded import right_in_every_view
from numeracy.report.scores import Scores, keeps_old_verdicts
from numeracy.report.stats import Estimate, paired_change, pooled_change
from numeracy.runs.sheet import EVALUATIONS
from numeracy.runs.store import MANIFEST, Run, Store, is_finished
from numeracy.scoring.scorers import check_scorer


class Change(NamedTuple):
    a: float
    b: float
    difference: Estimate


def keyed(scores: Scores) -> pd.DataFrame:
    """A run's rows under keys that are equal only for the very same question."""
    items = scores.items
    digest = items["item"] if "item" in items else scores.settings["data_checksum"]
    return items.set_index(items["index"].astype(str) + "/" + items["view"] + "/" + digest)


@dataclass(frozen=True)
class Pairs:
    """`rows` and `others` hold the shared items of `a` and of `b`, in the same order."""

    a: Scores
    b: Scores
    rows: pd.DataFrame
    others: pd.DataFrame

    @classmethod
    def of(cls, a: Scores, b: Scores) -> "Pairs":
        for scores, other in ((a, b), (b, a)):
            if keeps_old_verdicts(scores.run) and not keeps_old_verdicts(other.run):
                raise NumeracyError(
                    f"{scores.run.folder} was scored by an earlier release, and the other run was "
                    f"not. Run numeracy rescore --store {scores.run.folder.parents[1]} first."
                )
        rows, others = keyed(a).align(keyed(b), join="inner", axis=0)
        if rows.empty:
            raise NumeracyError(
                f"The runs share no question: one is {a.title}, and the other {b.title}. Run both "
                "models on the same problems and views."
            )
        return cls(a, b, rows.rename_axis(None), others.rename_axis(None))

    def change(self, column: str, where: pd.Series | None = None) -> Change:
        chosen = self.rows.index if where is None else self.rows.index[where]
        a, b, problems = self.rows[column][chosen], self.others[column][chosen], self.rows["index"]
        return Change(100 * a.mean(), 100 * b.mean(), pooled_change(a, b, problems[chosen]))

    def changes(self, scorer: str) -> list[dict[str, Change]]:
        """Over all items, by view, and by operation."""
        check_scorer(scorer)
        correct = f"correct_{scorer}"
        overall = {"All views": self.change(correct)}
        if "digit_match" in self.rows and "digit_match" in self.others:
            overall["Digit match"] = self.change("digit_match")
        a, b = (right_in_every_view(rows) for rows in (self.rows, self.others))
        if len(a):
            overall["Right in every same-number view (strict)"] = _one_row_each(a, b)
        groups = (("view", self.a.by_view(scorer)), ("operation", self.a.by_operation(scorer)))
        return [overall] + [
            {n: self.change(correct, self.rows[by] == n) for n in names if n in set(self.rows[by])}
            for by, names in groups
        ]


def _one_row_each(a: pd.Series, b: pd.Series) -> Change:
    """Resampling would give too narrow an interval where few problems differ."""
    return Change(100 * a.mean(), 100 * b.mean(), paired_change(a, b))


def open_evaluation(path: Path) -> Scores:
    """A run's folder, a file in it, or a folder of runs that holds one evaluation."""
    folder = path.parent if path.is_file() else path
    if not folder.is_dir() or (path.is_file() and not is_finished(folder)):
        raise NumeracyError(f"{path} is not a run. Give a folder that holds a {MANIFEST}.")
    runs = [Run.open(folder)] if is_finished(folder) else Store(folder).runs()
    found = [run for run in runs if run.manifest["experiment"] in EVALUATIONS]
    if len(found) != 1:
        listing = "".join(f"\n  {run.folder}" for run in found)
        raise NumeracyError(f"{path} holds {len(found)} finished evaluations, not one.{listing}")
    return Scores(found[0])
