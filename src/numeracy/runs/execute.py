"""Carrying out a request: once, resumably, and without a model if it is already done."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Protocol

from numeracy import provenance
from numeracy.runs.answering import BATCH_SIZE, Answerer, answer_all
from numeracy.runs.store import Row, Run, Store, finish, is_finished, working_on
from numeracy.scoring import scorers


class Request(Protocol):
    @property
    def experiment(self) -> str: ...

    @property
    def model(self) -> str: ...

    @property
    def method(self) -> str: ...

    @property
    def seed(self) -> int | None:
        """Of training. Greedy decoding draws nothing."""

    @property
    def settings(self) -> dict[str, Any]:
        """All that determines the outputs, but for the model's revision."""

    def prompts(self) -> dict[str, str]:
        """Each item's prompt, under a key of the request's choice."""

    def rows(self, outputs: Mapping[str, Row]) -> list[Row]:
        """What the store keeps, given the output under each key."""

    def notes(self) -> dict[str, Any]:
        """What else its manifest should say."""


class Planned(Request, Protocol):
    """A request that can find, or train, its own model."""

    def answerer(self, batch_size: int) -> Answerer: ...


def describe(request: Request) -> dict[str, Any]:
    """The part of a run's identity that is known without the model."""
    return {
        "experiment": request.experiment,
        "model": request.model,
        "method": request.method,
        "seed": request.seed,
        "settings": request.settings,
    }


def execute(request: Planned, store: Store, profile: str, batch_size: int = BATCH_SIZE) -> Run:
    return execute_with(request.answerer(batch_size), request, store, profile)


def execute_with(answerer: Answerer, request: Request, store: Store, profile: str) -> Run:
    identity = describe(request) | {"revision": answerer.revision}
    identity |= {"inputs": dict(answerer.inputs)} if answerer.inputs else {}
    folder = store.folder(identity)
    if is_finished(folder):
        return reuse(folder)
    prompts = request.prompts()
    with working_on(folder) as journal:
        if not is_finished(folder):
            outputs, sittings = answer_all(answerer, prompts, journal)
            finish(
                folder, identity | made(profile, sittings) | request.notes(), request.rows(outputs)
            )
    provenance.note_use(folder)
    return Run.open(folder)


def made(profile: str, sittings: list[dict[str, Any]]) -> dict[str, Any]:
    """What a manifest says of when and how its run was made."""
    when = {"profile": profile, "finished": provenance.now()}
    return when | {"provenance": sittings, "scoring": scorers.VERSION}


def reuse(folder: Path) -> Run:
    """A finished run, announced, and with the verdicts of this release's scorer."""
    run = Run.open(folder)
    provenance.note_use(folder)
    provenance.announce(f"Reusing the run {folder.name} of {run.manifest['finished'][:10]}.")
    if run.manifest.get("scoring") != scorers.VERSION:
        from numeracy.runs.rescoring import rescore_run

        rescore_run(run)
    return Run.open(folder)
