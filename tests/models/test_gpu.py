"""What a machine with no GPU can show of the checks for one: each fault is acted out."""

import os

import pytest
import torch

from numeracy.book import doctor
from numeracy.models.gpu import find_gpu

pytestmark = pytest.mark.skipif(torch.cuda.is_available(), reason="acts out a GPU")


@pytest.fixture
def card(tmp_path, monkeypatch):
    """An nvidia-smi of our own."""
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho 'Tesla V100, 470.57'\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)


@pytest.mark.parametrize(
    ("build", "cause"), [(None, "without CUDA"), ("13.0", "built for CUDA 13.0")]
)
def test_a_card_that_torch_does_not_see_is_a_fault(card, build, cause, monkeypatch):
    monkeypatch.setattr(torch.version, "cuda", build)
    gpu = find_gpu()
    assert gpu[:2] == (False, True)
    assert "Tesla V100 with driver 470.57" in gpu.account and cause in gpu.account
    assert next(doctor.examine()).state == doctor.FAULT


def test_a_card_that_torch_has_no_code_for_is_a_fault(monkeypatch):
    acted = {"is_available": True, "get_device_name": "V100", "get_device_capability": (7, 0)}
    for name, value in (acted | {"get_arch_list": ["sm_75", "sm_90"]}).items():
        monkeypatch.setattr(torch.cuda, name, lambda value=value: value)
    gpu = find_gpu()
    assert not gpu.is_usable
    assert "V100 (sm_70)" in gpu.account and "sm_75, sm_90" in gpu.account


def test_a_device_that_computes_wrongly_is_a_fault(monkeypatch):
    """The second place is the CPU again, with every loss a tenth too large."""
    calls, backward = [], doctor._backward

    def drifting(*arguments):
        calls.append(backward(*arguments))
        return calls[-1] * (1.1 if len(calls) % 2 == 0 else 1)

    assert doctor._attempted("", lambda: doctor._methods("cpu:0")).state == doctor.OK
    monkeypatch.setattr(doctor, "_backward", drifting)
    found = doctor._attempted("", lambda: doctor._methods("cpu:0"))
    assert found.state == doctor.FAULT and "10.0% off" in found.account
