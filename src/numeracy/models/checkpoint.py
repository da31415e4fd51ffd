"""Finding a checkpoint and naming its exact version, without loading it."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from numeracy.digits.methods import Method
from numeracy.digits.tokenization import MODEL_FORMATS
from numeracy.errors import NumeracyError

ADAPTER = "adapter_config.json"
# An adapter has no config.json to hold the notes of its training.
ADAPTER_NOTES = "numeracy.json"
RECORD = "training.json"
_MODEL_FILES = {".safetensors", ".bin", ".json", ".model", ".txt", ".jinja", ".spm", ".tiktoken"}
_VOCABULARIES = ("tokenizer.json", "vocab.*", "*.model", "*.spm")


class ModelUnavailable(NumeracyError):
    """The model is neither a folder nor to be had from the hub."""

    def __init__(self, message: str, cause: str, model: str) -> None:
        super().__init__(message)
        self.cause, self.model = cause, model


@dataclass(frozen=True)
class Checkpoint:
    """A model's files: in a local folder, or in the hub's cache.

    One that `has_adapter` holds a peft adapter, such as LoRA. That is for the weights beside it or,
    if it has none, for those of `base`.
    """

    name: str
    folder: Path
    on_hub: bool
    has_adapter: bool = False
    base: "Checkpoint | None" = None
    method: Method | None = None  # the user's own, if the model needs its code

    @cached_property
    def revision(self) -> str:
        """The hub's commit, or a checksum of a local folder's model files. An adapter's covers its
        base too. A checksum reads all the weights, so it is taken only when it is asked for."""
        own = self.commit or _checksum(self.folder)
        if not self.has_adapter:
            return own
        both = hashlib.sha256(f"{own} adapts {self.base and self.base.revision}".encode())
        return f"sha256:{both.hexdigest()}"

    @property
    def commit(self) -> str | None:
        """Its own commit on the hub, after which the hub's cache names its folder."""
        return self.folder.name if self.on_hub else None

    @property
    def notes(self) -> dict[str, Any]:
        """What `numeracy train` wrote about the model. Empty for any other."""
        if self.has_adapter and (own := self.read_json(ADAPTER_NOTES)):
            return _readable(own, self.folder)
        return trained_with(self.weights_source.folder)

    @property
    def weights_source(self) -> "Checkpoint":
        """The checkpoint with the configuration and weights: this one, or a lone adapter's base."""
        return self.base or self

    @property
    def tokenizer_source(self) -> "Checkpoint":
        """The checkpoint with the tokeniser. A lone adapter may leave that to its base."""
        return self.base if self.base and not self.file("tokenizer_config.json") else self

    def file(self, name: str) -> Path | None:
        """One of its files, downloaded if need be. None if it has no such file."""
        if self.on_hub:
            _download(self.name, self.folder, name)
        return self.folder / name if (self.folder / name).is_file() else None

    def read_json(self, name: str) -> dict[str, Any]:
        """The content of one of its JSON files. It is empty if there is no such file."""
        file = self.file(name)
        return _read_json(file) if file else {}


def tidy_name(name: str) -> str:
    """One spelling for a folder, so that `./mine/` and `mine` are the same model."""
    if not name.strip():
        raise NumeracyError("The model's name is empty. Give a folder or a hub name.")
    return str(Path(name)) if Path(name).is_dir() else name.strip()


def locate(name: str, suggestions: Iterable[str] = (), commit: str | None = None) -> Checkpoint:
    """Finds a model: in a local folder of that name, or else on the hub, at any given `commit`."""
    folder = Path(name).expanduser()
    if not folder.is_dir():
        found = Checkpoint(name, _snapshot(name, suggestions, commit), on_hub=True)
    elif (folder / "config.json").is_file() or (folder / ADAPTER).is_file():
        found = Checkpoint(name, folder, on_hub=False)
    else:
        raise NumeracyError(
            f"The folder {name!r} has no config.json. Give one written by save_pretrained."
        )
    return _with_adapter(found) if found.file(ADAPTER) else found


def has_weights(folder: Path) -> bool:
    """Whether the folder holds a whole model's weights. An adapter's do not count."""
    return any(folder.glob("model*.safetensors")) or any(folder.glob("pytorch_model*.bin"))


def trained_with(folder: Path) -> dict[str, Any]:
    """What `numeracy train` wrote into a model's configuration. Empty for any other model."""
    file = folder / "config.json"
    notes = _read_json(file).get("numeracy", {}) if file.is_file() else {}
    return _readable(notes, folder)


def _readable(notes: dict[str, Any], folder: Path) -> dict[str, Any]:
    if notes and notes.get("format") not in MODEL_FORMATS:
        raise NumeracyError(f"{folder} was trained by a later release. Upgrade numeracy.")
    return dict(notes)


def _read_json(file: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(file.read_bytes()))
    except (ValueError, TypeError) as error:
        raise NumeracyError(f"Cannot load the configuration {file}: {error}") from error


@cache
def _download(model: str, snapshot: Path, file: str) -> None:
    """Fetches a file if the model has it. A hub that is down does not show that it has none."""
    from huggingface_hub import errors, hf_hub_download, try_to_load_from_cache

    try:
        if try_to_load_from_cache(model, file, revision=snapshot.name) is None:
            hf_hub_download(model, file, revision=snapshot.name)
    except OSError as error:
        is_absent = isinstance(error, errors.EntryNotFoundError) and _status(error) == 404
        if not (is_absent or _cache_rules_out(model, snapshot, file)):
            cause = _cause(error)
            message = f"The cache holds only part of {model!r}, without {file}, and {cause}."
            raise ModelUnavailable(message, cause, model) from error


