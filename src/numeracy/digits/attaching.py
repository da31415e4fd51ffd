"""Giving a T5 or BART digit tokens and a number method, by hooks that leave its class alone."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import torch

from numeracy.digits.aggregators import AGGREGATORS, Function, get_aggregator
from numeracy.digits.methods import CE_WEIGHT, METHODS, Embedder, Method, Step, check_ce_weight
from numeracy.digits.numerals import SpanReader
from numeracy.digits.tokenization import CLOSE, OPEN, SLOT, notes_for, token_ids
from numeracy.errors import NumeracyError, unknown

_OWN_FUNCTION = "own function"


def attach_method(
    model: Any, tokenizer: Any, given: str | Function, ce_weight: float | None, skip_unknown: bool
) -> dict[str, Any]:
    """Gives a model digit tokens and a number method.

    Replaces any method attached before. Returns the notes that it puts in the configuration.
    """
    if getattr(getattr(model, "config", None), "model_type", None) not in ("t5", "bart"):
        raise NumeracyError("The model is not a T5 or BART, so it cannot take a number method.")
    method = _method_of(given)
    check_ce_weight(method, ce_weight)
    token_ids(tokenizer, "0123456789")

    # A marker starts as the bracket that it resembles, and the slot as the mean digit.
    like = {OPEN: "(", CLOSE: ")"} | ({SLOT: "0123456789"} if method.slot else {})
    new = [marker for marker in like if marker not in tokenizer.get_vocab()]
    add_tokens(model, tokenizer, {m: token_ids(tokenizer, like[m]) for m in new}, special=True)
    if method.ties_embeddings:
        _tie(model)
    _hook_slots(model, tokenizer, method.aggregator)
    if method.loss:
        change = _ChangeLoss(method, SpanReader(tokenizer, OPEN), ce_weight or CE_WEIGHT)
        model.numeracy_hooks.append(model.register_forward_hook(change, with_kwargs=True))
    # BART bans repeated trigrams, which would forbid 10000.
    model.generation_config.no_repeat_ngram_size = 0
    model.config.numeracy = notes = notes_for("digits", skip_unknown, method.slot)
    return notes


def restore(model: Any, tokenizer: Any, notes: Mapping[str, Any]) -> None:
    """Gives a saved model the hooks to generate as it was trained. That needs no loss."""
    if notes["slot"] == _OWN_FUNCTION:
        raise NumeracyError(
            "The model was trained with an aggregator function, which is not saved with it. Load "
            "it yourself, attach that function, and give numeracy.evaluate a function."
        )
    saved = next((method for method in METHODS.values() if method.slot == notes["slot"]), None)
    _hook_slots(model, tokenizer, (saved or _method_of(notes["slot"])).aggregator)


def _method_of(given: str | Function) -> Method:
    """A method by its name, or the method that feeds an aggregator's vector in at [AGG]."""
    if not callable(given) and given in METHODS:
        return METHODS[given]
    if not callable(given) and given not in AGGREGATORS:
        raise unknown("method", given, METHODS | AGGREGATORS)
    name = _OWN_FUNCTION if callable(given) else given
    return Method(name, name, slot=name, aggregator=get_aggregator(given))


def _hook_slots(model: Any, tokenizer: Any, aggregator: Embedder | None) -> None:
    for hook in getattr(model, "numeracy_hooks", ()):
        hook.remove()
    model.numeracy_hooks = []
    if aggregator:
        layer = model.get_encoder().embed_tokens
        fill = _FillSlots(aggregator, SpanReader(tokenizer, SLOT))
        model.numeracy_hooks.append(layer.register_forward_hook(fill))


@dataclass
class _FillSlots:
    """A forward hook for the encoder's embedding layer, which puts each number's vector at its
    [AGG] token. The vector is made anew at each pass, so that the digit embeddings learn."""

    aggregator: Embedder
    reader: SpanReader

    def __call__(self, layer: Any, inputs: tuple[torch.Tensor], output: torch.Tensor) -> Any:
        (tokens,) = inputs
        numbers, rows, markers, _ = self.reader.find(tokens)
        if not len(rows):
            return output
        # Through the layer and not its weights, since BART may scale what it looks up.
        digits = layer.forward(tokens.new_tensor(self.reader.digits))
        places = (tokens.new_tensor(rows), tokens.new_tensor(markers))
        with torch.autocast(output.device.type, enabled=False):
            return output.index_put(places, self.aggregator(numbers, digits).to(output))


@dataclass
class _ChangeLoss:
    """A forward hook for a model, which replaces its loss with the method's in training. In
    evaluation the loss stays the cross-entropy."""

    method: Method
    reader: SpanReader
    ce_weight: float

    def __call__(self, model: Any, _: Any, inputs: dict[str, Any], output: Any) -> Any:
        if not model.training or self.method.loss is None:
            return output
        if (labels := inputs.get("labels")) is None:
            raise NumeracyError(
                f"In training, {self.method.name} needs the model to be given `labels`. A Trainer "
                "keeps them back if it has label smoothing. To generate, call model.eval() first."
            )
        step = Step(model, output.logits, labels, output.loss, self.reader, self.ce_weight)
        with torch.autocast(output.logits.device.type, enabled=False):
            output["loss"] = self.method.loss(step)
        return output


def _is_tied(model: Any) -> bool:
    return model.get_output_embeddings().weight is model.get_input_embeddings().weight


def _tie(model: Any) -> None:
    """Ties a model's output layer to its input embeddings.

    FLAN-T5 has an output layer of its own, which contrastive tying does without.
    """
    if not _is_tied(model):
        model.get_output_embeddings().weight = model.get_input_embeddings().weight
        model.config.scale_decoder_outputs = True


@torch.no_grad()
def add_tokens(model: Any, tokenizer: Any, sources: Mapping[str, list[int]], special: bool) -> None:
    """Adds tokens to a model and its tokeniser.

    Each token that is new starts as the mean of its sources.
    """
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
