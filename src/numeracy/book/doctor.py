"""`numeracy doctor`: whether this machine can rerun the book. Its models have random weights."""

import shutil
import time
from collections.abc import Callable, Iterator
from copy import deepcopy
from typing import Any, NamedTuple

import psutil
import torch
import transformers

from numeracy.data.sources import FERMAT
from numeracy.data.templates import read_templates
from numeracy.digits.attaching import attach_method
from numeracy.digits.methods import METHODS, PLAIN
from numeracy.digits.sending import with_whole_mask
from numeracy.digits.tokenization import codec_for
from numeracy.environment import usable_cores
from numeracy.errors import NumeracyError
from numeracy.locations import cache_dir
from numeracy.models.catalogue import FLAN_BASE
from numeracy.models.checkpoint import locate
from numeracy.models.gpu import find_gpu
from numeracy.models.hardware import BatchSize
from numeracy.models.loading import quieten
from numeracy.training.examples import make_examples
from numeracy.training.miniature import common_words, random_t5, word_tokenizer
from numeracy.training.recipe import MINIATURE, Recipe
from numeracy.training.stepping import arithmetic, precision_for
from numeracy.training.stream import collate, encoded

OK, NOTE, FAULT = "ok", "note", "FAULT"
_FLAN_BASE_SHAPE: dict[str, Any] = {
    **{"vocab_size": 32128, "d_model": 768, "d_ff": 2048, "num_heads": 12, "num_layers": 12},
    **{"feed_forward_proj": "gated-gelu", "dropout_rate": 0.0, "decoder_start_token_id": 0},
}
# In GB: the least for anything, and what training a base model takes.
_MEMORY, _DISK = (4, 16), (5, 100)
_FEW = 8
# How far a device's loss and gradient may lie from the CPU's, as a share of those.
_TOLERANCE = 1e-2


class Finding(NamedTuple):
    state: str
    subject: str
    account: str

    def __str__(self) -> str:
        return f"{self.state:<7}{self.subject:<16}{self.account}"


def examine() -> Iterator[Finding]:
    """Each check as it ends, and last what the machine can run."""
    quieten()
    gpu = find_gpu()
    device = "cuda" if gpu.is_usable else "cpu"
    yield Finding(OK if gpu.is_usable else FAULT if gpu.is_present else NOTE, "GPU", gpu.account)
    memory = psutil.virtual_memory().total / 1e9
    said = f"{memory:.0f} GB, with {usable_cores()} cores."
    yield _enough("Memory", memory, _MEMORY, said, "A base model trains best with {} GB.")
    cache_dir().mkdir(parents=True, exist_ok=True)
    free = shutil.disk_usage(cache_dir()).free / 1e9
    said = f"{free:.0f} GB are free in {cache_dir()}."
    yield _enough("Disk", free, _DISK, said, "All of the gpu profile needs about {} GB.")
    yield _reachable("Models", lambda: locate(FLAN_BASE))
    yield _reachable("Data", lambda: FERMAT.fetch(min(FERMAT.checksums)))
    yield _attempted("Number methods", lambda: _methods(device))
    if memory >= 2 * _MEMORY[0]:
        yield _attempted("Real-size step", lambda: _real_step(device))
    can = "every profile" if gpu.is_usable else "the profiles smoke and cpu, but not gpu or paper"
    yield Finding(NOTE, "Can run", f"the recorded book, evaluations, the testbed, and {can}.")


def _enough(subject: str, found: float, needed: tuple[int, int], said: str, more: str) -> Finding:
    if found < needed[0]:
        return Finding(FAULT, subject, f"{said} At least {needed[0]} GB are needed.")
    is_ample = found >= needed[1]
    return Finding(
        OK if is_ample else NOTE, subject, said if is_ample else f"{said} {more.format(needed[1])}"
    )


def _reachable(subject: str, fetch: Callable[[], object]) -> Finding:
    """A machine with no network is sound, once it is given what it needs."""
    try:
        fetch()
    except NumeracyError as error:
        return Finding(NOTE, subject, f"A rerun needs what cannot be had now. {error}")
    return Finding(OK, subject, "One was tried, and is here or can be downloaded.")


def _attempted(subject: str, check: Callable[[], str]) -> Finding:
    try:
        return Finding(OK, subject, check())
    except (NumeracyError, RuntimeError) as error:
        return Finding(FAULT, subject, str(error).partition("\n")[0])


def _prepared(make: Callable[[int], Any], method: str, count: int) -> tuple[Any, Any, list[Any]]:
    """A model with a method, its codec, and some encoded examples."""
    templates = read_templates("builtin")
    tokenizer = word_tokenizer([*"():", *common_words(templates)])
    torch.manual_seed(0)
    model = make(len(tokenizer)).train()
    codec = codec_for(tokenizer, attach_method(model, tokenizer, method, None, skip_unknown=False))
    return model, codec, encoded(make_examples(templates, "talk", count, 0), codec)


def _backward(model: Any, codec: Any, pairs: list[Any], precision: str = "float32") -> Any:
    model.zero_grad()
    with arithmetic(precision, model.device.type):
        loss = model(**with_whole_mask(model, collate(pairs, codec, model.device))).loss
    loss.backward()
    return loss.detach()


def _compare(name: str, model: Any, codec: Any, pairs: list[Any], device: str) -> None:
    """Compares a step on the CPU with one on the device, where it leaves the model."""
    found = []
    for each in dict.fromkeys(["cpu", device]):
        loss = _backward(model.to(each), codec, pairs)
        found.append([loss.cpu(), deepcopy(model.get_input_embeddings().weight.grad).cpu()])
    for what, ours, theirs in zip(("loss", "gradient"), found[0], found[-1], strict=True):
        if not 0 < theirs.norm() < torch.inf:
            raise NumeracyError(f"With {name}, the {what} is zero or not finite.")
        if (gap := (ours - theirs).norm() / ours.norm()) > _TOLERANCE:
            raise NumeracyError(f"With {name}, the GPU's {what} is {gap:.1%} off the CPU's.")


def _methods(device: str) -> str:
    for name in METHODS:
        _compare(name, *_prepared(lambda size: random_t5(MINIATURE, size), name, _FEW), device)
    agree = "give the CPU's loss and gradient" if device == "cuda" else "give a finite gradient"
    return f"All {len(METHODS)} {agree}."


def _real_step(device: str) -> str:
    config = transformers.T5Config(**_FLAN_BASE_SHAPE)
    batch, steps = (
        BatchSize(Recipe.batch_size if device == "cuda" else _FEW),
        20 if device == "cuda" else 1,
    )
    model, codec, pairs = _prepared(
        lambda _: transformers.T5ForConditionalGeneration(config), PLAIN, batch.size
    )
    _compare("a base model", model, codec, pairs[:2], device)
    optimizer = torch.optim.AdamW(model.parameters(), 1e-5, fused=True)
    precision = precision_for(Recipe(FLAN_BASE))

    def seconds(size: int, count: int) -> float:
        clock = time.perf_counter()
        for _ in range(count):
            loss = _backward(model, codec, pairs[:size], precision)
            optimizer.step()
        if not loss.isfinite():  # which also waits for the device
            raise NumeracyError(f"A base model's loss is not finite in {precision}.")
        return time.perf_counter() - clock

    optimizer.step()  # to make its state, so that what fits now will fit later
    taken = batch.attempt(lambda size: seconds(size, steps))
    rate = f"{batch.size * steps / taken:,.1f} examples a second"
    return f"A model of FLAN base's shape trains on {rate}, {batch.size} at a time, in {precision}."
