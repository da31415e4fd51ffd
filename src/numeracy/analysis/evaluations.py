"""A stored evaluation as rows for `accuracy` and `changes`, with what the commands say about it."""

import sys
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from numeracy.analysis.estimates import accuracy, changes, estimates_by
from numeracy.analysis.intervals import Estimate
from numeracy.data.views import SAME_NUMBERS, VIEWS, in_order_of_operations
from numeracy.errors import NumeracyError
from numeracy.fermat.generator import skipped_line
from numeracy.fermat.sets import TITLES, Fermat
from numeracy.runs.evaluation import ViewsRun, as_scored_now, problems_of, unanswered_views
from numeracy.runs.store import MANIFEST, Run, Store, is_finished
from numeracy.wording import counted, listed

# What tells weak models apart when accuracy does not, and what each means.
MEASURES = {
    "Accuracy": "by the strict scorer",
    "Digit match": "the share of places, lined up at the point, that hold the gold's digit",
    "Median relative error": "the distance from the gold over the gold, where there is a number",
    "Right in every same-number view": "of the problems, in each view that keeps their numbers",
}
# The talk's three skills, and the kinds of output that point at each.
SKILLS = {
    "Right": ("correct",),
    "No answer": ("cut off", "fault", "no number"),
    "Inferring the equation": ("copied", "wrong operation"),
    "Understanding numbers": ("wrong scale",),
    "Doing the operation": ("near miss",),
    "Unexplained": ("other",),
}
# The fields that the figures need. Outputs and questions would take far more memory.
_NAMES, _NUMBERS = ("index", "view", "operation", "kind"), ("relative_error", "digit_match")
_FIELDS = (*_NAMES, *_NUMBERS, "item", "truncated", "correct_fermat", "correct_strict")


@dataclass(frozen=True)
class StoredEvaluation:
    """A finished evaluation, with a row for each item."""

    run: Run
    rows: pd.DataFrame
    # The views that are not judged, since most of their outputs are cut off or faults.
    unanswered: dict[str, float]

    @classmethod
    def read(cls, run: Run, *more_fields: str) -> "StoredEvaluation":
        run = as_scored_now(run)
        parts = (_compact_rows(part, [*_FIELDS, *more_fields]) for part in run.parts())
        return cls(run, pd.concat(parts, ignore_index=True), unanswered_views(run))

    @classmethod
    def open(cls, path: Path) -> "StoredEvaluation":
        """From a run's folder, a file in it, or a folder of runs that holds one evaluation."""
        folder = path.parent if path.is_file() else path
        if not folder.is_dir() or (path.is_file() and not is_finished(folder)):
            raise NumeracyError(f"{path} is not a run. Give a folder that holds a {MANIFEST}.")
        runs = [Run.open(folder)] if is_finished(folder) else Store(folder).runs()
        found = [run for run in runs if "limits" in run.settings]
        if len(found) != 1:
            listing = "".join(f"\n  {run.folder}" for run in found)
            raise NumeracyError(
                f"{path} holds {len(found)} finished evaluations, not one.{listing}"
            )
        return cls.read(found[0])

    @cached_property
    def judged(self) -> pd.DataFrame:
        """The rows, without those of the `unanswered` views."""
        return self.rows[~self.rows["view"].isin(self.unanswered)] if self.unanswered else self.rows

    @property
    def model(self) -> str:
        return str(self.run.manifest["model"])

    @property
    def problems(self) -> str:
        return problems_of(self.run.manifest)

    @property
    def title(self) -> str:
        return f"{self.model} on {TITLES.get(self.problems, self.problems)}"

    @property
    def protocol(self) -> str:
        """How the model was asked, in words."""
        settings = self.run.settings
        prompt = f"prompt {settings['prompt']!r}" if settings["prompt"] else "outputs from a file"
        prompt += f", system message {settings['system']!r}" if "system" in settings else ""
        prompt += f", {counted(len(settings['shots']), 'shot')}" if "shots" in settings else ""
        prompt += f", {settings['max_tokens']} tokens" if "max_tokens" in settings else ""
        prompt += ", {decoding}, {precision}".format(**settings) if "decoding" in settings else ""
        seed = f", views of seed {settings['views_seed']}" if "views_seed" in settings else ""
        served = self.run.manifest.get("served_model")
        named = f", replies that name the model {served!r}" if served else ""
        return f"method {self.run.manifest['method']}: {prompt}{seed}{named}"

    @cached_property
    def measures(self) -> dict[str, Estimate | float | None]:
        """Each of `MEASURES`, or None where the run cannot give it."""
        rows = with_same_numbers(in_every_view(self.rows))
        figures = accuracy(rows, measure=["correct_strict", "digit_match", "same_numbers"])
        found, errors = estimates_by(figures, "measure"), rows["relative_error"].dropna()
        error = 100 * float(errors.median()) if len(errors) else None
        values = found["correct_strict"], found.get("digit_match"), error, found.get("same_numbers")
        return dict(zip(MEASURES, values, strict=True))

    def why_not_judged(self) -> str:
        """A sentence on the `unanswered` views, if there are any."""
        views = listed(f"{view} ({share:.0f}%)" for view, share in self.unanswered.items())
        return views and f"Not judged, since most outputs were cut off or faults: {views}."

    @cached_property
    def cautions(self) -> list[str]:
        """What a reader must know before trusting the figures."""
        manifest, settings, lines = self.run.manifest, self.run.settings, []
        if (precision := settings.get("precision", "float32")) != "float32":
            lines.append(f"{precision} changes many outputs: this is not the talk's protocol.")
        if (share := share_cut_off(self.rows)) > 0.25:
            remedy = "; --max-tokens raises it" if "max_tokens" in settings else ""
            lines.append(f"{share:.0%} of the outputs reached the token limit{remedy}.")
        if self.unanswered:
            lines.append(f"{self.why_not_judged()} The figures over all views count them as wrong.")
        if self.rows["truncated"].isna().all():
            lines.append("It is not known which outputs were cut off, so none counts as such.")
        rare = Counter(r for part in self.run.parts() for r in part.records(["fault", "sampled"]))
        for fault, count in ((row.fault, n) for row, n in rare.items() if row.fault):
            lines.append(f"Counted as wrong, for being {fault}: {counted(count, 'output')}.")
        if any(row.sampled for row in rare):
            lines.append("The endpoint refused a temperature of 0, so its replies were sampled.")
        if unanswered := manifest.get("unanswered"):
            lines.append(f"{unanswered:,} items of the set have no output, and are left out.")
        if failed := manifest.get("failed"):
            lines.append(f"Among those left out: {counted(failed, 'failed request')} of the batch.")
        for reason, views in manifest.get("skipped", {}).items():
            lines.append(f"{skipped_line(reason, views)}.")
        return lines


