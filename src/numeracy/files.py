"""Writing a file whole or not at all."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from numeracy.errors import NumeracyError


@contextmanager
def replacing(file: Path) -> Iterator[BinaryIO]:
    """An earlier file of that name stays as it was unless the block ends well."""
    check_writable(file)
    scratch = file.with_name(f"{file.name}.{os.getpid()}.tmp")
    try:
        with scratch.open("wb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        scratch.replace(file)
    finally:
        scratch.unlink(missing_ok=True)


def check_writable(file: Path) -> None:
    if file.exists() and not file.is_file():
        raise NumeracyError(f"{file} is not a file that can be written. Give a file's name.")
    file.parent.mkdir(parents=True, exist_ok=True)


def write_lines(file: Path, rows: Iterable[Mapping[str, object]]) -> None:
    with replacing(file) as stream:
        stream.writelines(f"{json.dumps(row)}\n".encode() for row in rows)


def refuse_to_overwrite(target: Path | None, *inputs: str | Path | None) -> None:
    for given in filter(None, inputs):
        if target and target.resolve() == Path(given).expanduser().resolve() and target.exists():
            raise NumeracyError(f"{target} is an input, and would be overwritten. Name another.")
