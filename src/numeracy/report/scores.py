"""An evaluation's accuracy by view and by operation."""

import math
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from numeracy.data.views import OPERATIONS, VIEWS
from numeracy.fermat.operations import LONG
from numeracy.fermat.sets import TITLES
from numeracy.models.catalogue import TALK_MODELS
from numeracy.report.stats import Estimate, accuracy
from numeracy.runs.evidence import Evidence
from numeracy.runs.sheet import problems_of
from numeracy.runs.store import PREDICTIONS, Run
from numeracy.runs.zero_shot import ZeroShot

_FRAMES: dict[tuple[Path, int | None], pd.DataFrame] = {}


def frame(run: Run) -> pd.DataFrame:
    """A run's rows. They are read once for as long as their file stays the same."""
    file = run.folder / PREDICTIONS
    key = (file, file.stat().st_mtime_ns if file.exists() else None)
    if key not in _FRAMES:
        _FRAMES[key] = pd.DataFrame(run.rows())
    return _FRAMES[key]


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
