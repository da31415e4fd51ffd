"""Greedy decoding with CTranslate2 on the CPU: the same text as transformers, sooner."""

import hashlib
import math
import os
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import ctranslate2
import torch
from filelock import FileLock

from numeracy.environment import usable_cores
from numeracy.locations import cache_dir
from numeracy.models.checkpoint import Checkpoint
from numeracy.models.loading import Decoding, shared_start

# How CTranslate2 fails on an architecture, or a variant of one, that it does not know.
_UNSUPPORTED = (ValueError, RuntimeError, KeyError, AttributeError, TypeError)
_SIZES = "sizes.txt"


class Ct2Engine:
    """Generates with a converted model in CTranslate2."""

    name = "ctranslate2"
    device = "cpu"

    def __init__(self, folder: Path, tokenizer: Any, seq2seq: bool, precision: str) -> None:
        # Two workers with half a batch each beat one worker with all the threads.
        self.threads = _threads()
        self._workers = min(2, self.threads)
        self._tokenizer = tokenizer
        torch_threads = torch.get_num_threads()
        self._model = (ctranslate2.Translator if seq2seq else ctranslate2.Generator)(
            str(folder),
            compute_type=precision,
            inter_threads=self._workers,
            intra_threads=self.threads // self._workers,
        )
        torch.set_num_threads(torch_threads)  # CTranslate2 has just set OpenMP's for itself

    def generate(self, prompts: list[list[int]], decoding: Decoding) -> list[list[int]]:
        spell = self._tokenizer.convert_ids_to_tokens
        tokens = [spell(prompt) for prompt in prompts]
        options = {
            "beam_size": 1,
            "max_batch_size": math.ceil(len(prompts) / self._workers),
            "end_token": list(decoding.stop),
            "return_end_token": True,
            "no_repeat_ngram_size": decoding.no_repeat_ngram_size,
        }
        if not decoding.seq2seq:
            if (shared := shared_start(prompts)) and not decoding.no_repeat_ngram_size:
                options |= {"static_prompt": tokens[0][:shared], "cache_static_prompt": False}
                tokens = [row[shared:] for row in tokens]
            results = self._model.generate_batch(
                tokens, max_length=decoding.steps, include_prompt_in_result=False, **options
            )
            return [result.sequences_ids[0] for result in results]
        forced = spell(list(decoding.start[1:]))
        results = self._model.translate_batch(
            tokens,
            target_prefix=[forced] * len(tokens) if forced else None,
            max_decoding_length=len(forced) + decoding.steps,
            min_decoding_length=0,
            max_input_length=0,
            **options,
        )
        ids = self._tokenizer.convert_tokens_to_ids
        return [ids(result.hypotheses[0][len(forced) :]) for result in results]


def _threads() -> int:
    """`OMP_NUM_THREADS`, else every core that this process may use."""
    return int(os.environ.get("OMP_NUM_THREADS") or usable_cores())


def converted(
    checkpoint: Checkpoint, tokenizer: Any, load: Callable[[], Any], check: Callable[[Path], bool]
) -> Path | None:
    """The checkpoint in CTranslate2's format, converted once and kept if it passes `check`.

    None if CTranslate2 does not support the model.
    """

    class Converter(ctranslate2.converters.TransformersConverter):  # type: ignore[misc]
        def load_model(self, *_: Any, **__: Any) -> Any:
            return load()

        def load_tokenizer(self, *_: Any, **__: Any) -> Any:
            return tokenizer

    key = hashlib.sha256(f"{checkpoint.revision} {ctranslate2.__version__}".encode()).hexdigest()
    folder = cache_dir() / "ctranslate2" / key[:24]
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if not _is_whole(folder):
            shutil.rmtree(folder, ignore_errors=True)
            fresh = folder.with_suffix(".partial")
            try:
                Converter(str(checkpoint.weights_source.folder)).convert(
                    str(fresh), quantization="float32", force=True
                )
                if check(fresh):
                    (fresh / _SIZES).write_text(_sizes(fresh), encoding="utf-8")
                    fresh.rename(folder)
            except _UNSUPPORTED:
                return None
            finally:
                shutil.rmtree(fresh, ignore_errors=True)
    return folder if folder.is_dir() else None


def _is_whole(folder: Path) -> bool:
    """Whether a conversion is intact. A full disk or a copy may have cut it short."""
    listing = folder / _SIZES
    return listing.is_file() and listing.read_bytes() == _sizes(folder).encode()


def _sizes(folder: Path) -> str:
    files = (file for file in sorted(folder.iterdir()) if file.name != _SIZES)
    return " ".join(f"{file.name}:{file.stat().st_size}" for file in files)
