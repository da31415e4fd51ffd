"""The machine, libraries and time of a piece of work, and notices of the work that is reused."""

import multiprocessing
import os
import platform
import sys
import threading
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import cpuinfo

USED_RUNS = "NUMERACY_USED_RUNS"
# Set for the notebooks of a book that is being built, since all that can be computed has been.
ONLY_READ = "NUMERACY_ONLY_READ"
_LIBRARIES = ("numeracy", "torch", "transformers", "tokenizers", "ctranslate2")


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def announce(reuse: str) -> None:
    """Tells the user that something stored stands in for new work."""
    print(reuse, file=sys.stderr)


def note_use(run: Path) -> None:
    """Tells the sweep that started this process, if one did, which run its result rests on."""
    if listing := os.environ.get(USED_RUNS):
        with Path(listing).open("a", encoding="utf-8") as stream:
            print(run.resolve(), file=stream)


def describe() -> dict[str, Any]:
    return {
        "started": now(),
        "libraries": {"python": platform.python_version()} | {n: version(n) for n in _LIBRARIES},
        "hardware": {
            "cpu": _processor(),
            "cores": os.cpu_count(),
            "system": f"{platform.system()} {platform.machine()}",
        },
    }


@cache
def _processor() -> str:
    return str(cpuinfo.get_cpu_info().get("brand_raw", platform.processor()))


def end_with_parent() -> None:
    """Makes this worker process and its children end when its parent does, even by `kill -9`."""
    import psutil

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            for child in psutil.Process().children(recursive=True):
                with suppress(psutil.Error):
                    child.kill()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def usable_cores() -> int:
    """The cores that this process may use, which on a cluster are fewer than the machine has."""
    has_affinity = hasattr(os, "sched_getaffinity")
    return len(os.sched_getaffinity(0)) if has_affinity else os.cpu_count() or 1
