"""Finding a checkpoint and naming its exact version, without loading it."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numeracy.digits.notes import MODEL_FORMATS
from numeracy.errors import NumeracyError

_MODEL_FILES = {".safetensors", ".bin", ".json", ".model", ".txt", ".jinja", ".spm", ".tiktoken"}


class ModelUnavailable(NumeracyError):
    """The model is neither a folder nor to be had from the hub."""

    def __init__(self, message: str, cause: str) -> None:
        super().__init__(message)
        self.cause = cause


@dataclass(frozen=True)
class Checkpoint:
    """`revision` is the hub's commit, or a checksum of a local folder's model files."""

    name: str
    revision: str
    folder: Path
    on_hub: bool


def tidy_name(name: str) -> str:
    """One spelling for a folder, so that `./mine/` and `mine` are the same model."""
    if not name.strip():
        raise NumeracyError("The model's name is empty. Give a folder or a hub name.")
    return str(Path(name)) if Path(name).is_dir() else name.strip()


def locate(name: str, suggestions: Iterable[str] = ()) -> Checkpoint:
    """A local folder if there is one of that name, else the hub's current revision."""
    folder = Path(name).expanduser()
    if folder.is_dir():
        if not (folder / "config.json").is_file():
            raise NumeracyError(
                f"The folder {name!r} has no config.json. Give one written by save_pretrained."
            )
        return Checkpoint(name, _checksum(folder), folder, on_hub=False)

    from huggingface_hub import hf_hub_download

    try:
        snapshot = Path(hf_hub_download(name, "config.json")).parent
    except (OSError, ValueError) as error:
        cause = _cause(error)
        raise ModelUnavailable(
            f"Unknown or unreachable model {name!r}: it is not a folder, and {cause}. Give a "
            f"folder, or the hub name of a seq2seq or causal model: {', '.join(suggestions)}, ...",
            cause,
        ) from error
    return Checkpoint(name, snapshot.name, snapshot, on_hub=True)


def trained_with(folder: Path) -> dict[str, Any]:
    """What `numeracy train` wrote into a model's configuration. Empty for any other model."""
    file = folder / "config.json"
    try:
        notes = json.loads(file.read_bytes()).get("numeracy", {}) if file.is_file() else {}
    except (ValueError, AttributeError) as error:
        raise NumeracyError(f"Cannot load the configuration {file}: {error}") from error
    if notes and notes.get("format") not in MODEL_FORMATS:
        raise NumeracyError(f"{folder} was trained by a later release. Upgrade numeracy.")
    return dict(notes)


def _cause(error: BaseException) -> str:
    for link in (error, error.__cause__):
        if (response := getattr(link, "response", None)) is not None:
            return f"the model hub did not serve it (HTTP {response.status_code})"
    if isinstance(error, OSError):
        return "the model hub could not be reached"
    return "it is not a valid hub name"


def _checksum(folder: Path) -> str:
    digest = hashlib.sha256()
    for file in sorted(folder.iterdir()):
        if file.is_file() and file.suffix in _MODEL_FILES:
            with file.open("rb") as stream:
                digest.update(file.name.encode() + hashlib.file_digest(stream, "sha256").digest())
    return f"sha256:{digest.hexdigest()}"
