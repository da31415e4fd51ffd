"""Giving a model digit tokens and a number method, by hooks that leave its class alone."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from transformers.utils.hub import cached_file

from numeracy.digits.aggregators import AGGREGATORS, Function
from numeracy.digits.methods import (
    METHODS,
    OWN_FUNCTION,
    Embedder,
    Method,
    Step,
    check_ce_weight,
)
from numeracy.digits.numerals import DigitPlaces, SpanReader
from numeracy.digits.own_methods import check_own_method, get_method, is_reference
from numeracy.digits.places import PlacesInAnswers
from numeracy.digits.sending import sent_like
from numeracy.digits.tokenization import ANSWER, CLOSE, IGNORED, OPEN, SLOT, notes_for, token_ids
from numeracy.errors import NumeracyError, unknown
from numeracy.models.catalogue import CAUSAL_FAMILIES

# The attribute of a model that holds its method's embedding module.
EMBEDDING = "number_embedding"
# Beside an adapter, the file with that module's weights.
EMBEDDING_FILE = f"{EMBEDDING}.safetensors"


def attach_method(
    model: Any,
    tokenizer: Any,
    given: str | Function | Method,
    ce_weight: float | None,
    skip_unknown: bool,
) -> dict[str, Any]:
    """Gives a model digit tokens and a number method.

    Replaces any method attached before. Returns the notes that it puts in the configuration.
    """
    check_family(getattr(model, "config", None), "The model")
    method, is_causal = _method_of(given), not model.config.is_encoder_decoder
    check_ce_weight(method, ce_weight)
    token_ids(tokenizer, "0123456789")
    called, model = model, _inside_adapter(model)

    # A marker starts as the sign that it resembles, and the slot as the mean digit.
    like = {OPEN: "(", CLOSE: ")"} | ({SLOT: "0123456789"} if method.slot else {})
    like |= {ANSWER: ":"} if is_causal else {}
    new = [marker for marker in like if marker not in tokenizer.get_vocab()]
    if new and called is not model:
        raise NumeracyError(
            "An adapter has frozen the embeddings, so new tokens could not learn. Call attach "
            "before get_peft_model, and again after it."
        )
    add_tokens(model, tokenizer, {m: token_ids(tokenizer, like[m]) for m in new}, special=True)
    give_padding(tokenizer)
    if method.ties_embeddings and called is model:
        _tie(model)
    _hook_inputs(model, tokenizer, method)
    hooks = model.numeracy_hooks
    if method.loss:
        weight = ce_weight or method.ce_weight or 1
        change = _ChangeLoss(method, SpanReader(tokenizer, OPEN), weight)
        hooks.append(called.register_forward_hook(change, with_kwargs=True))
    if hooks and not hasattr(model, "peft_config"):
        body = model.base_model if is_causal else model.get_encoder()
        watch = _WatchForAdapter(model, _question_layer(model), bool(method.loss))
        hooks.append(body.register_forward_pre_hook(watch))
    # BART bans repeated trigrams, which would forbid 10000.
    model.generation_config.no_repeat_ngram_size = 0
    notes = notes_for("digits", skip_unknown, method.slot, is_causal, **method.notes)
    model.config.numeracy = notes
    return notes


def check_family(config: Any, name: str) -> None:
    if getattr(config, "model_type", None) not in ("t5", "bart", *CAUSAL_FAMILIES):
        raise NumeracyError(
            f"{name} is not a T5 or BART, nor of the types {', '.join(CAUSAL_FAMILIES)}, so it "
            "cannot be trained or take a number method."
        )


def give_padding(tokenizer: Any) -> None:
    """Most causal models' tokenisers have no token to pad a batch with."""
    if tokenizer.pad_token is None:
        tokenizer.pad_token = tokenizer.eos_token


def predicting(model: Any, logits: torch.Tensor) -> torch.Tensor:
    """Logits lined up with the labels that they predict. A causal model's come one place sooner."""
    return logits if model.config.is_encoder_decoder else logits.roll(1, 1)


def _inside_adapter(model: Any) -> Any:
    return model.get_base_model() if hasattr(model, "get_base_model") else model


def _question_layer(model: Any) -> Any:
    """The embedding layer through which questions pass."""
    is_causal = not model.config.is_encoder_decoder
    return model.get_input_embeddings() if is_causal else model.get_encoder().embed_tokens


