"""The full DROP and WikiBio, as their publishers give them."""

from dataclasses import dataclass
from pathlib import Path

from numeracy.cache import cache_dir
from numeracy.data.download import DownloadFailed, unpacked
from numeracy.data.sources import DataUnavailable, local_copy


@dataclass(frozen=True)
class Archive:
    """A zip file that holds one `folder`."""

    folder: str
    url: str
    checksum: str

    def fetch(self, path: str) -> Path:
        """From an unpacked copy in NUMERACY_DATA, or else downloaded and unpacked once."""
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
