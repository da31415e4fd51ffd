"""Times a training step with each number method, against digit tokens alone.

The methods take turns on the same batches, so that a busy machine slows them all alike.
"""

import argparse
import time
from dataclasses import replace
from statistics import median

import torch

from numeracy.digits.methods import METHODS, PLAIN
from numeracy.models.checkpoint import locate
from numeracy.training.corpus import Corpus
from numeracy.training.job import prepare
from numeracy.training.recipe import FROM_SCRATCH, Recipe
from numeracy.training.stream import Stream, collate, encoded


def real_steps(recipe):
    """Takes one step of the recipe on the CPU for each item drawn."""
    start = None if recipe.is_miniature else locate(recipe.model)
    learner, _, examples = prepare(Corpus.open(recipe, None, keep_faulty=False), start)
    model, codec, size = learner.model.train(), learner.codec, recipe.batch_size
    optimizer = learner.optimizer or torch.optim.AdamW(model.parameters(), fused=True)
    stream = Stream(encoded(examples, codec), recipe, learner.noise, codec.slot)
    for first in range(0, recipe.examples, size):
        batch = collate([stream[place] for place in range(first, first + size)], codec)
        model(**batch, use_cache=False).loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        yield


def steps(recipe):
    """The seconds of each step but the first, which also prepares the model."""
    taken = real_steps(recipe)
    next(taken)
    clock = time.process_time()
    for _ in taken:
        yield time.process_time() - clock
        clock = time.process_time()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="miniature")
    parser.add_argument("--steps", type=int, default=40)
    parser.add_argument("--batch-size", type=int, default=64)
    given = parser.parse_args()
    base = FROM_SCRATCH.get(given.model) or Recipe(given.model)
    base = replace(base, examples=given.steps * given.batch_size, batch_size=given.batch_size)
    runs = [steps(replace(base, method=name)) for name in METHODS]
    times = [dict(zip(METHODS, turn, strict=True)) for turn in zip(*runs, strict=True)]
    print(f"{PLAIN}: {median(turn[PLAIN] for turn in times):.3f} s of CPU time a step")
    for name in list(METHODS)[1:]:
        print(f"{name}: {median(turn[name] / turn[PLAIN] for turn in times) - 1:+.0%}")


if __name__ == "__main__":
    main()
