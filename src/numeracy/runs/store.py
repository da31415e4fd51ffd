"""Finished runs on disk. docs/runs.md gives the format."""

import gzip
import hashlib
import json
import re
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
from filelock import FileLock

from numeracy import environment, first_release
from numeracy.errors import NumeracyError, damaged
from numeracy.files import Journal, replacing

if TYPE_CHECKING:
    from numeracy.runs.spec import RunSpec

FORMAT = 1
MANIFEST = "run.json"
PREDICTIONS = "predictions.jsonl.gz"
JOURNAL = "journal.jsonl"
# The profile of a run that a user asked for by a command, outside any experiment's plan.
CUSTOM = "custom"
_LOCK = "run.lock"
# The most rows that are read at once. A run on all of FERMAT has fewer, so it is one part.
_PART_ROWS = 25_000
_FIELDS = {"experiment", "model", "method", "seed", "settings", "profile", "finished", "items"}

Row = dict[str, Any]


@dataclass(frozen=True)
class Run:
    """A finished run: its folder and the contents of its manifest."""

    folder: Path
    manifest: dict[str, Any]
    # If given, these JSON lines are read in place of the rows on disk.
    lines_in_memory: bytes | None = field(default=None, compare=False, repr=False)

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

    @property
    def experiment(self) -> str:
        return str(self.manifest["experiment"])

    @property
    def settings(self) -> dict[str, Any]:
        return dict(self.manifest["settings"])

    def matches(self, wanted: Mapping[str, Any]) -> bool:
        return wanted.items() <= self.manifest.items()

    def is_outdated(self, versions: Mapping[str, int]) -> bool:
        """Whether its rows were derived by other code than that of these versions."""
        return any(self.manifest.get(k, first_release.VERSION) != v for k, v in versions.items())

    def rows(self) -> list[Row]:
        """One row for each item: its raw output, and what was derived from it."""
        try:
            rows: list[Row] = json.loads(b"[" + b",".join(self._lines().splitlines()) + b"]")
        except ValueError as error:
            raise damaged(self.folder / PREDICTIONS, error) from error
        return self._whole(rows)

    def records(self, fields: Sequence[str] | None = None) -> list[Any]:
        """The rows as hashable objects with only these fields, which is several times faster.

        A field that a row lacks is None. The default is the fields of the first row.
        """
        try:
            lines = self._lines()
            record = _record_type(tuple(fields or json.loads(lines[: lines.find(b"\n")] or b"{}")))
            return self._whole(msgspec.json.Decoder(record).decode_lines(lines))
        except ValueError:  # msgspec is stricter than json, which writes NaN and lone surrogates
            rows = self.rows()
            record = _record_type(tuple(fields or rows[0]))
            return [msgspec.convert(row, record) for row in rows]

    def with_rows(self, rows: Sequence[Row]) -> "Run":
        """The same run, to be read as if it had these rows. Its files are left alone."""
        return Run(self.folder, self.manifest, _as_lines(rows))

    def parts(self) -> Iterator["Run"]:
        """Its rows in order, cut into runs that each fit in memory."""
        if self.lines_in_memory is not None or self.manifest["items"] <= _PART_ROWS:
            yield self
            return
        count = 0
        with self._opened() as stream:
            while lines := list(islice(stream, _PART_ROWS)):
                count += len(lines)
                yield Run(self.folder, self.manifest | {"items": len(lines)}, b"".join(lines))
        self._check_count(count)

    def update(self, rows: Sequence[Row], **fields: Any) -> bool:
        """Stores rows that were derived afresh, and these fields. Tells whether a row changed."""
        try:
            is_changed = self._stored_lines() != _as_lines(rows)
        except NumeracyError:
            is_changed = True
        if is_changed:
            _write_rows(self.folder, rows)
        if (manifest := self.manifest | fields | {"items": len(rows)}) != self.manifest:
            _write_manifest(self.folder, manifest)
        return is_changed

    def _lines(self) -> bytes:
        """Its rows as JSON lines, in this release's format."""
        lines = self._stored_lines() if self.lines_in_memory is None else self.lines_in_memory
        return first_release.upgraded_rows(self.manifest, lines)

    def _stored_lines(self) -> bytes:
        with self._opened() as stream:
            return stream.read()

    @contextmanager
    def _opened(self) -> Iterator[gzip.GzipFile]:
        try:
            with gzip.open(self.folder / PREDICTIONS) as stream:
                yield stream
        except (OSError, EOFError, zlib.error) as error:
            raise damaged(self.folder / PREDICTIONS, error) from error

    def _whole(self, rows: list[Any]) -> list[Any]:
        self._check_count(len(rows))
        return rows

    def _check_count(self, count: int) -> None:
        if count != self.manifest["items"]:
            raise damaged(self.folder / PREDICTIONS, f"{count} rows, not {self.manifest['items']}")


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
        found = (Run.open(file.parent) for file in files)
        return sorted(found, key=lambda run: run.manifest["finished"])

    def find(self, **wanted: Any) -> Run | None:
        """The newest finished run whose manifest has these values."""
        runs = self.runs(wanted.get("experiment", "*")) if self.root.exists() else []
        return next((run for run in reversed(runs) if run.matches(wanted)), None)

    def ensure(self, spec: "RunSpec", profile: str = CUSTOM) -> Run:
        """The run of a spec, computed unless it is already here. Nothing else makes a new run."""
        identity = spec.identity()
        folder = self.folder(identity)
        environment.note_use(folder)
        if not is_finished(folder):
            spec.check_inputs()
            with _sole_use(folder) as journal:
                if not is_finished(folder):  # another process may have done it meanwhile
                    if not journal.entries:
                        spec.take_over(self, journal)
                    rows, notes = spec.compute(journal)
                    made = {"profile": profile, "finished": environment.now()} | spec.versions
                    finish(folder, identity | made | notes, rows)
                    return Run.open(folder)
        run = Run.open(folder)
        if spec.may_change or run.is_outdated(spec.versions):
            run.update(spec.refreshed(run), **spec.versions)
        environment.announce(f"Reusing the run {folder.name} of {run.manifest['finished'][:10]}.")
        return Run.open(folder)


