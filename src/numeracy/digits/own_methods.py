"""Finding a method by its name, which for a user's own is `file.py:name` or `module:name`.

Only a name that the user gives is ever loaded. A stored run or a saved model keeps a method's
name and a checksum of its source, and no way to reach that source.
"""

import ast
import hashlib
import importlib
import importlib.util
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any
from warnings import warn

from numeracy.digits.methods import METHODS, OWN_FUNCTION, Method
from numeracy.errors import NumeracyError, unknown


def is_reference(name: object) -> bool:
    return isinstance(name, str) and ":" in name


def get_method(given: str | Method) -> Method:
    """A built-in method by its name, or a user's own with the checksum of its `source`."""
    if isinstance(given, Method):
        if given.source or METHODS.get(given.name) == given:
            return given
        from numeracy.digits.fingerprint import fingerprint

        return _own(given, fingerprint(given))
    if not is_reference(given):
        if not isinstance(given, str) or given not in METHODS:
            error = unknown("method", given, METHODS)
            raise NumeracyError(f"{error} Name one of your own as file.py:name or module:name.")
        return METHODS[given]
    from numeracy.digits.fingerprint import fingerprint, fixed_random_state

    where, _, name = given.rpartition(":")
    file = _file_of(where)
    text = _checksum(file)
    # The file runs each time, since what it reads may have changed. The probe gets a copy of its
    # own, which may keep state.
    with fixed_random_state():
        source = text + fingerprint(_method_in(where, file, name, text))
    with fixed_random_state():
        found = _cached_method_in(where, file, name, source)
    return found if METHODS.get(found.name) == found else _own(found, source)


def check_own_method(notes: Mapping[str, Any], given: Method | None) -> None:
    """Refuses a saved model that needs a user's code and lacks it, or is given another method."""
    name = notes.get("method")
    needs_code = notes.get("slot") == OWN_FUNCTION or ("embedding" in notes and name not in METHODS)
    if given is None:
        if needs_code:
            what = f"the method {name!r}" if name else "an aggregator function"
            raise NumeracyError(
                f"The model was trained with {what}, whose code is not saved with it. Name that "
                "code with --method file.py:name, or with `method` in Python."
            )
    elif (
        (name or given.name) != given.name
        or notes.get("slot") != given.slot
        or ("embedding" in notes) != bool(given.embedding)
        or not notes
    ):
        other = f", but with {name!r}" if name not in (None, given.name) else " as it now is"
        raise NumeracyError(f"The model was not trained with the method {given.name!r}{other}.")
    elif not given.source.startswith(notes.get("source", "")):
        warn(f"The method {given.name} has changed since the model was trained.", stacklevel=2)


def _own(method: Method, source: str) -> Method:
    if method.name in METHODS:
        raise NumeracyError(f"{method.name!r} is a built-in method. Give yours another name.")
    return replace(method, source=source)


def _file_of(where: str) -> Path:
    if where.endswith(".py"):
        if not (file := Path(where).expanduser()).is_file():
            raise NumeracyError(f"There is no file {where}.")
        return file.resolve()
    _search(Path.cwd())
    try:
        found = importlib.util.find_spec(where)
    except (ImportError, ValueError):
        found = None
    if not found or not (found.origin or "").endswith(".py"):
        raise NumeracyError(f"There is no Python module {where!r}. A file's name must end in .py.")
    return Path(str(found.origin))


def _search(folder: Path) -> None:
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    importlib.invalidate_caches()


def _method_in(where: str, file: Path, name: str, source: str) -> Method:
    """Runs a file as it now is, so that the code that runs is the code that was checksummed."""
    is_file = where.endswith(".py")
    if is_file:
        _search(file.parent)
    beside = _files_behind(file) - {file}
    for imported in [n for n, m in sys.modules.items() if _file_in(m) in beside]:
        del sys.modules[imported]
    module = ModuleType(f"numeracy_method_{source[:16]}")
    module.__file__, module.__package__ = str(file), "" if is_file else _package(where, file)
    sys.modules[module.__name__] = module
    try:
        exec(compile(file.read_bytes(), file, "exec"), vars(module))
    except Exception as error:
        raise NumeracyError(f"{where} cannot be run. {type(error).__name__}: {error}") from error
    if not isinstance(found := getattr(module, name, None), Method):
        own = [key for key, value in vars(module).items() if isinstance(value, Method)]
        raise NumeracyError(
            f"{where} has no numeracy.Method in a variable {name!r}. "
            f"It has: {', '.join(own) or 'none'}."
        )
    return found


_cached_method_in = cache(_method_in)


def _file_in(module: object) -> Path:
    return Path(str(getattr(module, "__dict__", {}).get("__file__")))


def _package(module: str, file: Path) -> str:
    return module if file.name == "__init__.py" else module.rpartition(".")[0]


def _checksum(file: Path) -> str:
    contents = sorted(hashlib.sha256(each.read_bytes()).digest() for each in _files_behind(file))
    return hashlib.sha256(b"".join(contents)).hexdigest()


def _files_behind(file: Path) -> set[Path]:
    """A file, and those beside it or in its package that it imports, directly or not."""
    root, found, waiting = file.parent, set[Path](), [file]
    while (root / "__init__.py").is_file():
        root = root.parent
    while waiting:
        if (current := waiting.pop()) in found:
            continue
        found.add(current)
        for name in _imported(current):
            for path in (folder / name for folder in (root, current.parent)):
                waiting += [
                    p for p in (path.with_suffix(".py"), *path.glob("**/*.py")) if p.is_file()
                ]
    return found


def _imported(file: Path) -> set[str]:
    """The first part of each name that a file imports. numeracy's own code has its versions."""
    names = set()
    with suppress(SyntaxError, ValueError):  # running it will say so
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.ImportFrom) and node.module:
                names.add(node.module)
            elif isinstance(node, ast.Import | ast.ImportFrom):
                names.update(alias.name for alias in node.names)
    return {name.partition(".")[0] for name in names} - {"numeracy", "*"}
