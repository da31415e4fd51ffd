"""The machine, libraries and time of a piece of work."""

import os
import platform
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from typing import Any

import cpuinfo

_LIBRARIES = ("numeracy", "torch", "transformers", "tokenizers", "ctranslate2")


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def environment() -> dict[str, Any]:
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
