"""The built wheel works with no checkout and no data set, and writes only to the user's folder."""

import os
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest


@pytest.fixture(scope="module")
def installed(root, tmp_path_factory):
    """A new environment that has the wheel, and borrows only its dependencies from this one."""
    home = tmp_path_factory.mktemp("installed")
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", home]
    subprocess.run(build, cwd=root, check=True)
    venv.create(home / "env", symlinks=True)
    pip = [sys.executable, "-m", "pip", "--python", home / "env/bin/python"]
    subprocess.run([*pip, "install", "--no-deps", *home.glob("*.whl")], check=True)
    (packages,) = home.glob("env/lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    return home / "env"


def state(folder):
    return {file: file.stat().st_mtime_ns for file in folder.rglob("*") if file.is_file()}


def test_evaluate_and_book_work_from_the_wheel(installed, flan, tmp_path):
    def numeracy(*arguments):
        environment = {"NUMERACY_DATA": str(tmp_path / "none"), "PYTHONDONTWRITEBYTECODE": "1"}
        return subprocess.run(
            [installed / "bin/numeracy", *arguments],
            cwd=tmp_path,
            env=os.environ | environment,
            capture_output=True,
            text=True,
        )

    before = state(installed)
    done = numeracy("evaluate", "--model", flan, "--limit", "9", "--views", "Original")
    assert "Note: FERMAT cannot be had" in done.stderr
    assert "on the built-in problems" in done.stdout
    report = tmp_path / Path(done.stdout.rpartition("The report is at ")[2].strip())
    assert "google/flan-t5-base (recorded)" in report.read_text()

    done = numeracy("book")
    assert done.returncode == 0, done.stderr
    assert "SmolLM2" in (tmp_path / "_build/html/notebooks/your_model.html").read_text()
    assert "--store" in numeracy("rescore").stderr
    assert state(installed) == before
    assert {file.name for file in tmp_path.iterdir()} == {"_build", "runs"}
