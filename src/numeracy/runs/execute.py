"""Carrying out a request: once, resumably, and without a model if it is already done."""

from collections.abc import Mapping
from typing import Any, Protocol

from numeracy import provenance
from numeracy.runs.answering import BATCH_SIZE, Answerer, answer_all
from numeracy.runs.store import Row, Run, Store, finish, is_finished, working_on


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
    folder = store.folder(identity)
    if not is_finished(folder):
        prompts = request.prompts()
        with working_on(folder) as journal:
            if not is_finished(folder):
                outputs, sittings = answer_all(answerer, prompts, journal)
                made = {"profile": profile, "finished": provenance.now(), "provenance": sittings}
                finish(folder, identity | made | request.notes(), request.rows(outputs))
    return Run.open(folder)
