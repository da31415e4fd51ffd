"""One evaluation's figures, and two evaluations compared: what the commands print and report."""

import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from numeracy.analysis.intervals import (
    Estimate,
    paired_change,
    pooled_change,
    proportion,
    resampled_mean,
)
from numeracy.data.views import SAME_NUMBERS, VIEWS, in_order_of_operations
from numeracy.errors import NumeracyError
from numeracy.fermat.generator import skipped_line
from numeracy.fermat.sets import TITLES, Fermat
from numeracy.fermat.verdicts import KINDS
from numeracy.runs.evaluation import ViewsRun, as_scored_now, problems_of, unanswered_views
from numeracy.runs.store import MANIFEST, Run, Store, is_finished
from numeracy.scoring.scorers import check_scorer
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
_FIELDS = (*_NAMES, *_NUMBERS, "truncated", "correct_fermat", "correct_strict")


@dataclass(frozen=True)
class Scores:
    """The figures of one stored evaluation, in percent."""

    run: Run
    fields: tuple[str, ...] = _FIELDS
    among: frozenset[str] | None = None  # the ids of the problems to read, if not all
    without: frozenset[str] = frozenset()  # views that are not read

    @classmethod
    def open(cls, path: Path) -> "Scores":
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
        return cls(found[0])

    @cached_property
    def items(self) -> pd.DataFrame:
        return pd.concat(map(self._table, self._as_now.parts()), ignore_index=True)

    @cached_property
    def _as_now(self) -> Run:
        return as_scored_now(self.run)

    def _table(self, part: Run) -> pd.DataFrame:
        """One part's items. Names are interned, so that a row takes only some 60 bytes."""
        flags = ["flags"] if self.problems == Fermat.name and self.fields == _FIELDS else []
        columns: dict[str, Any] = ViewsRun.table(part, [*self.fields, *flags])
        for name in columns.keys() & _NAMES:
            if isinstance(columns[name][0], str):
                columns[name] = pd.Series(map(sys.intern, columns[name]), dtype=object)
        table = pd.DataFrame(columns).astype(dict.fromkeys(columns.keys() & _NUMBERS, float))
        table = table[~table["view"].isin(self.without)] if self.without else table
        return table if self.among is None else table[table["index"].map(str).isin(self.among)]

    def reading(self, *fields: str, among: frozenset[str] | None = None) -> "Scores":
        """The same run, read for only these fields and, if given, the problems `among` some ids."""
        return replace(self, run=self._as_now, fields=fields, among=among)

    @cached_property
    def common_items(self) -> pd.DataFrame:
        """The items of the problems that were asked in every view, so that no view counts more."""
        is_common = self.items["in_every_view"]
        return self.items if is_common.all() else self.items[is_common]

    @cached_property
    def keyed(self) -> pd.DataFrame:
        """The items, under keys that are equal in two runs only for the very same question."""
        is_enough = self.problems == Fermat.name or "item" in self.fields
        items = (self if is_enough else self.reading(*self.fields, "item")).items
        digest = (
            items["item"]
            if self.problems != Fermat.name
            else self.run.settings["data_checksum"][:16]
        )
        keys = items["index"].astype(str) + "/" + items["view"].astype(str) + "/" + digest
        return items.set_index(keys.rename(None))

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
        return f"method {self.run.manifest['method']}: {prompt}{seed}"

    @property
    def cut_off(self) -> float:
        """The share of outputs that are known to have reached the token limit."""
        return float(self.items["truncated"].eq(True).mean())

    def view(self, name: str) -> pd.DataFrame:
        """One view's items, indexed by problem."""
        return self.items.take(self._places.get(name, [])).set_index("index")

    @cached_property
    def _places(self) -> dict[Any, Any]:
        return self.items.groupby("view").indices

    def _views(self) -> Iterator[tuple[str, pd.DataFrame]]:
        return ((view, self.view(view)) for view in VIEWS if view in self._places)

    def overall(self, scorer: str) -> Estimate:
        return proportion(self.common_items[f"correct_{scorer}"], self.common_items["index"])

    def by_view(self, scorer: str, clean: bool = False) -> dict[str, Estimate]:
        """Accuracy on each view. `clean` leaves out the items that the audit flags."""
        views = ((v, it[it["flags"].map(len) == 0] if clean else it) for v, it in self._views())
        return {v: proportion(it[f"correct_{scorer}"]) for v, it in views if len(it)}

    def by_operation(self, scorer: str) -> dict[str, Estimate]:
        """Accuracy on each operation, over the run's views."""
        items = self.common_items[["index", "operation", f"correct_{scorer}"]]
        found = dict(list(items.groupby("operation")))
        return {
            name: proportion(found[name][f"correct_{scorer}"], found[name]["index"])
            for name in in_order_of_operations(map(str, found))
        }

    def against_original(self, scorer: str) -> dict[str, Estimate]:
        """Each other view's change from Original, on the problems that both have, if both views
        can be judged."""
        correct = f"correct_{scorer}"
        original, changes = self.view("Original")[correct], {}
        for view, items in self._views():
            before, after = original.align(items[correct], join="inner")
            if (
                view != "Original"
                and len(after)
                and not self.unanswered.keys() & {view, "Original"}
            ):
                changes[view] = paired_change(before, after)
        return changes

    @cached_property
    def measures(self) -> dict[str, Estimate | float | None]:
        """Each of `MEASURES`, or None where the run cannot give it."""
        items, digits = self.common_items, None
        errors, right = items["relative_error"].dropna(), _right_in_every_view(items)
        if items["digit_match"].notna().all():
            digits = resampled_mean(items["digit_match"], items["index"])
            digits = digits._replace(low=max(digits.low, 0))
        error = 100 * float(errors.median()) if len(errors) else None
        figures = (self.overall("strict"), digits, error, proportion(right) if len(right) else None)
        return dict(zip(MEASURES, figures, strict=True))

    def kind_shares(self) -> dict[str, float]:
        shares = self.common_items["kind"].value_counts(normalize=True)
        return {kind: 100 * float(shares.get(kind, 0)) for kind in KINDS}

    @cached_property
    def unanswered(self) -> dict[str, float]:
        """The views that are not judged, since most of their outputs are cut off or faults."""
        return unanswered_views(self._as_now)

    @cached_property
    def judged(self) -> "Scores | None":
        """The same run without its `unanswered` views. None if that leaves none."""
        if not self.unanswered:
            return self
        rest = replace(self, run=self._as_now, without=frozenset(self.unanswered))
        return rest if len(rest.items) else None

    def why_not_judged(self) -> str:
        """A sentence on the `unanswered` views, if there are any."""
        views = listed(f"{view} ({share:.0f}%)" for view, share in self.unanswered.items())
        return views and f"Not judged, since most outputs were cut off or faults: {views}."

    def cautions(self) -> list[str]:
        """What a reader must know before trusting the figures."""
        manifest, settings, lines = self.run.manifest, self.run.settings, []
        if (precision := settings.get("precision", "float32")) != "float32":
            lines.append(f"{precision} changes many outputs: this is not the talk's protocol.")
        if self.cut_off > 0.25:
            remedy = "; --max-tokens raises it" if "max_tokens" in settings else ""
            lines.append(f"{self.cut_off:.0%} of the outputs reached the token limit{remedy}.")
        if self.unanswered:
            lines.append(f"{self.why_not_judged()} The figures over all views count them as wrong.")
        if self.items["truncated"].isna().all():
            lines.append("It is not known which outputs were cut off, so none counts as such.")
        rare = Counter(r for part in self.run.parts() for r in part.records(["fault", "sampled"]))
        for fault, count in ((row.fault, n) for row, n in rare.items() if row.fault):
            lines.append(f"Counted as wrong, for being {fault}: {counted(count, 'output')}.")
        if any(row.sampled for row in rare):
            lines.append("The endpoint refused a temperature of 0, so its replies were sampled.")
        if unanswered := manifest.get("unanswered"):
            lines.append(f"{unanswered:,} items of the set have no output, and are left out.")
        for reason, views in manifest.get("skipped", {}).items():
            lines.append(f"{skipped_line(reason, views)}.")
        return lines


