"""A few timed steps, from which to tell how long a model would take on this hardware."""

import time
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import torch
import transformers

from numeracy.models.checkpoint import Checkpoint, locate
from numeracy.models.hardware import best_device
from numeracy.models.loading import load_config
from numeracy.training.corpus import Corpus
from numeracy.training.job import prepare
from numeracy.training.recipe import FROM_SCRATCH, USUAL_QUESTION_TOKENS, USUAL_TOKENS, Recipe
from numeracy.training.stepping import arithmetic, precision_for
from numeracy.training.stream import Stream, collate, encoded

_LAYERS_KEPT = 2


class Pace(NamedTuple):
    """A model's size, and the seconds that it takes to train on or answer a usual word problem."""

    parameters: int
    training: float
    answering: float


def real_steps(recipe: Recipe) -> Iterator[Any]:
    """Takes one step of the recipe for each item drawn, which is the model."""
    start = None if recipe.is_miniature else locate(recipe.model)
    learner, codec, _, examples = prepare(Corpus.open(recipe, None, keep_faulty=False), start)
    model, size = learner.model.train().to(best_device()), recipe.batch_size
    optimizer = learner.optimizer or torch.optim.AdamW(model.parameters(), fused=True)
    stream = Stream(encoded(examples, codec), recipe, learner.noise, codec.slot)
    for first in range(0, recipe.examples, size):
        pairs = [stream[place] for place in range(first, first + size)]
        batch = collate(pairs, codec, model.device)
        with arithmetic(precision_for(recipe), best_device()):
            loss = model(**batch, use_cache=False).loss
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        yield model


def pace_from_scratch(name: str, steps: int = 12) -> Pace:
    recipe = FROM_SCRATCH[name]
    taken = real_steps(replace(recipe, examples=(1 + steps) * recipe.batch_size))
    model = next(taken)
    each = _seconds(taken) / (steps * recipe.batch_size)
    return Pace(model.num_parameters(), each, each / 3)


def pace_of(checkpoint: Checkpoint, trains: bool) -> Pace:
    """Times a pretrained model on this hardware.

    It needs no weights: a few of the model's layers, filled at random, stand for them all.
    """
    config, device = load_config(checkpoint), best_device()
    with torch.device("meta"):
        model = transformers.AutoModel.from_config(config, dtype=torch.float32)
    parameters, depth = model.num_parameters(), config.num_hidden_layers
    # transformers' own config has FLAN-T5's output layer as tied, which it is not.
    if checkpoint.weights_source.read_json("config.json").get("tie_word_embeddings") is False:
        parameters += model.get_input_embeddings().weight.numel()
    for layers in [module for module in model.modules() if isinstance(module, torch.nn.ModuleList)]:
        if len(layers) == depth:
            del layers[_LAYERS_KEPT:]
    model.to_empty(device=device)
    with torch.no_grad():
        for weight in model.parameters():
            weight.normal_(0, 0.02)
        for buffer in model.buffers():
            buffer.fill_(1)
    rows = 64 if device == "cuda" else 16
    tokens = torch.randint(5, 100, (rows, USUAL_TOKENS), device=device)
    batch = {"input_ids": tokens}
    if config.is_encoder_decoder:
        batch = {
            "input_ids": tokens[:, :USUAL_QUESTION_TOKENS],
            "decoder_input_ids": tokens[:, USUAL_QUESTION_TOKENS:],
        }
    for table in (m for m in model.modules() if isinstance(m, torch.nn.Embedding)):
        table.requires_grad_(False)  # its cost does not grow with the layers
    optimizer = torch.optim.AdamW(model.parameters(), fused=True)

    def train() -> Iterator[None]:
        with arithmetic(precision_for(Recipe(checkpoint.name)), device):
            loss = model.train()(**batch, use_cache=False)[0].square().mean()
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        yield

    def answer() -> Iterator[None]:
        with torch.no_grad():
            model.eval()(**batch, use_cache=False)
        yield

    scale = max(depth / _LAYERS_KEPT, 1) / rows
    training = min(_seconds(train()) for _ in range(3)) if trains else 0
    return Pace(parameters, scale * training, scale * min(_seconds(answer()) for _ in range(2)))


def _seconds(work: Iterator[object]) -> float:
    clock = time.perf_counter()
    list(work)
    if best_device() == "cuda":
        torch.cuda.synchronize()
    return time.perf_counter() - clock
