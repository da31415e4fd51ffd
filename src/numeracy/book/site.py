"""The folder of a built book. A new build replaces it only if it holds nothing but an old one."""

import hashlib
import json
from pathlib import Path

from numeracy.files import not_our_file
from numeracy.first_release import is_in_book

# Each file of the book, with its checksum.
_LISTING = ".numeracy-files.json"
_FILE_BROWSERS_NOTES = {".DS_Store", "Thumbs.db"}


def check_site(site: Path, fresh: Path | None = None) -> None:
    """Refuses by name the first file that no build wrote.

    The first release's books have no listing. In one of those, a file must have a twin in the
    `fresh` build.
    """
    if site.is_symlink() or site.is_file():
        raise not_our_file(site)
    files, listed = _files(site), _listed(site)
    for name, file in files.items():
        if listed is not None:
            is_ours = listed.get(name) == _checksum(file)
        else:
            is_ours = is_in_book(name, files, fresh is None or (fresh / name).exists())
        if not is_ours:
            raise not_our_file(file)


def replace_site(site: Path, fresh: Path) -> None:
    """Puts the `fresh` build in its place. The old one is left beside where that was."""
    check_site(site, fresh)
    listing = {name: _checksum(file) for name, file in _files(fresh).items()}
    (fresh / _LISTING).write_text(json.dumps(listing, indent=1), encoding="utf-8")
    if site.exists():
        site.rename(fresh.with_name("replaced"))
    fresh.rename(site)


def _files(site: Path) -> dict[str, Path]:
    found = (path for path in sorted(site.rglob("*")) if path.is_symlink() or not path.is_dir())
    ignored = {_LISTING, *_FILE_BROWSERS_NOTES}
    return {file.relative_to(site).as_posix(): file for file in found if file.name not in ignored}


def _listed(site: Path) -> dict[str, str] | None:
    try:
        return dict(json.loads((site / _LISTING).read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        return None


def _checksum(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest() if file.is_file() else ""
