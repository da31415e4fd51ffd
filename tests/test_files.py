"""A command replaces only its own unedited output, and never with nothing."""

import json
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
from typer.testing import CliRunner

from numeracy import NumeracyError
from numeracy.book.site import check_site, replace_site
from numeracy.cli import app
from numeracy.files import LISTING, write_lines
from numeracy.locations import workspace

FILES = {
    "p.csv": "question,equation\nAl has 4 figs and gets 9. How many figs does he have?,4+9\n",
    "bare.csv": "question,equation\nAl has figs.,5+4\n",
    "table.csv": "team,points\nOwls,31\nRams,19\n",
    "text.txt": "The Owls won by 12 points.",
    "dull.txt": "The Owls won.",
    "o.csv": "id,view,output\nbuiltin-001,Original,1\n",
    "grid.yaml": "notebooks: explorer\nparameters: {rerun: false}",
}
# Each command, and a file that it writes.
WRITERS = {
    "views p.csv --out out": "out",
    "bootstrap p.csv --kinds fobar --out out": "out",
    "inp table table.csv --text text.txt --out out": "out",
    "score o.csv --report out": "out",
    "export p.csv --out tasks": "tasks/numeracy_original.jsonl",
    "export p.csv --out tasks --views Worded": "tasks/numeracy.yaml",
    "export p.csv --out tasks --limit 1": "tasks/numeracy_task.py",
}
OTHERS = {
    "evaluate --model m --report out": "out",
    "sweep grid.yaml --out .": "results.csv",
    "book --out site": "site/html/thesis/index.html",
    "bootstrap p.csv --model m --base-url http://127.0.0.1:9 --out out": "out.replies",
}


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    return lambda line: CliRunner().invoke(app, line.split(), catch_exceptions=False).stdout


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@pytest.mark.parametrize("theirs", ["my notes", '{"id": 1, "question": "Mine?"}\n', "[1]\n"])
@pytest.mark.parametrize(("line", "name"), (WRITERS | OTHERS).items())
def test_a_users_file_is_refused_by_name_and_kept(command, tmp_path, line, name, theirs):
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / name).write_text(theirs)
    before = contents(tmp_path)
    with pytest.raises(NumeracyError, match=name) as error:
        command(line)
    assert "folder" not in str(error.value).replace(str(tmp_path), "")
    assert contents(tmp_path) == before


@pytest.mark.parametrize(("line", "name"), WRITERS.items())
def test_a_command_replaces_its_own_output(command, tmp_path, line, name):
    assert command(line) == command(line)
    assert (tmp_path / name).stat().st_size


@pytest.mark.parametrize(
    ("line", "name"),
    [
        *(each for each in WRITERS.items() if each[1] == "out"),
        ("views p.csv --batch m --out out", "out"),
        ("score o.csv", "runs/custom/*/*/report.html"),
        ("export p.csv --out tasks", "tasks/numeracy_original.jsonl"),
        ("export p.csv --out tasks", "tasks/numeracy_original.yaml"),
        ("export p.csv --out tasks", "tasks/numeracy_task.py"),
    ],
)
def test_an_output_with_one_corrected_digit_is_kept(command, tmp_path, line, name):
    command(line)
    (file,) = tmp_path.glob(name)
    file.write_bytes(file.read_bytes().replace(b"1", b"7", 1))
    before = contents(tmp_path)
    with pytest.raises(NumeracyError, match=f"{file.name} has been edited"):
        command(line)
    assert contents(tmp_path) == before


def test_an_export_removes_no_edited_file(command, tmp_path):
    command("export p.csv --out tasks")
    (file := tmp_path / "tasks/numeracy_worded.jsonl").write_text(file.read_text().upper())
    with pytest.raises(NumeracyError, match="numeracy_worded"):
        command("export p.csv --out tasks --views Original")


def test_an_unedited_output_gives_way_only_to_its_own_kind(command, tmp_path):
    command("views p.csv --out out")
    command("views p.csv --out out --views Worded")
    assert json.loads((tmp_path / "out").read_text())["view"] == "Worded"
    with pytest.raises(NumeracyError, match="left as it is"):
        command("bootstrap p.csv --kinds fobar --out out")


def test_an_output_that_is_not_listed_gives_way_only_to_its_own_content(command, tmp_path):
    for line in ("views p.csv --out out", "export p.csv --out ."):
        command(line)
        (tmp_path / LISTING).unlink()
        with pytest.raises(NumeracyError, match="left as it is"):
            command(f"{line} --seed 1")
        command(line)
        command(f"{line} --seed 1")


