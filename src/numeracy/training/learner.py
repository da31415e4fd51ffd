"""A model that is ready for the training loop, and how a pretrained one becomes one."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from random import Random
from typing import Any, NamedTuple

from numeracy.digits.attaching import add_tokens, attach_method, check_family, give_padding
from numeracy.digits.methods import PLAIN
from numeracy.digits.own_methods import get_method
from numeracy.digits.tokenization import Subwords, codec_for, notes_for
from numeracy.errors import NumeracyError
from numeracy.models import loading
from numeracy.models.checkpoint import Checkpoint
from numeracy.training.lora import adapt, check_can_adapt
from numeracy.training.recipe import Recipe


class Learner(NamedTuple):
    """A model with all else that the training loop needs of it.

    `noise` changes a question's tokens anew in each epoch. With no `optimizer`, it is AdamW. An
    `adapter` is peft's wrapper of the model, which is needed only to save it.
    """

    model: Any
    tokenizer: Any
    noise: Callable[[list[int], Random], list[int]] | None = None
    optimizer: Any = None
    adapter: Any = None

    @property
    def codec(self) -> Subwords:
        return codec_for(self.tokenizer, self.model.config.numeracy)


def pretrained(recipe: Recipe, checkpoint: Checkpoint, markers: Mapping[str, str]) -> Learner:
    check_family(config := loading.load_config(checkpoint), repr(checkpoint.name))
    is_causal = not config.is_encoder_decoder
    if is_causal and markers:
        raise NumeracyError(
            f"This needs an encoder, which {checkpoint.name!r} lacks. Give a T5 or BART."
        )
    if recipe.lora:
        check_can_adapt(checkpoint, get_method(recipe.method or PLAIN))
    tokenizer = loading.load_tokenizer(checkpoint)
    if recipe.method and (own := get_method(recipe.method)).name == checkpoint.notes.get("method"):
        checkpoint = replace(checkpoint, method=own)  # its training with that method goes on
    model = loading.load_weights(checkpoint, seq2seq=not is_causal)
    skip_unknown = checkpoint.notes.get("skip_unknown", False)
    if recipe.tokenization == "digits":
        attach_method(model, tokenizer, recipe.method or PLAIN, recipe.ce_weight, skip_unknown)
    else:
        model.generation_config.no_repeat_ngram_size = 0  # BART's ban would forbid some numbers
        model.config.numeracy = notes_for(recipe.tokenization, skip_unknown, causal=is_causal)
        give_padding(tokenizer)
    sources = {marker: _ids(tokenizer, like) for marker, like in markers.items()}
    add_tokens(model, tokenizer, sources, special=False)
    return Learner(
        model, tokenizer, adapter=adapt(model, tokenizer, recipe) if recipe.lora else None
    )


def _ids(tokenizer: Any, text: str) -> list[int]:
    """The tokens from which a new marker's embedding starts.

    `<mask>` is the model's own: T5 has a sentinel for it.
    """
    if text == "<mask>":
        text = tokenizer.mask_token or "<extra_id_0>"
    return list(tokenizer(text, add_special_tokens=False)["input_ids"])
