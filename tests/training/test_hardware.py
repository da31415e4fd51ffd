"""A step is the same step, however the hardware makes us take it."""

import json
import os
import re
import socket
import subprocess
import sys

import pytest
import torch
from safetensors.torch import load_file

import numeracy
from numeracy import NumeracyError
from numeracy.models import hardware
from numeracy.models.hardware import BatchSize

FEW = {"examples": 192, "epochs": 1, "batch_size": 32, "seed": 1}
OPTIONS = [f"--{name.replace('_', '-')}={value}" for name, value in FEW.items()]


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return numeracy.train("miniature", tmp_path_factory.mktemp("whole"), "builtin", **FEW).folder


def record(folder):
    return json.loads((folder / "training.json").read_text())


def losses(folder):
    rows = record(folder)["curve"]
    return [row[name] for row in rows for name in ("loss", "dev_loss") if name in row]


def assert_same_training(ours, theirs):
    assert losses(ours) == pytest.approx(losses(theirs), rel=1e-3)
    mine, other = (load_file(folder / "model.safetensors") for folder in (ours, theirs))
    assert max((mine[name] - other[name]).abs().mean() for name in other) < 1e-4


def test_uneven_pieces_give_the_whole_batchs_step(whole, tmp_path, monkeypatch):
    monkeypatch.setenv("NUMERACY_MICRO_BATCH", "7")
    numeracy.train("miniature", tmp_path, "builtin", **FEW)
    assert (record(tmp_path)["micro_batch"], record(whole)["micro_batch"]) == (7, 32)
    assert_same_training(tmp_path, whole)


def test_a_step_that_runs_out_of_memory_is_taken_again_in_pieces(whole, tmp_path):
    calls = []

    def hoard(layer, inputs, output):
        """From the third step, and half way through its gradient, the allocator really fails."""
        if isinstance(layer, torch.nn.ReLU) and output.requires_grad:
            calls.append(len(output))
            if len(calls) > 8 and len(output) > 8:
                output.register_hook(lambda _: torch.empty(2**60, dtype=torch.uint8))

    with torch.nn.modules.module.register_module_forward_hook(hoard):
        numeracy.train("miniature", tmp_path, "builtin", **FEW)
    assert list(dict.fromkeys(calls)) == [32, 16, 8]
    assert_same_training(tmp_path, whole)


def test_a_development_check_that_runs_out_of_memory_is_taken_in_pieces(whole, tmp_path):
    def hoard(layer, inputs, output):
        if isinstance(layer, torch.nn.ReLU) and not output.requires_grad and len(output) > 8:
            torch.empty(2**60, dtype=torch.uint8)

    with torch.nn.modules.module.register_module_forward_hook(hoard):
        numeracy.train("miniature", tmp_path, "builtin", **FEW)
    assert record(tmp_path)["micro_batch"] == 8
    assert_same_training(tmp_path, whole)


def test_an_optimiser_that_does_not_fit_is_explained(tmp_path, monkeypatch):
    monkeypatch.setattr("numeracy.training.muon._orthogonalised", lambda _: torch.empty(2**58))
    with pytest.raises(NumeracyError, match=r"Memory ran out for .* optimiser"):
        numeracy.train("miniature", tmp_path, "builtin", **FEW)


def test_two_processes_match_one(whole, tmp_path, run):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    launch = ["launch", "--multi_gpu", "--num_processes=2", f"--main_process_port={port}"]
    launch.append("--mixed_precision=fp16")  # which a step must not heed
    train = ["train", "--model=miniature", "--templates=builtin", f"--out={tmp_path}", *OPTIONS]
    done = run("accelerate", *launch, "--module", "numeracy", *train, CUDA_VISIBLE_DEVICES="")
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("was kept") == 1
    assert record(tmp_path)["processes"] == 2
    assert_same_training(tmp_path, whole)


@pytest.mark.parametrize("method", ["agg", "aux"])
def test_bfloat16_stays_near_float32_and_saves_float32(method, tmp_path, monkeypatch):
    for precision in ("float32", "bfloat16"):
        monkeypatch.setenv("NUMERACY_PRECISION", precision)
        options = FEW | {"examples": 64, "method": method}
        folder = numeracy.train("miniature", tmp_path / precision, "builtin", **options).folder
        assert record(folder)["precision"] == precision
    assert losses(folder) != losses(tmp_path / "float32")
    assert losses(folder) == pytest.approx(losses(tmp_path / "float32"), rel=0.05)
    assert {w.dtype for w in load_file(folder / "model.safetensors").values()} == {torch.float32}


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [("PRECISION", "float16", "float32, bfloat16"), ("MICRO_BATCH", "half", "whole number")],
)
def test_a_wrong_variable_is_refused(name, value, message, tmp_path, monkeypatch):
    monkeypatch.setenv(f"NUMERACY_{name}", value)
    with pytest.raises(NumeracyError, match=message):
        numeracy.train("miniature", tmp_path, "builtin", **FEW)


@pytest.mark.parametrize(
    ("native", "gain", "chosen"), [(True, 2, True), (True, 1.1, False), (False, 2, False)]
)
def test_a_processor_needs_bfloat16_to_be_native_and_faster(native, gain, chosen, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: native)
    monkeypatch.setattr(hardware, "product_rate", lambda kind: gain if kind.itemsize == 2 else 1)
    assert hardware.gains_from_bfloat16.__wrapped__() is chosen


def test_batches_shrink_to_what_fits_and_lose_no_item():
    def doubled(batch):
        torch.empty(2**60 if len(batch) > 5 else 1, dtype=torch.uint8)
        return [2 * item for item in batch]

    batches = list(BatchSize(16).batches(range(21), doubled))
    assert list(map(len, batches)) == [4, 4, 4, 4, 4, 1]
    assert [pair for batch in batches for pair in batch.items()] == [(i, 2 * i) for i in range(21)]
    with pytest.raises(NumeracyError, match="even for one"):
        BatchSize(4).attempt(lambda _: torch.empty(2**60, dtype=torch.uint8))
    with pytest.raises(RuntimeError, match="negative"):
        BatchSize(4).attempt(lambda _: torch.empty(-1))


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="torch has no oneDNN")
def test_kernels_for_ever_new_shapes_do_not_pile_up():
    """BART's GELU gets a kernel for each number of tokens. An old one must have been let go."""
    script = (
        "import torch; from numeracy.models.allocator import keep_freed_memory\n"
        "keep_freed_memory()\n"
        "for tokens in [*range(2, 100), 99, 2]: torch.nn.functional.gelu(torch.ones(tokens, 8))"
    )
    own = {k: v for k, v in os.environ.items() if not k.startswith("ONEDNN")}
    own["ONEDNN_VERBOSE"] = "profile_create"
    said = subprocess.check_output([sys.executable, "-c", script], env=own, text=True)
    assert re.findall("create:cache_(hit|miss)", said)[-2:] == ["hit", "miss"]
