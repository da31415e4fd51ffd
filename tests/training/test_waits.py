"""A step never waits for its device. The CPU stands in for one, and the waits are counted."""

import traceback
from collections import Counter

import pytest
import torch
import transformers
from torch.overrides import TorchFunctionMode

from numeracy.digits.methods import METHODS
from numeracy.models.catalogue import BART_BASE, FLAN_SMALL, SMOL
from numeracy.models.checkpoint import locate
from numeracy.training import loop
from numeracy.training.examples import Example
from numeracy.training.learner import pretrained
from numeracy.training.recipe import Recipe
from numeracy.training.stream import Stream, encoded

# These need a tensor's values on the CPU, or copy to the device and wait for that.
WAITING = {"item", "tolist", "numpy", "cpu", "nonzero", "unique", "new_tensor", "masked_select"}
WAITING |= {"__bool__", "__int__", "__float__", "__index__", "__array__", "equal"}
EXAMPLES = [Example("Add 247 and 5.", "252"), Example("What is half of 1,200.5 here?", "600.25")]


class Waits(TorchFunctionMode, transformers.TrainerCallback):
    """Counts them by the line that waits, from the second step's start to the third's."""

    def __init__(self):
        super().__init__()
        self.step, self.found = 0, Counter()

    def on_step_begin(self, args, state, control, **_):
        self.step += 1
        if self.step == 3:
            raise StopIteration

    def __torch_function__(self, function, types, args=(), kwargs=None):
        name = getattr(function, "__name__", "")
        if self.step == 2 and (name in WAITING or (name == "__getitem__" and waits_for(args[1]))):
            self.found[traceback.extract_stack(limit=2)[0].line] += 1
        return function(*args, **kwargs or {})


def waits_for(index):
    parts = index if isinstance(index, tuple) else (index,)
    return any(getattr(p, "dtype", torch.long) != torch.long or isinstance(p, list) for p in parts)


def waits_in_a_step(model, tmp_path, monkeypatch, **options):
    recipe = Recipe(model, 2000, batch_size=2, epochs=1, **options)
    learner, waits = pretrained(recipe, locate(model), {}), Waits()
    pairs = encoded(EXAMPLES, learner.codec)
    monkeypatch.setattr(
        transformers.trainer, "DEFAULT_CALLBACKS", [transformers.DefaultFlowCallback, waits]
    )
    with pytest.raises(StopIteration), waits:
        loop.fit(learner, recipe, Stream(pairs * 1000, recipe, None), pairs, tmp_path)
    return dict(waits.found)


@pytest.mark.parametrize("options", [*({"method": name} for name in METHODS), {"contrastive": 0.5}])
def test_no_method_waits(shrunk, options, tmp_path, monkeypatch):
    assert waits_in_a_step(shrunk(FLAN_SMALL, 2000), tmp_path, monkeypatch, **options) == {}


@pytest.mark.parametrize("name", [BART_BASE, SMOL])
def test_no_other_family_waits(shrunk, name, tmp_path, monkeypatch):
    assert waits_in_a_step(shrunk(name), tmp_path, monkeypatch, method="agg") == {}


def test_a_wait_would_be_counted(shrunk, tmp_path, monkeypatch):
    monkeypatch.setattr("numeracy.digits.numerals.host_copy", lambda ids: ids.numpy(force=True))
    found = waits_in_a_step(shrunk(FLAN_SMALL, 2000), tmp_path, monkeypatch, method="agg")
    assert sum(found.values()) == 1
