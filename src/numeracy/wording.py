"""Counts and lists in English, for messages and captions."""

from collections.abc import Iterable


def counted(number: float, noun: str) -> str:
    """A number with its noun: "1 seed", "5 seeds"."""
    return f"{number:,g} {noun}" if number == 1 else f"{number:,g} {noun}s"


def listed(names: Iterable[str]) -> str:
    """Names as a sentence lists them: "a, b and c"."""
    *others, last = list(names) or [""]
    return f"{', '.join(others)} and {last}" if others else last