def _compact_rows(part: Run, fields: list[str]) -> pd.DataFrame:
    """Rows of some 70 bytes each: names are interned, and an item's hash is a number."""
    columns: dict[str, Any] = ViewsRun.table(part, fields)
    for name in (name for name in _NAMES if isinstance(columns[name][0], str)):
        columns[name] = pd.Series(map(sys.intern, columns[name]), dtype=object)
    if problems_of(part.manifest) == Fermat.name:  # whose checksum stands for each item's hash
        columns["item"] = int(part.settings["data_checksum"][:15], 16)
    else:
        columns["item"] = [int(digest, 16) for digest in columns["item"]]
    return pd.DataFrame(columns).astype(dict.fromkeys(_NUMBERS, float))


def in_every_view(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows of the problems that were asked in every view, so that no view counts more."""
    return rows if rows["in_every_view"].all() else rows[rows["in_every_view"]]


def with_same_numbers(rows: pd.DataFrame) -> pd.DataFrame:
    """Adds the measure `same_numbers`: whether a problem is right in all the same-number views.

    It is on the Original row of each problem that was asked in them all. Commuted counts only for
    the problems that have it.
    """
    same = rows.loc[rows["view"].isin(SAME_NUMBERS), ["index", "view", "correct_strict"]]
    asked = (same["view"] != "Commuted").groupby(same["index"]).transform("sum")
    right = same.groupby("index")["correct_strict"].transform("all").astype("boolean")
    is_whole = (same["view"] == "Original") & (asked == len(SAME_NUMBERS) - 1)
    return rows.assign(same_numbers=right[is_whole])


def share_cut_off(rows: pd.DataFrame) -> float:
    """The share of outputs that are known to have reached the token limit."""
    return float(rows["truncated"].eq(True).mean())


def in_talk_order(figures: pd.DataFrame, by: str) -> dict[str, Estimate]:
    """A result's figure for each "view" or "operation", in the order of the talk's tables."""
    found = estimates_by(figures, by)
    order = VIEWS if by == "view" else in_order_of_operations(found)
    return {name: found[name] for name in order if name in found}


def accuracy_by(rows: pd.DataFrame, by: str, scorer: str = "strict") -> dict[str, Estimate]:
    """Accuracy on each "view", or on each "operation" over the views."""
    rows = rows if by == "view" else in_every_view(rows)
    return in_talk_order(accuracy(rows, by, f"correct_{scorer}"), by)


def against_original(rows: pd.DataFrame) -> dict[str, Estimate]:
    """Each other view's change from Original, if they have a problem in common."""
    has_original = rows["index"].isin(rows["index"][rows["view"] == "Original"])
    rows = rows.loc[has_original, ["index", "view", "correct_strict"]]
    return in_talk_order(changes(rows, "Original", across="view"), "view")


def shared_items(a: pd.DataFrame, b: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Two runs' rows for the very same questions, in the same order."""
    keys_a, keys_b = (pd.MultiIndex.from_frame(rows[["index", "view", "item"]]) for rows in (a, b))
    in_b = keys_b.get_indexer(keys_a)
    return a[in_b >= 0], b.take(in_b[in_b >= 0])


def as_sides(a: pd.DataFrame, b: pd.DataFrame) -> pd.DataFrame:
    """Two runs' `shared_items` as one table, with the `side` "A" or "B".

    The operations are A's, since a file of outputs may lack the equations.
    """
    sides = [a.assign(side="A"), b.assign(side="B", operation=a["operation"].to_numpy())]
    return pd.concat(sides, ignore_index=True)


def comparable_items(a: StoredEvaluation, b: StoredEvaluation) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The `shared_items` of the views that both runs judge, or an error that says why none is."""
    old = [each.run for each in (a, b) if ViewsRun.keeps_old_verdicts(each.run)]
    if len(old) == 1:
        raise NumeracyError(
            f"{old[0].folder} was scored by an earlier release, and the other run was not. "
            f"Run numeracy rescore --store {old[0].folder.parents[1]} first."
        )
    rows_a, rows_b = shared_items(a.judged, b.judged)
    if len(rows_a):
        return rows_a, rows_b
    if shared_items(a.rows, b.rows)[0].empty:
        raise NumeracyError(
            f"The runs share no question: one is {a.title}, and the other {b.title}. Run both "
            "models on the same problems and views."
        )
    causes = (f"{each.title}. {each.why_not_judged()}" for each in (a, b) if each.unanswered)
    raise NumeracyError("\n".join(["No view can be compared.", *causes]))
