import json

from numeracy.data.views import VIEWS
from numeracy.fermat.sets import EVERYTHING, items_of, open_set

PROBLEMS = """question,equation
Al has 4 figs and gets 9.,4+9
How many days are in 3 weeks?,3*7
Al has 5 figs and 3 pears.,5+4
"""


def test_views_writes_strings_and_accounts_for_every_item(run, bare, tmp_path):
    (tmp_path / "in.csv").write_text(PROBLEMS)
    done = run("numeracy", "views", "in.csv", "--out", "out.jsonl", cwd=tmp_path, **bare)
    rows = list(map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines()))
    assert [row["view"] for row in rows if row["id"] == "p1"] == list(VIEWS)
    assert rows[0] == {
        "id": "p1",
        "view": "Original",
        "question": "Al has 4 figs and gets 9.",
        "equation": "4+9",
        "answer": "13",
    }
    assert len(rows) == 41
    assert "Wrote 41 items of 3 problems" in done.stdout
    assert "Skipped 1 item in Commuted" in done.stdout
    assert "Skipped 15 items in 15 views: the equation has a number" in done.stdout
    assert "line 4, id 'p3': 4" in done.stdout
    assert "line 3, id 'p2': 7" in done.stdout
    written, source = (open_set(tmp_path / name) for name in ("out.jsonl", "in.csv"))
    assert items_of(written, EVERYTHING) == items_of(source, EVERYTHING)


def test_a_failure_loses_no_file(run, tmp_path):
    files = {"bad.csv": PROBLEMS + "q,9**9**9\n", "in.csv": PROBLEMS, "out.jsonl": "mine"}
    files["none.csv"] = "question,equation\nAl has figs.,5+4\n"
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    for source, out, message in [
        ("bad.csv", "out.jsonl", "line 5"),
        ("none.csv", "out.jsonl", "No item could be made"),
        ("in.csv", "./in.csv", "is an input"),
    ]:
        done = run("numeracy", "views", source, "--out", out, "--views", "2 digit", cwd=tmp_path)
        assert done.returncode == 1
        assert message in done.stderr
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == files
