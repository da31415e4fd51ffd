"""Shows that a decoder-only model learns with a number method, in transformers' own Trainer.

It is taught to add two numbers of two digits. Before and after, the saved model is asked for sums
whose two numbers it has never seen together, in either order.
"""

import argparse
import tempfile
from itertools import combinations
from random import Random

import transformers as hf

import numeracy
from numeracy.models.catalogue import SMOL
from numeracy.models.checkpoint import locate
from numeracy.models.generation import Generator

TESTED = 200


def sums(seed):
    """Questions with their answers, one for each pair of different numbers."""
    random, pairs = Random(seed), list(combinations(range(10, 100), 2))
    ordered = (random.sample(pair, 2) for pair in random.sample(pairs, len(pairs)))
    return [(f"{a}+{b}", str(a + b)) for a, b in ordered]


def right_answers(trainer, tests):
    trainer.save_model()
    generator = Generator.open(locate(trainer.args.output_dir), 6, "float32")
    golds = dict(tests)
    batches = generator.answer(list(golds), 100)
    return sum(text == golds[q] for batch in batches for q, (text, _) in batch.items())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=SMOL)
    parser.add_argument("--method", default="agg")
    parser.add_argument("--examples", type=int, default=960)
    parser.add_argument("--seed", type=int, default=1)
    given = parser.parse_args()

    model = hf.AutoModelForCausalLM.from_pretrained(given.model, dtype="float32")
    tokenizer = hf.AutoTokenizer.from_pretrained(given.model)
    encode, problems = numeracy.attach(model, tokenizer, given.method), sums(given.seed)
    tests, data = problems[:TESTED], [encode(*p) for p in problems[TESTED:][: given.examples]]
    with tempfile.TemporaryDirectory() as work:
        arguments = hf.TrainingArguments(
            work,
            num_train_epochs=1,
            learning_rate=3e-4,
            warmup_steps=10,
            seed=given.seed,
            save_strategy="no",
        )
        trainer = hf.Trainer(model, arguments, hf.DataCollatorForSeq2Seq(tokenizer), data)
        print(f"Before: {right_answers(trainer, tests)} of {TESTED} right")
        trainer.train()
        print(f"After {len(data):,} examples: {right_answers(trainer, tests)} of {TESTED} right")


if __name__ == "__main__":
    main()
