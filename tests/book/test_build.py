import re
import shutil

import jupytext
import nbformat
import pytest
import transformers
from typer.testing import CliRunner

from numeracy import NumeracyError
from numeracy.book.build import build, check_pair
from numeracy.cli import app
from numeracy.models.catalogue import FLAN_BASE
from numeracy.runs.store import Store


def test_each_notebook_is_in_step_with_its_script_and_has_no_outputs(root):
    scripts = sorted(root.glob("notebooks/*.py"))
    assert [check_pair(script) for script in scripts] == sorted(root.glob("notebooks/*.ipynb"))
    for script in scripts:
        notebook = nbformat.read(script.with_suffix(".ipynb"), 4)
        assert notebook.metadata.kernelspec.name == "python3"
        assert sum("parameters" in cell.metadata.get("tags", []) for cell in notebook.cells) == 1
        assert not any(cell.get("outputs") for cell in notebook.cells)


@pytest.fixture
def small_book(root, tmp_path):
    """A book of one notebook, whose only cell the test writes."""
    shutil.copy(root / "_config.yml", tmp_path)
    for folder in ("book", "docs", "notebooks"):
        (tmp_path / folder).mkdir()
    (tmp_path / "book/_toc.yml").write_text("format: jb-book\nroot: notebooks/only\n")

    def write(cell):
        notebook = jupytext.reads(f"# %% [markdown]\n# # Title\n\n{cell}\n", "py:percent")
        notebook.metadata.kernelspec = {
            "name": "python3",
            "display_name": "3",
            "language": "python",
        }
        for suffix in ("py", "ipynb"):
            jupytext.write(notebook, tmp_path / f"notebooks/only.{suffix}")
        return tmp_path

    return write


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("# %%\n1 / 0", "only.ipynb failed with ZeroDivisionError"),
        ("# %% [markdown]\n# [a link](nowhere.md)", "(?s)Jupyter Book failed.*nowhere"),
    ],
    ids=["a failing cell", "a Sphinx warning"],
)
@pytest.mark.slow
def test_a_fault_fails_the_build(small_book, tmp_path, cell, message):
    with pytest.raises(NumeracyError, match=message):
        build(small_book(cell), {}, tmp_path / "out")
    assert not (tmp_path / "out/html").exists()


def test_an_edit_to_one_twin_fails_the_build(small_book, tmp_path):
    script = small_book("# %%\n1 + 1") / "notebooks/only.py"
    script.write_text(script.read_text().replace("1 + 1", "2 + 2"))
    with pytest.raises(NumeracyError, match="out of step"):
        build(tmp_path, {}, tmp_path / "out")


@pytest.fixture
def fresh(root, tmp_path):
    for name in ("book", "docs", "notebooks", "results"):
        shutil.copytree(root / name, tmp_path / name)
    shutil.copy(root / "_config.yml", tmp_path)
    return tmp_path


@pytest.mark.slow
def test_the_smoke_book_is_computed_afresh_beside_the_recorded_runs(
    fresh, run, flan, data, monkeypatch
):
    shutil.rmtree(fresh / "results")
    done = run("numeracy", "book", "--profile", "smoke", "--rerun", cwd=fresh)
    assert done.returncode == 0, done.stderr
    assert not (fresh / "results").exists()
    assert Store(fresh / "runs/smoke").find(model=flan, method="talk", profile="smoke")
    for page in [fresh / "_build/html/index.html", *fresh.glob("_build/html/notebooks/*.html")]:
        assert "figures mean nothing" in page.read_text(encoding="utf-8")
    assert 'td class="supported"' not in (fresh / "_build/html/index.html").read_text("utf-8")

    # Each chapter's own command then finds its runs. The recipe's test below builds such a book.
    monkeypatch.chdir(fresh)
    monkeypatch.setattr("numeracy.book.command._built", lambda given, out: given["add"])
    pages = "".join(page.read_text("utf-8") for page in fresh.glob("_build/html/notebooks/*.html"))
    commands = re.findall(r"<pre>numeracy (book .*?)</pre>", pages)
    assert len(commands) == 12
    for command in commands:
        done = CliRunner().invoke(app, [*command.split(), "--profile", "smoke"])
        assert done.exit_code == 0 and "runs/smoke" in done.stdout, done.exception
    for notebook in re.findall(r"<pre>papermill (\S+) out.ipynb -p profile smoke</pre>", pages):
        assert (fresh / notebook).is_file()


@pytest.mark.slow
def test_papermill_runs_a_notebook_on_a_model_of_ones_own(fresh, run, checkpoint, data):
    """A real tokeniser on small random weights, which test plumbing alone."""
    name, model = checkpoint("distilbert/distilgpt2").name, fresh / "mine"
    config = transformers.AutoConfig.from_pretrained(name, n_layer=1, n_head=2, n_embd=16)
    transformers.set_seed(0)
    transformers.AutoModelForCausalLM.from_config(config).save_pretrained(model)
    transformers.AutoTokenizer.from_pretrained(name).save_pretrained(model)
    arguments = ["notebooks/fermat_zero_shot.ipynb", "out.ipynb", "-p", "profile", "smoke"]
    done = run("papermill", *arguments, "-p", "model", model, cwd=fresh)
    assert done.returncode == 0, done.stderr
    assert f">{model}<" in (fresh / "out.ipynb").read_text(encoding="utf-8")


def test_papermill_fails_on_a_misspelt_parameter(fresh, run):
    arguments = ["notebooks/fermat_zero_shot.ipynb", "out.ipynb", "-p", "modle", "x"]
    done = run("papermill", *arguments, cwd=fresh)
    assert done.returncode == 1
    assert "Unknown parameter 'modle'. Did you mean 'model'?" in done.stderr


@pytest.mark.slow
def test_a_notebook_cannot_use_a_variable_of_the_one_before(small_book, tmp_path):
    root = small_book("# %%\nleft = 1")
    for suffix in ("py", "ipynb"):
        (root / f"notebooks/only.{suffix}").rename(root / f"notebooks/first.{suffix}")
    with pytest.raises(NumeracyError, match=r"only\.ipynb failed with NameError"):
        build(small_book("# %%\nleft"), {}, tmp_path / "out")


@pytest.mark.slow
def test_the_manuals_recipe_regenerates_a_table_and_shows_it_in_the_book(
    root, fresh, run, flan, data
):
    """Its very commands, but with the smoke profile and the model which that has."""
    recipe = (root / "docs/rerunning.md").read_text("utf-8").partition("## Regenerate one table")[2]
    commands = re.findall(r"(?m)^numeracy (.*?)(?: +#.*)?$", recipe.split("```")[1])
    assert len(commands) == 3
    for command in commands:
        smaller = command.replace("profile gpu", "profile smoke").replace(FLAN_BASE, flan)
        done = run("numeracy", *smaller.split(), cwd=fresh)
        assert done.returncode == 0, done.stdout + done.stderr
    assert {r.experiment for r in Store(fresh / "runs/smoke").runs()} == {"fine_tuned", "zero_shot"}
    page = (fresh / "_build/html/notebooks/fine_tuning.html").read_text("utf-8")
    assert "FLAN small (yours, smoke)" in page and "shows the cpu profile" in page
