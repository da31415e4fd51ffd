"""Finding the checkout that holds the notebooks and the recorded runs."""

from pathlib import Path

from numeracy.errors import NumeracyError


def project_root() -> Path:
    """The checkout around the working folder, else the one that this package is installed from."""
    for folder in (Path.cwd(), *Path.cwd().parents, Path(__file__).parents[2]):
        if (folder / "_config.yml").is_file() and (
            folder / "notebooks" / "fermat_zero_shot.py"
        ).is_file():
            return folder
    raise NumeracyError(
        "The notebooks and recorded runs are not part of the installed package. Run this "
        "command inside a checkout of numeracy."
    )
