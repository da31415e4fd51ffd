"""The notebooks' own code, run in this process."""

import ast
import re
import shutil
from pathlib import Path

import jupytext
import pytest
import scipy.stats

import numeracy
from numeracy.experiments import CHAPTERS, EXPERIMENTS

SCRIPTS = sorted(Path(__file__).parents[2].glob("notebooks/*.py"))


def execute(script, **parameters):
    """Gives the notebook's variables, and the HTML of its cells' outputs."""
    names, outputs = {}, []
    for cell in (cell for cell in jupytext.read(script).cells if cell.cell_type == "code"):
        *body, last = ast.parse(cell.source).body
        if "parameters" in cell.metadata.get("tags", []):
            exec(cell.source, names)
            names |= parameters
        else:
            exec(compile(ast.Module(body, []), script, "exec"), names)
            outputs.append(eval(ast.unparse(last), names)._repr_html_())
    return names, outputs


@pytest.fixture(scope="module")
def no_runs(root, tmp_path_factory):
    store = tmp_path_factory.mktemp("runs")
    shutil.copytree(root / "results/not_run", store / "not_run")
    return store


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.stem)
def test_a_notebook_uses_only_public_names_and_bears_the_lack_of_every_run(script, no_runs):
    code = "\n".join(c.source for c in jupytext.read(script).cells if c.cell_type == "code")
    assert "from numeracy" not in code
    assert set(re.findall(r"numeracy\.(\w+)", code)) <= set(numeracy.__all__)
    names, outputs = execute(script, store=no_runs)
    if script.stem not in ("index", "coverage", "own_method"):  # which have no runs of their own
        assert names["runs"].experiments == CHAPTERS[script.stem]
    (banner,) = (output for output in outputs if "This page shows the cpu profile" in output)
    assert "It has not been computed yet" in banner
    assert any("not run" in output.lower() for output in outputs if output != banner)


def test_a_chapter_that_does_not_train_the_chosen_model_shows_what_needs_none(root):
    _, outputs = execute(root / "notebooks/pretraining.py", model="miniature")
    assert "inp_splits" in outputs[-2] and "Not run" in outputs[-3]


@pytest.mark.parametrize(
    "name", sorted({c.chapter for e in EXPERIMENTS.values() for c in e.claims})
)
def test_a_chapter_that_tests_a_claim_opens_with_its_finding_and_a_picture(root, name):
    cells = jupytext.read(root / f"notebooks/{name}.py").cells
    assert cells[2].source.endswith("runs.show_findings()")
    assert re.search(r"numeracy\.(forest|plot)\(", cells[3].source)
    headings = [h for c in cells for h in re.findall("(?m)^## (.*)", c.source)]
    assert headings[0] == "The idea"
    assert headings[-4:] == ["What it means", "More detail", "Provenance", "Run it yourself"]


def test_a_reported_change_is_judged_as_mcnemar_would_judge_its_counts(root, no_runs):
    names, _ = execute(root / "notebooks/digit_aggregation.py", store=no_runs)
    # 100 items right in both runs, 50 in the first alone, and 80 in the second alone.
    first, second = ([1] * 100 + [a] * 50 + [1 - a] * 80 + [0] * 881 for a in (1, 0))
    correlation = scipy.stats.pearsonr(first, second).statistic
    z = names["z_score"](100 * 150 / 1111, 100 * 30 / 1111, correlation)
    assert z == pytest.approx(30 / 130**0.5)
    assert names["least"]["from 15%"]["best case"] == pytest.approx(100 * 4 / 1111)


def test_denominators_are_told_apart(root, no_runs):
    names, _ = execute(root / "notebooks/fermat_audit.py", store=no_runs)
    by_611, by_1111 = (fits.groupby("table").all() for fits in names["fits"].values())
    assert dict(by_611) == {"fine-tuned models": True, "digit aggregation": False}
    assert dict(by_1111) == {"fine-tuned models": False, "digit aggregation": True}


@pytest.mark.parametrize("name", ["fine_tuning", "pretraining"])
def test_added_runs_change_no_recorded_figure(root, name, tmp_path):
    """The recorded runs are added to themselves, so each cell must come once or twice."""
    for folder in ("fine_tuned", "pretraining"):
        shutil.copytree(root / "results" / folder, tmp_path / folder)
    (_, before), (_, after) = (
        execute(root / f"notebooks/{name}.py", add=a) for a in (None, tmp_path)
    )
    assert "(yours, cpu)" in after[2]
    for old, new in zip(before, after, strict=True):
        figures = (set(re.findall(r">([-+\u2212]?\d+\.\d+)\*?<", page)) for page in (old, new))
        assert next(figures) <= next(figures)
