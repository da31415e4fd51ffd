"""Loading a checkpoint's parts with transformers."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
import transformers
from safetensors import SafetensorError
from transformers.utils.hub import cached_file

from numeracy.digits.attaching import restore
from numeracy.errors import NumeracyError
from numeracy.models.checkpoint import Checkpoint, trained_with
from numeracy.models.decoding import Decoding


def quieten() -> None:
    """Turn off transformers' warnings and progress bars."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()


def load_config(checkpoint: Checkpoint) -> Any:
    with _loading(checkpoint, "configuration") as where:
        config = transformers.AutoConfig.from_pretrained(**where, trust_remote_code=False)
    # transformers would load BERT and its kin as causal models, which then write nonsense.
    writes = config.is_encoder_decoder or getattr(config, "is_decoder", False)
    if type(config) in transformers.MODEL_FOR_MASKED_LM_MAPPING and not writes:
        raise NumeracyError(
            f"{checkpoint.name!r} is an encoder, and cannot write text. Give a seq2seq or causal "
            "model."
        )
    return config


def load_tokenizer(checkpoint: Checkpoint) -> Any:
    with _loading(checkpoint, "tokeniser") as where:
        tokenizer = transformers.AutoTokenizer.from_pretrained(**where, trust_remote_code=False)
    # With no vocabulary file, transformers builds a tokeniser of special tokens and says nothing.
    if len(tokenizer) <= len(tokenizer.all_special_ids) + 1:
        raise NumeracyError(
            f"{checkpoint.name!r} has no tokeniser files. Save the tokeniser beside the model."
        )
    return tokenizer


def load_weights(checkpoint: Checkpoint, seq2seq: bool, dtype: torch.dtype = torch.float32) -> Any:
    """The model, refused if any of its weights would be random."""
    auto: Any = transformers.AutoModelForSeq2SeqLM if seq2seq else transformers.AutoModelForCausalLM
    with _loading(checkpoint, "weights") as where:
        model, info = auto.from_pretrained(
            **where, dtype=dtype, output_loading_info=True, trust_remote_code=False
        )
    if missing := sorted(info["missing_keys"]):
        raise NumeracyError(
            f"{checkpoint.name!r} lacks {len(missing)} of the weights that generation needs, "
            f"such as {missing[0]}."
        )
    if "slot" in (notes := trained_with(checkpoint.folder)):
        restore(model, load_tokenizer(checkpoint), notes)
    return model.eval()


def load_decoding(checkpoint: Checkpoint, config: Any, tokenizer: Any, max_tokens: int) -> Decoding:
    """Count as transformers' `max_length` does for a seq2seq model: start and forced tokens too."""
    with _loading(checkpoint, "generation settings") as where:
        name = where.pop("pretrained_model_name_or_path")
        own_file = cached_file(
            name, "generation_config.json", **where, _raise_exceptions_for_missing_entries=False
        )
        own = transformers.GenerationConfig.from_pretrained(
            name, "generation_config.json" if own_file else "config.json", **where
        )
    stop = own.eos_token_id if own.eos_token_id is not None else tokenizer.eos_token_id
    start: tuple[int, ...] = ()
    steps = max_tokens
    if config.is_encoder_decoder:
        firsts = (own.decoder_start_token_id, getattr(config, "decoder_start_token_id", None))
        first = next((token for token in firsts if token is not None), own.bos_token_id)
        start = (first,) if own.forced_bos_token_id is None else (first, own.forced_bos_token_id)
        steps -= len(start) + (own.forced_eos_token_id is not None)
    if steps < 1:
        raise NumeracyError(
            f"A limit of {max_tokens} leaves {checkpoint.name!r} no token to choose: its start "
            f"and end tokens take {max_tokens - steps}."
        )
    return Decoding(
        seq2seq=config.is_encoder_decoder,
        start=start,
        stop=tuple(stop) if isinstance(stop, list) else () if stop is None else (stop,),
        steps=steps,
        no_repeat_ngram_size=own.no_repeat_ngram_size or 0,
    )


@contextmanager
def _loading(checkpoint: Checkpoint, part: str) -> Iterator[dict[str, Any]]:
    """Where transformers finds the checkpoint; its failures become one clear line."""
    # Its warnings are about training and tied weights, and are checked for here where they matter.
    quieten()
    try:
        yield (
            {"pretrained_model_name_or_path": checkpoint.name, "revision": checkpoint.revision}
            if checkpoint.on_hub
            else {"pretrained_model_name_or_path": str(checkpoint.folder)}
        )
    except (OSError, ValueError, SafetensorError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise NumeracyError(f"Cannot load the {part} of {checkpoint.name!r}: {cause}") from error
