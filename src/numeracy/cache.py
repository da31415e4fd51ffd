"""Where downloads and converted models are kept."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def cache_dir() -> Path:
    """`NUMERACY_CACHE` if it is set, else the user's cache folder."""
    return Path(os.environ.get("NUMERACY_CACHE") or user_cache_path("numeracy"))
