"""The built wheel works with no checkout and no data set."""

from pathlib import Path


def test_evaluate_works_from_the_wheel(install, flan, tmp_path):
    _, numeracy = install()
    options = ["--model", flan, "--limit", "9", "--views", "Original"]
    done = numeracy("evaluate", *options, cwd=tmp_path, NUMERACY_DATA=str(tmp_path / "none"))
    assert "Note: FERMAT cannot be had" in done.stderr
    assert "on the built-in problems" in done.stdout
    report = tmp_path / Path(done.stdout.rpartition("The report is at ")[2].strip())
    assert "google/flan-t5-base (recorded)" in report.read_text()
    assert "--store" in numeracy("rescore", cwd=tmp_path).stderr
    assert {file.name for file in tmp_path.iterdir()} == {"runs"}
