"""The outputs that lm-evaluation-harness logs and OpenAI's batch API returns, as plain rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numeracy.data.columns import with_our_names
from numeracy.data.records import Record, RecordFile
from numeracy.data.tables import MOST_STREAMED, open_rows
from numeracy.data.views import Item
from numeracy.errors import NumeracyError
from numeracy.models.completions import Failure, reply_of

COLUMNS = ("output", "id", "view")
# The field in which a row has the `digest` of the item that it answers.
HASH = "item hash"
# The field in which a row of a batch has its whole `Reply`.
REPLY = "batch reply"
_SAMPLES = "samples_*.jsonl"


def request_id(item: Item) -> str:
    """The `custom_id` of an item's request. Its hash proves which question was asked."""
    return f"{item.id}|{item.view}|{item.digest}"


def open_outputs(paths: Sequence[Path]) -> RecordFile:
    """Some files of outputs as one. A folder stands for the lm_eval samples that it holds."""
    files = []
    for path in paths:
        if not (found := sorted(path.rglob(_SAMPLES)) if path.is_dir() else [path]):
            raise NumeracyError(f"{path} holds no {_SAMPLES}. Give lm_eval --log_samples.")
        files += found
    return _Outputs(paths[0], "", tuple(open_rows(file, MOST_STREAMED) for file in files))


@dataclass(frozen=True)
class _Outputs(RecordFile):
    parts: tuple[RecordFile, ...]

    def check_commas(self, columns: Sequence[str], column: str, unless: str = "") -> None:
        for part in self.parts:
            part.check_commas(COLUMNS, column, unless)

    def _records(self, columns: Sequence[str]) -> Iterator[Record]:
        for part in self.parts:
            first_filter = None  # lm_eval logs an output once for each of its task's filters
            for line, fields, _ in part.records(COLUMNS):
                try:
                    if "custom_id" in fields:
                        fields = _of_batch(fields)
                    elif {"doc", "resps"} <= fields.keys():
                        first_filter = first_filter or fields.get("filter")
                        if fields.get("filter") != first_filter:
                            continue
                        fields = _of_harness(fields)
                except NumeracyError as error:
                    raise part.fault(line, error) from None
                yield Record(line, fields, part.path)


def _of_batch(fields: dict[str, Any]) -> dict[str, Any]:
    """A request that `failed` has no reply from the model, so it is no wrong answer."""
    if "body" in fields:
        raise NumeracyError("This is a request. Give the file that the batch returned.")
    if len(parts := str(fields["custom_id"]).rsplit("|", 2)) != 3:
        raise NumeracyError("The custom_id is not one that numeracy views --batch wrote.")
    row, response = dict(zip(("id", "view", HASH), parts, strict=True)), fields.get("response")
    if fields.get("error") or not isinstance(response, dict):
        return row | {"output": "", "failed": str(fields.get("error"))}
    try:
        status = str(response.get("status_code", 200))
        reply = reply_of(int(status) if status.isdecimal() else 0, response.get("body"))
    except Failure as failure:
        return row | {"output": "", "failed": str(failure)}
    return row | {"output": reply.text, "truncated": reply.cut_off, REPLY: reply}


def _of_harness(fields: dict[str, Any]) -> dict[str, Any]:
    """The raw output, before any filter. A task that is not ours has only the view Original."""
    doc, output = fields["doc"], fields["resps"]
    if not isinstance(doc, dict) or not isinstance(output, list) or len(output) != 1:
        raise NumeracyError("Only a task whose output_type is generate_until can be scored.")
    output = output[0][0] if isinstance(output[0], list) and output[0] else output[0]
    if "view" in doc:
        return doc | {"output": output}
    doc = with_our_names({name.lower(): doc[name] for name in doc}, ("question", "answer"))
    question = " ".join(str(doc[part]).strip() for part in ("body", "question") if doc.get(part))
    answer = str(doc.get("answer", fields.get("target"))).rpartition("####")[2]
    asked = {"id": fields.get("doc_id"), "view": "Original", "question": question, "equation": ""}
    return asked | {"answer": answer, "output": output}
