"""Items as a group of lm-evaluation-harness tasks, one for each view."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable
from importlib.resources import files
from pathlib import Path

from numeracy.data.views import VIEWS, Item
from numeracy.errors import check_count
from numeracy.export.views_file import as_row
from numeracy.fermat.prompts import PROMPTS, check_prompt
from numeracy.files import write_lines
from numeracy.runs.zero_shot import MOST_TOKENS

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
metadata:
  version: 1
"""
_GROUP = """\
group: {group}
task: {tasks}
aggregate_metric_list:
  - metric: exact_match
    weight_by_size: true
metadata:
  version: 1
"""


def task_name(view: str) -> str:
    return f"{GROUP}_" + re.sub(r"\W+", "_", view.lower().replace("+", "plus"))


def write_task(folder: Path, items: Iterable[Item], prompt: str, max_tokens: int) -> None:
    """The folder can be moved, and needs only lm_eval to run."""
    check_prompt(prompt)
    check_count("The token limit", max_tokens, MOST_TOKENS)
    rows = defaultdict(list)
    for item in items:
        asked = PROMPTS[prompt].format(question=item.question)
        rows[item.view].append(as_row(item) | {"prompt": asked})
    tasks = {task_name(view): view for view in VIEWS if view in rows}
    texts = {
        f"{GROUP}.yaml": _GROUP.format(group=GROUP, tasks=json.dumps(list(tasks))),
        "numeracy_task.py": files(__package__).joinpath("harness_task.py").read_text("utf-8"),
    }
    for task, view in tasks.items():
        write_lines(folder / f"{task}.jsonl", rows[view])
        texts[f"{task}.yaml"] = _TASK.format(task=task, alias=view, max_tokens=max_tokens)
    for name, text in texts.items():
        (folder / name).write_text(text, encoding="utf-8")
