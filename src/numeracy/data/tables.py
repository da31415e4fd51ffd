"""Opening a user's file of rows, which may be an Excel workbook or Parquet as well as text."""

import hashlib
import io
import math
import re
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, TextIO
from warnings import catch_warnings

from numeracy.data.columns import OTHER_NAMES, is_header
from numeracy.data.records import (
    MOST_BYTES,
    NOT_UTF8,
    TITLE_ROWS,
    Record,
    RecordFile,
    checked_size,
    read_bytes,
)
from numeracy.errors import NumeracyError

# Of a views file or a file of outputs, if it is JSON lines or a table in text.
MOST_STREAMED = 10**10
_READ_AT_ONCE = 1_000_000
_JSON_LINES = re.compile(r"\s*\{.*\}[ \t]*\n\s*\{")
_UNDECODED = re.compile("[\udc80-\udcff]")
_MOST_CELLS = 20_000_000
_ARITHMETIC = re.compile(r"=[\d\s.()*/+-]+")
_EQUATIONS = ("equation", *OTHER_NAMES["equation"])

Cells = tuple[Any, ...]


def open_rows(path: Path, most: int = MOST_BYTES) -> RecordFile:
    """A file of rows, of the kind that its first bytes show.

    Only one that can be read a line at a time may be larger than `MOST_BYTES`.
    """
    kinds = {b"PK\x03\x04": Workbook, b"PAR1": Parquet}
    if checked_size(path, most) > _READ_AT_ONCE:
        with _as_text(path) as stream:
            file = _Streamed(path, stream.read(_READ_AT_ONCE))
        if file.has_a_row_a_line and file.content[:4].encode(errors="replace") not in kinds:
            return file
    raw = read_bytes(path)
    kind = kinds.get(raw[:4])
    return kind(path, "", raw) if kind else RecordFile.decoded(path, raw)


def _as_text(path: Path) -> TextIO:
    return path.open(encoding="utf-8-sig", errors="surrogateescape")


class _Streamed(RecordFile):
    """A long table or file of JSON lines, which each pass reads anew. `content` is its start."""

    @property
    def has_a_row_a_line(self) -> bool:
        return bool(_JSON_LINES.match(self.content)) if self._is_json else "\n" in self.content

    @property
    def checksum(self) -> str:
        digest = hashlib.sha256()
        for line in self._lines():
            digest.update(line.encode())
        return digest.hexdigest()

    @property
    def _may_have_commas(self) -> bool:
        return not self._is_json

    def _objects(self) -> Iterator[Record]:
        for line, text in enumerate(map(str.strip, self._lines()), 1):
            at = 0
            while at < len(text):
                record, at = self._object(text, at, line)
                yield record

    def _lines(self) -> Iterator[str]:
        with _as_text(self.path) as stream:
            for line, text in enumerate(stream, 1):
                if not text.isascii() and _UNDECODED.search(text):
                    raise self.fault(line, NOT_UTF8)
                yield text


@dataclass(frozen=True)
class _Typed(RecordFile):
    """A file whose cells have types, so that only one of text can hide a decimal comma."""

    raw: bytes = field(repr=False)

    @property
    def checksum(self) -> str:
        return hashlib.sha256(self.raw).hexdigest()

    @property
    def _may_have_commas(self) -> bool:
        return True

    def _has_semicolons(self, columns: Sequence[str]) -> bool:
        return False

    def _check_size(self, size: int, cells: int = 0) -> None:
        if size > 10 * MOST_BYTES or cells > _MOST_CELLS:
            raise NumeracyError(
                f"{self.path} unpacks to more than {10 * MOST_BYTES // 10**6:,} MB or "
                f"{_MOST_CELLS:,} cells. Split it."
            )


