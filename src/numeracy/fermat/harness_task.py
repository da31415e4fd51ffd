"""The data, decoding and scorer of the tasks. lm_eval runs a copy of this, without numeracy."""

import json
import re
import sys
from contextlib import suppress
from fractions import Fraction
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any
from warnings import warn

from lm_eval.api.task import ConfigurableTask

# These undo whatever else in a checkpoint's generation config would change a greedy output.
_GREEDY = {
    **dict.fromkeys(("num_beams", "num_beam_groups", "num_return_sequences"), 1),
    **dict.fromkeys(("min_length", "encoder_no_repeat_ngram_size"), 0),
    **dict.fromkeys(("min_new_tokens", "max_time", "stop_strings", "bad_words_ids")),
    **dict.fromkeys(("suppress_tokens", "begin_suppress_tokens", "sequence_bias")),
    **dict.fromkeys(("exponential_decay_length_penalty", "guidance_scale", "watermarking_config")),
    **dict.fromkeys(("penalty_alpha", "dola_layers", "force_words_ids", "token_healing")),
    "encoder_repetition_penalty": 1.0,
}


class Task(ConfigurableTask):  # type: ignore[misc]
    """A task that decodes as numeracy does."""

    def __init__(self, config: dict[str, Any]) -> None:
        settings = _decoding(dict(config["generation_kwargs"]), config["metadata"])
        config = {key: value for key, value in config.items() if key != "class"}
        super().__init__(config=config | {"generation_kwargs": settings})


def _decoding(settings: dict[str, Any], metadata: dict[str, Any]) -> dict[str, Any]:
    """The task's settings for the backend in use, since each refuses those that it does not know.

    lm_eval puts the model's arguments in `metadata`, and imports only that one backend.
    """
    if "model" in metadata and "base_url" not in metadata:  # a hosted API
        del settings["repetition_penalty"]
    elif "lm_eval.models.huggingface" in sys.modules:
        from transformers import GenerationConfig

        settings |= _GREEDY | ({} if metadata["as_talk"] else {"no_repeat_ngram_size": 0})
        with suppress(KeyError, OSError):  # the model is in memory, or has no generation config
            where: dict[str, Any] = {"revision": str(metadata.get("revision", "main"))}
            where["subfolder"] = metadata.get("subfolder", "")
            # A checkpoint's limit outranks lm_eval's, and lm_eval passes on no max_new_tokens.
            if GenerationConfig.from_pretrained(metadata["pretrained"], **where).max_new_tokens:
                limit = settings["max_gen_toks"]
                settings["generation_config"] = GenerationConfig(max_new_tokens=limit)
    return settings


def load(file: str, **_: Any) -> dict[str, Any]:
    import datasets

    lines = Path(__file__).with_name(file).read_text(encoding="utf-8").splitlines()
    return {"test": datasets.Dataset.from_list([json.loads(line) for line in lines])}


def process_results(doc: dict[str, str], results: list[str]) -> dict[str, float]:
    """`exact_match` is the rule of FERMAT's authors: the last unsigned number, once spaces are
    removed. `strict` finds the answer as a reader would, and compares exact values."""
    numbers = re.findall(r"\d+(?:\.\d+)?", re.sub("[ \n]", "", results[0]))
    right = bool(numbers) and float(numbers[-1]) == float(Fraction(doc["answer"]))
    scores = {"exact_match": float(right)}
    if is_correct := _strict_scorer():
        scores["strict"] = float(
            is_correct(results[0], doc["answer"], "strict", doc.get("question"))
        )
    return scores


@cache
def _strict_scorer() -> Any:
    """From the copy of numeracy's scorer beside this file."""
    sys.path.append(str(Path(__file__).parent))
    try:
        import_module("pylatexenc")
        return import_module("numeracy_scorer.scoring.scorers").is_correct
    except ImportError as error:
        warn(f"No strict figure ({error}). It needs pylatexenc and text2num.", stacklevel=2)
        return None
