"""A user's method gets a new name whenever what it does changes, and only then."""

import json
import random
import sys

import numpy as np
import pytest
import torch

import numeracy
from numeracy import Method, NumeracyError
from numeracy.digits.own_methods import get_method

START = """
import functools, json, pathlib, random, types
import numpy as np
import torch
from numeracy import Method

def read():
    return json.loads(pathlib.Path("cfg.json").read_text())

class Marks(torch.nn.Module):
    def __init__(self, width, spread=lambda: 0, gain=lambda: 1):
        super().__init__()
        self.table, self.gain = torch.nn.Parameter(spread() * torch.randn(10, width)), gain

    def forward(self, places):
        return self.gain() * self.table[places.position]

def with_term(step, weight):
    return step.cross_entropy + weight * step.digit_logits.softmax(-1).square().mean()
"""
# The probe never takes these branches, so only the values that the code holds can tell.
HELD = {
    "global": "W = read()\nparts = dict(loss=lambda s: with_term(s, len(s.labels) > 99 and W))",
    "helper": "C = {'w': np.array([read()])}\ndef w(): return [C[k] for k in C]\n"
    "parts = dict(aggregator=lambda d: w() if len(d) > 99 else d[0])",
    "closure": "def make(w): return lambda d: w if len(d) > 99 else d[0]\n"
    "parts = dict(aggregator=make(torch.tensor([read()])))",
    "partial": "parts = dict(aggregator=functools.partial(lambda d, w: d[0], w=read()))",
    "class": "class Late:\n    after = read()\n    def __call__(self, s): return s.cross_entropy\n"
    "parts = dict(loss=Late())",
    "namespace": "C = types.SimpleNamespace(w=read())\n@torch.enable_grad()\n"
    "def loss(s): return C.w if len(s.labels) > 99 else s.cross_entropy\nparts = dict(loss=loss)",
    "field": "parts = dict(loss=lambda s: s.ce_weight * s.cross_entropy, ce_weight=read())",
}
READ_WHEN_CALLED = {
    "tiny term": "parts = dict(loss=lambda s: with_term(s, 1e-9 * read()))",
    "random term": "parts = dict(loss=lambda s: with_term(s, read() * random.random()))",
    "model": "parts = dict(loss=lambda s: s.cross_entropy + 1e-9 * read() * "
    "s.model.decoder.final_layer_norm.weight.norm())",
    "aggregator": "parts = dict(aggregator=lambda d: d[0] + read() * np.random.rand() * d[-1])",
    "first weights": "parts = dict(embedding=lambda width: Marks(width, spread=read))",
    "gain from zero": "parts = dict(embedding=lambda width: Marks(width, gain=read))",
}
IDEAS = HELD | READ_WHEN_CALLED


def program(idea):
    return f"{START}\n{idea}\nmine = Method('mine', **parts)\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "cfg.json").write_text("0.5")


@pytest.mark.parametrize("idea", IDEAS)
@pytest.mark.parametrize("is_file", [True, False])
def test_a_method_is_renamed_by_a_value_that_it_reads(tmp_path, idea, is_file):
    def source(value):
        (tmp_path / "cfg.json").write_text(json.dumps(value))
        (tmp_path / "idea.py").write_text(program(IDEAS[idea]))
        exec(program(IDEAS[idea]), notebook := {"__name__": "__main__"})
        return get_method("idea.py:mine" if is_file else notebook["mine"]).source

    assert source(0.5) == source(0.5) != source(0.51)


def test_a_model_is_not_reused_once_a_global_of_its_loss_has_changed():
    notebook = {"WEIGHT": 1}
    mine = Method("mine", loss=eval("lambda step: WEIGHT * step.cross_entropy", notebook))
    briefly = {"examples": 32, "epochs": 1, "batch_size": 32, "method": mine}
    first = numeracy.train("miniature", "mine", "builtin", **briefly)
    assert numeracy.train("miniature", "mine", "builtin", **briefly) == first
    notebook["WEIGHT"] = 2
    with pytest.raises(NumeracyError, match="another method_source"):
        numeracy.train("miniature", "mine", "builtin", **briefly)


def test_a_files_method_trains_with_the_values_that_name_it_and_with_no_trace_of_the_probe(
    tmp_path,
):
    idea = "W, calls = read(), []\nparts = dict(loss=lambda s: calls.append(s) or (W, len(calls)))"
    (tmp_path / "idea.py").write_text(program(idea))
    assert get_method("idea.py:mine").loss(None) == (0.5, 1)
    (tmp_path / "cfg.json").write_text("2")
    assert get_method("idea.py:mine").loss(None) == (2, 1)


def test_the_probe_leaves_a_users_own_module_alone():
    module = torch.nn.Embedding.from_pretrained(torch.ones(10, 8))
    get_method(Method("mine", embedding=lambda width: module))
    assert module.weight.eq(1).all()


def test_naming_a_method_leaves_the_random_state_alone(tmp_path):
    idea = "W = torch.rand(1) + np.random.rand()\nparts = dict(loss=lambda s: W * random.random())"
    (tmp_path / "idea.py").write_text(program(idea))

    def state():
        return random.getstate(), str(np.random.get_state()), torch.get_rng_state().tolist()

    before, source = state(), get_method("idea.py:mine").source
    assert state() == before
    torch.rand(1)
    assert get_method("idea.py:mine").source == source


def test_a_name_is_the_same_in_another_folder_and_with_other_cpu_instructions(run, tmp_path):
    (other := tmp_path / "other").mkdir()
    (other / "cfg.json").write_text("0.5")
    names = [f"idea{number}.py" for number in range(len(IDEAS))]
    for name, idea in zip(names, IDEAS.values(), strict=True):
        for place in (tmp_path, other):
            (place / name).write_text(program(idea))
    code = "from numeracy.digits.own_methods import get_method\n"
    code += f"for name in {names}: print(get_method(name + ':mine').source)"
    there = run("python", "-c", code, cwd=other, ATEN_CPU_CAPABILITY="default", PYTHONHASHSEED="1")
    assert there.stdout.split() == [get_method(f"{name}:mine").source for name in names]