class Parquet(_Typed):
    """A Parquet file. A row's line is its place, from 1."""

    def _records(self, columns: Sequence[str]) -> Iterator[Record]:
        import pyarrow
        from pyarrow.parquet import ParquetFile

        try:
            file = ParquetFile(io.BytesIO(self.raw))
            about = file.metadata
            size = sum(about.row_group(i).total_byte_size for i in range(about.num_row_groups))
            self._check_size(size, about.num_rows * about.num_columns)
            names = self._names(file.schema_arrow.names, 1)
            rows = (row for batch in file.iter_batches(1000) for row in _cells_of(batch))
            for line, cells in enumerate(rows, 1):
                yield Record(line, dict(zip(names, map(_as_written, cells), strict=True)))
        except (pyarrow.ArrowException, OSError) as error:
            raise NumeracyError(f"{self.path} cannot be read as Parquet: {error}") from error


def _cells_of(batch: Any) -> Iterator[Cells]:
    """A float32 is read as its shortest text, since as a Python float its 0.1 is not 0.1."""
    columns = (c.cast("string").cast("double") if c.type == "float" else c for c in batch.columns)
    return zip(*(column.to_pylist() for column in columns), strict=True)


class Workbook(_Typed):
    """An xlsx file, of which just one sheet may have the header. A row's line is its number."""

    def _records(self, columns: Sequence[str]) -> Iterator[Record]:
        headers = {
            title: found[0]
            for title, rows in self._sheets.items()
            if (found := [i for i, r in enumerate(rows[:TITLE_ROWS]) if is_header(r[0], columns)])
        }
        if len(headers) != 1:
            cause = f"the sheets {', '.join(headers)} each have" if headers else "no sheet has"
            raise NumeracyError(
                f"In {self.path}, {cause} a header with the columns {', '.join(columns)}. Just one "
                "should."
            )
        ((title, above),) = headers.items()
        (header, _), *rows = self._sheets[title][above:]
        names = self._names(["" if cell is None else str(cell) for cell in header], above + 1)
        for line, (typed, values) in enumerate(rows, above + 2):
            cells = [_as_written(_meant(*cell)) for cell in zip(names, typed, values, strict=False)]
            if any(str(cell or "").strip() for cell in cells) and typed != header:
                yield Record(line, dict.fromkeys(names) | dict(zip(names, cells, strict=False)))

    @cached_property
    def _sheets(self) -> dict[str, list[tuple[Cells, Cells]]]:
        """Each sheet's rows: as they were typed, and with the values of their formulas."""
        from openpyxl import load_workbook

        try:
            self._check_size(sum(f.file_size for f in zipfile.ZipFile(self._stream).infolist()))
            with catch_warnings(action="ignore"):  # they are about styles
                typed, values = (
                    {s.title: self._read(s) for s in book.worksheets if s.sheet_state == "visible"}
                    for book in (load_workbook(self._stream, True, data_only=o) for o in (0, 1))
                )
        except (zipfile.BadZipFile, KeyError, OSError, SyntaxError) as error:
            raise NumeracyError(f"{self.path} cannot be read as an xlsx file: {error}") from error
        return {title: list(zip(typed[title], values[title], strict=True)) for title in typed}

    @property
    def _stream(self) -> io.BytesIO:
        return io.BytesIO(self.raw)

    def _read(self, sheet: Any) -> list[Cells]:
        sheet.reset_dimensions()  # some programs state them wrongly
        rows, count = [], 0
        for row in sheet.iter_rows(values_only=True):
            rows.append(tuple(row))
            self._check_size(0, count := count + len(row))
        return rows


def _meant(column: str, typed: Any, value: Any) -> Any:
    """A formula's value, but for an equation such as =5+3, which a spreadsheet has worked out."""
    is_equation = column in _EQUATIONS and _ARITHMETIC.fullmatch(str(typed))
    return typed if is_equation or value is None else value


def _as_written(value: Any) -> Any:
    """A number as text, with the 15 digits that a spreadsheet shows, so that 0.1 + 0.2 is 0.3."""
    if isinstance(value, float):
        is_whole = value.is_integer()
        return None if math.isnan(value) else str(int(value)) if is_whole else f"{value:.15g}"
    return str(value) if isinstance(value, int) else value
