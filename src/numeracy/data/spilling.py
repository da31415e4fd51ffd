"""A dict and a checksum for the rows of a file that is too long to hold in memory."""

import hashlib
import pickle
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeVar

from numeracy.errors import NumeracyError

# More than any named set has items.
MOST_IN_MEMORY = 50_000
_PUT = "INSERT INTO rows VALUES (?, ?) ON CONFLICT (key) DO UPDATE SET value = excluded.value"

V = TypeVar("V")


class SpillingDict(Mapping[str, V]):
    """A dict that moves to a temporary SQLite file when it grows large. It keeps its order."""

    def __init__(self) -> None:
        self._in_memory: dict[str, V] = {}
        self._file: sqlite3.Connection | None = None

    def __setitem__(self, key: str, value: V) -> None:
        self._in_memory[key] = value
        if self._file is None and len(self._in_memory) > MOST_IN_MEMORY:
            self._file = sqlite3.connect("", check_same_thread=False)
            self._file.execute("CREATE TABLE rows (key TEXT UNIQUE, value BLOB)")
        if self._file:
            try:
                self._file.executemany(
                    _PUT, ((k, pickle.dumps(v)) for k, v in self._in_memory.items())
                )
            except sqlite3.OperationalError as error:
                cause = f"A temporary file cannot be written ({error})"
                raise NumeracyError(f"{cause}. Set TMPDIR to a folder with room.") from error
            self._in_memory = {}

    def __getitem__(self, key: str) -> V:
        if self._file is None:
            return self._in_memory[key]
        for _, value in self._select("WHERE key = ?", key):
            return value
        raise KeyError(key)

    def __len__(self) -> int:
        if self._file is None:
            return len(self._in_memory)
        return int(self._file.execute("SELECT max(rowid) FROM rows").fetchone()[0])

    def __iter__(self) -> Iterator[str]:
        return (key for key, _ in self.pairs())

    def pairs(self, by_key: bool = False) -> Iterator[tuple[str, V]]:
        """Each key with its value, in one pass: as they came, or sorted."""
        if self._file is None:
            return iter(sorted(self._in_memory.items()) if by_key else self._in_memory.items())
        return self._select(f"ORDER BY {'key' if by_key else 'rowid'}")

    def _select(self, clause: str, *values: Any) -> Iterator[tuple[str, V]]:
        assert self._file
        found = self._file.execute(f"SELECT key, value FROM rows {clause}", values)
        return ((key, pickle.loads(value)) for key, value in found)


def checksum_of_json(members: Iterable[str], brackets: str) -> str:
    """The SHA-256 of what `json.dumps` would write, given the JSON of one member at a time.

    The `brackets` are "[]" for an array, and "{}" for an object.
    """
    digest = hashlib.sha256(brackets[0].encode())
    for place, member in enumerate(members):
        digest.update(f"{', ' if place else ''}{member}".encode())
    digest.update(brackets[1].encode())
    return digest.hexdigest()
