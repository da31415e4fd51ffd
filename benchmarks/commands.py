"""Times whole commands: the help, the results, evaluations of two sizes, and a repeat."""

import os
import subprocess
import sys
import tempfile
import time

from numeracy.models.catalogue import FLAN_SMALL


def timed(title, *arguments):
    clock, quiet = time.perf_counter(), subprocess.DEVNULL
    command = [sys.executable, "-m", "numeracy", *arguments]
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=quiet, stderr=quiet).pid, 0)
    if status:
        sys.exit(f"This failed: numeracy {' '.join(arguments)}")
    print(f"{title}: {time.perf_counter() - clock:.1f} s, {usage.ru_maxrss / 1024:.0f} MB")


if __name__ == "__main__":
    timed("--help", "--help")
    timed("results", "results")
    with tempfile.TemporaryDirectory() as out:
        evaluate = ["evaluate", "--model", FLAN_SMALL, "--out", out, "--limit"]
        timed("1 problem a view, which may convert the model", *evaluate, "1")
        timed("20 problems a view", *evaluate, "20")
        timed("200 problems a view", *evaluate, "200")
        timed("the same again", *evaluate, "200")