def first_match(runs: Sequence[Run], description: Mapping[str, Any], profile: str) -> Run | None:
    """The first run with a description, or else what an earlier release had for it in a profile."""
    earlier = (each | {"profile": profile} for each in first_release.forerunners(description))
    return next(
        (run for each in (description, *earlier) for run in runs if run.matches(each)), None
    )


def is_finished(folder: Path) -> bool:
    return (folder / MANIFEST).exists()


def finish(folder: Path, manifest: Mapping[str, Any], rows: Iterable[Row]) -> None:
    """Writes a run. The manifest comes last, since it marks the run as finished."""
    _write_manifest(folder, {"format": FORMAT, **manifest, "items": _write_rows(folder, rows)})


@contextmanager
def _sole_use(folder: Path) -> Iterator[Journal]:
    """Locks a run's folder. A second process waits here for the first."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(folder / _LOCK):
            yield Journal(folder / JOURNAL)
    finally:
        if is_finished(folder):
            (folder / JOURNAL).unlink(missing_ok=True)
            (folder / _LOCK).unlink(missing_ok=True)


@cache
def _record_type(fields: tuple[str, ...]) -> Any:
    return msgspec.defstruct("Record", [(f, Any, None) for f in fields], frozen=True, gc=False)


def _as_lines(rows: Sequence[Row]) -> bytes:
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def _write_manifest(folder: Path, manifest: Mapping[str, Any]) -> None:
    with replacing(folder / MANIFEST) as stream:
        stream.write((json.dumps(manifest, indent=1) + "\n").encode())


def _write_rows(folder: Path, rows: Iterable[Row]) -> int:
    """Writes a run's rows as they come, and returns their number.

    The same rows give the same bytes, since no name or time is written.
    """
    rows, count = iter(rows), 0
    with (
        replacing(folder / PREDICTIONS) as file,
        gzip.GzipFile(filename="", mode="wb", fileobj=file, mtime=0) as stream,
    ):
        while some := list(islice(rows, 1000)):
            stream.write(_as_lines(some))
            count += len(some)
    return count
