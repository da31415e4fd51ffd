"""Items as a group of lm-evaluation-harness tasks, one for each view."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable
from importlib.resources import files
from pathlib import Path
from typing import BinaryIO

from numeracy.data.views import VIEWS, Item
from numeracy.errors import check_count
from numeracy.fermat.export import FIELDS, as_row
from numeracy.files import LONGEST_LINE, Recogniser, check_output, replacing, rows_with
from numeracy.first_release import without_strict_metric
from numeracy.models.protocol import MOST_TOKENS, filled, template_of

GROUP = "numeracy"

_TASK = """\
task: {task}
task_alias: {alias}
custom_dataset: !function numeracy_task.load
dataset_kwargs:
  file: {task}.jsonl
test_split: test
output_type: generate_until
doc_to_text: prompt
doc_to_target: answer
process_results: !function numeracy_task.process_results
generation_kwargs:
  until: []
  do_sample: false
  max_gen_toks: {max_tokens}
metric_list:
  - metric: exact_match
    aggregation: mean
    higher_is_better: true
  - metric: strict
    aggregation: mean
    higher_is_better: true
metadata:
  version: 1
"""
_GROUP = """\
group: {group}
task: {tasks}
aggregate_metric_list:
  - metric: exact_match
    weight_by_size: true
  - metric: strict
    weight_by_size: true
metadata:
  version: 1
"""


# The strict scorer's modules. The folder gets a copy of them, so that it does not need numeracy.
_SCORER = (
    "errors",
    *("numbers/reading", "numbers/words", "numbers/writing"),
    *("scoring/answers", "scoring/markup", "scoring/scorers"),
)
_COPY = "numeracy_scorer"
_COPIED = "# Copied by numeracy export, which replaces it.\n"


def task_name(view: str) -> str:
    return f"{GROUP}_" + re.sub(r"\W+", "_", view.lower().replace("+", "plus"))


def write_task(
    folder: Path, items: Iterable[Item], prompt: str, max_tokens: int, source: str | None = None
) -> None:
    """Writes items as a folder of lm-evaluation-harness tasks.

    The folder can be moved, and runs without numeracy. Of what an earlier export left there, only
    what is asked for now remains. `source` is the file that the items come from.
    """
    template = template_of(prompt)
    check_count("The token limit", max_tokens, MOST_TOKENS)
    texts = _code()
    ours: dict[str, Recogniser] = {name: _starts_as(text) for name, text in texts.items()}
    ours[f"{GROUP}.yaml"] = _made_from(_GROUP)
    for task in map(task_name, VIEWS):
        ours |= {f"{task}.yaml": _made_from(_TASK), f"{task}.jsonl": rows_with([*FIELDS, "prompt"])}
    for name, is_ours in ours.items():
        check_output(folder / name, is_ours, source)

    rows = defaultdict(list)
    for item in items:
        asked = filled(template, item.question)
        rows[item.view].append(json.dumps(as_row(item) | {"prompt": asked}) + "\n")
    tasks = {task_name(view): view for view in VIEWS if view in rows}
    texts[f"{GROUP}.yaml"] = _GROUP.format(group=GROUP, tasks=json.dumps(list(tasks)))
    for task, view in tasks.items():
        texts[f"{task}.jsonl"] = "".join(rows[view])
        texts[f"{task}.yaml"] = _TASK.format(task=task, alias=view, max_tokens=max_tokens)
    for name, text in texts.items():
        with replacing(folder / name) as stream:
            stream.write(text.encode())
    for name in ours.keys() - texts.keys():
        (folder / name).unlink(missing_ok=True)


def _code() -> dict[str, str]:
    texts = {"numeracy_task.py": files(__package__).joinpath("harness_task.py").read_text("utf-8")}
    for module in _SCORER:
        source = files("numeracy").joinpath(f"{module}.py").read_text("utf-8")
        texts[f"{_COPY}/{module}.py"] = _COPIED + source.replace("from numeracy.", f"from {_COPY}.")
    return texts


def _starts_as(text: str) -> Recogniser:
    first = text.encode().splitlines(keepends=True)[0]
    return lambda stream: stream.read(len(first)) == first


def _made_from(template: str) -> Recogniser:
    """Recognises a file that was made by filling the template with any values."""
    pattern = ".*".join(map(re.escape, re.split(r"\{\w+\}", without_strict_metric(template))))

    def recognise(stream: BinaryIO) -> bool:
        text = stream.read(LONGEST_LINE).decode(errors="replace")
        return bool(re.fullmatch(pattern, without_strict_metric(text)))

    return recognise
