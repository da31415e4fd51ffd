import shutil

import jupytext
import nbformat
import pytest

from numeracy import NumeracyError
from numeracy.report.book import build, check_pair
from numeracy.runs.store import Store

SCRIPT = "<script>document.title = 'run'</script> costs $5 or $6"


def test_each_notebook_is_in_step_with_its_script_and_has_no_outputs(root):
    scripts = sorted(root.glob("notebooks/*.py"))
    assert [check_pair(script) for script in scripts] == sorted(root.glob("notebooks/*.ipynb"))
    for script in scripts:
        notebook = nbformat.read(script.with_suffix(".ipynb"), 4)
        assert notebook.metadata.kernelspec.name == "python3"
        assert sum("parameters" in cell.metadata.get("tags", []) for cell in notebook.cells) == 1
        assert not any(cell.get("outputs") for cell in notebook.cells)


def checkout(root, target):
    for name in ("book", "docs", "notebooks", "results"):
        shutil.copytree(root / name, target / name)
    shutil.copy(root / "_config.yml", target)
    return target


@pytest.fixture(scope="module")
def book(root, run, bare, tmp_path_factory):
    """Built with no data and no model, over an earlier build, after two results have changed.

    Like a store of the first release, it lacks an experiment.
    """
    copy = checkout(root, tmp_path_factory.mktemp("checkout"))
    (copy / "_build/html").mkdir(parents=True)
    (copy / "_build/html/stale.html").touch()
    shutil.rmtree(copy / "results/coverage")
    store = Store(copy / "results")
    scores = store.find(experiment="zero_shot", model="google/flan-t5-base", method="talk")
    scores.replace_rows([row | {"correct_fermat": row["index"] < 777} for row in scores.rows()])
    opening = store.find(experiment="opening")
    opening.replace_rows([row | {"output": SCRIPT} for row in opening.rows()])
    done = run("numeracy", "book", cwd=copy, **bare)
    assert done.returncode == 0, done.stderr
    return copy / "_build/html"


def test_a_changed_result_reaches_the_page(book):
    page = (book / "notebooks/fermat_zero_shot.html").read_text(encoding="utf-8")
    assert f">{100 * 777 / 1111:.2f}<" in page
    assert "Not run: the model hub" in page
    assert "lacks the experiment" in (book / "notebooks/your_model.html").read_text("utf-8")
    assert not (book / "stale.html").exists()


def test_no_page_names_the_folder_that_it_was_built_in(book):
    pages = [*book.rglob("*.html"), *book.rglob("*.ipynb")]
    assert len(pages) > 10
    assert not [page for page in pages if str(book.parents[1]) in page.read_text(encoding="utf-8")]


@pytest.mark.parametrize("width", [1280, 390])
def test_the_pages_work_offline_in_a_browser(book, browser, width):
    page = browser.new_page(viewport={"width": width, "height": 900}, offline=True)
    faults = []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("requestfailed", lambda request: faults.append(request.url))
    for file in [
        book / "index.html",
        *book.glob("docs/*.html"),
        *book.glob("notebooks/*.html"),
    ]:
        page.goto(file.as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= width, file.name
    page.goto((book / "notebooks/why_numeracy.html").as_uri())
    assert page.locator("td.quoted", has_text=SCRIPT).count() == 6
    assert page.title() != "run"
    assert faults == []

    # Row labels have the page's background, so they need its text colour too.
    page.evaluate("document.documentElement.dataset.theme = 'dark'")
    colour = "element => getComputedStyle(element).color"
    label, body = page.locator("th[scope=row]").first, page.locator("body")
    assert label.evaluate(colour) == body.evaluate(colour)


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
    return checkout(root, tmp_path)


def test_the_smoke_book_is_computed_afresh_beside_the_recorded_runs(fresh, run, flan, data):
    shutil.rmtree(fresh / "results")
    done = run("numeracy", "book", "--profile", "smoke", "--rerun", cwd=fresh)
    assert done.returncode == 0, done.stderr
    assert not (fresh / "results").exists()
    assert Store(fresh / "runs/smoke").find(model=flan, method="talk", profile="smoke")
    for page in fresh.glob("_build/html/notebooks/*.html"):
        assert "figures mean nothing" in page.read_text(encoding="utf-8")


def test_papermill_runs_a_notebook_on_a_model_of_ones_own(fresh, run, checkpoint, data):
    model = checkpoint("distilbert/distilgpt2").name
    arguments = ["notebooks/fermat_zero_shot.ipynb", "out.ipynb", "-p", "profile", "smoke"]
    done = run("papermill", *arguments, "-p", "model", model, cwd=fresh)
    assert done.returncode == 0, done.stderr
    assert f"{model}, a sample of 9 problems" in (fresh / "out.ipynb").read_text(encoding="utf-8")


def test_papermill_fails_on_a_misspelt_parameter(fresh, run):
    arguments = ["notebooks/fermat_zero_shot.ipynb", "out.ipynb", "-p", "modle", "x"]
    done = run("papermill", *arguments, cwd=fresh)
    assert done.returncode == 1
    assert "Unknown parameter 'modle'. Did you mean 'model'?" in done.stderr
