"""Where the book's sources and the recorded runs are read, and where new work is written."""

import os
from pathlib import Path

from platformdirs import user_cache_path

_BUNDLED = Path(__file__).parent / "bundled"


def checkout() -> Path | None:
    """The checkout around the working folder, else the one that this package is installed from."""
    return _first_checkout(Path.cwd(), *Path.cwd().parents, Path(__file__).parents[2])


def project_root() -> Path:
    """The folder to read the book from: a checkout, else the copy inside the installed package."""
    return checkout() or _BUNDLED


def recorded_runs() -> Path:
    return project_root() / "results"


def workspace() -> Path:
    """The folder to write to: the checkout around the working folder, else that folder itself."""
    return _first_checkout(Path.cwd(), *Path.cwd().parents) or Path.cwd()


def _first_checkout(*folders: Path) -> Path | None:
    for folder in folders:
        marks = (folder / "_config.yml", folder / "notebooks" / "fermat_zero_shot.py")
        if folder != _BUNDLED and all(mark.is_file() for mark in marks):
            return folder
    return None


def cache_dir() -> Path:
    """The folder for downloads and models: `NUMERACY_CACHE` if it is set, else the user's cache."""
    return Path(os.environ.get("NUMERACY_CACHE") or user_cache_path("numeracy"))
