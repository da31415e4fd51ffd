"""Loading a checkpoint's parts with transformers: configuration, tokeniser, weights, decoding."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Any, Protocol

import torch
import transformers
from safetensors import SafetensorError

from numeracy.digits.attaching import EMBEDDING, EMBEDDING_FILE, restore
from numeracy.digits.tokenization import changes_inputs
from numeracy.errors import NumeracyError
from numeracy.models.checkpoint import ADAPTER, ADAPTER_NOTES, Checkpoint
from numeracy.models.protocol import stop_tokens

# The options of `from_pretrained` that keep it from running any code from the model hub. On a GPU,
# transformers would otherwise swap layers such as GELU for compiled kernels that it downloads. That
# fails offline, and online it changes the arithmetic in a way that no run's record shows.
NO_HUB_CODE: dict[str, Any] = {"trust_remote_code": False, "use_kernels": False}


@dataclass(frozen=True)
class Decoding:
    """What greedy decoding means for one checkpoint, whichever engine does it.

    `steps` tokens are chosen freely after the tokens of `start`, unless one of `stop` ends it.

    Of the checkpoint's own generation settings, only the forced first and last tokens and, under
    the talk's protocol, the ban on repeated n-grams are kept (BART has all three).
    """

    seq2seq: bool
    start: tuple[int, ...]
    stop: tuple[int, ...]
    steps: int
    no_repeat_ngram_size: int


class Engine(Protocol):
    """A way to run a model's greedy decoding: CTranslate2 or transformers."""

    name: str
    device: str
    threads: int

    def generate(self, prompts: list[list[int]], decoding: Decoding) -> list[list[int]]:
        """Each prompt's new tokens, with the stop token if one came."""


def shared_start(prompts: Sequence[Sequence[int]]) -> int:
    """How many tokens several prompts all start with, such as a system message and shots. Those
    need to be read only once. Each prompt is left a token of its own."""
    columns = zip(*(prompt[:-1] for prompt in prompts), strict=False) if len(prompts) > 1 else ()
    return sum(1 for _ in takewhile(lambda column: len(set(column)) == 1, columns))


