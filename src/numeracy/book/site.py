"""The folder of a built book. A new build replaces it only if it holds nothing but an old one."""

from pathlib import Path

from numeracy.files import LISTING, add_to_listing, checksum, listing, not_our_file

_FILE_BROWSERS_NOTES = {".DS_Store", "Thumbs.db"}


def check_site(site: Path) -> None:
    """Refuses by name the first file that is not as a build listed it."""
    if site.is_symlink() or site.is_file():
        raise not_our_file(site)
    listed = listing(site)
    for name, file in _files(site).items():
        if listed.get(name) != checksum(file):
            raise not_our_file(file)


def replace_site(site: Path, fresh: Path) -> None:
    """Puts the `fresh` build in its place. The old one is left beside where that was."""
    check_site(site)
    add_to_listing(fresh, {name: checksum(file) for name, file in _files(fresh).items()})
    if site.exists():
        site.rename(fresh.with_name("replaced"))
    fresh.rename(site)


def _files(site: Path) -> dict[str, Path]:
    found = (path for path in sorted(site.rglob("*")) if path.is_symlink() or not path.is_dir())
    ignored = {LISTING, *_FILE_BROWSERS_NOTES}
    return {file.relative_to(site).as_posix(): file for file in found if file.name not in ignored}
