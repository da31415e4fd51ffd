import json
import shutil
from functools import partial
from random import Random

import pytest
import torch
import transformers

from numeracy import NumeracyError
from numeracy.models import generation
from numeracy.models.checkpoint import locate
from numeracy.models.generation import Generator
from numeracy.models.kv_cache import InPlaceCache
from numeracy.models.loading import load_weights
from numeracy.models.torch_engine import TorchEngine

# Some end early and some are cut off. They differ in length, and a causal model takes no padding.
PROMPTS = [
    "What is 2 plus 2?",
    "What is 7 plus 1?",
    "Who is 9 years old?",
    "Write a long story about 3 hens.",
    " Ida packs 120 000 pears into 8 crates, sells 3 of the crates at the market on a rainy "
    "Monday, and eats 2 pears on the way home. How many pears are in each crate? ",
]


def answers(generator, prompts=PROMPTS):
    return {p: out for batch in generator.answer(prompts, 8) for p, out in batch.items()}


def reference(model, generator, prompt):
    """transformers' own generate, on the prompt alone."""
    tokens = torch.tensor([generator.codec.encode_prompt(prompt)])
    seq2seq = model.config.is_encoder_decoder
    limit = {"max_length": 16} if seq2seq else {"max_new_tokens": 16}
    written = model.generate(tokens, num_beams=1, do_sample=False, **limit)[0]
    new = written if seq2seq else written[tokens.shape[1] :]
    return generator.codec.tokenizer.decode(new, skip_special_tokens=True)


@pytest.mark.parametrize(
    "name",
    [
        "google/flan-t5-small",
        "facebook/bart-base",
        "distilbert/distilgpt2",
        "HuggingFaceTB/SmolLM2-135M-Instruct",
    ],
)
@pytest.mark.slow
def test_both_engines_in_batches_write_what_generate_writes_alone(checkpoint, name, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(generation, "is_full_attention_causal", lambda _: False)
    generator = Generator.open(checkpoint(name), 16, as_talk=True)
    assert generator.engine.name == "ctranslate2"
    model = load_weights(checkpoint(name), generator.decoding.seq2seq)
    fast = answers(generator)
    assert {p: fast[p].text for p in PROMPTS} == {
        p: reference(model, generator, p) for p in PROMPTS
    }
    generator.engine = TorchEngine(model)
    assert answers(generator) == fast


@pytest.mark.parametrize("seed", range(5))
def test_the_in_place_cache_holds_what_transformers_own_holds(seed):
    """Over enough tokens to outgrow its buffer, while rows are dropped, moved and repeated."""
    random, ours, theirs, rows = Random(seed), InPlaceCache(), transformers.DynamicCache(), 4
    torch.manual_seed(seed)
    for _ in range(30):
        new = torch.randn(2, rows, 3, random.choice([1, 1, 40]), 2)
        for layer in (0, 1):
            held = (cache.update(*(new + layer), layer) for cache in (ours, theirs))
            assert torch.equal(*map(torch.stack, held))
        kept = torch.tensor(random.choices(range(rows), k=random.randint(1, 6)))
        rows = len(kept)
        ours.reorder_cache(kept)
        theirs.reorder_cache(kept)


def test_cut_off_outputs_are_marked(checkpoint, flan):
    outputs = answers(Generator.open(checkpoint(flan), 16))
    assert not outputs[PROMPTS[0]].truncated
    assert outputs[PROMPTS[3]].truncated


def test_ctranslate2_leaves_torch_its_threads(checkpoint, flan, request):
    request.addfinalizer(partial(torch.set_num_threads, torch.get_num_threads()))
    torch.set_num_threads(2)
    Generator.open(checkpoint(flan), 16)
    assert torch.get_num_threads() == 2


def test_a_chat_template_is_applied_once(checkpoint):
    generator = Generator.open(checkpoint("HuggingFaceTB/SmolLM2-135M-Instruct"), 16)
    assert generator.engine.name == "transformers"
    text = generator.codec.tokenizer.decode(generator.codec.encode_prompt("Hello"))
    assert text.endswith("<|im_start|>user\nHello<|im_end|>\n<|im_start|>assistant\n")
    assert text.count("Hello") == 1


@pytest.fixture
def saved(checkpoint, tmp_path, monkeypatch):
    """Saves a random-weight model, which tests plumbing only, beside a real tokeniser."""
    monkeypatch.setenv("NUMERACY_CACHE", str(tmp_path / "cache"))
    tokenizer = transformers.AutoTokenizer.from_pretrained(checkpoint("distilbert/distilgpt2").name)

    def save(model_class, **settings):
        torch.manual_seed(0)
        model = model_class(model_class.config_class(vocab_size=len(tokenizer), **settings))
        model.save_pretrained(tmp_path / "model")
        tokenizer.save_pretrained(tmp_path / "model")
        return tmp_path / "model"

    return save


def test_a_model_that_ctranslate2_lacks_runs_in_transformers(saved):
    folder = saved(transformers.MambaForCausalLM, hidden_size=16, num_hidden_layers=1)
    generator = Generator.open(locate(str(folder)), 16)
    assert generator.engine.name == "transformers"
    model, outputs = load_weights(locate(str(folder)), False), answers(generator)
    assert [outputs[p].text for p in PROMPTS] == [reference(model, generator, p) for p in PROMPTS]
    with pytest.raises(NumeracyError, match="int8 needs CTranslate2"):
        Generator.open(locate(str(folder)), 16, "int8")


def test_an_encoder_is_refused(checkpoint):
    with pytest.raises(NumeracyError, match="is an encoder"):
        Generator.open(checkpoint("google-bert/bert-base-uncased"), 16)


@pytest.fixture
def tiny(saved):
    return saved(transformers.GPT2LMHeadModel, n_embd=16, n_layer=1, n_head=1, n_positions=48)


def test_a_folders_revision_follows_its_contents(tiny, tmp_path):
    before = locate(str(tiny)).revision
    assert locate(str(shutil.copytree(tiny, tmp_path / "copy"))).revision == before
    weights = tiny / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-4] + b"\0\0\0\1")
    assert locate(str(tiny)).revision != before


def test_a_prompt_too_long_for_the_model_is_refused(tiny):
    with pytest.raises(NumeracyError, match="room for 48 tokens"):
        answers(Generator.open(locate(str(tiny)), 16))


def remove_tokeniser(folder):
    for file in folder.glob("tokenizer*"):
        file.unlink()


def add_layer(folder):
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"n_layer": 2}))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (remove_tokeniser, "tokeniser"),
        (add_layer, "lacks .* weights"),
        (lambda folder: (folder / "model.safetensors").unlink(), "weights"),
        (lambda folder: (folder / "model.safetensors").write_bytes(b"cut"), "weights"),
        (lambda folder: (folder / "config.json").write_text("{"), "configuration"),
        (lambda folder: (folder / "config.json").unlink(), "no config.json"),
    ],
)
def test_a_broken_folder_is_refused_with_the_cause(tiny, damage, message):
    damage(tiny)
    with pytest.raises(NumeracyError, match=message):
        Generator.open(locate(str(tiny)), 16)
