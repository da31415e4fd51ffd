import json
import re
import subprocess
import sys

from hypothesis import given
from hypothesis import strategies as st

from numeracy import is_correct
from numeracy.export.harness import task_name
from numeracy.export.harness_task import process_results
from numeracy.runs.store import Store

VIEWS = ["Original", "1000+ space"]


@given(st.text("0123 ,.-\nx", max_size=6), st.sampled_from(["0", "1", "2", "12", "0.2", "1/3"]))
def test_the_tasks_scorer_is_the_authors(output, gold):
    found = process_results({"answer": gold}, [output])
    assert found == {"exact_match": is_correct(output, gold, "fermat")}


def test_lm_eval_runs_the_manuals_example_and_agrees_with_the_recorded_run(
    root, run, flan, tmp_path
):
    arguments = ["builtin", "--prompt", "flan", "--limit", "36", "--views", *VIEWS]
    assert run("numeracy", "export", *arguments, "--out", tmp_path / "first").returncode == 0
    (tmp_path / "first").rename(tmp_path / "tasks")
    (example,) = re.findall(r"```python\n(.*?)```", (root / "docs/harness.md").read_text(), re.S)
    keep = "\nimport json\njson.dump(results['samples'], open('samples.json', 'w'), default=str)"
    subprocess.run([sys.executable, "-c", example + keep], cwd=tmp_path, check=True)

    samples = json.loads((tmp_path / "samples.json").read_text())
    stored = Store(root / "results").runs()
    (recorded,) = (
        run
        for run in stored
        if run.matches({"model": flan}) and run.manifest["settings"].get("problems") == "builtin"
    )
    ours = {(row["index"], task_name(row["view"])): row for row in recorded.rows()}
    pairs = [(s, ours[s["doc"]["id"], task]) for task, found in samples.items() for s in found]
    assert len(pairs) == 72
    assert any(row["correct_fermat"] for _, row in pairs)
    for sample, row in pairs:
        assert sample["filtered_resps"][0].strip() == row["output"].strip()
        assert sample["exact_match"] == row["correct_fermat"]
