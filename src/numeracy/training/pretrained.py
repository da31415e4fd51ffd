"""A pretrained T5 or BART, made ready for fine-tuning."""

from collections.abc import Mapping
from typing import Any

from numeracy.digits.attaching import add_tokens, attach_method
from numeracy.digits.methods import PLAIN
from numeracy.digits.notes import notes_for
from numeracy.errors import NumeracyError
from numeracy.models import loading
from numeracy.models.checkpoint import Checkpoint
from numeracy.training.learner import Learner
from numeracy.training.recipe import Recipe


def pretrained(recipe: Recipe, checkpoint: Checkpoint, markers: Mapping[str, str]) -> Learner:
    if loading.load_config(checkpoint).model_type not in ("t5", "bart"):
        raise NumeracyError(
            f"{checkpoint.name!r} is not a T5 or BART model, so it cannot be trained."
        )
    tokenizer = loading.load_tokenizer(checkpoint)
    model = loading.load_weights(checkpoint, seq2seq=True)
    skip_unknown = checkpoint.notes.get("skip_unknown", False)
    if recipe.tokenization == "digits":
        attach_method(model, tokenizer, recipe.method or PLAIN, recipe.ce_weight, skip_unknown)
    else:
        model.generation_config.no_repeat_ngram_size = 0  # BART's ban would forbid some numbers
        model.config.numeracy = notes_for(recipe.tokenization, skip_unknown)
    sources = {marker: _ids(tokenizer, like) for marker, like in markers.items()}
    add_tokens(model, tokenizer, sources, special=False)
    return Learner(model, tokenizer)


def _ids(tokenizer: Any, text: str) -> list[int]:
    """`<mask>` is the model's own: T5 has a sentinel for it."""
    if text == "<mask>":
        text = tokenizer.mask_token or "<extra_id_0>"
    return list(tokenizer(text, add_special_tokens=False)["input_ids"])
