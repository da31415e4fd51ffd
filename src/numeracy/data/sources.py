"""Public files, pinned by commit and checksum: downloaded once, or read from a local copy."""

import hashlib
import json
import os
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, replace
from importlib.resources import files
from pathlib import Path
from typing import Any
from urllib.parse import quote

from numeracy.data.download import DownloadFailed, NotFound, WrongChecksum, download, unpacked
from numeracy.errors import NumeracyError
from numeracy.locations import cache_dir


class DataUnavailable(NumeracyError):
    """A file is not at hand and cannot be downloaded."""


@dataclass(frozen=True)
class Source:
    """One commit of a GitHub repository. `checksums` maps its paths to their SHA-256.

    A file with None, or with no entry, is pinned by the commit alone, and its reader must check it.
    A source of many files is `archived`: it comes as one archive of the commit.
    """

    folder: str
    repository: str
    commit: str
    checksums: Mapping[str, str | None]
    host: str = "https://raw.githubusercontent.com"
    archived: bool = False

    @property
    def checksum(self) -> str:
        """One SHA-256 for all the pinned files. It needs no data at hand."""
        listing = "".join(f"{digest}  {path}\n" for path, digest in sorted(self.checksums.items()))
        return hashlib.sha256(listing.encode()).hexdigest()

    def fetch(self, path: str) -> Path:
        """The file, checked against its checksum: from NUMERACY_DATA, or else downloaded."""
        if file := local_copy(self.folder, path):
            return self._checked(file, path)
        try:
            return self._from_archive(path) if self.archived else self._download(path)
        except WrongChecksum as error:
            raise NumeracyError(f"Nothing was kept, since {error}. {self._remedy()}") from error
        except DownloadFailed as error:
            gone = isinstance(error, NotFound)
            advice = "GitHub no longer serves it" if gone else "Try again with a network"
            raise DataUnavailable(
                f"{self.folder}/{path} is missing, and {error}. {advice}. {self._remedy()}"
            ) from error

    def only_file(self) -> Path:
        (path,) = self.checksums
        return self.fetch(path)

    def _checked(self, file: Path, path: str) -> Path:
        if not self._is_sound(file, path):
            raise NumeracyError(
                f"{file} has the wrong checksum: it was edited, saved with other line endings, "
                f"or comes from another commit. {self._remedy()}"
            )
        return file

    def _is_sound(self, file: Path, path: str) -> bool:
        wanted = self.checksums.get(path)
        return wanted is None or wanted == hashlib.sha256(file.read_bytes()).hexdigest()

    def _download(self, path: str) -> Path:
        url = f"{self.host}/{self.repository}/{self.commit}/{quote(path)}"
        return download(url, self.checksums.get(path), cache_dir() / "data" / self.folder / path)

    def _from_archive(self, path: str) -> Path:
        """Takes a file from the archive of the whole commit.

        GitHub may pack a commit differently each time, so only the files have checksums.
        """
        url = f"{self.host}/{self.repository}/archive/{self.commit}.zip"
        home = cache_dir() / "data" / f"{self.folder}-{self.commit}"
        for _ in range(1 + home.exists()):  # a damaged copy gets one fresh download
            file = next(unpacked(url, None, home).iterdir(), home) / path
            if file.is_file() and self._is_sound(file, path):
                return file
            shutil.rmtree(home)
        raise WrongChecksum(f"{path} of {url} is absent or has the wrong checksum")

    def _remedy(self) -> str:
        origin = f"https://github.com/{self.repository} at commit {self.commit}"
        way = f"check out {origin} as DIR/{self.folder}"
        if len(self.checksums) == 1:
            way = f"save the file from {origin} as DIR/{self.folder}/{min(self.checksums)}"
        return f"To supply the data, {way}, and set NUMERACY_DATA=DIR."


def local_copy(folder: str, path: str) -> Path | None:
    """The file in the folder that NUMERACY_DATA names, if it is set and has it."""
    copy = os.environ.get("NUMERACY_DATA")
    return file if copy and (file := Path(copy).expanduser() / folder / path).is_file() else None


def json_lines(source: Source) -> list[dict[str, Any]]:
    """The rows of a source that is one such file."""
    return list(map(json.loads, source.only_file().read_bytes().splitlines()))


