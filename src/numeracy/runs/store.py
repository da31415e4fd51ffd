"""Finished runs on disk. docs/runs.md gives the format."""

import gzip
import hashlib
import json
import re
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from filelock import FileLock

from numeracy.errors import NumeracyError, damaged
from numeracy.files import replacing
from numeracy.journal import Journal

FORMAT = 1
MANIFEST = "run.json"
PREDICTIONS = "predictions.jsonl.gz"
JOURNAL = "journal.jsonl"

_FIELDS = {"experiment", "model", "method", "seed", "settings", "profile", "finished", "items"}

Row = dict[str, Any]


@dataclass(frozen=True)
class Run:
    """A finished run: its folder and the contents of its manifest."""

    folder: Path
    manifest: dict[str, Any]

    @classmethod
    def open(cls, folder: Path) -> "Run":
        file = folder / MANIFEST
        try:
            manifest = json.loads(file.read_bytes())
            version = manifest["format"]
            if version == FORMAT and (lacking := _FIELDS - manifest.keys()):
                raise ValueError(f"it lacks {', '.join(sorted(lacking))}")
        except (ValueError, KeyError, TypeError) as error:
            raise damaged(file, error) from error
        if version != FORMAT:
            raise NumeracyError(
                f"{file} has format {version}, and this release reads format {FORMAT}. "
                "Upgrade numeracy."
            )
        return cls(folder, manifest)

    def matches(self, wanted: Mapping[str, Any]) -> bool:
        return wanted.items() <= self.manifest.items()

    def rows(self) -> list[Row]:
        """One row for each item: its raw output, and what was derived from it."""
        file = self.folder / PREDICTIONS
        try:
            lines = gzip.decompress(file.read_bytes()).splitlines()
            rows: list[Row] = json.loads(b"[" + b",".join(lines) + b"]")  # at once is faster
        except (OSError, EOFError, ValueError, zlib.error) as error:
            raise damaged(file, error) from error
        if len(rows) != self.manifest["items"]:
            raise damaged(file, f"{len(rows)} rows, not {self.manifest['items']}")
        return rows

    def update(self, rows: Sequence[Row], **fields: Any) -> bool:
        """Store rows that were derived afresh, and these fields. Returns whether a row changed."""
        file, lines = self.folder / PREDICTIONS, _lines(rows)
        try:
            is_changed = gzip.decompress(file.read_bytes()) != lines
        except (OSError, EOFError, zlib.error):
            is_changed = True
        if is_changed:
            _write(file, gzip.compress(lines, mtime=0))
        if (manifest := self.manifest | fields | {"items": len(rows)}) != self.manifest:
            _write_manifest(self.folder, manifest)
        return is_changed


@dataclass(frozen=True)
class Store:
    """A folder of runs, each named by what determines it."""

    root: Path

    def folder(self, identity: Mapping[str, Any]) -> Path:
        digest = hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()
        parts = (Path(identity["model"] or "").name[:60], identity["method"], digest[:12])
        name = re.sub(r"[^\w.+-]+", "-", "_".join(filter(None, parts)), flags=re.ASCII)
        return self.root / str(identity["experiment"]) / name.lstrip(".")

    def runs(self, experiment: str = "*") -> list[Run]:
        """The finished runs, oldest first."""
        if not self.root.is_dir():
            raise NumeracyError(f"{self.root} is not a folder of runs.")
        files = sorted(self.root.glob(f"{experiment}/*/{MANIFEST}"))
        found = [_opened(file.parent, file.stat().st_mtime_ns) for file in files]
        return sorted(found, key=lambda run: run.manifest["finished"])

    def find(self, **wanted: Any) -> Run | None:
        """The newest finished run whose manifest has these values."""
        runs = self.runs(wanted.get("experiment", "*")) if self.root.exists() else []
        matches = [run for run in runs if run.matches(wanted)]
        return matches[-1] if matches else None


@lru_cache(maxsize=4096)
def _opened(folder: Path, _changed: int) -> Run:
    return Run.open(folder)


def is_finished(folder: Path) -> bool:
    return (folder / MANIFEST).exists()


@contextmanager
def working_on(folder: Path) -> Iterator[Journal]:
    """Sole use of a run's folder. A second process waits here for the first."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(folder / "run.lock"):
            yield Journal(folder / JOURNAL)
    finally:
        if is_finished(folder):
            (folder / JOURNAL).unlink(missing_ok=True)
            (folder / "run.lock").unlink(missing_ok=True)


def finish(folder: Path, manifest: Mapping[str, Any], rows: Sequence[Row]) -> None:
    """The manifest is written last, since it marks the run as finished."""
    _write(folder / PREDICTIONS, gzip.compress(_lines(rows), mtime=0))
    _write_manifest(folder, {"format": FORMAT, **manifest, "items": len(rows)})


def _lines(rows: Sequence[Row]) -> bytes:
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def _write_manifest(folder: Path, manifest: Mapping[str, Any]) -> None:
    _write(folder / MANIFEST, (json.dumps(manifest, indent=1) + "\n").encode())


def _write(file: Path, content: bytes) -> None:
    with replacing(file) as stream:
        stream.write(content)
