"""Times fine-tuning on the same examples: in a default Seq2SeqTrainer, padded to 512 tokens or to
each batch's longest, and in numeracy's loop.

The first step of each is not timed. Padded steps all cost the same, so only two are taken.

With --model testbed, it times a branch's step on one core instead, and gives the share of the
core's matrix rate that it reaches.

With --recipe fast, it runs that whole recipe on one core, and gives its development accuracy
against core-minutes. A default Seq2SeqTrainer then gets as long on stories alone, unless --no-peer.
"""

import argparse
import json
import tempfile
import time
import timeit
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import fmean

import torch
import transformers
from torch.optim.optimizer import register_optimizer_step_post_hook
from torch.utils.flop_counter import FlopCounterMode

from numeracy.digits.methods import METHODS, PLAIN
from numeracy.models.catalogue import FLAN_SMALL
from numeracy.models.checkpoint import locate
from numeracy.testbed.examples import BATCH_SIZE, BUILTIN, branch_data
from numeracy.testbed.training import one_thread
from numeracy.testbed.trunks import falling, open_trunk
from numeracy.training.corpus import Corpus
from numeracy.training.job import prepare
from numeracy.training.loop import arguments_for, verdicts
from numeracy.training.recipe import Recipe, fast_recipe
from numeracy.training.sizing import READS_QUESTION
from numeracy.training.stepping import Stepper
from numeracy.training.stream import Stream, collate, encoded
from numeracy.training.train import RECORD, read_record, train_on

PADDED_AT_ONCE = 4  # a whole batch would not fit in memory


class Clock(transformers.TrainerCallback):
    def __init__(self):
        self.times = []

    def on_step_end(self, *args, **kwargs):
        self.times.append(time.perf_counter())


def named(pairs):
    return [{"input_ids": q, "attention_mask": [1] * len(q), "labels": a} for q, a in pairs]


def default(recipe, learner, pairs, work, to_full=False):
    size, tokenizer = PADDED_AT_ONCE if to_full else recipe.batch_size, learner.tokenizer
    arguments = transformers.Seq2SeqTrainingArguments(
        work,
        max_steps=2 if to_full else recipe.steps,
        per_device_train_batch_size=size,
        gradient_accumulation_steps=recipe.batch_size // size,
        learning_rate=recipe.learning_rate,
        weight_decay=recipe.weight_decay,
        save_strategy="no",
        report_to="none",
    )
    usual = transformers.DataCollatorForSeq2Seq(tokenizer)

    def to_512(rows):
        questions = {"input_ids": [row["input_ids"] for row in rows]}
        return usual(rows) | tokenizer.pad(questions, "max_length", 512, return_tensors="pt")

    collator = to_512 if to_full else usual
    trainer = transformers.Seq2SeqTrainer(learner.model, arguments, collator, named(pairs))
    return trainer, lambda some: collator(named(some))


def ours(recipe, learner, pairs, work):
    arguments = arguments_for(recipe, Path(work), eval_strategy="no", save_strategy="no")
    trainer = Stepper(learner, recipe, args=arguments, train_dataset=Stream(pairs, recipe, None))
    return trainer, partial(collate, codec=learner.codec)


def timed(way, recipe):
    """Examples a second, and the loss of one batch before training, without dropout."""
    learner, _, examples = prepare(Corpus.open(recipe, None, False), locate(recipe.model))
    pairs, clock = encoded(examples, learner.codec), Clock()
    with tempfile.TemporaryDirectory() as work:
        trainer, collator = way(recipe, learner, pairs, work)
        batch = {k: v.to(trainer.args.device) for k, v in collator(pairs[:PADDED_AT_ONCE]).items()}
        loss = learner.model.eval()(**batch).loss.item()
        trainer.add_callback(clock)
        trainer.train()
    return recipe.batch_size * (len(clock.times) - 1) / (clock.times[-1] - clock.times[0]), loss


def matrix_rate():
    """The core's GFLOP/s on one large product: the best of a few."""
    square = torch.randn(1024, 1024)
    seconds = timeit.repeat(lambda: square @ square, timer=time.process_time, number=1, repeat=10)
    return 2 * 1024**3 / min(seconds) / 1e9


def testbed(steps):
    examples = branch_data(BUILTIN, 1, "dev", steps * BATCH_SIZE, None, None).examples

    def branch():
        miniature = open_trunk(1, [], METHODS[PLAIN])
        clock = time.process_time()
        miniature.train(examples, [1], falling(steps))
        return (time.process_time() - clock) / steps

    with one_thread():
        with FlopCounterMode(display=False) as counter:
            branch()
        work, rate, seconds = counter.get_total_flops() / steps / 1e9, matrix_rate(), branch()
    print(f"A step needs {work:.2f} GFLOP, and one core multiplies at {rate:.0f} GFLOP/s.")
    print(f"It takes {1000 * seconds:.0f} ms, which is {work / seconds / rate:.0%} of that rate.")
    return {"numeracy": BATCH_SIZE / seconds}


