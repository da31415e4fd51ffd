"""The outputs that lm-evaluation-harness logs and OpenAI's batch API returns, as plain rows."""

import glob
import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from warnings import warn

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
    _check_one_model([file for file in files if file.match(_SAMPLES)], paths)
    return _Outputs(paths[0], "", tuple(open_rows(file, MOST_STREAMED) for file in files))


def _check_one_model(logs: Sequence[Path], given: Sequence[Path]) -> None:
    """lm_eval names the model in a file with the samples' date, and by default by their folder."""
    named = {log: model for log in logs if (model := _model_of(log))}
    folders = {log.parent.resolve().name: log for log in logs if log not in given}
    models = {model: log for log, model in named.items()}
    if len(found := models if len(models) > 1 or len(named) == len(logs) else folders) > 1:
        first, second, *_ = found.values()
        raise NumeracyError(
            f"{first} and {second} are logs of different models, or of different model_args. "
            "Score each model's files on their own."
        )


def _model_of(log: Path) -> str | None:
    for results in log.parent.glob(f"*_{glob.escape(log.stem.rpartition('_')[2])}.json"):
        with suppress(ValueError, KeyError, TypeError):
            config = json.loads(results.read_bytes())["config"]
            return json.dumps([config["model"], config["model_args"]], sort_keys=True)
    return None


@dataclass(frozen=True)
class _Outputs(RecordFile):
    parts: tuple[RecordFile, ...]

    def check_commas(self, columns: Sequence[str], column: str, unless: str = "") -> None:
        for part in self.parts:
            part.check_commas(COLUMNS, column, unless)

    def _records(self, columns: Sequence[str]) -> Iterator[Record]:
        model, unanswerable = None, 0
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
                        if fields.get("answer") == "None":  # as GSM-Plus has
                            unanswerable += 1
                            continue
                    model = model or fields.get("model")
                    if fields.get("model") not in (model, None, ""):
                        raise NumeracyError(
                            f"This output is of {fields['model']}, and earlier ones are of "
                            f"{model}. Score each model's rows on their own."
                        )
                except NumeracyError as error:
                    raise part.fault(line, error) from None
                yield Record(line, fields, part.path)
        if unanswerable:
            warn(f"Samples left out, since their target is None: {unanswerable:,}.", stacklevel=1)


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
    while isinstance(output, list) and output:
        output = output[0]
    if not isinstance(doc, dict) or not _is_generated(fields):
        raise NumeracyError("Only a task whose output_type is generate_until can be scored.")
    if "view" in doc:
        return doc | {"output": output}
    doc = {name.lower(): doc[name] for name in doc}
    doc = doc if "question" in doc else with_our_names(doc, ("question", "answer"))
    question = " ".join(filter(None, map(Record(0, doc).text, ("body", "question"))))
    answer = str(fields.get("target", doc.get("answer", ""))).rpartition("####")[2].strip()
    asked = {"id": fields.get("doc_id"), "view": "Original", "question": question, "equation": ""}
    return asked | {"answer": answer, "output": output}


def _is_generated(sample: dict[str, Any]) -> bool:
    """Whether a sample holds text. A log-likelihood is logged as text too, but its request has no
    generation settings, and it mostly comes in a pair with whether it was the greedy one."""
    match sample:
        case {"arguments": {"gen_args_0": dict(request)}}:
            return isinstance(request.get("arg_1"), dict)
        case {"resps": [[str(), *_] | str()]}:
            return True
    return False
