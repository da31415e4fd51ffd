"""The recorded book, in a real browser with the network off."""

import base64
import csv
import io
import re
import shutil
from html import unescape
from urllib.parse import unquote, urlsplit

import numpy as np
import pytest

import numeracy
from numeracy.book.site import replace_site
from numeracy.digits.methods import METHODS
from numeracy.digits.numerals import Numerals
from numeracy.digits.weights import COEFFICIENTS
from numeracy.experiments.knn import TITLES
from numeracy.models.catalogue import model_title
from numeracy.runs.store import Store

pytestmark = pytest.mark.slow

SCRIPT = "</script><script>document.title = 'run'</script> costs $5 or $6"


@pytest.fixture(scope="module")
def book(install, bare, tmp_path_factory):
    """Built from the wheel with no data and no model, over an earlier build, after three results
    have changed. Like a store of the first release, it lacks an experiment.
    """
    (package, command), work = install(), tmp_path_factory.mktemp("work")
    (work / "earlier").mkdir()
    (work / "earlier/stale.html").touch()
    (work / "_build").mkdir()
    replace_site(work / "_build/html", work / "earlier")
    shutil.rmtree(package / "bundled/results/coverage")
    store = Store(package / "bundled/results")
    scores = store.find(experiment="zero_shot", model="google/flan-t5-base", method="talk")
    scores.update([row | {"correct_fermat": row["index"] < 777} for row in scores.rows()])
    opening = store.find(experiment="opening")
    opening.update([row | {"output": SCRIPT} for row in opening.rows()])
    of_flan = (
        run for run in store.runs("problems") if run.manifest["model"] == "google/flan-t5-base"
    )
    own = next(run for run in of_flan if run.settings["problems"] == "builtin")
    own.update([row | {"output": SCRIPT} for row in own.rows()])
    done = command("book", cwd=work, **bare)
    assert done.returncode == 0, done.stderr
    assert [file.name for file in work.iterdir()] == ["_build"]
    return work / "_build/html"


def test_a_changed_result_reaches_the_page(book):
    page = (book / "notebooks/fermat_zero_shot.html").read_text(encoding="utf-8")
    assert f">{100 * 777 / 1111:.2f}<" in page
    assert "Not run: the model hub" in page
    assert "Not run: coverage. It has not" in (book / "notebooks/your_model.html").read_text(
        "utf-8"
    )
    assert not (book / "stale.html").exists()


def test_a_branchs_provenance_gives_the_trunk_that_it_leaves_out(book):
    page = (book / "notebooks/fine_tuning.html").read_text(encoding="utf-8")
    assert re.search(r"flan-t5-small[^.]* leave out a trunk of 67,200 examples", page)


def test_no_page_names_the_folder_that_it_was_built_in(book):
    pages = [*book.rglob("*.html"), *book.rglob("*.ipynb")]
    assert len(pages) > 10
    assert not [page for page in pages if str(book.parents[2]) in page.read_text(encoding="utf-8")]


@pytest.fixture
def page(browser):
    page, faults = browser.new_page(offline=True), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda said: faults.extend([said.text] * (said.type == "error")))
    page.on("requestfailed", lambda request: faults.append(request.url))
    yield page
    assert faults == []


def pages(book):
    return [
        book / "index.html",
        *book.glob("[dgr]*.html"),
        book / "start.html",
        *book.glob("[dn]*/*.html"),
    ]


def test_no_page_is_wider_than_a_phone_or_a_laptop(book, page):
    for file in pages(book):
        page.goto(file.as_uri())
        for width in (390, 1280):
            page.set_viewport_size({"width": width, "height": 900})
            assert page.evaluate("document.documentElement.scrollWidth") <= width, file.name
        for table in page.locator(".figures:not(.wide) .scroll").all():  # on the laptop
            assert table.evaluate("box => box.scrollWidth <= box.clientWidth"), file.name


def test_the_plot_of_the_claims_needs_no_scrolling_on_a_phone_or_a_laptop(book, page):
    for width, is_tall in ((390, True), (1280, False)):
        page.set_viewport_size({"width": width, "height": 800})
        page.goto((book / "index.html").as_uri())
        plot = page.locator(".plot").first
        assert plot.evaluate("plot => plot.scrollWidth <= plot.clientWidth")
        size = plot.locator("img").bounding_box()
        assert (size["height"] > size["width"]) == is_tall


