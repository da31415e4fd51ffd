"""What a rerun would do, and what it would need: downloads, disk and time."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from numeracy.models.checkpoint import ModelUnavailable, has_weights, locate
from numeracy.runs.plan import Plan
from numeracy.runs.spec import Computation, Cost, RunSpec
from numeracy.runs.trained import TrainedRun
from numeracy.training import timing
from numeracy.training.recipe import FROM_SCRATCH
from numeracy.training.train import RECORD

_GIGABYTES_A_WEIGHT = 4e-9
# Two checkpoints are kept while a third is written. Each has the weights and AdamW's two moments.
_COPIES_IN_TRAINING = 9


@dataclass
class Forecast:
    """A dry run. Each model is timed once, and each training is counted once."""

    plan: Plan
    workers: int
    _paces: dict[str, timing.Pace | ModelUnavailable] = field(default_factory=dict)
    _downloads: dict[str, float] = field(default_factory=dict)
    _trainings: dict[Path, float] = field(default_factory=dict)
    _seconds: float = 0

    def lines(self) -> Iterator[str]:
        states, computations = Counter[str](), Counter[bool]()
        for spec in self.plan.specs:
            run = self.plan.find(spec)
            is_done = bool(run and run.matches(spec.description))
            if isinstance(spec, Computation):
                computations[is_done] += 1
                continue
            state, note = ("done", "") if is_done else self._count(spec)
            states[state] += 1
            seed = "" if spec.seed is None else f" seed {spec.seed}"
            name = f"{spec.experiment} {spec.model} {spec.method}{seed}"
            yield f"{state:<9}{name:<68} {note}".rstrip()
        yield f"\nRuns: {', '.join(f'{count} {state}' for state, count in states.items())}."
        yield (
            f"Computations, such as kNN F1 and the audit: {computations[True]} done, "
            f"{computations[False]} to do."
        )
        yield from self._needs()

    def _count(self, spec: RunSpec) -> tuple[str, str]:
        """Adds a run to the totals. Gives its state, and its time or why it cannot be done."""
        pace = self._pace(str(spec.model))
        if isinstance(pace, ModelUnavailable):
            return "no model", pace.cause
        try:
            cost = spec.cost()
        except ModelUnavailable as error:
            return "no model", f"for the model that makes its data, {error.cause}"
        seconds = self._time(cost, pace)
        self._seconds += seconds
        return "to do", _duration(seconds)

    def _time(self, cost: Cost, pace: timing.Pace) -> float:
        seconds = cost.answered * pace.answering + cost.trained_unsaved * pace.training
        for folder, problems in cost.trained.items():
            if folder not in self._trainings and not (folder / RECORD).exists():
                self._trainings[folder] = pace.parameters * _GIGABYTES_A_WEIGHT
                seconds += problems * pace.training
        return seconds

    def _pace(self, model: str) -> timing.Pace | ModelUnavailable:
        if model in FROM_SCRATCH and model not in self._paces:
            self._paces[model] = timing.pace_from_scratch(model)
        elif model not in self._paces:
            trains = any(isinstance(s, TrainedRun) and s.model == model for s in self.plan.specs)
            try:
                checkpoint = locate(model)
                self._paces[model] = pace = timing.pace_of(checkpoint, trains)
                if not has_weights(checkpoint.weights_source.folder):
                    self._downloads[model] = pace.parameters * _GIGABYTES_A_WEIGHT
            except ModelUnavailable as error:
                self._paces[model] = error
        return self._paces[model]

    def _needs(self) -> Iterator[str]:
        listed = ", ".join(f"{name} ({size:.1f} GB)" for name, size in self._downloads.items())
        kept = sum(self._downloads.values()) + sum(self._trainings.values())
        passing = _COPIES_IN_TRAINING * sum(sorted(self._trainings.values())[-self.workers :])
        yield f"Models to download: {listed or 'none'}."
        yield (
            f"Disk: about {kept:.1f} GB for those and {len(self._trainings)} trained models, "
            f"and up to {passing:.1f} GB more during training."
        )
        time = _duration(self._seconds)
        yield f"Time for one worker, roughly, if no training stops early: {time}."
        yield "Not counted: data sets, computations, the writer, and answering other than in views."


def _duration(seconds: float) -> str:
    if seconds < 60:
        return "under a minute"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:,.1f} h"
