"""A GPU gives what a CPU gives. The weights are random, and test plumbing alone."""

import copy
import json

import pytest
import torch
import transformers

import numeracy
from numeracy.digits.methods import METHODS
from numeracy.models.catalogue import BART_BASE, FLAN_SMALL, SMOL
from numeracy.models.checkpoint import locate
from numeracy.models.generation import Generator
from numeracy.models.hardware import BatchSize
from numeracy.models.loading import NO_HUB_CODE
from numeracy.models.sampling import Sampler
from numeracy.models.torch_engine import TorchEngine

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
EXAMPLES = [("Add 247 and 5.", "252"), ("What is half of 1,200.5 here?", "600.25"), ("Hi", "no")]
PROMPTS = [question for question, _ in EXAMPLES]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("name", [FLAN_SMALL, BART_BASE])
def test_a_method_has_the_processors_loss_and_gradient(shrunk, name, method):
    def step(device):
        torch.manual_seed(0)
        tokenizer = transformers.AutoTokenizer.from_pretrained(shrunk(name))
        rates = {"dropout": 0, "attention_dropout": 0, "activation_dropout": 0}
        model = transformers.AutoModelForSeq2SeqLM.from_pretrained(
            shrunk(name), **NO_HUB_CODE, **(rates if name == BART_BASE else {"dropout_rate": 0})
        )
        encode = numeracy.attach(model, tokenizer, method)
        batch = transformers.DataCollatorForSeq2Seq(tokenizer)([encode(*e) for e in EXAMPLES])
        loss = model.to(device).train()(**batch.to(device)).loss
        loss.backward()
        return loss.item(), model.get_input_embeddings().weight.grad.cpu()

    (loss, gradient), (wanted, wanted_gradient) = step("cuda"), step("cpu")
    assert loss == pytest.approx(wanted, rel=1e-4)
    assert (gradient - wanted_gradient).norm() < 1e-3 * wanted_gradient.norm()


@pytest.mark.parametrize("model", ["miniature", FLAN_SMALL, BART_BASE])
def test_training_follows_the_processors_curve(run, shrunk, tmp_path, model):
    """The miniature has its own recipe, and the others take the fast one. None has dropout."""
    options = ["--templates=builtin", "--examples=192", "--epochs=1", "--batch-size=32"]
    if model != "miniature":
        model, options = shrunk(model), [*options, "--recipe=fast", "--method=aux"]

    def record(name, **environment):
        command = ["python", "-m", "numeracy", "train", f"--model={model}"]
        out = f"--out={tmp_path / name}"
        done = run(*command, out, *options, NUMERACY_PRECISION="float32", **environment)
        assert done.returncode == 0, done.stderr
        return json.loads((tmp_path / name / "training.json").read_text())

    records = record("gpu"), record("cpu", CUDA_VISIBLE_DEVICES="")
    assert [each["device"] for each in records] == [torch.cuda.get_device_name(), "cpu"]
    ours, theirs = ([row["loss"] for row in each["curve"] if "loss" in row] for each in records)
    assert ours == pytest.approx(theirs, rel=1e-3)


@pytest.mark.parametrize("name", [FLAN_SMALL, BART_BASE, SMOL])
def test_generation_writes_the_processors_text(shrunk, name):
    generator = Generator.open(locate(shrunk(name)), 12)
    assert generator.describe()["device"] == torch.cuda.get_device_name()
    ours = list(generator.answer(PROMPTS, 8))
    generator.engine = TorchEngine(copy.deepcopy(generator.engine.model).cpu())
    assert list(generator.answer(PROMPTS, 8)) == ours


@pytest.mark.parametrize("name", [FLAN_SMALL, SMOL])
def test_sampling_follows_its_seeds(shrunk, name):
    sampler = Sampler(locate(shrunk(name)), 100)
    first, again, other = (sampler.sample([(p, seed) for p in PROMPTS], 6) for seed in (0, 0, 1))
    assert first == again != other


def test_a_batch_halves_until_the_card_holds_it():
    third = torch.cuda.get_device_properties().total_memory // 3
    batch = BatchSize(16)
    batch.attempt(lambda size: torch.empty(third * size if size > 2 else 1, device="cuda"))
    assert batch.size == 2


def test_the_doctor_finds_the_card_sound(run):
    done = run("numeracy", "doctor")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "give the CPU's loss and gradient" in done.stdout
