"""Opening a user's file of rows, which may be an Excel workbook or Parquet as well as text."""

import hashlib
import io
import re
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, TextIO
from warnings import catch_warnings

from numeracy.data.cells import as_text, shown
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
                pairs = zip(names, map(as_text, cells), strict=True)
                yield Record(line, {name: _named(f"The {name}", cell) for name, cell in pairs})
        except (pyarrow.ArrowException, OSError) as error:
            raise NumeracyError(f"{self.path} cannot be read as Parquet: {error}") from error


def _cells_of(batch: Any) -> Iterator[Cells]:
    """A float32 is read as its shortest text, since as a Python float its 0.1 is not 0.1."""
    columns = (c.cast("string").cast("double") if c.type == "float" else c for c in batch.columns)
    return zip(*(column.to_pylist() for column in columns), strict=True)


class Workbook(_Typed):
    """An xlsx file, of which just one sheet may hold a table. A row's line is its number."""

    def _records(self, columns: Sequence[str]) -> Iterator[Record]:
        headers = {
            title: found[0]
            for title, rows in self._sheets.items()
            if (found := [i for i, r in enumerate(rows[:TITLE_ROWS]) if is_header(r, columns)])
        }
        if len(headers) != 1:
            cause = f"the sheets {', '.join(headers)} each have" if headers else "no sheet has"
            raise NumeracyError(
                f"In {self.path}, {cause} a header with the columns {', '.join(columns)}. Just one "
                "should."
            )
        ((title, above),) = headers.items()
        for other in (name for name in self._sheets if name != title):
            for line, row in enumerate(self._sheets[other], 1):
                if _filled(row) > 1:
                    raise NumeracyError(
                        f"In {self.path}, the sheet {other} has a table (row {line}) with no such "
                        f"header as {title}. Move its rows there, or hide or delete that sheet."
                    )
        header, *rows = self._sheets[title][above:]
        names = self._names(["" if cell is None else str(cell) for cell in header], above + 1)
        for line, row in enumerate(rows, above + 2):
            if _filled(row) and row != header:
                cells = {name: _meant(name, cell) for name, cell in zip(names, row, strict=False)}
                yield Record(line, dict.fromkeys(names) | cells)

    @cached_property
    def _sheets(self) -> dict[str, list[Cells]]:
        """The rows of each visible sheet."""
        from openpyxl import load_workbook

        try:
            packed = zipfile.ZipFile(io.BytesIO(self.raw))
            self._check_size(sum(part.file_size for part in packed.infolist()))
            # A library that cannot calculate may store 0 for each formula, and asks for this.
            is_uncalculated = b'fullCalcOnLoad="1"' in packed.read("xl/workbook.xml")
            with catch_warnings(action="ignore"):  # they are about styles
                books = [load_workbook(io.BytesIO(self.raw), True, data_only=o) for o in (0, 1)]
                return {
                    typed.title: list(self._read(typed, values, is_uncalculated))
                    for typed, values in zip(*(book.worksheets for book in books), strict=True)
                    if typed.sheet_state == "visible"
                }
        except (zipfile.BadZipFile, LookupError, OSError, SyntaxError) as error:
            raise NumeracyError(f"{self.path} cannot be read as an xlsx file: {error}") from error

    def _read(self, typed: Any, values: Any, is_uncalculated: bool) -> Iterator[Cells]:
        """A sheet's rows, from a copy with its formulas and a copy with their values."""
        count = 0
        for sheet in (typed, values):
            sheet.reset_dimensions()  # some programs state them wrongly
        for rows in zip(typed.rows, values.rows, strict=True):
            self._check_size(0, count := count + len(rows[0]))
            yield tuple(_cell(*cells, is_uncalculated) for cells in zip(*rows, strict=True))


class _Sum(NamedTuple):
    """A formula such as =5+3, which is an equation in the column of equations."""

    formula: str
    result: Any


def _cell(typed: Any, cell: Any, is_uncalculated: bool) -> Any:
    """What a cell shows, or the error that names it."""
    if typed.value is None:
        return None
    is_blank = cell.value is None or (is_uncalculated and cell.value == 0)
    if cell.data_type == "e":
        text = NumeracyError(f"shows the error {cell.value}.")
    elif (typed.data_type, cell.data_type) == ("f", "n") and is_blank:
        text = NumeracyError(
            "has a formula that was never calculated. Recalculate the file in a spreadsheet "
            "program and save it, or store the cell as text."
        )
    else:
        text = shown(cell.value, cell.number_format)
    text = _named(f"Cell {typed.coordinate}", text)
    return _Sum(typed.value, text) if _ARITHMETIC.fullmatch(str(typed.value)) else text


def _meant(column: str, cell: Any) -> Any:
    if isinstance(cell, _Sum):
        return cell.formula if column in _EQUATIONS else cell.result
    return cell


def _named(name: str, cell: Any) -> Any:
    return NumeracyError(f"{name} {cell}") if isinstance(cell, NumeracyError) else cell


def _filled(row: Cells) -> int:
    return sum(bool(str(cell or "").strip()) for cell in row)