def _right_in_every_view(items: pd.DataFrame) -> pd.Series:
    """Whether each problem is right in all the same-number views, if it was asked in them all.
    Commuted counts only for the problems that have it."""
    same = items.loc[items["view"].isin(SAME_NUMBERS), ["index", "view", "correct_strict"]]
    asked = (same["view"] != "Commuted").groupby(same["index"]).sum()
    return same.groupby("index")["correct_strict"].all()[asked == len(SAME_NUMBERS) - 1]


class Change(NamedTuple):
    """Two runs' figures on the same items, and the second minus the first."""

    a: float
    b: float
    difference: Estimate


@dataclass(frozen=True)
class Pairs:
    """Two evaluations, each with its rows for the items that they share, in the same order."""

    a: Scores
    b: Scores
    rows_a: pd.DataFrame
    rows_b: pd.DataFrame

    @classmethod
    def of(cls, a: Scores, b: Scores) -> "Pairs":
        old = [each.run for each in (a, b) if ViewsRun.keeps_old_verdicts(each.run)]
        if len(old) == 1:
            raise NumeracyError(
                f"{old[0].folder} was scored by an earlier release, and the other run was not. "
                f"Run numeracy rescore --store {old[0].folder.parents[1]} first."
            )
        rows_a, rows_b = a.keyed.align(b.keyed, join="inner", axis=0)
        if rows_a.empty:
            raise NumeracyError(
                f"The runs share no question: one is {a.title}, and the other {b.title}. Run both "
                "models on the same problems and views."
            )
        is_judged = ~rows_a["view"].isin([*a.unanswered, *b.unanswered])
        if not is_judged.any():
            causes = (
                f"{each.title}. {each.why_not_judged()}" for each in (a, b) if each.unanswered
            )
            raise NumeracyError("\n".join(["No view can be compared.", *causes]))
        return cls(a, b, rows_a[is_judged], rows_b[is_judged])

    def change(self, column: str, where: pd.Series | None = None) -> Change:
        chosen = self.rows_a.index if where is None else self.rows_a.index[where]
        a, b = self.rows_a[column][chosen], self.rows_b[column][chosen]
        difference = pooled_change(a, b, self.rows_a["index"][chosen])
        return Change(100 * a.mean(), 100 * b.mean(), difference)

    def changes(self, scorer: str) -> list[dict[str, Change]]:
        """Three tables of changes: over all items, by view, and by operation."""
        check_scorer(scorer)
        correct, rows = f"correct_{scorer}", self.rows_a
        overall = {"All views": self.change(correct)}
        if rows["digit_match"].notna().all() and self.rows_b["digit_match"].notna().all():
            overall["Digit match"] = self.change("digit_match")
        a, b = _right_in_every_view(rows), _right_in_every_view(self.rows_b)
        if len(a):
            whole = Change(100 * a.mean(), 100 * b.mean(), paired_change(a, b))
            overall["Right in every same-number view (strict)"] = whole
        groups = (("view", self.a.by_view(scorer)), ("operation", self.a.by_operation(scorer)))
        return [overall] + [
            {
                name: self.change(correct, rows[by] == name)
                for name in names
                if name in set(rows[by])
            }
            for by, names in groups
        ]
