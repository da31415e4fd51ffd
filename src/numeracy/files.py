"""Writing files safely: whole or not at all, and never over a user's own work.

Work that is too costly to lose goes in a journal as it is done.
"""

import hashlib
import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from filelock import SoftFileLock

from numeracy.errors import NumeracyError

# In each folder of outputs: the checksum that each had when it was written.
LISTING = ".numeracy-files.json"


class NothingToWrite(NumeracyError):
    """The result is empty, and would have replaced one that is not."""


@contextmanager
def replacing(file: Path, kind: str | None = None) -> Iterator[BinaryIO]:
    """Opens a file to be written whole or not at all.

    An earlier file of that name stays as it was unless the block ends well. An output that users
    may edit has a `kind`, and replaces only its own content or what `check_output` allows.
    """
    _check_is_file(file)
    file.parent.mkdir(parents=True, exist_ok=True)
    scratch = file.with_name(f"{file.name}.{os.getpid()}.tmp")
    try:
        with scratch.open("wb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        if not _has_content(scratch) and _has_content(file):
            raise NothingToWrite(f"There is nothing to write, so {file} is kept as it was.")
        if kind and (written := checksum(scratch)) != checksum(file):
            check_output(file, kind)
        scratch.replace(file)
        if kind:
            add_to_listing(file.parent, {file.name: f"{kind} {written}"})
    finally:
        scratch.unlink(missing_ok=True)


def check_output(file: Path, kind: str, *inputs: str | Path | None) -> None:
    """Refuses any file but an unedited output of this kind. Call it before costly work."""
    check_not_input(file, *inputs)
    if _has_content(file) and listing(file.parent).get(file.name) != f"{kind} {checksum(file)}":
        raise not_our_file(file)


def check_not_input(file: Path, *inputs: str | Path | None) -> None:
    _check_is_file(file)
    for given in (Path(each).expanduser() for each in inputs if each):
        if file.exists() and given.exists() and file.samefile(given):
            raise NumeracyError(f"{file} is an input, and would be overwritten. Name another.")


def not_our_file(path: Path) -> NumeracyError:
    return NumeracyError(
        f"{path} has been edited, or is not known to be this command's output, so it is left as "
        "it is. Write elsewhere, or move it away."
    )


def listing(folder: Path) -> dict[str, str]:
    try:
        return dict(json.loads((folder / LISTING).read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        return {}


def add_to_listing(folder: Path, entries: Mapping[str, str]) -> None:
    lock = SoftFileLock(folder / f"{LISTING}.lock", timeout=60)  # this kind leaves no file behind
    with lock, replacing(folder / LISTING) as stream:
        stream.write(json.dumps(listing(folder) | dict(entries), indent=1).encode())


def discard_unlisted(file: Path) -> None:
    """Clears a name that is a command's own, of a file whose edits there is no checksum to show."""
    if file.name not in listing(file.parent):
        file.unlink(missing_ok=True)


def checksum(file: Path) -> str:
    """A file's SHA-256, or nothing if there is no such file."""
    if not file.is_file():
        return ""
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def write_lines(
    file: Path, rows: Iterable[Mapping[str, object]], kind: str, *inputs: str | Path | None
) -> None:
    """Writes an output of some kind as JSON lines, over none of the `inputs`."""
    check_not_input(file, *inputs)
    with replacing(file, kind) as stream:
        stream.writelines(f"{json.dumps(row)}\n".encode() for row in rows)


def _check_is_file(file: Path) -> None:
    if file.exists() and not file.is_file():
        raise NumeracyError(f"{file} is not a file that can be written. Give a file's name.")


def _has_content(file: Path) -> bool:
    return file.exists() and file.stat().st_size > 0


class Journal:
    """Outputs that were costly to make: one line for each batch, on disk before the next starts.

    `fits` tells an entry of this journal from anything else that a file may hold.
    """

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