def quieten() -> None:
    """Turn off transformers' warnings and progress bars."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()


def load_config(checkpoint: Checkpoint) -> Any:
    with _loading(checkpoint.weights_source, "configuration") as where:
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
    with _loading(checkpoint.tokenizer_source, "tokeniser") as where:
        tokenizer = transformers.AutoTokenizer.from_pretrained(**where, trust_remote_code=False)
    # With no vocabulary file, transformers builds a tokeniser of special tokens and says nothing.
    if len(tokenizer) <= len(tokenizer.all_special_ids) + 1:
        raise NumeracyError(
            f"{checkpoint.name!r} has no tokeniser files. Save the tokeniser beside the model."
        )
    return tokenizer


def load_weights(checkpoint: Checkpoint, seq2seq: bool, dtype: torch.dtype = torch.float32) -> Any:
    """The model with any adapter merged in, refused if any of its weights would be random."""
    if checkpoint.has_adapter:
        base = checkpoint.base or replace(checkpoint, has_adapter=False)
        model = load_weights(replace(base, method=checkpoint.method), seq2seq, dtype)
        model = _adapted(checkpoint, model)
        if checkpoint.file(ADAPTER_NOTES):
            checkpoint.file(EMBEDDING_FILE)
            model.config.numeracy, model.numeracy_folder = checkpoint.notes, checkpoint.folder
            if changes_inputs(checkpoint.notes):
                setattr(model, EMBEDDING, None)  # the adapter's replaces any that its base has
                restore(model, load_tokenizer(checkpoint), checkpoint.notes, checkpoint.method)
        return model
    auto: Any = transformers.AutoModelForSeq2SeqLM if seq2seq else transformers.AutoModelForCausalLM
    with _loading(checkpoint, "weights") as where:
        if (checkpoint.folder / ADAPTER).exists():
            # transformers would attach it unchecked, and in a form that cannot be merged.
            where["adapter_kwargs"] = {"subfolder": "no adapter here"}
        model, info = auto.from_pretrained(
            **where, dtype=dtype, output_loading_info=True, **NO_HUB_CODE
        )
    if missing := sorted(info["missing_keys"]):
        raise NumeracyError(
            f"{checkpoint.name!r} lacks {len(missing)} of the weights that generation needs, "
            f"such as {missing[0]}."
        )
    if changes_inputs(notes := checkpoint.notes):
        restore(model, load_tokenizer(checkpoint), notes, checkpoint.method)
    return model.eval()


def _adapted(checkpoint: Checkpoint, model: Any) -> Any:
    from peft import PeftModel

    if (size := len(load_tokenizer(checkpoint))) > model.get_input_embeddings().num_embeddings:
        model.resize_token_embeddings(size, mean_resizing=False)  # the adapter brings their rows
    with _loading(checkpoint, "adapter") as where, warnings.catch_warnings():
        # peft only warns of weights that it lacks, and would then score the base model.
        warnings.filterwarnings("error", "Found missing adapter keys")
        name = where.pop("pretrained_model_name_or_path")
        if not checkpoint.on_hub and not any(checkpoint.folder.glob("adapter_model.*")):
            raise OSError("it has no adapter_model.safetensors")
        adapted = PeftModel.from_pretrained(model, name, **where)
        if adapted.active_peft_config.is_prompt_learning:
            raise ValueError("a learnt prompt cannot be merged into the weights, as LoRA can")
        return adapted.merge_and_unload().requires_grad_().eval()


def load_decoding(
    checkpoint: Checkpoint, config: Any, tokenizer: Any, max_tokens: int, as_talk: bool = False
) -> Decoding:
    """How to decode with a checkpoint, within a token limit."""
    source, file = checkpoint.weights_source, "generation_config.json"
    file = file if source.file(file) else "config.json"
    with _loading(source, "generation settings"):
        own = transformers.GenerationConfig.from_pretrained(source.folder, file)
    return decoding_of(own, config, tokenizer, max_tokens, as_talk)


def decoding_of(
    own: Any, config: Any, tokenizer: Any, max_tokens: int, as_talk: bool = False
) -> Decoding:
    """How to decode with a model whose generation settings are `own`.

    Count as transformers' `max_length` does for a seq2seq model: start and forced tokens too.

    Only the talk's protocol keeps a ban on repeated n-grams, since it forbids some numbers.
    """
    start: tuple[int, ...] = ()
    steps = max_tokens
    if config.is_encoder_decoder:
        firsts = (own.decoder_start_token_id, getattr(config, "decoder_start_token_id", None))
        first = next((token for token in firsts if token is not None), own.bos_token_id)
        start = (first,) if own.forced_bos_token_id is None else (first, own.forced_bos_token_id)
        steps -= len(start) + (own.forced_eos_token_id is not None)
    if steps < 1:
        raise NumeracyError(
            f"A limit of {max_tokens} leaves the model no token to choose: its start "
            f"and end tokens take {max_tokens - steps}."
        )
    return Decoding(
        seq2seq=config.is_encoder_decoder,
        start=start,
        stop=stop_tokens(own.eos_token_id, tokenizer),
        steps=steps,
        no_repeat_ngram_size=(own.no_repeat_ngram_size or 0) if as_talk else 0,
    )


@contextmanager
def _loading(checkpoint: Checkpoint, part: str) -> Iterator[dict[str, Any]]:
    """Where transformers finds the checkpoint; its failures become one clear line."""
    # Its warnings are about training and tied weights, and are checked for here where they matter.
    quieten()
    try:
        yield (
            {"pretrained_model_name_or_path": checkpoint.name, "revision": checkpoint.commit}
            if checkpoint.on_hub
            else {"pretrained_model_name_or_path": str(checkpoint.folder)}
        )
    except (OSError, ValueError, RuntimeError, UserWarning, SafetensorError) as error:
        cause = str(error).strip().partition("\n")[0][:300]
        raise NumeracyError(f"Cannot load the {part} of {checkpoint.name!r}: {cause}") from error