def _pinned(folder: str, repository: str, commit: str, start: str) -> Source:
    """The files whose paths have this start. Runs are named by a source's checksum, so a new
    file of a known repository needs a source of its own."""
    lines = files(__package__).joinpath("SHA256SUMS").read_text(encoding="utf-8").splitlines()
    checksums = {
        path.removeprefix(f"{folder}/"): digest
        for digest, path in map(str.split, lines)
        if path.startswith(f"{folder}/{start}")
    }
    return Source(folder, repository, commit, checksums)


_FERMAT = ("fermat", "jasivan/FERMAT", "4310d816be2916ca5953db57fe99268768d43474")
_GSM8K = ("gsm8k", "openai/grade-school-math", "3101c7d5072418e28b9008a6636bde82a006892c")
_SVAMP = ("svamp", "arkilpatel/SVAMP", "689d7ccac74b9983a2ac7cc3b264f441b99e7c53")

FERMAT = _pinned(*_FERMAT, "test_sets/")
GSM8K = _pinned(*_GSM8K, "grade_school_math/data/example_model_solutions")
GSM8K_TEST = _pinned(*_GSM8K, "grade_school_math/data/test")
GSM8K_TRAIN = _pinned(*_GSM8K, "grade_school_math/data/train")
GSM8K_BACKWARD = _pinned(
    "metamath", "meta-math/MetaMath", "fe667b14f9a4c51bde9809adafb82b6b5d255800", "data/"
)
SVAMP = _pinned(*_SVAMP, "SVAMP.json")
MAWPS = _pinned(*_SVAMP, "data/cv_mawps/")
DIVERSE_TEMPLATES = _pinned(*_FERMAT, "templates/")
EXPERT_TEMPLATES = Source(
    *_FERMAT[:2],
    "2d19113ae3d51a9700f40049e5965a22037824cf",
    {"templates/expert_templates.csv": None},
)
_DROP = ("eladsegal/tag-based-multi-span-extraction", "e53d565fef6e819205c6fc37e4a01ed3cb77e709")
_INP = (
    "UKPLab/starsem2023-arithmetic-based-pretraining",
    "b2c2220f8a3ba89be0a5fab1c886a62947184b61",
)

DROP_FLAT = _pinned(
    "drop", "ShengranHu/ADAS", "2702bee8fefda42255efc5be9f60e3bd3db96ae4", "dataset/"
)
DROP_SAMPLE = _pinned("drop", *_DROP, "data/")
DROP_CONTRAST = _pinned(
    "drop-contrast", "allenai/contrast-sets", "e2b87316ba7b30093bc9ffbc340e6550cab79f67", ""
)
INP_SPLITS = _pinned("inp", *_INP, "")
INFOTABS = replace(
    _pinned("infotabs", "infotabs/infotabs", "34e7dc0900a0d861ad62be3d7371d8eb0aace4fe", ""),
    host="https://github.com",
    archived=True,
)
SCIGEN = _pinned("scigen", "UKPLab/SciGen", "e4c169d910c076bbe5fd2e90e7c809d8ae2f7227", "")
WIKIBIO = _pinned("wikibio", "xuehuiping/wiki2bio", "c6b1f429a40042b381257ca82aedba2748b5bc2e", "")


@dataclass(frozen=True)
class Archive:
    """A zip file that holds one `folder`."""

    folder: str
    url: str
    checksum: str

    def fetch(self, path: str) -> Path:
        """One of its files: from an unpacked copy in NUMERACY_DATA, or else downloaded once."""
        if file := local_copy(self.folder, path):
            return file
        remedy = f"Unpack {self.url} as DIR/{self.folder}, and set NUMERACY_DATA=DIR."
        try:
            home = unpacked(self.url, self.checksum, cache_dir() / "data" / self.folder)
        except DownloadFailed as error:
            raise DataUnavailable(f"{self.folder} is missing, and {error}. {remedy}") from error
        if not (file := home / self.folder / path).is_file():
            raise DataUnavailable(f"{file} is missing. {remedy}")
        return file


FULL_DROP = Archive(
    "drop_dataset",
    "https://s3-us-west-2.amazonaws.com/allennlp/datasets/drop/drop_dataset.zip",
    "39d2278a29fd729de301b111a45f434c24834f40df8f4ff116d864589e3249d6",
)
FULL_WIKIBIO = Archive(
    "wikipedia-biography-dataset",
    "https://huggingface.co/datasets/michaelauli/wiki_bio/resolve/"
    "3a00c01f03c79c4799a4b884bd9508a1eea47b6a/data/wikipedia-biography-dataset.zip",
    "0de0fef4cc6c9182138939134b81b6ac33ffbc989b6d23a2d9ef1e50c49b8032",
)