def test_a_models_text_stays_text_in_both_themes(book, page):
    page.goto((book / "notebooks/why_numeracy.html").as_uri())
    assert page.locator("td.quoted", has_text=SCRIPT).count() == 6
    assert page.title() != "run"

    # Row labels have the page's background, so they need its text colour too.
    page.evaluate("document.documentElement.dataset.theme = 'dark'")
    colour = "element => getComputedStyle(element).color"
    label, body = page.locator("th[scope=row]").first, page.locator("body")
    assert label.evaluate(colour) == body.evaluate(colour)


def test_every_link_inside_the_book_leads_somewhere(book):
    texts = {file: file.read_text("utf-8") for file in book.rglob("*.html")}
    for file in pages(book):
        for link in map(
            urlsplit, re.findall(r'<a (?!download)[^>]*href="(?!\w+:)([^"]*)"', texts[file])
        ):
            target = (file.parent / unquote(link.path)).resolve() if link.path else file
            assert target in texts, (file.name, link)
            assert not link.fragment or f'id="{link.fragment}"' in texts[target], (file.name, link)


def test_formulas_render_and_a_price_is_none(book, page):
    page.goto((book / "notebooks/digit_aggregation.html").as_uri())
    above, below = (part.bounding_box() for part in page.locator("mfrac > *").all()[:2])
    assert above["y"] + above["height"] <= below["y"]
    assert "at $5.50 a pound" in (book / "notebooks/bootstrap.html").read_text("utf-8")


def test_search_leads_to_a_section_and_unfolds_it(book, page):
    page.goto(f"{(book / 'search.html').as_uri()}?q=odometer+199")
    found = page.locator("#search-results li", has=page.locator("a[href$=a-weighted-sum-fails]"))
    assert "199" in found.locator("mark").all_inner_texts()
    found.locator("a").click()
    page.locator("#where-a-weighted-sum-fails > details[open] table").wait_for()


def test_every_page_has_a_title_of_its_own_and_its_contents_at_any_width(book, page):
    titles = [re.search("<title>(.*?)<", file.read_text("utf-8"))[1] for file in pages(book)]
    assert len(set(titles)) == len(titles)
    page.goto((book / "notebooks/bootstrap.html").as_uri())
    for width in (390, 1280, 1700):
        page.set_viewport_size({"width": width, "height": 900})
        lists = (".tools summary", ".bd-sidebar-secondary nav.page-toc")
        assert any(page.locator(each).is_visible() for each in lists)


def test_each_chapter_links_to_its_notebook(book, root):
    for notebook in root.glob("notebooks/*.ipynb"):
        file = book / ("." if notebook.stem == "index" else "notebooks") / f"{notebook.stem}.html"
        (link,) = re.findall(r'<a download href="([^"]*)"', file.read_text("utf-8"))
        assert (file.parent / link).read_bytes() == notebook.read_bytes()


def test_each_claims_link_lands_on_its_very_figures(book, page):
    page.goto((book / "index.html").as_uri())
    assert "[AGG]" in "".join(page.locator("article p.finding").all_inner_texts())
    figures = {}
    for row in page.locator(".claims tbody:not(.head) tr").all():
        if row.locator("a").count():
            own = figures.setdefault(row.locator("a").get_attribute("href"), [])
        own += row.locator("td").nth(1).inner_text().splitlines()
    # Eleven claims, of which three are tested in a second chapter too, and one in a third.
    assert len(figures) == 15 and sum(map(len, figures.values())) > 28
    for link, own in figures.items():
        page.goto(f"{book.as_uri()}/{link}")
        said = page.locator(":target").inner_text()
        assert all(figure in said for figure in own)
        assert page.locator(":target li").count() == len(own) // 2


def test_the_api_page_has_every_public_name(book):
    text = unescape((book / "docs/api.html").read_text("utf-8"))
    assert [name for name in numeracy.__all__ if f'"pre">{name}' not in text] == []


