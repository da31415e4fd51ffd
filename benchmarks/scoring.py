"""Compares the strict scorer with Math-Verify, in accuracy and in speed.

The outputs are GSM8K's published solutions, and those of any JSON lines files that are named on the
command line, whose rows have `output`, `gold` and `right`. It then times ever longer outputs.
"""

import json
import logging
import sys
import time
from pathlib import Path

import math_verify

from numeracy import is_correct
from numeracy.data.sources import GSM8K, json_lines
from numeracy.experiments.protocol import final_answer

PIECES = {
    "prose": "She has 12 hens, so twenty-four eggs. ",
    "LaTeX": r"\[ \frac{3}{4} \times 1{,}200 \] ",
    "markers": r"The answer is \boxed{",
    "digits": "1,",
}


def by_math_verify(output, gold):
    return math_verify.verify(math_verify.parse(gold), math_verify.parse(output))


def compare(name, cases):
    print(f"{name}: {len(cases):,} outputs")
    seconds = []
    for title, judge in (("numeracy", is_correct), ("Math-Verify", by_math_verify)):
        for output in (r"\boxed{\frac{1}{2}}", "It is one half, or 0.5."):  # to load what they need
            judge(output, "0.5")
        clock = time.process_time()
        agreed = sum(judge(output, gold) == right for output, gold, right in cases)
        seconds.append(time.process_time() - clock)
        print(
            f"  {title}: {agreed:,} verdicts right, {1000 * seconds[-1] / len(cases):.3f} ms each"
        )
    print(f"  numeracy is {seconds[1] / seconds[0]:.1f} times as fast")


def lengths():
    print("Milliseconds for an output of 1,000, 10,000 and 100,000 characters")
    for name, piece in PIECES.items():
        times = []
        for length in (1000, 10_000, 100_000):
            clock = time.process_time()
            is_correct((piece * length)[:length], "7")
            times.append(f"{1000 * (time.process_time() - clock):.1f}")
        print(f"  {name}: {', '.join(times)}")


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    solutions = [
        (it["solution"], final_answer(problem["ground_truth"]), it["is_correct"])
        for problem in json_lines(GSM8K)
        for it in problem.values()
        if isinstance(it, dict)
    ]
    compare("GSM8K", solutions)
    for file in map(Path, sys.argv[1:]):
        rows = map(json.loads, file.read_bytes().splitlines())
        compare(file.name, [(row["output"], row["gold"], row["right"]) for row in rows])
    lengths()