def _cache_rules_out(model: str, snapshot: Path, file: str) -> bool:
    """Whether the cache shows that a model has no such file: by the commit's list of files or, if
    it has none, by holding the model's weights and vocabulary, which loaders fetch last."""
    from huggingface_hub import errors, get_cached_repo_tree

    try:
        return all(f.path != file for f in get_cached_repo_tree(model, revision=snapshot.name))
    except errors.CachedRepoTreeNotFoundError:
        last = _VOCABULARIES if has_weights(snapshot) else ["adapter_model.*"]
        return any(any(snapshot.glob(pattern)) for pattern in last)


@cache
def _on_hub(name: str) -> Path:
    """A hub model's folder in the cache. The hub is asked once, so a process sees one version.

    An earlier commit is kept if the hub has changed none of its model files since. Else an edit of
    a README would rename every run of the model.
    """
    from huggingface_hub import errors, hf_hub_download

    try:
        newest = Path(hf_hub_download(name, "config.json")).parent
    except errors.EntryNotFoundError:
        newest = Path(hf_hub_download(name, ADAPTER)).parent
    earlier = sorted(filter(has_weights, newest.parent.iterdir()), key=lambda f: f.stat().st_mtime)
    return next((f for f in earlier if f == newest or _is_unchanged(name, f, newest.name)), newest)


def _is_unchanged(name: str, snapshot: Path, commit: str) -> bool:
    """Whether a commit has a cached snapshot's model files, and lacks those known to be absent."""
    from huggingface_hub import errors, get_hf_file_metadata, hf_hub_url

    def is_same(file: Path) -> bool:
        try:
            etag = get_hf_file_metadata(hf_hub_url(name, file.name, revision=commit)).etag
        except errors.EntryNotFoundError:
            return not file.exists()
        return file.exists() and _has_etag(file, str(etag))

    known = [*snapshot.iterdir(), *snapshot.parents[1].glob(f".no_exist/{snapshot.name}/*")]
    try:
        return all(is_same(snapshot / file.name) for file in known if file.suffix in _MODEL_FILES)
    except Exception:  # the hub cannot be asked, so only a snapshot that has weights is of use
        return not has_weights(snapshot.with_name(commit))


def _has_etag(file: Path, etag: str) -> bool:
    """Whether a cached file has the hub's checksum: SHA-256 for a large file, else git's.

    Its link is named so, though that may lead on to another. A cache on Windows has no links.
    """
    if file.is_symlink() and file.readlink().name == etag:
        return True
    as_in_git = hashlib.sha1(b"blob %d\0" % file.stat().st_size)
    with file.open("rb") as stream:
        digest = hashlib.file_digest(stream, "sha256" if len(etag) == 64 else as_in_git.copy)
    return digest.hexdigest() == etag


def _snapshot(name: str, suggestions: Iterable[str], commit: str | None) -> Path:
    from huggingface_hub import hf_hub_download

    try:
        if commit:
            return Path(hf_hub_download(name, "config.json", revision=commit)).parent
        return _on_hub(name)
    except (OSError, ValueError) as error:
        cause = _cause(error)
        raise ModelUnavailable(
            f"Unknown or unreachable model {name!r}: it is not a folder, and {cause}. Give a "
            f"folder, or the hub name of a seq2seq or causal model: {', '.join(suggestions)}, ...",
            cause,
            name,
        ) from error


def _with_adapter(found: Checkpoint) -> Checkpoint:
    base = None
    if found.on_hub or not has_weights(found.folder):
        name = found.read_json(ADAPTER).get("base_model_name_or_path")
        if not name or Path(name).resolve() == Path(found.name).resolve():
            raise NumeracyError(
                f"{found.name!r} holds an adapter, but no weights for it. Name their model as "
                f"base_model_name_or_path in its {ADAPTER}."
            )
        record = found.read_json(RECORD) if found.file(ADAPTER_NOTES) else {}
        trained_on = record.get("settings", {}).get("revision") or ""
        try:
            base = locate(name, commit=None if trained_on.startswith("sha256:") else trained_on)
        except ModelUnavailable as error:
            raise NumeracyError(
                f"{found.name!r} is an adapter for {name!r}, which is not a folder, and "
                f"{error.cause}. Correct base_model_name_or_path in its {ADAPTER}."
            ) from error
        if trained_on and base.revision != trained_on:
            raise NumeracyError(
                f"{found.name!r} is an adapter for another model than {name!r} now holds: its "
                f"{RECORD} has the revision {trained_on}. Restore that model's files or, if you "
                f"know that the weights are the same, move {RECORD} out of the adapter's folder."
            )
    return replace(found, has_adapter=True, base=base)


def _status(error: BaseException) -> int | None:
    """The HTTP status behind an error. The client reports a mirror's 404 as a lost connection."""
    responses = (getattr(link, "response", None) for link in (error, error.__cause__))
    return next((response.status_code for response in responses if response is not None), None)


def _cause(error: BaseException) -> str:
    if status := _status(error):
        return f"the model hub did not serve it (HTTP {status})"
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
