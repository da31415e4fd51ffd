"""The models that write solutions and rephrasings, and the record that spares a second call."""

import hashlib
import json
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from numeracy import environment
from numeracy.files import Journal
from numeracy.models.checkpoint import locate
from numeracy.models.endpoint import Endpoint
from numeracy.numbers.reading import MOST_CHARACTERS

TEMPERATURE = 0.7


class Reply(NamedTuple):
    """What a writer said, and whether the token limit cut it off."""

    text: str
    cut_off: bool


class Writer(Protocol):
    """A model that writes solutions and rephrasings.

    One that `may_differ` can give another reply when it is asked again.
    """

    name: str
    revision: str
    may_differ: bool

    def write(self, asks: list[tuple[str, int]], max_tokens: int) -> Iterator[list[Reply]]:
        """A reply for each prompt and seed, in order, in groups as they come."""


class LocalWriter:
    """A writer that runs on this machine."""

    may_differ = False

    def __init__(self, name: str) -> None:
        self.checkpoint = locate(name, ["an instruction-tuned one"])
        self.name, self.revision = name, self.checkpoint.revision

    @cached_property
    def _sampler(self) -> Any:
        from numeracy.models.sampling import Sampler

        return Sampler(self.checkpoint, TEMPERATURE)

    def write(self, asks: list[tuple[str, int]], max_tokens: int) -> Iterator[list[Reply]]:
        yield [Reply(*each) for each in self._sampler.sample(asks, max_tokens)]


class EndpointWriter:
    """A writer behind an OpenAI-compatible server.

    A server tells nothing of its model's version, so its address stands for that.
    """

    may_differ = True

    def __init__(self, name: str, url: str) -> None:
        self._endpoint = Endpoint(name, url)
        self.name, self.revision = name, url.rstrip("/")

    def write(self, asks: list[tuple[str, int]], max_tokens: int) -> Iterator[list[Reply]]:
        for prompt, seed in asks:  # many servers ignore `n`
            options = {"temperature": TEMPERATURE, "max_tokens": max_tokens, "seed": seed}
            yield [Reply(*self._endpoint.complete(prompt, (), **options))]


def open_writer(name: str, base_url: str | None) -> Writer:
    return EndpointWriter(name, base_url) if base_url else LocalWriter(name)


class Replies:
    """A writer's replies, each of which is asked for only once.

    Replies are on disk before more are asked for, each under a hash of what determines it.

    An empty reply is not kept if the writer may do better next time. With no `file`, none is.
    """

    def __init__(self, writer: Writer, seed: int, max_tokens: int, file: Path | None) -> None:
        self.writer, self.seed, self.max_tokens = writer, seed, max_tokens
        self._journal = Journal(file, _holds_replies) if file else None
        entries = self._journal.entries if self._journal else []
        stored = {key: Reply(*reply) for entry in entries for key, reply in entry.items()}
        self._known = self._lasting(stored)
        self._stored, self._reused = set(self._known), set[str]()
        self._wanted: dict[str, str] | None = None

    def announce_reuse(self) -> None:
        if self._reused:
            environment.announce(
                f"Reused {len(self._reused):,} stored replies of {self.writer.name}."
            )

    def to(self, prompt: str, count: int) -> list[Reply]:
        named = [self.writer.name, self.writer.revision, self.seed, self.max_tokens, prompt]
        keys = [hashlib.sha256(json.dumps([*named, i]).encode()).hexdigest() for i in range(count)]
        waiting = {key: prompt for key in keys if key not in self._known}
        self._reused |= self._stored.intersection(keys)
        if self._wanted is not None:
            self._wanted |= waiting
        elif waiting:
            self._get(waiting)
        return [self._known.get(key, Reply("", False)) for key in keys]

    def get_for(self, work: Callable[[], object]) -> None:
        """Gets all that `work` would ask for, together. To learn what that is, it is run with
        empty replies in place of the missing ones, and again until it lacks none."""
        while True:
            wanted: dict[str, str] = {}
            self._wanted = wanted
            try:
                work()
            finally:
                self._wanted = None
            if not wanted:
                return
            self._get(wanted)

    def _get(self, prompts: dict[str, str]) -> None:
        asks, keys = [(prompt, int(key[:7], 16)) for key, prompt in prompts.items()], iter(prompts)
        for group in self.writer.write(asks, self.max_tokens):
            entry = {next(keys): reply for reply in group}
            self._known |= entry
            if self._journal and (lasting := self._lasting(entry)):
                self._journal.append(lasting)

    def _lasting(self, replies: dict[str, Reply]) -> dict[str, Reply]:
        def is_usable(text: object) -> bool:
            return isinstance(text, str) and 0 < len(text.strip()) <= MOST_CHARACTERS

        return {
            k: it for k, it in replies.items() if is_usable(it.text) or not self.writer.may_differ
        }


def _holds_replies(entry: dict[str, Any]) -> bool:
    return all(
        len(key) == 64 and isinstance(it, list) and len(it) == 2 for key, it in entry.items()
    )
