"""The built wheel works with no checkout and no data set."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.slow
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


def test_make_refuses_too_old_a_python_before_it_makes_an_environment(root, tmp_path):
    for name in ("Makefile", "pyproject.toml", "constraints.txt"):
        shutil.copy(root / name, tmp_path)
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.version_info = (3, 9, 0)")
    python = f"PYTHON=env PYTHONPATH={tmp_path} {sys.executable}"
    done = subprocess.run(["make", "install", python], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode and "needs Python 3.11 or later" in done.stderr
    assert not (tmp_path / ".venv").exists()
