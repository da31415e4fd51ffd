"""A checksum of what a user's method does, so that no run of an earlier version is reused.

It covers the code and values that the method's functions refer to, exactly. What they fetch only
when they are called, such as a file of settings, shows in their results on a fixed probe.
"""

import dis
import hashlib
import inspect
import random
import site
import sysconfig
from argparse import Namespace
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from copy import deepcopy
from functools import partial
from numbers import Number
from pathlib import Path, PurePath
from types import CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np
import torch

from numeracy.digits.methods import Method, Step
from numeracy.digits.numerals import DigitPlaces, SpanReader
from numeracy.digits.tokenization import CHARACTERS, CLOSE, OPEN

_LIBRARIES = (
    *(sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()),
    str(Path(__file__).parents[1]),
)
# The libraries' classes whose state counts. That of a logger or an open file does not.
_DATA = (torch.nn.Module, partial, MethodType, SimpleNamespace, Namespace, np.ndarray, np.generic)
_WIDTH = 32
_TOKENS = ("<pad>", "</s>", OPEN, CLOSE, *CHARACTERS)
_NUMBERS = (("7", "9,081,536"), ("247.5", "0.003"))  # two rows of one length


def fingerprint(method: Method) -> str:
    """The checksum, which is the same in any folder and on any machine."""
    parts = (method.aggregator, method.embedding, method.loss)
    found = [_described((parts, method.ce_weight, method.ties_embeddings), {})]
    for part, probe in zip(parts, (_aggregated, _embedded, _loss_and_gradients), strict=True):
        # A part that fails on the probe may suit the real model. If not, training will say so.
        with fixed_random_state(), torch.enable_grad(), suppress(Exception):
            found += map(_rounded, probe(deepcopy(part))) if callable(part) else ()
    return hashlib.sha256(repr(found).encode()).hexdigest()


@contextmanager
def fixed_random_state() -> Iterator[None]:
    """Seeds the global random generators, and then leaves them as they were."""
    python, numpy = random.getstate(), np.random.get_state()
    gpus = [torch.cuda.current_device()] if torch.cuda.is_initialized() else []
    with torch.random.fork_rng(gpus):
        random.seed(0)
        np.random.seed(0)
        torch.default_generator.manual_seed(0)
        try:
            yield
        finally:
            random.setstate(python)
            np.random.set_state(numpy)


def _described(value: Any, seen: dict[int, tuple[int, Any]]) -> Any:
    """A value and all that it refers to, in plain lists, with no address and no folder."""
    if value is None or isinstance(value, Number | str | bytes | PurePath):
        return repr(value.name if isinstance(value, PurePath) else value)
    if isinstance(value, set | frozenset):
        return sorted(repr(_described(each, dict(seen))) for each in value)
    if id(value) in seen:
        return seen[id(value)][0]
    if not isinstance(value, tuple):  # Python shares equal tuples as it sees fit
        seen[id(value)] = len(seen), value
    return [_described(each, seen) for each in _contents(value)]


def _contents(value: Any) -> list[Any]:
    """What a value is made of. A library's code is known by its name alone."""
    with suppress(OSError, TypeError, ValueError, RuntimeError):  # it cannot be looked into
        if isinstance(value, list | tuple | Mapping):
            return list(value.items() if isinstance(value, Mapping) else value)
        if isinstance(value, torch.Tensor):
            content = value.double().numpy(force=True).tobytes()
            return [*value.shape, hashlib.sha256(content).digest()]
        if isinstance(value, FunctionType) and _is_users(value):
            held = [cell.cell_contents for cell in value.__closure__ or ()]
            named = [value.__globals__.get(name) for name in sorted(_globals(value.__code__))]
            return [value.__code__, value.__defaults__, value.__kwdefaults__, held, named]
        if isinstance(value, CodeType):
            return [inspect.getsource(value)]  # which is the same in every version of Python
        if isinstance(value, ModuleType | type) and _is_users(value):
            own = [(k, v) for k, v in vars(value).items() if callable(v) or k[:2] != "__"]
            return [*getattr(value, "__bases__", ()), *own]
        if isinstance(value, _DATA) or _is_users(type(value)):
            return list(value.__reduce_ex__(4))
    code = ("co_code", "co_names", "co_consts")  # for a function whose text cannot be had
    return [getattr(value, name, None) for name in ("__name__", "__wrapped__", "fget", *code)]


def _is_users(code: FunctionType | ModuleType | type) -> bool:
    """Whether some code is from the user's own files or notebook, and not from a library."""
    module = inspect.getmodule(code)
    if module is None or module.__name__ == "__main__":
        return True
    file = getattr(module, "__file__", None)
    return bool(file) and not any(Path(str(file)).is_relative_to(each) for each in _LIBRARIES)


def _globals(code: CodeType) -> set[str]:
    """The global names that some code reads, with those of the functions inside it."""
    own = {step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL"}
    inner = (_globals(each) for each in code.co_consts if isinstance(each, CodeType))
    return own.union(*inner) - {"__file__"}


def _aggregated(aggregator: Any) -> Iterator[torch.Tensor]:
    for digits in (1, 2, 3, 7):
        yield torch.as_tensor(aggregator(torch.rand(digits, _WIDTH) - 0.5))


def _embedded(embedding: Any) -> Iterator[torch.Tensor]:
    """The first weights, and the vectors with others, since weights often start at zero."""
    module, (labels, reader) = deepcopy(embedding(_WIDTH)), _batch()
    yield from module.parameters()
    _randomise(module)
    _, places = reader.find(labels).digit_places()
    yield module(DigitPlaces(*(torch.tensor(field) for field in places)))


def _loss_and_gradients(loss: Any) -> Iterator[torch.Tensor]:
    """The gradient for each input is apart from the others, so even a tiny term shows."""
    from transformers import T5Config, T5ForConditionalGeneration

    sizes = {"d_model": _WIDTH, "d_ff": 4, "d_kv": 4, "num_layers": 1, "decoder_start_token_id": 0}
    model = T5ForConditionalGeneration(T5Config.from_dict({"vocab_size": len(_TOKENS), **sizes}))
    _randomise(model)
    labels, reader = _batch()
    logits = torch.rand(*labels.shape, len(_TOKENS), requires_grad=True)
    cross_entropy = torch.tensor(1.7, requires_grad=True)
    yield (total := loss(Step(model, logits, labels, cross_entropy, reader, 0.9)))
    inputs = (cross_entropy, logits, *model.parameters())
    yield from torch.autograd.grad(total, inputs, materialize_grads=True)


def _batch() -> tuple[torch.Tensor, SpanReader]:
    ids = {token: number for number, token in enumerate(_TOKENS)}
    rows = [[OPEN, *first, CLOSE, OPEN, *second, CLOSE, "</s>"] for first, second in _NUMBERS]
    labels = torch.tensor([[ids[token] for token in row] for row in rows])
    return labels, SpanReader(SimpleNamespace(get_vocab=ids.copy), OPEN)


def _randomise(module: torch.nn.Module) -> None:
    generator = torch.Generator().manual_seed(0)
    for weight in module.parameters():
        weight.data.uniform_(-0.5, 0.5, generator=generator)


def _rounded(result: torch.Tensor) -> str:
    """Weighted sums of a result's values on each side of zero. They have no cancellation, and
    four digits are too few to show how a CPU rounds."""
    values = result.detach().cpu().double().flatten()
    values = values * (1 + torch.arange(len(values)) / len(values))
    return f"{values.relu().sum():.3e} {(-values).relu().sum():.3e}"
