"""What a rerun would do, and what it would need: downloads, disk and time."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from numeracy.models.checkpoint import ModelUnavailable, has_weights, locate
from numeracy.runs.bootstrapped import OnCourse
from numeracy.runs.evidence import Evidence
from numeracy.runs.execute import Planned, describe
from numeracy.runs.fine_tuned import OfTrained
from numeracy.runs.pretraining import OnMaterial
from numeracy.runs.trained import Trained, Untrained
from numeracy.training import trial
from numeracy.training.api import RECORD
from numeracy.training.recipe import FROM_SCRATCH

_GIGABYTES_A_WEIGHT = 4e-9
# Two checkpoints are kept while a third is written. Each has the weights and AdamW's two moments.
_COPIES_IN_TRAINING = 9


@dataclass
class Forecast:
    """Each model is tried once, and each training is counted with the first run that needs it."""

    evidence: Evidence
    workers: int
    _paces: dict[str, trial.Pace] = field(default_factory=dict)
    _unserved: dict[str, str] = field(default_factory=dict)
    _downloads: dict[str, float] = field(default_factory=dict)
    _trainings: dict[str, float] = field(default_factory=dict)

    def lines(self) -> Iterator[str]:
        requests, states, seconds = list(self.evidence.profile.requests()), Counter[str](), 0.0
        trained = {request.model for request in requests if isinstance(request, OfTrained)}
        for request in requests:
            if self.evidence.store.find(**describe(request)):
                state, note = "done", ""
            elif cause := self._lacking_writer(request):
                state, note = "no model", cause
            elif pace := self._pace(request.model, request.model in trained):
                seconds += (own := self._seconds(request, pace))
                state, note = "to do", _duration(own)
            else:
                state, note = "no model", self._unserved[request.model]
            states[state] += 1
            seed = "" if request.seed is None else f" seed {request.seed}"
            run = f"{request.experiment} {request.model} {request.method}{seed}"
            yield f"{state:<9}{run:<68} {note}".rstrip()
        studies = self.evidence.profile.studies()
        left = sum(not self.evidence.store.find(**study.identity) for study in studies)
        yield f"\nRuns: {', '.join(f'{count} {state}' for state, count in states.items())}."
        yield f"Studies, such as kNN F1 and the audit: {len(studies) - left} done, {left} to do."
        yield from self._needs(seconds)

    def _needs(self, seconds: float) -> Iterator[str]:
        listed = ", ".join(f"{name} ({size:.1f} GB)" for name, size in self._downloads.items())
        kept = sum(self._downloads.values()) + sum(self._trainings.values())
        passing = _COPIES_IN_TRAINING * sum(sorted(self._trainings.values())[-self.workers :])
        yield f"Models to download: {listed or 'none'}."
        yield (
            f"Disk: about {kept:.1f} GB for those and {len(self._trainings)} trained models, "
            f"and up to {passing:.1f} GB more during training."
        )
        yield f"Time for one worker, roughly, if no training stops early: {_duration(seconds)}."
        yield "Not counted: data sets, studies, the writer, and answering other than in views."

    def _lacking_writer(self, request: Planned) -> str:
        """Why the model that must write this run's training data cannot be had, if it cannot."""
        try:
            if isinstance(request, OfTrained):
                _ = request.trained.inputs  # which looks up the writer's revision
        except ModelUnavailable as error:
            return f"for its writer, {error.cause}"
        return ""

    def _pace(self, model: str, trains: bool) -> trial.Pace | None:
        if model in FROM_SCRATCH and model not in self._paces:
            self._paces[model] = trial.pace_from_scratch(model)
        elif model not in self._paces and model not in self._unserved:
            try:
                checkpoint = locate(model)
                self._paces[model] = pace = trial.pace_of(checkpoint, trains)
                if not has_weights(checkpoint.weights_source.folder):
                    self._downloads[model] = pace.parameters * _GIGABYTES_A_WEIGHT
            except ModelUnavailable as error:
                self._unserved[model] = error.cause
        return self._paces.get(model)

    def _seconds(self, request: Planned, pace: trial.Pace) -> float:
        sheet = getattr(request, "sheet", None)
        seconds = len(sheet.items) * getattr(request, "beams", 1) * pace.answering if sheet else 0
        trained = request.trained if isinstance(request, OfTrained) else None
        while trained and not isinstance(trained, Untrained):
            folder, recipe = trained.folder, trained.recipe
            if folder.name not in self._trainings and not (folder / RECORD).exists():
                self._trainings[folder.name] = pace.parameters * _GIGABYTES_A_WEIGHT
                seconds += recipe.steps * recipe.batch_size * _length(trained) * pace.training
            trained = trained.after if isinstance(trained, OnMaterial) else None
        return seconds


def _length(trained: Trained) -> float:
    """The most of an example, in usual word problems."""
    if isinstance(trained, OnMaterial):
        return trained.material.tokens / trial.USUAL_TOKENS
    if isinstance(trained, OnCourse):
        return 1 + trained.course.answer_tokens / trial.USUAL_TOKENS
    return 1


def _duration(seconds: float) -> str:
    if seconds < 60:
        return "under a minute"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:,.1f} h"
