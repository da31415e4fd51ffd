"""The rows of a user's CSV, TSV, JSON or JSON lines file, each with its line."""

import csv
import hashlib
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from numeracy.data.columns import is_header, with_our_names
from numeracy.errors import NumeracyError

MOST_BYTES = 100_000_000
TITLE_ROWS = 30
NOT_UTF8 = "this is not UTF-8 text. Save it as CSV or JSON in UTF-8."
_FAULTS_SHOWN = 10
# Numbers stay text, so that 0.1 is exact and the id 007 keeps its zeros.
_JSON = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)
_BETWEEN = re.compile(r"[\s,]*")
# A cell of numbers and signs alone, as a spreadsheet writes one, perhaps with a short unit.
_NUMERIC = re.compile(r"(?:[A-Za-z] ?=)?[\W\d]*(?:[A-Za-z]{1,5})?")
_DECIMAL_COMMA = re.compile(r"(?<![\d,])(?:\d+,(?:\d\d?|\d{4,})|(?:0|\d{4,}),\d+)(?![\d,])")
_EITHER_COMMA = re.compile(r"(?<![\d,.])\d{1,3},\d{3}(?![\d,]|\.\d)")
_DECIMAL_POINT = re.compile(r"\d\.(?:\d\d?|\d{4,})(?![\d,.])|\d,\d{3}[,.]\d")

T = TypeVar("T")


def whole_characters(output: str) -> str:
    """A model's text, with the replacement mark for any half of a character that it wrote."""
    return output.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def checked_size(path: Path, most: int, read: int = 0) -> int:
    """A file's size in bytes. It refuses a file that is missing, or is larger than `most`.

    A pipe has no size, so the bytes that were `read` from it count instead.
    """
    if not path.exists() or path.is_dir():
        raise NumeracyError(f"{path} is not a file.")
    if (size := max(path.stat().st_size, read)) > most:
        raise NumeracyError(f"{path} is over the limit of {most // 10**6:,} MB. Split it.")
    return size


def read_bytes(path: Path, most: int = MOST_BYTES) -> bytes:
    checked_size(path, most)
    with path.open("rb") as stream:
        raw = stream.read(most + 1)
    checked_size(path, most, len(raw))
    return raw


class Record(NamedTuple):
    """One row of a file: its line, and its `fields` under their names in lower case."""

    line: int
    fields: dict[str, Any]
    path: Path | None = None  # if it is one of several files

    def value(self, name: str, default: object = None) -> Any:
        """A field. One that could not be read is an error, which matters only if it is used."""
        if isinstance(value := self.fields.get(name, default), NumeracyError):
            raise value
        return value

    def raw(self, name: str) -> str:
        """A field as text, unstripped. It is empty if the field is absent or null."""
        if isinstance(value := self.value(name), list | dict):
            raise NumeracyError(f"The {name} must be text or a number, not a list or an object.")
        text = "" if value is None else str(value)
        if not text.isascii() and re.search("[\ud800-\udfff]", text):
            raise NumeracyError(f"The {name} holds half of a Unicode character.")
        return text

    def text(self, name: str) -> str:
        return self.raw(name).strip()

    def required(self, name: str) -> str:
        if not (text := self.text(name)):
            raise NumeracyError(f"The {name} is missing.")
        return text


