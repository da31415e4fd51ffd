"""An evaluation's accuracy by view and by operation."""

import math
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any
from warnings import warn

import pandas as pd

from numeracy.data.sources import DataUnavailable
from numeracy.data.views import OPERATIONS, VIEWS
from numeracy.fermat.operations import LONG
from numeracy.fermat.sets import TITLES
from numeracy.models.catalogue import TALK_MODELS
from numeracy.report.stats import Estimate, accuracy, paired_change
from numeracy.runs.evidence import Evidence
from numeracy.runs.rescoring import fresh_rows, is_outdated
from numeracy.runs.sheet import problems_of
from numeracy.runs.store import PREDICTIONS, Row, Run, Store
from numeracy.runs.zero_shot import ZeroShot

_FRAMES: dict[tuple[Path, int | None], pd.DataFrame] = {}


def frame(run: Run) -> pd.DataFrame:
    """A run's rows. They are read once for as long as their file stays the same."""
    file = run.folder / PREDICTIONS
    key = (file, file.stat().st_mtime_ns if file.exists() else None)
    if key not in _FRAMES:
        _FRAMES[key] = pd.DataFrame(_current_rows(run))
    return _FRAMES[key]


def _current_rows(run: Run) -> list[Row]:
    """A user's own run of an earlier scorer is scored again, and its files are left alone.

    A profile's store is too large for that, so `check_scoring` asks for it to be rescored.
    """
    if run.manifest["profile"] == "custom" and is_outdated(run):
        try:
            return fresh_rows(run)
        except DataUnavailable:
            warn(
                f"{run.folder} keeps an earlier scorer's verdicts: it lacks its data.", stacklevel=1
            )
    return run.rows()


def keeps_old_verdicts(run: Run) -> bool:
    """Whether a run is read with an earlier scorer's verdicts until `numeracy rescore` is run."""
    return is_outdated(run) and run.manifest["profile"] != "custom"


def check_scoring(store: Store) -> None:
    """Says so if a profile's runs in this store have the verdicts of an earlier scorer."""
    if count := sum(map(keeps_old_verdicts, store.runs())):
        warn(
            f"{count:,} runs have the strict verdicts of an earlier scorer. To bring them up to "
            f"date: numeracy rescore --store {store.root}",
            stacklevel=2,
        )


@dataclass(frozen=True)
class Scores:
    run: Run

    @cached_property
    def items(self) -> pd.DataFrame:
        return frame(self.run)

    @property
    def model(self) -> str:
        return str(self.run.manifest["model"])

    @property
    def settings(self) -> dict[str, Any]:
        return dict(self.run.manifest["settings"])

    @property
    def problems(self) -> str:
        return problems_of(self.run)

    @property
    def title(self) -> str:
        return f"{self.model} on {TITLES.get(self.problems, self.problems)}"

    @property
    def protocol(self) -> str:
        settings = self.settings
        prompt = f"prompt {settings['prompt']!r}" if settings["prompt"] else "outputs from a file"
        if "max_tokens" in settings:
            prompt += ", {max_tokens} tokens, {decoding}, {precision}".format(**settings)
        seed = f", views of seed {settings['views_seed']}" if "views_seed" in settings else ""
        return f"method {self.run.manifest['method']}: {prompt}{seed}"

    def overall(self, scorer: str) -> Estimate:
        return accuracy(self.common_items[f"correct_{scorer}"], self.common_items["index"])

    def view(self, name: str) -> pd.DataFrame:
        """One view's items, indexed by problem."""
        return self.items[self.items["view"] == name].set_index("index")

    def by_view(self, scorer: str, clean: bool = False) -> dict[str, Estimate]:
        """`clean` leaves out the items that the audit flags."""
        groups = _groups(self.items, "view", clean)
        return {v: accuracy(groups[v][f"correct_{scorer}"]) for v in VIEWS if v in groups}

    def against_original(self, scorer: str) -> dict[str, Estimate]:
        """Each other view's change from Original, on the problems that both have."""
        correct = f"correct_{scorer}"
        original, changes = self.view("Original")[correct], {}
        for view in (view for view in self.by_view(scorer) if view != "Original"):
            before, after = original.align(self.view(view)[correct], join="inner")
            if len(after):
                changes[view] = paired_change(before, after)
        return changes

    @cached_property
    def common_items(self) -> pd.DataFrame:
        """The items of the problems that were asked in every view, so that no view counts more."""
        limits = self.settings["limits"]
        least = min(limits.values(), key=lambda limit: limit or math.inf)
        if set(limits.values()) == {least}:
            return self.items
        fewest = self.items["view"].map(limits) == least
        return self.items[self.items["index"].isin(self.items["index"][fewest])]

    def by_operation(self, scorer: str, clean: bool = False) -> dict[str, Estimate]:
        """Pooled over the run's views."""
        groups = _groups(self.common_items, "operation", clean)
        return {
            name: accuracy(groups[name][f"correct_{scorer}"], groups[name]["index"])
            for name in dict.fromkeys([*OPERATIONS, *sorted(groups.keys() - {LONG}), LONG])
            if name in groups
        }


def _groups(items: pd.DataFrame, by: str, clean: bool) -> dict[str, pd.DataFrame]:
    kept = items[items["flags"].map(len) == 0] if clean else items
    return {str(name): group for name, group in kept.groupby(by)}


def scores_of(evidence: Evidence, request: ZeroShot | None) -> Scores | None:
    """None if the profile has no such run, or its model could not be had."""
    run = evidence.run(request) if request else None
    return Scores(run) if run else None


def headline_scores(evidence: Evidence) -> dict[str, Scores]:
    """The models that ran under the talk's protocol, in the talk's order."""
    profile = evidence.profile
    found = {model: scores_of(evidence, profile.headline(model)) for model in profile.models}
    order = dict.fromkeys([*TALK_MODELS.values(), *found])
    return {model: scores for model in order if (scores := found.get(model))}
