"""The one exception that means "your input is wrong", as opposed to a bug."""

from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path


class NumeracyError(ValueError):
    """A problem the user can fix. Its message names the cause, so it needs no traceback."""

    def _render_traceback_(self) -> list[str]:
        """IPython shows this in place of a traceback."""
        return [f"Error: {self}"]


def unknown(what: str, given: object, choices: Iterable[str]) -> NumeracyError:
    """The error for a name that is not one of `choices`."""
    names = list(choices)
    close = get_close_matches(str(given), names, n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    return NumeracyError(f"Unknown {what} {given!r}.{hint} Choose from: {', '.join(names)}.")


def damaged(file: Path, cause: object) -> NumeracyError:
    """The error for a file of a stored run that cannot be read."""
    return NumeracyError(
        f"{file} is damaged ({cause}). Restore it, or delete its folder to compute the run again."
    )


def cause_of(error: Exception) -> str:
    """An error in one line, for a list of failures."""
    kind = "" if isinstance(error, NumeracyError) else f"{type(error).__name__}: "
    return (kind + str(error)).strip().partition("\n")[0][:300] or type(error).__name__


def check_count(name: str, value: object, most: int | None = None) -> None:
    if isinstance(value, bool) or not isinstance(value, int) or not 1 <= value <= (most or value):
        span = f"from 1 to {most}" if most else "of 1 or more"
        raise NumeracyError(f"{name} must be a whole number {span}, not {value!r}.")
