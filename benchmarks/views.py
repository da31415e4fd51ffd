"""Time and peak memory of `numeracy views`, on the built-in problems repeated under new ids, and
of `numeracy score` on made-up outputs for all that it wrote."""

import csv
import json
import os
import subprocess
import sys
import tempfile
from importlib.resources import files
from itertools import cycle, islice
from pathlib import Path


def timed(folder: Path, *arguments: str) -> str:
    command = [sys.executable, "-m", "numeracy", *arguments]
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"numeracy {arguments[0]} failed")
    seconds = usage.ru_utime + usage.ru_stime
    return f"{arguments[0]} {seconds:.0f} s of one core, {usage.ru_maxrss / 1024:.0f} MB"


def answer(views: Path, outputs: Path) -> int:
    """Writes an output for each item, of which every other is right, and returns their number."""
    with views.open() as lines, outputs.open("w") as stream:
        for count, row in enumerate(map(json.loads, lines), 1):
            said = row["answer"] if count % 2 else count
            print(json.dumps(row | {"output": f"The answer is {said}."}), file=stream)
    return count


def measure(count: int, folder: Path) -> str:
    text = files("numeracy.data").joinpath("builtin_problems.csv").read_text("utf-8")
    rows = islice(cycle(csv.DictReader(text.splitlines())), count)
    with (folder / "problems.csv").open("w", encoding="utf-8", newline="") as stream:
        writer = csv.writer(stream)
        writer.writerow(["question", "equation"])
        writer.writerows([row["question"], row["equation"]] for row in rows)
    writing = timed(folder, "views", "problems.csv", "--out", "views.jsonl")
    items = answer(folder / "views.jsonl", outputs := folder / "outputs.jsonl")
    size = f"{items:,} items in {outputs.stat().st_size / 1e6:.0f} MB"
    return f"{count:,} problems, {size}: {writing}; {timed(folder, 'score', outputs.name)}"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for size in sys.argv[1:] or (1000, 8000, 30_000):
            print(measure(int(size), Path(scratch)), flush=True)
