"""A pretrained T5 or BART, made ready for fine-tuning."""

from typing import Any

import torch

from numeracy.digits.tokenization import CLOSE, OPEN
from numeracy.errors import NumeracyError
from numeracy.models import loading
from numeracy.models.checkpoint import Checkpoint, trained_with
from numeracy.training.learner import Learner
from numeracy.training.recipe import Recipe


def pretrained(recipe: Recipe, checkpoint: Checkpoint) -> Learner:
    if loading.load_config(checkpoint).model_type not in ("t5", "bart"):
        raise NumeracyError(
            f"{checkpoint.name!r} is not a T5 or BART model, so it cannot be trained."
        )
    tokenizer = loading.load_tokenizer(checkpoint)
    model = loading.load_weights(checkpoint, seq2seq=True)
    if recipe.tokenization == "digits":
        _add_markers(model, tokenizer)
    # BART bans repeated trigrams, which would forbid 10000.
    model.generation_config.no_repeat_ngram_size = 0
    return Learner(model, tokenizer, trained_with(checkpoint.folder).get("skip_unknown", False))


@torch.no_grad()
def _add_markers(model: Any, tokenizer: Any) -> None:
    """Each new marker starts as the bracket that it resembles, in the input and the output."""
    new = {m: like for m, like in ((OPEN, "("), (CLOSE, ")")) if m not in tokenizer.get_vocab()}
    tokenizer.add_tokens(list(new), special_tokens=True)
    # T5 has spare rows. Resizing would shrink it, and tie FLAN-T5's own output layer to its input.
    if len(tokenizer) > model.get_input_embeddings().num_embeddings:
        if model.get_output_embeddings().weight is not model.get_input_embeddings().weight:
            raise NumeracyError("The model has its own output layer, and no spare token for [F].")
        model.resize_token_embeddings(len(tokenizer), mean_resizing=False)
    for marker, like in new.items():
        row, source = tokenizer.convert_tokens_to_ids([marker, like])
        for layer in (model.get_input_embeddings(), model.get_output_embeddings()):
            layer.weight[row] = layer.weight[source]
