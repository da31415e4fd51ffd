"""What a bootstrapping experiment needs on any data: a writer, and a record of its replies."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from filelock import FileLock

from numeracy.bootstrap.kinds import KINDS, Tools
from numeracy.bootstrap.writers import Replies, open_writer
from numeracy.cache import cache_dir

# Part of a recorded run's name. Raise it with any change to the prompts or to what is kept.
VERSION = 3
ORIGINAL = "original"
NEW_SHARE = 0.5


@dataclass(frozen=True)
class Course:
    """The `writer` gives `samples` replies for each of the first `limit` problems, or for all."""

    writer: str
    samples: int
    reply_tokens: int
    limit: int | None = None
    base_url: str | None = None

    def settings(self, kinds: Sequence[str]) -> dict[str, Any]:
        """Rules need no writer, so their runs serve with any."""
        written = {"writer": self.writer, "samples": self.samples, "tokens": self.reply_tokens}
        needed = any(KINDS[kind].needs_model for kind in kinds)
        own = {"kinds": list(kinds), "limit": self.limit, "version": VERSION}
        return own | (written if needed else {})

    def inputs(self, kinds: Iterable[str]) -> dict[str, str]:
        """The content of what `settings` only name: the writer's revision, or its endpoint."""
        if not any(KINDS[kind].needs_model for kind in kinds):
            return {}
        return {"writer": open_writer(self.writer, self.base_url).revision}

    @contextmanager
    def tools(self, kind: str) -> Iterator[Tools]:
        """Replies are kept in the cache, so that none is asked for twice."""
        if not KINDS[kind].needs_model:
            yield Tools(None, 1)
            return
        file = cache_dir() / "replies" / hashlib.sha256(self.writer.encode()).hexdigest()[:24]
        file.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(file.with_suffix(".lock")):
            writer = open_writer(self.writer, self.base_url)
            replies = Replies(writer, 0, self.reply_tokens, file)
            yield Tools(replies, self.samples)
            replies.announce_reuse()
