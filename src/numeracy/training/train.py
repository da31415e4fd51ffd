"""Training a model into a folder, which a killed run resumes. torch is imported only to train."""

import json
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from numeracy import environment
from numeracy.digits.methods import PLAIN, Method
from numeracy.digits.own_methods import get_method
from numeracy.errors import NumeracyError, damaged, unknown
from numeracy.files import replacing
from numeracy.locations import cache_dir
from numeracy.models.catalogue import SUGGESTED
from numeracy.models.checkpoint import RECORD, Checkpoint, has_weights, locate, tidy_name
from numeracy.training import processes

if TYPE_CHECKING:
    from numeracy.training.corpus import Corpus, Texts
    from numeracy.training.recipe import Recipe

FORMAT = 1
_WORK = "unfinished"
_FAILED_WRITE = re.compile(
    "No space left|quota exceeded|File too large|file write failed|unexpected pos|iostream error"
)


@dataclass(frozen=True)
class Training:
    """A finished training run. Its `folder` is a model for `numeracy.evaluate`."""

    folder: Path

    def accuracy(self, unseen: str = "combinations") -> float:
        """The accuracy in percent on development examples with unseen combinations, numbers or
        templates.
        """
        return development_accuracy(read_record(self.folder / RECORD), unseen)

    def __str__(self) -> str:
        record = read_record(self.folder / RECORD)
        settings = record["settings"]
        source, count = record["templates"], record["templates_trained"]
        chose = "" if settings.get("keep") == "last" else ", which chose that step"
        lines = [
            f"{settings['model']}, seed {settings['seed']}: {settings['examples']:,} examples of "
            f"{f'{count} templates ({source})' if count else source}, "
            f"{record['last_step']:,} steps. Step {record['best_step']:,} was kept.",
            f"Measured on development data{chose}. Exact answers:",
        ]
        for unseen, sizes in record["development"].items():
            lines.append(f"  unseen {unseen}: {development_accuracy(record, unseen):.1f}%")
            lines += [f"    {size}: {n['right']} of {n['n']}" for size, n in sizes.items()]
        return "\n".join([*lines, f"The model and its curves.png are in {self.folder}"])


def train(
    model: str | Path,
    out: str | Path,
    templates: str | Path | None = None,
    *,
    recipe: str = "talk",
    keep_faulty: bool = False,
    examples: int | None = None,
    mix: str | None = None,
    tokenization: str = "digits",
    epochs: float | None = None,
    learning_rate: float | None = None,
    batch_size: int | None = None,
    seed: int = 42,
    method: str | Method = PLAIN,
    ce_weight: float | None = None,
    lora: bool = False,
) -> Training:
    """Train `"miniature"` from scratch, or fine-tune a pretrained model, and save it in `out`.

    The same call resumes a killed run, and returns at once for a finished one. The arguments are
    those of `numeracy train`. Raises NumeracyError, a ValueError, on wrong input.
    """
    from numeracy.training.corpus import Corpus
    from numeracy.training.recipe import FROM_SCRATCH, LORA_RATE, named_recipe

    method = get_method(method)
    given: dict[str, Any] = {
        "examples": examples,
        "mix": mix,
        "tokenization": tokenization,
        "epochs": epochs,
        "learning_rate": LORA_RATE if lora and learning_rate is None else learning_rate,
        "batch_size": batch_size,
        "seed": seed,
        "method": None if method.name == PLAIN else method,
        "ce_weight": method.ce_weight if ce_weight is None else ce_weight,
        "lora": bool(lora),
    }
    base = named_recipe(recipe, str(model) if model in FROM_SCRATCH else tidy_name(str(model)))
    own = replace(base, **{name: value for name, value in given.items() if value is not None})
    corpus, folder = Corpus.open(own, templates, keep_faulty), Path(out).expanduser()
    if not (own.fast or own.is_miniature or (folder / RECORD).exists()) and processes.is_first():
        _say_how_long(own)
    return train_on(corpus, folder)


def _say_how_long(recipe: "Recipe") -> None:
    from numeracy.models.allocator import keep_freed_memory
    from numeracy.models.hardware import best_device
    from numeracy.training.sizing import time_on_cpu

    keep_freed_memory()  # which must come before the first product of matrices is timed
    if best_device() == "cpu":
        print(time_on_cpu(recipe, _locate(recipe.model)), file=sys.stderr)


def _locate(model: str) -> Checkpoint:
    return locate(model, ("miniature", *SUGGESTED))


