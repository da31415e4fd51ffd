"""Executing the notebooks with papermill, and compiling them with Jupyter Book."""

import logging
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import jupytext
import nbformat
import papermill
from jupyter_client.manager import KernelManager
from nbclient.exceptions import DeadKernelError

from numeracy.book.site import replace_site
from numeracy.environment import ONLY_READ
from numeracy.errors import NumeracyError
from numeracy.render.pages import NOTEBOOKS

_FRONT_PAGE = "index"
_RESET = "reset"
# The tag of a cell whose code is part of the lesson, and so is not folded away.
_SHOWN = "by-hand"


def build(root: Path, parameters: dict[str, Any], out: Path) -> Path:
    """Write `out`/html and return its front page. Nothing is cached, so no page can be stale."""
    notebooks = [check_pair(script) for script in sorted((root / "notebooks").glob("*.py"))]
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out) as scratch:
        source = Path(scratch).resolve() / "source"
        _copy(root / "book", source)
        _copy(root / "docs", source / "docs")
        shutil.copyfile(root / "_config.yml", source / "_config.yml")
        (source / "notebooks").mkdir()
        (source.parent / NOTEBOOKS).mkdir()
        for notebook in notebooks:
            shutil.copyfile(notebook, source.parent / NOTEBOOKS / notebook.name)
        with _kernel() as kernel:
            for notebook in notebooks:
                print(f"Executing {notebook.name}", file=sys.stderr)
                folder = source if notebook.stem == _FRONT_PAGE else source / "notebooks"
                _execute(notebook, folder / notebook.name, parameters, kernel)
        _compile(source)
        replace_site(out / "html", source / "_build" / "html")
    return out / "html" / "index.html"


def check_pair(script: Path) -> Path:
    """The .ipynb twin of a percent script, refused if their cells differ."""
    twin = script.with_suffix(".ipynb")

    def cells(file: Path) -> list[tuple[str, str, list[str]]]:
        return [
            (c.cell_type, c.source, c.metadata.get("tags", [])) for c in jupytext.read(file).cells
        ]

    if not twin.exists() or cells(script) != cells(twin):
        raise NumeracyError(
            f"{script.name} and {twin.name} are out of step. Run `make notebooks`, which updates "
            "the older of the two."
        )
    return twin


def _copy(folder: Path, target: Path) -> None:
    """Copies a folder without its permissions, since an installed package may be read-only."""
    for file in filter(Path.is_file, folder.rglob("*")):
        copy = target / file.relative_to(folder)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)


@contextmanager
def _kernel() -> Iterator[KernelManager]:
    """One kernel for all the notebooks, so that the libraries are imported only once."""
    kernel = KernelManager(client_class="jupyter_client.asynchronous.AsyncKernelClient")
    kernel.start_kernel(extra_arguments=["--log-level=CRITICAL"], env=os.environ | {ONLY_READ: "1"})
    try:
        yield kernel
    finally:
        kernel.shutdown_kernel(now=True)


def _execute(
    notebook: Path, target: Path, parameters: dict[str, Any], kernel: KernelManager
) -> None:
    cells = nbformat.read(notebook, as_version=4)
    # Every notebook takes every parameter, and papermill would warn of those that it does not show.
    logging.getLogger("papermill").setLevel(logging.ERROR)
    # So that no notebook can lean on a variable of the one before it.
    cells.cells.insert(0, nbformat.v4.new_code_cell("%reset -f", metadata={"tags": [_RESET]}))
    try:
        executed = papermill.execute_notebook(
            cells, None, parameters, progress_bar=False, km=kernel
        )
    except papermill.PapermillExecutionError as error:
        raise NumeracyError(
            f"{notebook.name} failed with {error.ename}: {error.evalue}\nThe cell:\n{error.source}"
        ) from error
    except DeadKernelError as error:
        raise NumeracyError(f"The kernel of {notebook.name} died, perhaps for memory.") from error
    # The injected cell names folders of this machine, and the page's banner says what matters.
    hidden = {_RESET, "injected-parameters"}
    executed.cells = [c for c in executed.cells if hidden.isdisjoint(c.metadata["tags"])]
    del executed.metadata["papermill"]
    for cell in executed.cells:
        if cell.cell_type == "code" and {"remove-cell", _SHOWN}.isdisjoint(cell.metadata["tags"]):
            is_one_call = re.fullmatch(r"runs(\.show_\w+\(.*\))?", cell.source)  # nothing to learn
            is_bare = is_one_call or notebook.stem == _FRONT_PAGE
            cell.metadata["tags"].append("remove-input" if is_bare else "hide-input")
    nbformat.write(executed, target)


def _compile(source: Path) -> None:
    command = [sys.executable, "-c", "from jupyter_book.cli.main import main; main()", "build"]
    options = ["--warningiserror", "--keep-going", "--nitpick", "--quiet"]
    done = subprocess.run(
        [*command, str(source), *options],
        env=os.environ | {"NO_COLOR": "1"},
        capture_output=True,
        text=True,
    )
    if done.returncode:
        log = done.stderr.replace(f"{source}/", "").partition("Traceback (most recent")[0].strip()
        raise NumeracyError(f"Jupyter Book failed:\n{log or done.stderr}")
