"""The folder of a built book. A new build replaces it only if it holds nothing but an old one."""

from pathlib import Path

from numeracy.files import LISTING, add_to_listing, checksum, listing, not_our_file
from numeracy.first_release import is_in_book

_FILE_BROWSERS_NOTES = {".DS_Store", "Thumbs.db"}


def check_site(site: Path, fresh: Path | None = None) -> None:
    """Refuses by name the first file that no build wrote.

    The first release's books have no listing. In one of those, a file must have a twin in the
    `fresh` build.
    """
    if site.is_symlink() or site.is_file():
        raise not_our_file(site)
    files, listed = _files(site), listing(site)
    for name, file in files.items():
        if listed:
            is_ours = listed.get(name) == checksum(file)
        else:
            is_ours = is_in_book(name, files, fresh is None or (fresh / name).exists())
        if not is_ours:
            raise not_our_file(file)


def replace_site(site: Path, fresh: Path) -> None:
    """Puts the `fresh` build in its place. The old one is left beside where that was."""
    check_site(site, fresh)
    add_to_listing(fresh, {name: checksum(file) for name, file in _files(fresh).items()})
    if site.exists():
        site.rename(fresh.with_name("replaced"))
    fresh.rename(site)


def _files(site: Path) -> dict[str, Path]:
    found = (path for path in sorted(site.rglob("*")) if path.is_symlink() or not path.is_dir())
    ignored = {LISTING, *_FILE_BROWSERS_NOTES}
    return {file.relative_to(site).as_posix(): file for file in found if file.name not in ignored}
