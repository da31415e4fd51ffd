"""Items as a group of lm-evaluation-harness tasks, one for each view."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable
from importlib.resources import files
from pathlib import Path

from numeracy.data.views import VIEWS, Item
from numeracy.errors import check_count
from numeracy.fermat.export import as_row
from numeracy.files import check_not_input, check_output, replacing
from numeracy.models.protocol import MOST_TOKENS, TALK_TOKENS, filled, template_of

GROUP = "numeracy"

_TASK = """\
task: {task}
task_alias: {alias}
class: !function numeracy_task.Task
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
  repetition_penalty: 1.0
  max_gen_toks: {max_tokens}
metric_list:
  - metric: exact_match
    aggregation: mean
    higher_is_better: true
  - metric: strict
    aggregation: mean
    higher_is_better: true
metadata:
  version: 2
  as_talk: {as_talk}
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
  version: 2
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
    as_talk = (prompt, max_tokens) == ("none", TALK_TOKENS)
    texts, rows = _code(), defaultdict(list)
    for item in items:
        asked = filled(template, item.question)
        rows[item.view].append(json.dumps(as_row(item) | {"prompt": asked}) + "\n")
    tasks = {task_name(view): view for view in VIEWS if view in rows}
    texts[f"{GROUP}.yaml"] = _GROUP.format(group=GROUP, tasks=json.dumps(list(tasks)))
    for task, view in tasks.items():
        texts[f"{task}.jsonl"] = "".join(rows[view])
        texts[f"{task}.yaml"] = _TASK.format(
            task=task, alias=view, max_tokens=max_tokens, as_talk=json.dumps(as_talk)
        )
    every_view = (f"{task_name(view)}.{ending}" for view in VIEWS for ending in ("yaml", "jsonl"))
    unwanted = [name for name in every_view if name not in texts]
    for name in (*texts, *unwanted):
        check_not_input(file := folder / name, source)
        if file.exists() and file.read_bytes() != texts.get(name, "").encode():
            check_output(file, "task")
    for name, text in texts.items():
        with replacing(folder / name, "task") as stream:
            stream.write(text.encode())
    for name in unwanted:
        (folder / name).unlink(missing_ok=True)


def _code() -> dict[str, str]:
    texts = {"numeracy_task.py": files(__package__).joinpath("harness_task.py").read_text("utf-8")}
    for module in _SCORER:
        source = files("numeracy").joinpath(f"{module}.py").read_text("utf-8")
        texts[f"{_COPY}/{module}.py"] = _COPIED + source.replace("from numeracy.", f"from {_COPY}.")
    return texts
