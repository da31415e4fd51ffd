"""Downloading a file or a zip archive once, with patience for a busy server."""

import os
import shutil
import zipfile
from pathlib import Path
from typing import Any

from filelock import FileLock

from numeracy.errors import NumeracyError

TRIES = 6
# The first wait is this long, and each later one twice the last, unless the server names a time.
FIRST_WAIT, _LONGEST_WAIT = 1.0, 120.0
_BUSY = (408, 429, 500, 502, 503, 504)


class DownloadFailed(NumeracyError):
    """A download did not succeed. Its message says why, and names no remedy."""


class NotFound(DownloadFailed):
    """The server was reached, and does not have the file."""


class WrongChecksum(DownloadFailed):
    """A downloaded file is not the one that was pinned."""


def download(url: str, checksum: str | None, target: Path) -> Path:
    """Downloads a file to `target`, unless it is already there with this SHA-256.

    No bad download is kept.
    """
    import pooch
    import tenacity

    def fetch(*arguments: Any) -> None:
        if os.environ.get("NUMERACY_OFFLINE"):
            raise DownloadFailed(f"downloading {url} is turned off by NUMERACY_OFFLINE")
        patiently = tenacity.Retrying(
            retry=tenacity.retry_if_exception(_may_pass),
            wait=_wait,
            stop=tenacity.stop_after_attempt(TRIES),
            reraise=True,
        )
        patiently(pooch.HTTPDownloader(), *arguments)

    pooch.get_logger().setLevel("WARNING")
    try:
        pooch.retrieve(url, checksum, target.name, target.parent, downloader=fetch)
    except DownloadFailed:
        raise
    except OSError as error:
        response = getattr(error, "response", None)
        cause = type(error).__name__ if response is None else f"HTTP {response.status_code}"
        kind = NotFound if cause in ("HTTP 404", "HTTP 410") else DownloadFailed
        raise kind(f"downloading {url} failed ({error.strerror or cause})") from error
    except ValueError as error:
        raise WrongChecksum(f"the download of {url} has the wrong checksum") from error
    return target


def unpacked(url: str, checksum: str | None, folder: Path) -> Path:
    """Downloads an archive and unpacks it into `folder`, which appears only when it is whole."""
    if folder.is_dir():
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    archive, partial = (folder.with_name(f"{folder.name}.{end}") for end in ("zip", "partial"))
    with FileLock(folder.with_name(f"{folder.name}.lock")):
        if not folder.is_dir():
            try:
                with zipfile.ZipFile(download(url, checksum, archive)) as packed:
                    packed.extractall(partial)
                partial.rename(folder)
            except zipfile.BadZipFile as error:
                raise DownloadFailed(f"the download of {url} is not a whole zip file") from error
            finally:
                shutil.rmtree(partial, ignore_errors=True)
                archive.unlink(missing_ok=True)
    return folder


def _may_pass(error: BaseException) -> bool:
    """Whether to try again: after a busy server or a broken transfer, but not with no network."""
    import requests
    from urllib3.exceptions import ProtocolError, ReadTimeoutError

    if isinstance(error, requests.HTTPError):
        return error.response.status_code in _BUSY
    causes = (ProtocolError, ReadTimeoutError)
    return isinstance(error, requests.RequestException) and isinstance(error.args[0], causes)


def _wait(state: Any) -> float:
    response = getattr(state.outcome.exception(), "response", None)
    asked = "" if response is None else response.headers.get("Retry-After", "")
    doubled: float = FIRST_WAIT * 2 ** (state.attempt_number - 1)
    return min(float(asked) if asked.isdecimal() else doubled, _LONGEST_WAIT)
