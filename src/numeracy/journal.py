"""Outputs that were costly to make: one line per batch, on disk before the next batch starts."""

import json
import os
from pathlib import Path
from typing import Any

from numeracy.errors import damaged


class Journal:
    def __init__(self, file: Path) -> None:
        self.file = file
        self.entries: list[dict[str, Any]] = []
        if file.exists():
            # What follows the last line end is a write that a kill cut short.
            whole, end, _ = file.read_bytes().rpartition(b"\n")
            os.truncate(file, len(whole) + len(end))
            try:
                self.entries = [json.loads(line) for line in whole.splitlines()]
            except ValueError as error:
                raise damaged(file, error) from error

    def append(self, entry: dict[str, Any]) -> None:
        with self.file.open("a", encoding="utf-8") as stream:
            stream.write(json.dumps(entry) + "\n")
            stream.flush()
            os.fsync(stream.fileno())
        self.entries.append(entry)
