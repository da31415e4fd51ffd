"""Outputs that were costly to make: one line per batch, on disk before the next batch starts."""

import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from numeracy.errors import NumeracyError


class Journal:
    """`fits` tells an entry of this journal from anything else that a file may hold."""

    def __init__(self, file: Path, fits: Callable[[dict[str, Any]], bool] = lambda _: True) -> None:
        self.file = file
        self.entries: list[dict[str, Any]] = []
        if file.exists():
            # What follows the last line end is a write that a kill cut short.
            whole, end, rest = file.read_bytes().rpartition(b"\n")
            try:
                self.entries = [json.loads(line) for line in whole.splitlines()]
                is_ours = all(isinstance(entry, dict) and fits(entry) for entry in self.entries)
                if not is_ours or not b'{"'.startswith(rest[:2].strip(b"\0")):
                    raise ValueError("it holds something else")
            except ValueError as error:
                raise NumeracyError(
                    f"{file} is damaged ({error}). Restore it, or move that one file away to make "
                    "its outputs again."
                ) from error
            os.truncate(file, len(whole) + len(end))

    def append(self, entry: dict[str, Any]) -> None:
        self.file.parent.mkdir(parents=True, exist_ok=True)
        with self.file.open("a", encoding="utf-8") as stream:
            stream.write(json.dumps(entry) + "\n")
            stream.flush()
            os.fsync(stream.fileno())
        self.entries.append(entry)
