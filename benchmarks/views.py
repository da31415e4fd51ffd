"""Time and peak memory of `numeracy views`, on the built-in problems repeated under new ids."""

import csv
import os
import subprocess
import sys
import tempfile
import time
from importlib.resources import files
from itertools import cycle, islice
from pathlib import Path


def measure(count: int, folder: Path) -> str:
    text = files("numeracy.data").joinpath("builtin_problems.csv").read_text("utf-8")
    rows = islice(cycle(csv.DictReader(text.splitlines())), count)
    with (folder / "problems.csv").open("w", encoding="utf-8", newline="") as stream:
        writer = csv.writer(stream)
        writer.writerow(["question", "equation"])
        writer.writerows([row["question"], row["equation"]] for row in rows)
    command = [sys.executable, "-m", "numeracy", "views", "problems.csv", "--out", "views.jsonl"]
    start = time.monotonic()
    _, status, usage = os.wait4(subprocess.Popen(command, cwd=folder, stdout=sys.stderr).pid, 0)
    if status:
        sys.exit("numeracy views failed")
    seconds = time.monotonic() - start
    return f"{count:,} problems: {seconds:.0f} s, {usage.ru_maxrss / 1024:.0f} MB"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for size in sys.argv[1:] or (10_000, 100_000):
            print(measure(int(size), Path(scratch)))
