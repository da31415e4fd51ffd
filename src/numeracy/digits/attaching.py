"""Giving a T5 or BART digit tokens and a number method, by hooks that leave its class alone."""

from collections.abc import Mapping
from typing import Any

import torch

from numeracy.digits.aggregators import AGGREGATORS, Function
from numeracy.digits.losses import ChangeLoss
from numeracy.digits.methods import CE_WEIGHT, LEARNED, METHODS, Method, check_ce_weight
from numeracy.digits.notes import notes_for
from numeracy.digits.slot import FillSlots
from numeracy.digits.spans import SpanReader
from numeracy.digits.tokenization import CLOSE, OPEN, SLOT, token_ids
from numeracy.errors import NumeracyError, unknown

_OWN_FUNCTION = "own function"


def attach_method(
    model: Any, tokenizer: Any, given: str | Function, ce_weight: float | None, skip_unknown: bool
) -> dict[str, Any]:
    """Replaces any method attached before. Returns the notes that it puts in the configuration."""
    if getattr(getattr(model, "config", None), "model_type", None) not in ("t5", "bart"):
        raise NumeracyError("The model is not a T5 or BART, so it cannot take a number method.")
    if not callable(given) and given not in METHODS | AGGREGATORS:
        raise unknown("method", given, METHODS | AGGREGATORS)
    method = Method(slot=_OWN_FUNCTION) if callable(given) else METHODS.get(given, Method(given))
    check_ce_weight(method, ce_weight)
    token_ids(tokenizer, "0123456789")

    # A marker starts as the bracket that it resembles, and the slot as the mean digit.
    like = {OPEN: "(", CLOSE: ")"} | ({SLOT: "0123456789"} if method.slot else {})
    new = [marker for marker in like if marker not in tokenizer.get_vocab()]
    add_tokens(model, tokenizer, {m: token_ids(tokenizer, like[m]) for m in new}, special=True)
    if method.loss == "cwt":
        _tie(model)
    _hook_slots(model, tokenizer, given if callable(given) else method.slot)
    if method.loss:
        change = ChangeLoss(method.loss, SpanReader(tokenizer, OPEN), ce_weight or CE_WEIGHT)
        model.numeracy_hooks.append(model.register_forward_hook(change, with_kwargs=True))
    # BART bans repeated trigrams, which would forbid 10000.
    model.generation_config.no_repeat_ngram_size = 0
    model.config.numeracy = notes = notes_for("digits", skip_unknown, method.slot)
    return notes


def restore(model: Any, tokenizer: Any, notes: Mapping[str, Any]) -> None:
    """What a saved model needs to generate as it was trained. A loss is no part of that."""
    if notes["slot"] == _OWN_FUNCTION:
        raise NumeracyError(
            "The model was trained with an aggregator function, which is not saved with it. Load "
            "it yourself, attach that function, and give numeracy.evaluate a function."
        )
    _hook_slots(model, tokenizer, notes["slot"])


def _hook_slots(model: Any, tokenizer: Any, filler: str | Function | None) -> None:
    for hook in getattr(model, "numeracy_hooks", ()):
        hook.remove()
    model.numeracy_hooks = []
    if filler not in (None, LEARNED):
        layer = model.get_encoder().embed_tokens
        model.numeracy_hooks.append(layer.register_forward_hook(FillSlots(tokenizer, filler)))


def _is_tied(model: Any) -> bool:
    return model.get_output_embeddings().weight is model.get_input_embeddings().weight


def _tie(model: Any) -> None:
    """FLAN-T5 has an output layer of its own, which contrastive tying does without."""
    if not _is_tied(model):
        model.get_output_embeddings().weight = model.get_input_embeddings().weight
        model.config.scale_decoder_outputs = True


@torch.no_grad()
def add_tokens(model: Any, tokenizer: Any, sources: Mapping[str, list[int]], special: bool) -> None:
    """Each token that is new starts as the mean of its sources."""
    vocabulary = tokenizer.get_vocab()
    new = [token for token in sources if token not in vocabulary]
    # T5 has spare rows. Resizing would shrink it, and tie FLAN-T5's own output layer to its input.
    grows = len(tokenizer) + len(new) > model.get_input_embeddings().num_embeddings
    if grows and not _is_tied(model):
        raise NumeracyError(f"The model has its own output layer, and no spare token for {new[0]}.")
    tokenizer.add_tokens(new, special_tokens=special)
    if grows:
        model.resize_token_embeddings(len(tokenizer), mean_resizing=False)
    for row, token in zip(token_ids(tokenizer, new), new, strict=True):
        for layer in (model.get_input_embeddings(), model.get_output_embeddings()):
            layer.weight[row] = layer.weight[sources[token]].mean(0)
