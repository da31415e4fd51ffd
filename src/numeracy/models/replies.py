"""Keeping a model's replies by their prompts, so that none is paid for twice."""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Protocol

from numeracy.environment import announce
from numeracy.errors import NumeracyError
from numeracy.files import Journal
from numeracy.models.completions import Failure, Reply

# How many kept prompts are asked again before reuse, and how much of each reply is compared. Even
# at a temperature of 0, a server's rounding often changes a long reply somewhere.
PROBES, _COMPARED_CHARACTERS = 5, 80


class OtherModel(NumeracyError):
    """The model behind an endpoint is not the one that gave the kept replies."""

    def __init__(self, evidence: str) -> None:
        super().__init__(
            f"Another model is behind this name: {evidence}. To keep the two apart, give another "
            "--out, or serve it under another name."
        )


class Writer(Protocol):
    """A model that replies to prompts.

    One that `may_differ` can give another reply when it is asked again.
    """

    name: str
    revision: str
    may_differ: bool

    def write(self, asks: list[tuple[str, int]], max_tokens: int) -> Iterator[dict[int, Reply]]:
        """The reply to each prompt and seed, by its position, in groups as they come."""


class Replies:
    """A writer's replies, each of which is asked for only once.

    Each is added to the `file` as it comes, under a hash of what determines it. Those of an
    endpoint are reused only if the same model still seems to be behind it.
    """

    def __init__(self, writer: Writer, seed: int, max_tokens: int, file: Path | None) -> None:
        self.writer, self.seed, self.max_tokens = writer, seed, max_tokens
        self._journal = Journal(file, _holds_replies) if file else None
        entries = self._journal.entries if self._journal else []
        stored = {key: Reply(*reply) for entry in entries for key, reply in entry.items()}
        self._known = self._lasting(stored)
        self._stored, self._reused = set(self._known), set[str]()
        self._wanted: dict[str, str] | None = None
        # A file may also hold the replies of other writers, and those to other settings.
        own = [it for key, it in self._known.items() if it.prompt and key == self._key(it.prompt)]
        self.served_model = next((reply.model for reply in own if reply.model), "")
        self._failed_probe: Failure | None = None
        self._probe(own)

    def announce_reuse(self) -> None:
        if self._reused:
            announce(f"Reused {len(self._reused):,} stored replies of {self.writer.name}.")

    def adopt(self, replies: Iterable[Reply]) -> None:
        """Keeps replies that were stored elsewhere, once the model is seen to be the same."""
        given = self._lasting({self._key(reply.prompt): reply for reply in replies})
        if any(k not in self._known or self._known[k].text != it.text for k, it in given.items()):
            self._probe(list(given.values()))
            if not self._failed_probe:
                self._keep({key: it for key, it in given.items() if key not in self._known})
                self._stored |= given.keys()

    def each(self, prompts: Iterable[str]) -> Iterator[dict[str, Reply]]:
        """One reply to each prompt, in groups: first the known ones, then others as they come."""
        asked = {self._key(prompt): prompt for prompt in prompts}
        waiting = self._unknown(asked)
        yield {prompt: self._known[key] for key, prompt in asked.items() if key not in waiting}
        for group in self._get(waiting):
            yield {asked[key]: reply for key, reply in group.items()}

    def to(self, prompt: str, count: int) -> list[Reply]:
        """Several samples for one prompt."""
        asked = {self._key(prompt, sample): prompt for sample in range(count)}
        if self._wanted is None:
            list(self._get(self._unknown(asked)))
        else:
            self._wanted |= self._unknown(asked)
        return [self._known.get(key, Reply("", False)) for key in asked]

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
            list(self._get(wanted))

    def _key(self, prompt: str, sample: int = 0) -> str:
        named = [self.writer.name, self.writer.revision, self.seed, self.max_tokens, prompt, sample]
        return hashlib.sha256(json.dumps(named).encode()).hexdigest()

    def _unknown(self, asked: dict[str, str]) -> dict[str, str]:
        self._reused |= self._stored.intersection(asked)
        return {key: prompt for key, prompt in asked.items() if key not in self._known}

    def _get(self, prompts: dict[str, str]) -> Iterator[dict[str, Reply]]:
        """Asks for the prompt under each key, and gives each group of replies once it is kept."""
        try:
            if prompts and self._failed_probe:
                raise self._failed_probe
            for group in self._ask(prompts):
                self._keep(group)
                yield group
        except Failure as failure:
            kept = " The replies so far are kept, and the same command asks for the rest."
            raise NumeracyError(f"{failure}{kept if self._journal else ''}") from None

    def _keep(self, replies: dict[str, Reply]) -> None:
        self._known |= replies
        if self._journal and (lasting := self._lasting(replies)):
            self._journal.append(lasting)

    def _lasting(self, replies: Mapping[str, Reply]) -> dict[str, Reply]:
        return {k: it for k, it in replies.items() if it.is_final or not self.writer.may_differ}

    def _ask(self, prompts: dict[str, str]) -> Iterator[dict[str, Reply]]:
        asks, keys = [(prompt, int(key[:7], 16)) for key, prompt in prompts.items()], list(prompts)
        for group in self.writer.write(asks, self.max_tokens) if asks else ():
            for model in (reply.model for reply in group.values() if reply.model):
                self.served_model = self.served_model or model
                if model != self.served_model:
                    raise OtherModel(f"its replies named {self.served_model}, and now {model}")
            yield {keys[position]: reply for position, reply in group.items()}

    def _probe(self, kept: list[Reply]) -> None:
        """Asks a few kept prompts again, and refuses to go on if another model answers them.

        A reply counts as changed only if the server gives the same new one twice. A sampled reply
        shows nothing but its model's name, so one of those is enough.
        """

        def starts(replies: Iterable[Reply]) -> set[tuple[str, str]]:
            return {(it.prompt, it.text.strip()[:_COMPARED_CHARACTERS]) for it in replies}

        def ask(prompts: Iterable[str]) -> set[tuple[str, str]]:
            groups = self._ask({self._key(prompt): prompt for prompt in prompts})
            return starts(it for group in groups for it in group.values() if not it.fault)

        if self._failed_probe:
            return
        greedy = [reply for reply in kept if not (reply.sampled or reply.fault)][:PROBES]
        probes = greedy or [reply for reply in kept if reply.model][:1]
        try:
            new = ask(reply.prompt for reply in probes) - starts(probes)
            if greedy and len(new) > len(probes) / 2:
                new &= ask(prompt for prompt, _ in new)
                if len(new) > len(probes) / 2:
                    raise OtherModel(f"{len(new)} of {len(probes)} kept prompts get other replies")
        except Failure as failure:  # the kept replies still serve, but none may be added to them
            self._failed_probe = failure
            announce(f"{failure} So it is not known whether its model has changed.")


def _holds_replies(entry: dict[str, Any]) -> bool:
    return all(
        len(key) == 64 and isinstance(it, list) and len(it) in (2, len(Reply._fields))
        for key, it in entry.items()
    )