def restore(model: Any, tokenizer: Any, notes: Mapping[str, Any], own: Method | None) -> None:
    """Gives a saved model the hooks to generate as it was trained. That needs no loss.

    `own` is the user's method, if they gave one. The notes can name only built-in code.
    """
    check_own_method(notes, own)
    if own is None:
        own = METHODS[notes["method"]] if "embedding" in notes else Method("saved", notes["slot"])
    _hook_inputs(model, tokenizer, own)


def _method_of(given: str | Function | Method) -> Method:
    """A method by its name, or the method that feeds an aggregator's vector in at [AGG]."""
    if isinstance(given, Method):
        return get_method(given)
    if callable(given):
        return Method(OWN_FUNCTION, given)
    if given in METHODS or is_reference(given):
        return get_method(given)
    if given not in AGGREGATORS:
        raise unknown("method", given, METHODS | AGGREGATORS)
    return Method(given, given)


def _hook_inputs(model: Any, tokenizer: Any, method: Method) -> None:
    module, is_causal = _embedding_of(model, method), not model.config.is_encoder_decoder
    for hook in getattr(model, "numeracy_hooks", ()):
        hook.remove()
    model.numeracy_hooks = hooks = []
    layer = _question_layer(model)
    # A hook must not reach answers. It would tell a model of digits that it has yet to write.
    until = ANSWER if is_causal else None
    if not is_causal and layer is model.get_decoder().embed_tokens:  # as after resizing
        model.get_encoder().embed_tokens = layer = deepcopy(layer, {id(layer.weight): layer.weight})
    if method.embedder:
        fill = _FillSlots(method.embedder, SpanReader(tokenizer, SLOT, until))
        hooks.append(layer.register_forward_hook(fill))
    setattr(model, EMBEDDING, module)
    if module is not None:
        add = _AddToDigits(module, SpanReader(tokenizer, SLOT if method.slot else OPEN, until))
        hooks.append(layer.register_forward_hook(add))
        if isinstance(module, PlacesInAnswers):
            add = _AddToDigits(module.answer, SpanReader(tokenizer, OPEN))
            hooks.append(model.get_decoder().embed_tokens.register_forward_hook(add))


def _embedding_of(model: Any, method: Method) -> torch.nn.Module | None:
    """A method's embedding module. If the model has been trained with it, it has those weights."""
    if method.embedding is None:
        return None
    table, notes = model.get_input_embeddings().weight, getattr(model.config, "numeracy", {})
    module = method.embedding(table.shape[1])
    if not isinstance(module, torch.nn.Module):
        raise NumeracyError(
            f"The embedding of {method.name} must make a torch module from the model's width, and "
            f"not a {type(module).__name__}."
        )
    if "embedding" in notes and notes["method"] == method.name:
        earlier = getattr(model, EMBEDDING, None)
        try:
            module.load_state_dict(
                _saved_embedding(model) if earlier is None else earlier.state_dict()
            )
        except RuntimeError as error:
            raise NumeracyError(
                f"The model's weights for {method.name} do not fit that method as it now is. "
                f"{error}"
            ) from error
    return module.to(table)


def _saved_embedding(model: Any) -> dict[str, torch.Tensor]:
    """The weights of a saved model's embedding module, which `from_pretrained` passes over."""
    weights, prefix = dict[str, torch.Tensor](), f"{EMBEDDING}."
    folder = getattr(model, "numeracy_folder", None)
    folder = folder or Path(cached_file(model.name_or_path, "config.json") or "").parent
    for path in [*folder.glob("model*.safetensors"), *folder.glob(EMBEDDING_FILE)]:
        with safe_open(path, "pt") as file:
            own = (name for name in file.keys() if name.startswith(prefix))  # noqa: SIM118
            weights |= {name.removeprefix(prefix): file.get_tensor(name) for name in own}
    return weights