def test_outputs_that_are_written_at_once_are_all_listed(tmp_path):
    with ThreadPoolExecutor(8) as pool:
        for row in ({"n": 1}, {"n": 2}):
            write = partial(write_lines, rows=[row], kind="views")
            list(pool.map(write, (tmp_path / str(n) for n in range(24))))
    assert {(tmp_path / str(n)).read_text() for n in range(24)} == {'{"n": 2}\n'}


def test_a_run_that_was_stored_with_no_listing_gets_a_new_report(command, tmp_path):
    command("score o.csv")
    (report,) = tmp_path.glob("runs/custom/*/*/report.html")
    report.with_name(LISTING).unlink()
    report.write_text("an earlier release's")
    command("score o.csv")
    assert "Heat map" in report.read_text()


@pytest.mark.parametrize(
    ("good", "empty"),
    [
        ("views p.csv", "views bare.csv --views Worded"),
        ("export p.csv", "export bare.csv --views Worded"),
        ("bootstrap p.csv --kinds fobar", "bootstrap bare.csv --kinds fobar"),
        ("inp table table.csv --text text.txt", "inp table table.csv --text dull.txt"),
    ],
)
def test_a_good_output_is_never_swapped_for_an_empty_one(command, tmp_path, good, empty):
    command(f"{good} --out out")
    before = contents(tmp_path)
    with pytest.raises(NumeracyError):
        command(f"{empty} --out out")
    assert contents(tmp_path) == before


def test_an_export_holds_what_was_asked_for_and_spares_its_input(command, tmp_path):
    command("export p.csv --out .")
    with pytest.raises(NumeracyError, match="is an input"):
        command("export numeracy_worded.jsonl --out .")
    command("export p.csv --out . --views Original")
    assert {file.name for file in tmp_path.glob("*.yaml")} == {
        "grid.yaml",
        "numeracy.yaml",
        "numeracy_original.yaml",
    }
    assert [file.name for file in tmp_path.glob("*.jsonl")] == ["numeracy_original.jsonl"]


def test_a_book_replaces_only_a_book(tmp_path):
    def built(name, text):
        (tmp_path / name / "notebooks").mkdir(parents=True)
        (tmp_path / name / "notebooks/fermat_zero_shot.html").write_text(text)
        return tmp_path / name

    site = tmp_path / "html"
    replace_site(site, built("first/html", "one"))
    (site / "notebooks/mine.html").write_text("mine")
    fresh = built("second/html", "two")
    with pytest.raises(NumeracyError, match=r"mine\.html"):
        replace_site(site, fresh)
    (site / "notebooks/mine.html").unlink()
    replace_site(site, fresh)
    check_site(site)
    assert (site / "notebooks/fermat_zero_shot.html").read_text() == "two"
    (site / "notebooks/fermat_zero_shot.html").write_text("with my notes")
    with pytest.raises(NumeracyError, match="fermat_zero_shot"):
        check_site(site)


def test_outside_a_checkout_the_working_folder_is_written_to(root, tmp_path, monkeypatch):
    monkeypatch.chdir(root / "docs")
    assert workspace() == root
    monkeypatch.chdir(tmp_path)
    assert workspace() == tmp_path
    with pytest.raises(NumeracyError, match="--store"):
        CliRunner().invoke(app, ["rescore"], catch_exceptions=False)


@pytest.mark.parametrize(
    "url", ["http://alice:PW@127.0.0.1:9", "http://127.0.0.1:9/v1?api_key=PW", "alice:PW@127.0.0.1"]
)
@pytest.mark.parametrize(
    "line",
    [
        "sweep secret.yaml",
        "book --rerun --writer m --base-url URL",
        "bootstrap p.csv --model m --base-url URL --out out",
    ],
)
def test_a_credential_in_a_url_is_refused_and_not_repeated(command, tmp_path, line, url):
    grid = f"notebooks: bootstrap\ngrid: {{writer: m, base_url: '{url}'}}"
    (tmp_path / "secret.yaml").write_text(grid)
    before = contents(tmp_path)
    with pytest.raises(NumeracyError, match="OPENAI_API_KEY") as error:
        command(line.replace("URL", url))
    assert "PW" not in str(error.value)
    assert contents(tmp_path) == before
    (tmp_path / "secret.yaml").write_text(grid.rstrip("}"))
    with pytest.raises(NumeracyError, match="not valid YAML") as error:
        command("sweep secret.yaml")
    assert "PW" not in str(error.value)