def downloads(book, notebook):
    text = (book / f"notebooks/{notebook}.html").read_text("utf-8")
    files = re.findall(r'href="data:text/csv;[^,]*,([^"]*)"', text)
    assert len(set(re.findall(r'download="([^"]*csv)"', text))) == len(files)
    assert len(files) == text.count('<div class="scroll"') == text.count('.tex" href="data:')
    texts = (base64.b64decode(file).decode() for file in files)
    return [row for text in texts for row in csv.DictReader(io.StringIO(text))]


def test_every_reported_cell_is_in_its_place_and_is_counted(book):
    def figures(notebook, is_reported):
        rows = filter(is_reported, downloads(book, notebook))
        return {
            (re.split(r" \(|:|,", row["section"])[0], row["row"], row["column"]): row["value"]
            for row in rows
        }

    cells, pages = [], {"zero_shot": "fermat_zero_shot", "fine_tuned": "fine_tuning"}
    for name, notebook in (pages | {"aggregation": "digit_aggregation"}).items():
        found = figures(notebook, lambda row: row["row"].lower().endswith("reported"))
        for row in numeracy.reported(name).itertuples():
            label = "Reported" if name in pages else f"{METHODS[row.method].title}, reported"
            cells.append((float(found[model_title(row.model), label, row.test_set]), row.value))
    assert len(cells) == 499
    assert [cell for cell in cells if cell[0] != cell[1]] == []

    counts = [int(row["value"]) for row in downloads(book, "coverage") if row["row"] == "All"]
    assert counts[0] == sum(counts[1:]) == 499
    assert counts[1] == 4 * (19 + 9)  # four models, in every view and operation
    by_model = [row for row in downloads(book, "coverage") if row["column"].lower() == "cells"]
    assert sum(int(row["text"].split()[0]) for row in by_model) == 499


def test_the_explorer_works_by_keyboard_and_keeps_outputs_text(book, page):
    page.goto((book / "notebooks/explorer.html").as_uri())
    assert page.locator("#explorer tbody tr").count() == 19
    page.locator("#explorer select").first.focus()
    page.keyboard.press("ArrowDown")  # FLAN base
    assert set(page.locator("#explorer td.quoted").all_inner_texts()) == {SCRIPT}
    assert page.title() != "run"

    page.keyboard.press("Tab")
    page.keyboard.press("ArrowDown")  # correct
    verdicts = page.locator("#explorer tbody td:first-of-type").all_inner_texts()
    assert set(verdicts) == {"correct"}
    before = page.locator("#explorer td.question").all_inner_texts()
    page.keyboard.press("Tab")
    page.keyboard.press("End")
    assert page.locator("#explorer td.question").all_inner_texts() != before


@pytest.mark.parametrize("number", [7, 199, 4090])
def test_the_playground_agrees_with_the_library(book, page, root, number):
    page.goto((book / "notebooks/explorer.html").as_uri())
    page.get_by_label("Number", exact=True).fill(f"{number:,}")
    run = Store(root / "results").find(experiment="digit_geometry", model="google/flan-t5-base")
    length = len(str(number))
    numbers = list(range(10 ** (length - 1) * (length > 1), 10**length))
    for name in COEFFICIENTS.keys() - {"scalar-control"}:
        points = COEFFICIENTS[name](Numerals.of(numbers)) @ [row["point"] for row in run.rows()]
        distances = np.linalg.norm(points - points[numbers.index(number)], axis=1)
        row = page.locator("#playground tr", has=page.get_by_text(TITLES[name], exact=True))
        shown = [numbers.index(int(n)) for n in row.locator("td").last.inner_text().split()]
        assert distances[shown] == pytest.approx(np.sort(distances)[1:11], abs=1e-6), name

    whole = page.locator("#playground tbody tr").nth(1).locator("td").last.inner_text()
    page.get_by_label("Number", exact=True).fill(f"{number / 10}" if number > 99 else str(number))
    pointed = page.locator("#playground tbody tr").nth(1).locator("td").last.inner_text()
    assert pointed.replace(".", "") == whole

    page.get_by_label("Number", exact=True).fill("-1.5")
    assert "Type a number" in page.locator("#playground [role=status]").inner_text()
    assert page.locator("#playground tbody tr").count() == 0
