"""The models that write solutions and rephrasings, and the record that spares a second call."""

import hashlib
import json
import os
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, NamedTuple, Protocol

from numeracy.errors import NumeracyError
from numeracy.journal import Journal
from numeracy.models.checkpoint import locate

TEMPERATURE = 0.7
_RETRIES = 6


class Reply(NamedTuple):
    text: str
    cut_off: bool


class Writer(Protocol):
    name: str
    revision: str

    def write(self, asks: list[tuple[str, int]], max_tokens: int) -> Iterator[list[Reply]]:
        """A reply for each prompt and seed, in order, in groups as they come."""


class LocalWriter:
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
    """An OpenAI-compatible server. The client waits and tries again after a limit or a failure."""

    def __init__(self, name: str, url: str) -> None:
        import openai

        if not url.lower().startswith(("http://", "https://")):
            raise NumeracyError("The base URL must start with http:// or https://.")
        self.name, self.revision = name, url.rstrip("/")
        key = os.environ.get("OPENAI_API_KEY") or "none"  # a local server needs none
        self._client = openai.OpenAI(base_url=url, api_key=key, max_retries=_RETRIES)

    def write(self, asks: list[tuple[str, int]], max_tokens: int) -> Iterator[list[Reply]]:
        import openai

        for prompt, seed in asks:  # many servers ignore `n`
            try:
                done = self._client.chat.completions.create(
                    model=self.name,
                    messages=[{"role": "user", "content": prompt}],
                    temperature=TEMPERATURE,
                    max_tokens=max_tokens,
                    seed=seed,
                )
            except openai.OpenAIError as error:
                cause = str(error)
                if key := os.environ.get("OPENAI_API_KEY"):
                    cause = cause.replace(key, "[the key]")
                raise NumeracyError(
                    f"The endpoint failed: {cause[:300]} The replies so far are kept, and the same "
                    "command goes on from them."
                ) from None
            if not getattr(done, "choices", None):
                raise NumeracyError("The endpoint sent no chat completion. Check the base URL.")
            choice = done.choices[0]
            yield [Reply(choice.message.content or "", choice.finish_reason == "length")]


def open_writer(name: str, base_url: str | None) -> Writer:
    return EndpointWriter(name, base_url) if base_url else LocalWriter(name)


class Replies:
    """Replies are on disk before more are asked for, each under a hash of what determines it."""

    def __init__(self, writer: Writer, seed: int, max_tokens: int, journal: Journal | None) -> None:
        self.writer, self.seed, self.max_tokens, self._journal = writer, seed, max_tokens, journal
        entries = journal.entries if journal else []
        self._known = {key: Reply(*reply) for entry in entries for key, reply in entry.items()}
        self._wanted: dict[str, str] | None = None

    def to(self, prompt: str, count: int) -> list[Reply]:
        named = [self.writer.name, self.writer.revision, self.seed, self.max_tokens, prompt]
        keys = [hashlib.sha256(json.dumps([*named, i]).encode()).hexdigest() for i in range(count)]
        waiting = {key: prompt for key in keys if key not in self._known}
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
            if self._journal:
                self._journal.append(entry)
