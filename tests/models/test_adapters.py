"""LoRA adapters, against peft's own loading. Random weights test plumbing alone."""

import json
import shutil
from pathlib import Path

import peft
import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file

import numeracy
from numeracy import NumeracyError
from numeracy.models.checkpoint import locate
from numeracy.models.generation import Generator
from numeracy.models.loading import load_weights

PROMPT = "Al has 3 figs and finds 8 more. How many"


@pytest.fixture
def adapted(checkpoint, tmp_path, monkeypatch):
    """Saves `base`, and an adapter for it in `alone`. Gives what each of the two writes."""
    monkeypatch.setenv("NUMERACY_CACHE", str(tmp_path / "cache"))
    tokenizer = transformers.AutoTokenizer.from_pretrained(checkpoint("distilbert/distilgpt2").name)
    torch.manual_seed(0)
    config = transformers.GPT2Config(n_embd=16, n_layer=1, n_head=1, initializer_range=0.3)
    transformers.GPT2LMHeadModel(config).save_pretrained(tmp_path / "base")
    tokenizer.save_pretrained(tmp_path / "base")

    def written(model):
        asked = tokenizer(PROMPT, return_tensors="pt")
        tokens = model.eval().generate(**asked, max_new_tokens=6, do_sample=False)
        return tokenizer.decode(tokens[0, -6:])

    model = transformers.AutoModelForCausalLM.from_pretrained(str(tmp_path / "base"))
    before = written(model)
    lora = peft.LoraConfig(init_lora_weights=False, lora_alpha=200, fan_in_fan_out=True)
    model = peft.get_peft_model(model, lora)
    model.save_pretrained(tmp_path / "alone")
    return before, written(model)


def answer(folder):
    (outputs,) = Generator.open(locate(str(folder)), 6).answer([PROMPT], 1)
    return outputs[PROMPT].text


def test_an_adapter_is_applied_alone_or_beside_its_base(adapted, tmp_path, monkeypatch):
    before, after = adapted
    monkeypatch.delattr(Path, "symlink_to")  # Windows forbids links
    assert answer(tmp_path / "base") == before != after == answer(tmp_path / "alone")
    both = shutil.copytree(tmp_path / "base", tmp_path / "both")
    shutil.copytree(tmp_path / "alone", both, dirs_exist_ok=True)
    shutil.rmtree(tmp_path / "base")
    assert answer(both) == after
    with pytest.raises(NumeracyError, match="base_model_name_or_path"):
        locate(str(tmp_path / "alone"))


def test_an_adapters_revision_follows_its_base(adapted, tmp_path):
    before = locate(str(tmp_path / "alone")).revision
    config = tmp_path / "base/config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"n_positions": 512}))
    assert locate(str(tmp_path / "alone")).revision != before


def test_an_adapter_whose_base_was_replaced_is_refused(adapted, tmp_path):
    base, out = tmp_path / "base", tmp_path / "tuned"
    numeracy.train(base, out, "builtin", examples=8, epochs=1, batch_size=8, lora=True)
    asked = {"problems": "builtin", "views": "Original", "limit": 1, "out": tmp_path / "runs"}
    first = numeracy.evaluate(out, **asked)
    file = base / "model.safetensors"
    weights = file.read_bytes()
    save_file({name: 2 * tensor for name, tensor in load_file(file).items()}, file)
    with pytest.raises(NumeracyError, match="an adapter for another model"):
        numeracy.evaluate(out, **asked)
    file.write_bytes(weights)
    assert numeracy.evaluate(out, **asked).folder == first.folder


def test_an_adapter_that_would_change_nothing_is_refused(adapted, tmp_path):
    file = tmp_path / "alone/adapter_model.safetensors"
    save_file({f"other.{name}": tensor for name, tensor in load_file(file).items()}, file)
    with pytest.raises(NumeracyError, match="missing adapter keys"):
        load_weights(locate(str(file.parent)), seq2seq=False)
    file.unlink()
    with pytest.raises(NumeracyError, match="no adapter_model"):
        load_weights(locate(str(file.parent)), seq2seq=False)