@dataclass
class _AddToDigits:
    """A forward hook for an embedding layer, which adds a method's vector to each digit's."""

    module: Any
    reader: SpanReader

    def __call__(self, layer: Any, inputs: tuple[torch.Tensor], output: torch.Tensor) -> Any:
        (tokens,) = inputs
        spans = self.reader.find(tokens)
        if not len(spans.rows):
            return output
        where, places = spans.digit_places()
        vectors = self.module(DigitPlaces(*(sent_like(field, tokens) for field in places)))
        if (shape := getattr(vectors, "shape", None)) != (len(places.digit), output.shape[-1]):
            raise NumeracyError(
                f"An embedding must give a vector for each digit: the shape ({len(places.digit)}, "
                f"{output.shape[-1]}) for this batch, and not {shape and tuple(shape)}."
            )
        at = tuple(sent_like(axis, tokens) for axis in where)
        return output.index_put(at, vectors.to(output), accumulate=True)


@dataclass
class _FillSlots:
    """A forward hook for an embedding layer, which puts each number's vector at its [AGG]
    token. The vector is made anew at each pass, so that the digit embeddings learn."""

    aggregator: Embedder
    reader: SpanReader

    def __call__(self, layer: Any, inputs: tuple[torch.Tensor], output: torch.Tensor) -> Any:
        (tokens,) = inputs
        numbers, rows, markers, _ = self.reader.find(tokens)
        if not len(rows):
            return output
        # Through the layer and not its weights, since BART may scale what it looks up.
        digits = layer.forward(sent_like(self.reader.digits, tokens))
        places = (sent_like(rows, tokens), sent_like(markers, tokens))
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
        # With gradient accumulation, a Trainer has a causal model give only its share of the loss.
        whole = None if model.config.is_encoder_decoder else inputs.get("num_items_in_batch")
        share = 1 if whole is None else (labels[:, 1:] != IGNORED).sum() / whole
        logits, plain = predicting(model, output.logits), output.loss / share
        step = Step(_inside_adapter(model), logits, labels, plain, self.reader, self.ce_weight)
        with torch.autocast(output.logits.device.type, enabled=False):
            loss = self.method.loss(step)
        if (
            not isinstance(loss, torch.Tensor)
            or loss.ndim
            or (output.logits.requires_grad and not loss.requires_grad)
        ):
            raise NumeracyError(
                f"The loss of {self.method.name} must be a tensor of one number with a gradient, "
                "such as step.cross_entropy plus a term of its own."
            )
        output["loss"] = loss * share
        return output


@dataclass
class _WatchForAdapter:
    """A hook that refuses to go on once peft has wrapped a model, since it calls past our hooks."""

    model: Any
    layer: Any
    has_loss: bool

    def __call__(self, body: Any, _: Any) -> None:
        lacks_loss = self.has_loss and body.training
        if hasattr(self.model, "peft_config") and (
            lacks_loss or _question_layer(self.model) is not self.layer
        ):
            raise NumeracyError(
                "The adapter would pass over the number method. Call numeracy.attach again, on the "
                "model that has the adapter."
            )


def _is_tied(model: Any) -> bool:
    return model.get_output_embeddings().weight is model.get_input_embeddings().weight


def _tie(model: Any) -> None:
    """Ties a model's output layer to its input embeddings.

    FLAN-T5 has an output layer of its own, which contrastive tying does without.
    """
    if not _is_tied(model):
        model.get_output_embeddings().weight = model.get_input_embeddings().weight
        setting = (
            "scale_decoder_outputs" if model.config.is_encoder_decoder else "tie_word_embeddings"
        )
        setattr(model.config, setting, True)


@torch.no_grad()
def add_tokens(model: Any, tokenizer: Any, sources: Mapping[str, list[int]], special: bool) -> None:
    """Adds tokens to a model and its tokeniser.

    Each token that is new starts as the mean of its sources.
    """
    vocabulary = tokenizer.get_vocab()
    new = [token for token in sources if token not in vocabulary]
    if not new:
        return
    # T5 has spare rows. Resizing would shrink it, and tie FLAN-T5's own output layer to its input.
    grows = len(tokenizer) + len(new) > model.get_input_embeddings().num_embeddings
    if grows and model.config.is_encoder_decoder and not _is_tied(model):
        raise NumeracyError(f"The model has its own output layer, and no spare token for {new[0]}.")
    tokenizer.add_tokens(new, special_tokens=special)
    if grows:
        model.resize_token_embeddings(len(tokenizer), mean_resizing=False)
    for row, token in zip(token_ids(tokenizer, new), new, strict=True):
        for layer in (model.get_input_embeddings(), model.get_output_embeddings()):
            layer.weight[row] = layer.weight[sources[token]].mean(0)
