"""Writing files safely: whole or not at all, and only over what we could have written.

Work that is too costly to lose goes in a journal as it is done.
"""

import json
import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any, BinaryIO

from numeracy.errors import NumeracyError

# Tells from a file's content whether the command that is about to replace it could have written it.
Recogniser = Callable[[BinaryIO], bool]
# No output has a longer line, so a recogniser never needs to read more at once.
LONGEST_LINE = 10_000_000


class NothingToWrite(NumeracyError):
    """The result is empty, and would have replaced one that is not."""


@contextmanager
def replacing(file: Path) -> Iterator[BinaryIO]:
    """Opens a file to be written whole or not at all.

    An earlier file of that name stays as it was unless the block ends well.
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
        scratch.replace(file)
    finally:
        scratch.unlink(missing_ok=True)


def check_output(file: Path, is_ours: Recogniser, *inputs: str | Path | None) -> None:
    """Refuses a file that the command may not replace. Call it before the work starts."""
    _check_is_file(file)
    for given in (Path(each).expanduser() for each in inputs if each):
        if file.exists() and given.exists() and file.samefile(given):
            raise NumeracyError(f"{file} is an input, and would be overwritten. Name another.")
    if _has_content(file):
        with file.open("rb") as stream:
            if not is_ours(stream):
                raise not_our_file(file)


def not_our_file(path: Path) -> NumeracyError:
    return NumeracyError(
        f"{path} is not something that this command wrote, so it is left as it is. Write "
        "elsewhere, or move it away."
    )


def rows_with(fields: Collection[str]) -> Recogniser:
    """Recognises JSON lines in which each row has these fields and no other."""

    def recognise(stream: BinaryIO) -> bool:
        lines = iter(lambda: stream.readline(LONGEST_LINE), b"")
        try:
            return all(json.loads(line).keys() == set(fields) for line in lines)
        except (ValueError, AttributeError, RecursionError):
            return False

    return recognise


def write_lines(
    file: Path,
    rows: Iterable[Mapping[str, object]],
    fields: Collection[str],
    *inputs: str | Path | None,
) -> None:
    """Writes rows that have these `fields`, over nothing but such rows and none of the `inputs`.

    The first row is made before the file is checked, so that a fault of the input is told first.
    """
    rows = iter(rows)
    first = list(islice(rows, 1))
    check_output(file, rows_with(fields), *inputs)
    with replacing(file) as stream:
        stream.writelines(f"{json.dumps(row)}\n".encode() for row in chain(first, rows))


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