@dataclass(frozen=True)
class RecordFile:
    """A user's CSV, TSV, JSON or JSON lines file, read as records."""

    path: Path
    content: str

    @classmethod
    def open(cls, path: Path, most: int = MOST_BYTES) -> "RecordFile":
        return cls.decoded(path, read_bytes(path, most))

    @classmethod
    def decoded(cls, path: Path, raw: bytes) -> "RecordFile":
        try:
            return cls(path, re.sub("\r\n?", "\n", raw.decode("utf-8-sig")))
        except UnicodeDecodeError as error:
            line = raw.count(b"\n", 0, error.start) + 1
            raise NumeracyError(f"{path}, line {line}: {NOT_UTF8}") from error

    @property
    def checksum(self) -> str:
        return hashlib.sha256(self.content.encode()).hexdigest()

    def records(self, columns: Sequence[str]) -> Iterator[Record]:
        """Each row. A table's header is the first that has a name for the first of `columns`."""
        for record in self._records(columns):
            yield record._replace(fields=with_our_names(record.fields, columns))

    def _records(self, columns: Sequence[str]) -> Iterator[Record]:
        return self._objects() if self._is_json else self._rows(columns)

    @property
    def _may_have_commas(self) -> bool:
        return not self._is_json and bool(re.search(r"\d,\d", self.content))

    def _has_semicolons(self, columns: Sequence[str]) -> bool:
        return self._find_header(columns)[0] == ";"

    @property
    def _is_json(self) -> bool:
        return bool(re.match(r'\s*(\[\s*[\[{\]]|\{\s*["}])', self.content))

    def check_commas(self, columns: Sequence[str], column: str, unless: str = "") -> None:
        """Refuses a table in which a number of that `column` may have a decimal comma.

        Spreadsheets that write 3,75 also write semicolons between cells. In such a file even 1,250
        is ambiguous, unless another cell of the column shows that decimals have a point. A row
        with something in the column `unless` is not checked.
        """
        if not self._may_have_commas:
            return

        def cells() -> Iterator[tuple[int, str]]:
            rows = (row for row in self.records(columns) if not (unless and row.fields.get(unless)))
            return ((row.line, str(row.fields.get(column) or "").strip()) for row in rows)

        points = (_DECIMAL_POINT.search(cell) for _, cell in cells())
        is_suspect = self._has_semicolons(columns) and not any(points)
        for line, cell in cells():
            found = _DECIMAL_COMMA.search(cell) or (is_suspect and _EITHER_COMMA.search(cell))
            if found and _NUMERIC.fullmatch(cell):
                raise self.fault(
                    line,
                    f"The {column} {found[0]!r} is ambiguous, since it may have a decimal comma. "
                    "Write decimals with a point and thousands with no comma, or use JSON lines.",
                )

    def columns(self, needed: Sequence[str]) -> set[str]:
        """The names in the first record."""
        if (first := next(self.records(needed), None)) is None:
            raise NumeracyError(f"{self.path} holds no rows.")
        return set(first.fields)

    def read(self, columns: Sequence[str], convert: Callable[[Record], T]) -> list[T]:
        """Every record converted, or one error that names the first bad lines."""
        converted: list[T] = []
        self.feed(columns, lambda record: converted.append(convert(record)))
        return converted

    def feed(self, columns: Sequence[str], take: Callable[[Record], None]) -> None:
        """Gives each record to `take`. The first bad lines are named together, in one error."""
        record, faults = None, []
        for record in self.records(columns):
            try:
                take(record)
            except NumeracyError as error:
                faults.append(str(self.fault(record.line, error, record.path)))
                if len(faults) == _FAULTS_SHOWN:
                    faults.append("Later lines were not read.")
                    break
        if faults or record is None:
            raise NumeracyError("\n".join(faults) or f"{self.path} holds no rows.")

    def fault(self, line: int, cause: object, path: Path | None = None) -> NumeracyError:
        return NumeracyError(f"{path or self.path}, line {line}: {cause}")

    def _objects(self) -> Iterator[Record]:
        """The records of a JSON file.

        One decoder for an array and for JSON lines, since only it can tell an item's line.
        """
        text = self.content.rstrip()
        opening = re.match(r'\s*(\{[^\[\]{}]*?"\s*:\s*(?=\[\s*\{))?\[', text)
        if opening and opening[1] and re.search(r'(?i)"(question|view)"\s*:|\}\s*\n\{', opening[1]):
            opening = None  # a row with a list in it, not {"problems": [rows]}
        at, counted, line = opening.end() if opening else 0, 0, 1
        while (at := _BETWEEN.match(text, at).end()) < len(text):  # type: ignore[union-attr]
            line, counted = line + text.count("\n", counted, at), at
            if opening and text[at] == "]":
                if re.search(r"[{\[]" if opening[1] else r"\S", text[at + 1 :]):
                    raise self.fault(line, "More data follows the list of rows.")
                return
            record, at = self._object(text, at, line)
            yield record
        if opening:
            raise self.fault(line, "The list of rows is never closed. Was the file cut short?")

    def _object(self, text: str, at: int, line: int) -> tuple[Record, int]:
        """The record that starts at a place of some JSON, and the place of whatever comes next."""
        try:
            value, end = _JSON.raw_decode(text, at)
        except json.JSONDecodeError as error:
            where = line + text.count("\n", at, error.pos)
            raise self.fault(
                line, f"This is not valid JSON: {error.msg} (line {where})."
            ) from error
        except RecursionError:
            raise self.fault(line, "The JSON is nested too deeply.") from None
        if not isinstance(value, dict):
            raise self.fault(line, "Each row must be a JSON object.")
        fields = dict(zip(self._names(value, line), value.values(), strict=True))
        return Record(line, fields), _BETWEEN.match(text, end).end()  # type: ignore[union-attr]

    def _rows(self, columns: Sequence[str]) -> Iterator[Record]:
        separator, above = self._find_header(columns)
        # Whoever uses a cell limits its length, so the csv module's own limit is lifted.
        csv.field_size_limit(max(csv.field_size_limit(), MOST_BYTES))
        reader = csv.reader(
            islice(self._lines(), above, None),
            delimiter=separator,
            skipinitialspace=True,
            strict=True,
        )
        line, header = above + 1, None
        try:
            for cells in reader:
                if header is None:
                    header, names = cells, self._names(cells, line)
                elif any(map(str.strip, cells[len(names) :])):
                    cause = f"It has more cells than the header. Quote a text with a {separator!r}."
                    raise self.fault(line, cause)
                elif separator != "," and _holds_rows(cells, separator):
                    cause = (
                        "A quotation mark opens a cell here that takes in the rows below it. Put "
                        "that cell in quotation marks and double its own, or use JSON lines."
                    )
                    raise self.fault(line, cause)
                elif any(map(str.strip, cells)) and cells != header:
                    yield Record(line, dict(zip(names, cells, strict=False)))
                line = above + reader.line_num + 1
        except csv.Error as error:
            cause = f"A quotation mark is out of place ({error})."
            raise self.fault(line, cause) from error

    def _lines(self) -> Iterator[str]:
        return (match[0] for match in re.finditer(r"[^\n]*\n|[^\n]+", self.content))

    def _find_header(self, columns: Sequence[str]) -> tuple[str, int]:
        """The separator, and the number of lines above the header."""
        for above, line in enumerate(islice(self._lines(), TITLE_ROWS)):
            for separator in ",\t;|":
                if is_header(line.split(separator), columns):
                    return separator, above
        raise NumeracyError(
            f"{self.path} is not JSON, and none of its first {TITLE_ROWS} lines is a header with "
            f"the columns {', '.join(columns)}."
        )

    def _names(self, given: Iterable[str], line: int) -> list[str]:
        names = [name.strip().lower() for name in given]
        named = [name for name in names if name]
        if len(set(named)) < len(named):
            twice = next(name for name in named if named.count(name) > 1)
            raise self.fault(line, f"There are two columns called {twice!r}.")
        return names


def _holds_rows(cells: list[str], separator: str) -> bool:
    """Whether a row of several lines would be as good a table if its quotation marks were text."""
    lines = [line for line in separator.join(cells).split("\n") if line.strip()]
    widths = {line.count(separator) for line in lines}
    return len(lines) > 1 and len(widths) == 1 and not any(n[0] == separator for n in lines[1:])
