"""Times a training step with each number method, against digit tokens alone.

The methods take turns on the same batches, so that a busy machine slows them all alike.
"""

import argparse
import time
from dataclasses import replace
from statistics import median

from numeracy.digits.methods import METHODS, PLAIN
from numeracy.training.recipe import FROM_SCRATCH, Recipe
from numeracy.training.timing import real_steps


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
    print(f"{PLAIN}: {median(turn[PLAIN] for turn in times):.3f} s of processor time a step")
    for name in list(METHODS)[1:]:
        print(f"{name}: {median(turn[name] / turn[PLAIN] for turn in times) - 1:+.0%}")


if __name__ == "__main__":
    main()