def train_on(corpus: "Corpus | Texts", folder: Path, after: Path | None = None) -> Training:
    """Trains a model into a folder, or resumes or reuses the run that is there.

    It starts from the model in `after`, if given, and else from the recipe's.
    """
    start = None if corpus.recipe.is_miniature else _locate(str(after or corpus.recipe.model))
    sources = {"revision": start and start.revision, "templates": corpus.checksum}
    settings = corpus.recipe.settings | sources
    # Of several processes, only the first holds the folder and writes the results.
    with _holding(folder, settings) if processes.is_first() else nullcontext():
        processes.barrier()
        if not (folder / RECORD).exists():
            from numeracy.training.job import learning_curves, train_and_save

            made = {"format": FORMAT, "settings": settings, "templates": corpus.name}
            made |= {"provenance": environment.describe()}  # of the process that finishes it
            with _saving(folder):
                outcome = train_and_save(corpus, start, folder, folder / _WORK)
            if processes.is_first():
                learning_curves(outcome["curve"], outcome["best_step"], folder / "curves.png")
                _write(folder / RECORD, made | {"finished": environment.now()} | outcome)
        processes.barrier()
    processes.barrier()
    return Training(folder)


@contextmanager
def _holding(folder: Path, settings: dict[str, Any]) -> Iterator[None]:
    """Locks a folder for the run with these settings, and deletes its checkpoints once it ends."""
    from filelock import FileLock

    work = folder / _WORK
    folder.mkdir(parents=True, exist_ok=True)
    is_ours = (folder / RECORD).exists() or (work / RECORD).exists()
    if not is_ours and any(file.name != "run.lock" for file in folder.iterdir()):
        raise NumeracyError(f"{folder} already holds other files. Give a new folder.")
    with FileLock(folder / "run.lock"):
        is_finished = _claim(folder, work, settings)
        if is_finished and not folder.is_relative_to(cache_dir()):  # a profile announces its runs
            environment.announce(f"Reusing the finished model in {folder}.")
        yield
        shutil.rmtree(work, ignore_errors=True)
    (folder / "run.lock").unlink(missing_ok=True)


@contextmanager
def _saving(folder: Path) -> Iterator[None]:
    """Turns a failed write into a clear error.

    torch and safetensors each have their own exception for a write that fails.
    """
    try:
        yield
    except Exception as error:
        if not _FAILED_WRITE.search(str(error)):
            raise
        raise NumeracyError(
            f"Cannot save in {folder}, whose disk has {shutil.disk_usage(folder).free / 1e6:,.0f} "
            "MB free: it is full, or a limit on size was reached. Make room, and the same command "
            "resumes."
        ) from error


def _claim(folder: Path, work: Path, settings: dict[str, Any]) -> bool:
    """Whether this run is finished. Refuses a folder that holds another, or checkpoints of one."""
    finished = (folder / RECORD).exists()
    file = folder / RECORD if finished else work / RECORD
    if finished or any(work.glob("checkpoint-*")):
        theirs = read_record(file)["settings"]
        if differing := [key for key in settings | theirs if theirs.get(key) != settings.get(key)]:
            raise NumeracyError(
                f"{folder} holds a run with another {' and '.join(differing)}. Give a new folder."
            )
        if finished and not (has_weights(folder) or any(folder.glob("adapter_model.*"))):
            raise NumeracyError(
                f"{folder} holds the record of this run, but not its weights. Restore them, or "
                f"delete {RECORD} and the other files to train again."
            )
    else:
        _write(file, {"format": FORMAT, "settings": settings})
    return finished


def development_accuracy(record: dict[str, Any], unseen: str) -> float:
    scores = record["development"]
    if unseen not in scores:
        raise unknown("development set", unseen, scores)
    right, n = (sum(size[key] for size in scores[unseen].values()) for key in ("right", "n"))
    return float(100 * right / n)


def read_record(file: Path) -> dict[str, Any]:
    try:
        record: dict[str, Any] = json.loads(file.read_bytes())
        version = record["format"]
    except (ValueError, KeyError, TypeError) as error:
        raise damaged(file, error) from error
    if version != FORMAT:
        raise NumeracyError(f"{file} was written by a later release. Upgrade numeracy.")
    return record


def _write(file: Path, record: dict[str, Any]) -> None:
    with replacing(file) as stream:
        stream.write(json.dumps(record, indent=1).encode() + b"\n")