class Deadline(transformers.TrainerCallback):
    def __init__(self, seconds):
        self.end = time.process_time() + seconds

    def on_step_end(self, args, state, control, **kwargs):
        control.should_training_stop |= time.process_time() > self.end


def operations(model, pairs):
    """Of the linear layers in training, with no padding and no output layer."""
    asked, answered = (sum(map(len, texts)) for texts in zip(*pairs, strict=True))
    return sum(
        6 * layer.weight.numel() * (asked if READS_QUESTION.search(name) else answered)
        for name, layer in model.named_modules()
        if isinstance(layer, torch.nn.Linear) and name != "lm_head"
    )


def fast(recipe, out):
    """The fast recipe's development accuracy, and the core-minutes that it took."""
    corpus, start, times = Corpus.open(recipe, None, False), locate(recipe.model), []
    rate, began = matrix_rate(), time.process_time()
    with register_optimizer_step_post_hook(lambda *_: times.append(time.process_time() - began)):
        done = train_on(corpus, out)
    if len(times) != recipe.steps:
        raise SystemExit(f"{out} held an earlier run, so there was nothing whole to time.")
    for row in read_record(out / RECORD)["curve"]:
        if "dev_accuracy" in row:
            print(f"{times[row['step'] - 1] / 60:5.1f} core-minutes: {row['dev_accuracy']:.1f}%")
    learner, _, examples = prepare(corpus, start)
    share = operations(learner.model, encoded(examples, learner.codec)) / times[-1] / rate / 1e9
    print(f"With its checks, it reached {share:.0%} of the core's {rate:.0f} GFLOP/s.")
    return done.accuracy(), times[-1] / 60


def peer(recipe, minutes):
    """A default Trainer's accuracy on the same development data, after so many core-minutes."""
    usual = Recipe(recipe.model, recipe.examples, recipe.mix, epochs=1, batch_size=32)
    learner, _, examples = prepare(Corpus.open(usual, None, False), locate(recipe.model))
    with tempfile.TemporaryDirectory() as work:
        trainer, _ = default(usual, learner, encoded(examples, learner.codec), work)
        trainer.add_callback(Deadline(60 * minutes))
        trainer.train()
    print(f"The default Trainer took {trainer.state.global_step} of its {usual.steps} steps.")
    dev = Corpus.open(recipe, None, False).development()["combinations"]
    return 100 * fmean(verdicts(learner, encoded(dev, learner.codec), 32))


def race(recipe, out, minutes, has_peer):
    """Runs the fast recipe, unless its `minutes` are given, and then its peer for as long."""
    found = {}
    if minutes is None:
        found["numeracy"], minutes = fast(recipe, out)
    if has_peer:
        found["default"] = peer(recipe, minutes)
    for name, accuracy in found.items():
        print(f"{name:10}{accuracy:5.1f}% on development data")
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=FLAN_SMALL)
    parser.add_argument("--steps", type=int, default=18)
    parser.add_argument("--recipe", choices=("talk", "fast"), default="talk")
    parser.add_argument("--examples", type=int, help="of the fast recipe")
    parser.add_argument("--out", type=Path, help="a new folder in which to keep its model")
    parser.add_argument("--no-peer", action="store_true")
    parser.add_argument("--peer-minutes", type=float, help="run only the peer, for so long")
    parser.add_argument("--json", action="store_true")
    given = parser.parse_args()
    if given.recipe == "fast":
        recipe = fast_recipe(given.model)
        recipe = replace(recipe, examples=given.examples or recipe.examples)
        with one_thread(), tempfile.TemporaryDirectory() as work:
            found = race(recipe, given.out or Path(work), given.peer_minutes, not given.no_peer)
        if given.json:
            print(json.dumps(found))
        return
    if given.model == "testbed":
        rates = testbed(max(given.steps, 96))
        if given.json:
            print(json.dumps(rates))
        return
    recipe = Recipe(given.model, given.steps * Recipe.batch_size, epochs=1)
    ways = {"padded": partial(default, to_full=True), "dynamic": default, "numeracy": ours}
    found = {name: timed(way, recipe) for name, way in ways.items()}
    for name, (rate, loss) in found.items():
        print(f"{name:10}{rate:6.2f} examples a second, loss {loss:.5f}")
    if given.json:
        print(json.dumps({name: rate for name, (rate, _) in found.items()}))


if __name__ == "__main__":
    main()
