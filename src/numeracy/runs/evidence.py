"""The runs of one profile: read from a store, or computed into it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from numeracy import provenance
from numeracy.errors import NumeracyError, unknown
from numeracy.models.catalogue import SUGGESTED
from numeracy.models.checkpoint import ModelUnavailable, locate, tidy_name
from numeracy.models.endpoint import check_url
from numeracy.project import recorded_runs, workspace
from numeracy.runs.execute import Planned, describe, execute
from numeracy.runs.profile import Profile
from numeracy.runs.profiles import OPTIONAL, get_profile
from numeracy.runs.released import changed_inputs, forerunners
from numeracy.runs.store import Row, Run, Store, finish, is_finished, working_on
from numeracy.runs.studies import Study
from numeracy.training.recipe import MINIATURE

_IN_EVERY_STORE = ("zero_shot", "opening", "audit", "scorer_check", "echo")


@dataclass
class Evidence:
    profile: Profile
    store: Store
    computes: bool
    _unserved: set[str] = field(default_factory=set)
    _revisions: dict[str, str] = field(default_factory=dict)
    _studied: set[Path] = field(default_factory=set)
    _computed: list[Run] = field(default_factory=list)

    @classmethod
    def open(
        cls,
        profile: str,
        model: str | None = None,
        rerun: bool = False,
        store: Path | None = None,
        *,
        seeds: Sequence[int] | None = None,
        methods: Sequence[str] | None = None,
        writer: str | None = None,
        base_url: str | None = None,
    ) -> "Evidence":
        """`cpu` is read from results/. All that is computed goes to runs/PROFILE instead."""
        chosen = get_profile(profile)
        computes = rerun or profile == "smoke"
        if store is None:
            recorded = profile == "cpu" and not rerun
            store = recorded_runs() if recorded else workspace() / "runs" / profile
        if model is not None:
            model = tidy_name(model)
            known = dict.fromkeys([*chosen.models, *chosen.own_models, MINIATURE])
            if not computes and model not in known:
                error = unknown("model", model, known)
                raise NumeracyError(f"{error} To run any other model, set rerun to true.")
            chosen = chosen.only(model)
        chosen = chosen.with_seeds(seeds) if seeds else chosen
        chosen = chosen.with_methods(methods) if methods else chosen
        if base_url:
            check_url(base_url)
        if base_url and not writer:
            raise NumeracyError("An endpoint needs a writer, the name by which it knows its model.")
        chosen = replace(chosen, writer=writer, base_url=base_url) if writer else chosen
        return cls(chosen, Store(store), computes)

    def run(self, request: Planned) -> Run | None:
        """None if the hub does not serve an optional model; `why_not` then has the cause."""
        for known in self._computed:  # spares the hub a call, or a folder its checksum
            if known.matches(describe(request)):
                return known
        if self.computes and request.model not in self._unserved:
            try:
                self._computed.append(execute(request, self.store, self.profile.name))
                return self._computed[-1]
            except ModelUnavailable as error:
                if request.model not in OPTIONAL or len(self.profile.models) == 1:
                    raise
                self._unserved.add(request.model)
                self._keep(_attempt(request.model), [{"cause": error.cause}])
        run = self._stored(request)
        if run is None and self.store.find(**_attempt(request.model)) is None:
            raise self._missing(f"{request.experiment} run of {request.model} ({request.method})")
        return run

    def held(self, request: Planned) -> Run | None:
        """As `run`, but None too if the store lacks it: a long experiment is shown as it grows."""
        return self.run(request) if self.computes else self._stored(request)

    def why_not(self, model: str) -> str:
        """Why a model has no runs here."""
        attempt = self.store.find(**_attempt(model))
        if attempt is None or model not in self.profile.models:
            return "it is not among the models that were asked for"
        return f"{attempt.rows()[0]['cause']} on {attempt.manifest['finished'][:10]}"

    def study(self, study: Study) -> Run:
        if self.computes:
            return self._computed_study(study)
        if (run := self.store.find(**study.identity)) is None:
            raise self._missing(study.experiment)
        provenance.note_use(run.folder)
        return run

    def held_study(self, study: Study) -> Run | None:
        return self.study(study) if self.computes else self.store.find(**study.identity)

    def complete(self) -> None:
        """Compute all of the profile, or else make sure of what no book can do without."""
        for study in self.profile.studies():
            if self.computes or study.experiment in _IN_EVERY_STORE:
                self.study(study)
        for request in self.profile.requests():
            if self.computes or request.experiment in _IN_EVERY_STORE:
                self.run(request)

    def has(self, experiment: str) -> bool:
        """False if the store was made without this experiment, as an earlier release's may be."""
        return (
            self.computes
            or experiment in _IN_EVERY_STORE
            or self.store.find(experiment=experiment) is not None
        )

    def _stored(self, request: Planned) -> Run | None:
        asked = describe(request)
        earlier = (each | {"profile": self.profile.name} for each in forerunners(asked))
        run = next(filter(None, (self.store.find(**each) for each in (asked, *earlier))), None)
        if run:
            provenance.note_use(run.folder)
        return run

    def _computed_study(self, study: Study) -> Run:
        identity = study.identity
        if study.model:
            if study.model not in self._revisions:
                self._revisions[study.model] = locate(study.model, SUGGESTED).revision
            identity |= {"revision": self._revisions[study.model]}
        identity |= {"inputs": inputs} if (inputs := changed_inputs(study.inputs())) else {}
        folder = self.store.folder(identity)
        if not is_finished(folder) or Run.open(folder).manifest.get("version", 1) != study.version:
            self._keep(identity, study.compute(), version=study.version)
        elif folder not in self._studied:
            provenance.announce(f"Reusing the study {study.experiment}/{folder.name}.")
        self._studied.add(folder)
        provenance.note_use(folder)
        return Run.open(folder)

    def _keep(self, identity: dict[str, Any], rows: list[Row], **fields: Any) -> None:
        folder = self.store.folder(identity)
        with working_on(folder):
            if is_finished(folder) and Run.open(folder).rows() == rows:
                Run.open(folder).update(rows, **fields)
            else:
                made = {"profile": self.profile.name, "finished": provenance.now()}
                finish(folder, identity | made | fields, rows)

    def _missing(self, what: str) -> NumeracyError:
        return NumeracyError(
            f"{self.store.root} holds no {what} for the {self.profile.name} profile. To compute "
            "it, pass --rerun to numeracy book, or -p rerun true to papermill."
        )


def _attempt(model: str) -> dict[str, Any]:
    return {"experiment": "not_run", "model": model, "method": "load", "seed": None, "settings": {}}
