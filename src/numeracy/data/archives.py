"""The full DROP and WikiBio, as their publishers give them."""

import os
from dataclasses import dataclass
from pathlib import Path

from numeracy.cache import cache_dir
from numeracy.data.sources import DataUnavailable


@dataclass(frozen=True)
class Archive:
    """A zip file that holds one `folder`."""

    folder: str
    url: str
    checksum: str

    def fetch(self, path: str) -> Path:
        """From an unpacked copy in NUMERACY_DATA, or else downloaded and unpacked once."""
        import pooch

        copy = os.environ.get("NUMERACY_DATA")
        home = Path(copy).expanduser() if copy else cache_dir() / "data"
        remedy = f"Unpack {self.url} as DIR/{self.folder}, and set NUMERACY_DATA=DIR."
        if not copy:
            pooch.get_logger().setLevel("WARNING")
            unzip = pooch.Unzip(extract_dir=self.folder)
            try:
                pooch.retrieve(self.url, self.checksum, f"{self.folder}.zip", home, unzip)
            except (OSError, ValueError) as error:
                cause = "has the wrong checksum" if isinstance(error, ValueError) else "failed"
                raise DataUnavailable(f"The download {cause}. {remedy}") from error
            home /= self.folder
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
