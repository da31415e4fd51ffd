"""Number methods in decoder-only models. Most have random weights, which test plumbing alone."""

import copy
import json

import peft
import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st
from ntloss import NTLoss
from tokenizers import Regex, pre_tokenizers

import numeracy
from numeracy import NumeracyError
from numeracy.digits.methods import METHODS, NTL_WEIGHT
from numeracy.digits.sending import with_whole_mask
from numeracy.digits.tokenization import ANSWER, CLOSE, OPEN, Digits
from numeracy.models.catalogue import SMOL
from numeracy.models.checkpoint import locate
from numeracy.models.generation import Generator
from numeracy.models.loading import load_weights
from numeracy.training import loop
from numeracy.training.stream import collate

GPT2 = "distilbert/distilgpt2"
EXAMPLES = [("Add 247 and 5.", "252"), ("Add half of 1,200.5 to none.", "600.25"), ("Add", "no")]
SHAPE = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
SHAPE["initializer_range"] = 0.3  # so that what a model writes depends on what it reads
LIKE_LLAMA = SHAPE | {"intermediate_size": 32, "num_key_value_heads": 1}


@pytest.fixture(scope="module")
def tokenizers(checkpoint):
    """GPT-2's cuts numbers anywhere, SmolLM2's and Llama 2's into digits, and Llama 3's in threes.
    The two for Llama are built here by its rules, since its own need a licence."""
    found = {
        n: transformers.AutoTokenizer.from_pretrained(checkpoint(n).name) for n in (GPT2, SMOL)
    }
    threes = copy.deepcopy(found[GPT2])
    steps = [
        pre_tokenizers.Split(Regex(r"\p{N}{1,3}"), "isolated"),
        pre_tokenizers.ByteLevel(False),
    ]
    threes.backend_tokenizer.pre_tokenizer = pre_tokenizers.Sequence(steps)
    pieces = ["<unk>", "<s>", "</s>", "\u2581", *(f"<0x{n:02X}>" for n in range(256))]
    pieces += map(chr, range(33, 127))
    pieces = {piece: i for i, piece in enumerate(pieces)}
    return found | {
        "threes": threes,
        "pieces": transformers.LlamaTokenizer(vocab=pieces, merges=[]),
    }


@pytest.fixture(scope="module")
def make(tokenizers):
    def call(family):
        tokenizer = copy.deepcopy(tokenizers[GPT2 if family == "gpt2" else SMOL])
        shape = (
            SHAPE if family == "gpt2" else LIKE_LLAMA | {"tie_word_embeddings": family != "llama"}
        )
        config = transformers.AutoConfig.for_model(family, vocab_size=len(tokenizer), **shape)
        config.bos_token_id = config.eos_token_id = tokenizer.eos_token_id
        torch.manual_seed(0)
        return transformers.AutoModelForCausalLM.from_config(config).eval(), tokenizer

    return call


def batch_of(tokenizer, encode, examples=EXAMPLES):
    return transformers.DataCollatorForSeq2Seq(tokenizer)([encode(*pair) for pair in examples])


@pytest.fixture(scope="module", params=[GPT2, SMOL, "threes", "pieces"])
def codec(request, tokenizers):
    tokenizer = copy.deepcopy(tokenizers[request.param])
    tokenizer.add_tokens([OPEN, CLOSE, ANSWER], special_tokens=True)
    return Digits(tokenizer, causal=True)


@given(st.lists(st.sampled_from(["12345", " 7.25", " is ", "é\n", "-", " [ANS]"]), max_size=5))
def test_any_tokeniser_gives_one_token_a_digit_and_the_text_back(codec, parts):
    text = "".join(parts)
    question, answer = codec.encode(text), codec.encode_answer(text)
    spelt = codec.tokenizer.convert_ids_to_tokens(question)
    assert [t for t in spelt if t.isdigit()] == [c for c in text if c.isdigit()]
    assert spelt.index(ANSWER) == len(spelt) - 1
    assert codec.decode(question + answer) == text


@pytest.mark.parametrize("method", METHODS)
def test_no_method_shows_an_answers_digits_before_they_are_written(make, method):
    model, tokenizer = make("llama")
    encode = numeracy.attach(model, tokenizer, method)
    for weight in model.number_embedding.parameters() if model.number_embedding else ():
        torch.nn.init.normal_(weight)
    short, long = (batch_of(tokenizer, encode, [("Add 247 and 5.", a)]) for a in ("25", "2,580.5"))
    asked = len(encode("Add 247 and 5.")["input_ids"])
    assert (short["labels"][0, :asked] == -100).all() and (short["labels"][0, asked:] >= 0).all()
    same = asked + 2  # up to the 2 that both answers start with
    assert torch.allclose(*(model(**b).logits[0, :same] for b in (short, long)), atol=1e-4)


@pytest.mark.parametrize(
    ("family", "method"), [("gpt2", "agg"), ("llama", "places"), ("qwen2", "cwt"), ("qwen3", "ntl")]
)
def test_a_saved_model_writes_in_batches_what_it_wrote_alone(make, family, method, tmp_path):
    model, tokenizer = make(family)
    encode = numeracy.attach(model, tokenizer, method)
    for weight in model.number_embedding.parameters() if model.number_embedding else ():
        torch.nn.init.normal_(weight)
    questions, options = [question for question, _ in EXAMPLES], {"max_new_tokens": 6}
    asked = (torch.tensor([encode(question)["input_ids"]]) for question in questions)
    alone = [encode.decode(model.generate(t, use_cache=False, **options)[0]) for t in asked]
    assert len(set(alone)) > 1

    tokenizer.padding_side = "left"
    padded = tokenizer.pad(list(map(encode, questions)), return_tensors="pt")
    assert list(map(encode.decode, model.generate(**padded, **options))) == alone
    model.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    loaded = Generator.of_loaded(load_weights(locate(str(tmp_path)), False), tokenizer, 6)
    (outputs,) = loaded.answer(questions, 8)
    assert [outputs[question].text for question in questions] == alone


def test_number_token_loss_is_the_packages_however_the_batch_is_cut(tokenizers):
    """On SmolLM2's own weights."""
    model, tokenizer = load_weights(locate(SMOL), False).eval(), copy.deepcopy(tokenizers[SMOL])
    batch = batch_of(tokenizer, numeracy.attach(model, tokenizer, "ntl"))
    plain = model(**batch)
    theirs = NTLoss(copy.deepcopy(tokenizer), reweigh=False)
    distance = theirs(plain.logits[:, :-1], batch["labels"][:, 1:])
    expected = (plain.loss + NTL_WEIGHT * distance).item()
    assert model.train()(**batch).loss.item() == pytest.approx(expected, rel=1e-5)
    whole = 4 * (batch["labels"] >= 0).sum()  # as a Trainer says when it accumulates four such
    assert model(**batch, num_items_in_batch=whole).loss.item() == pytest.approx(expected / 4)


def test_an_adapter_never_drops_a_methods_loss_in_silence(make):
    model, tokenizer = make("llama")
    batch = batch_of(tokenizer, numeracy.attach(model, tokenizer, "ntl"))
    expected = model.train()(**batch).loss.item()
    adapted = peft.get_peft_model(model, peft.LoraConfig(task_type="CAUSAL_LM"))
    with pytest.raises(NumeracyError, match="attach again"):
        adapted(**batch)
    numeracy.attach(adapted, tokenizer, "ntl")
    assert adapted(**batch).loss.item() == pytest.approx(expected)
    with pytest.raises(NumeracyError, match="before get_peft_model"):
        numeracy.attach(adapted, tokenizer, "agg")


@pytest.mark.parametrize(
    ("family", "options"),
    [
        ("gpt2", {"tokenization": "subword"}),
        ("gpt2", {"lora": True, "method": "agg"}),
        ("llama", {"lora": True, "method": "places"}),
        ("t5", {"lora": True, "method": "aux"}),
    ],
)
def test_what_train_saves_is_what_it_trained(make, shrunk, family, options, tmp_path, monkeypatch):
    base, learners = tmp_path / "base", []
    if family == "t5":
        base = shrunk("google/flan-t5-small", 2000)
    else:
        for part in make(family):
            part.save_pretrained(base)
    monkeypatch.setattr("numeracy.training.job.learning_curves", lambda *_: None)  # for speed
    monkeypatch.setattr("numeracy.training.job.verdicts", lambda *a: judged(learners, *a))
    monkeypatch.setattr("numeracy.training.corpus.Corpus.development", few_examples)
    monkeypatch.setenv("NUMERACY_PRECISION", "float32")  # to compare its losses closely
    sizes = {"examples": 8, "batch_size": 4, "epochs": 1, "learning_rate": 0.01}
    folder = numeracy.train(base, tmp_path / "out", "builtin", **sizes, **options).folder
    (trained, pairs), saved = learners[0], locate(str(folder))
    batch = collate(pairs, trained.codec)
    logits = load_weights(saved, family == "t5")(**batch).logits
    assert torch.allclose(logits, trained.model.cpu().eval()(**batch).logits, atol=1e-3)
    curve = json.loads((folder / "training.json").read_text())["curve"]
    kept = min(row["dev_loss"] for row in curve if "dev_loss" in row)
    assert trained.model(**batch).loss.item() == pytest.approx(kept, rel=1e-4)
    assert (folder / "model.safetensors").exists() != saved.has_adapter
    assert saved.has_adapter == ("lora" in options)
    assert numeracy.train(base, folder, "builtin", **sizes, **options).folder == folder


def judged(learners, learner, pairs, size):
    learners.append((learner, pairs))
    return loop.verdicts(learner, pairs, size)


def few_examples(corpus):
    return {"combinations": corpus.recipe.held_out(corpus.templates, "dev")["combinations"][:4]}


@pytest.mark.parametrize("family", ["gpt2", "llama", "qwen2", "qwen3", "facebook/bart-base"])
def test_the_mask_that_training_gives_changes_no_loss(make, shrunk, family):
    if "/" in family:
        model = transformers.AutoModelForSeq2SeqLM.from_pretrained(shrunk(family))
        tokenizer = transformers.AutoTokenizer.from_pretrained(shrunk(family))
    else:
        model, tokenizer = make(family)
    codec = numeracy.attach(model, tokenizer, "agg")._codec
    batch = collate([(codec.encode(q), codec.encode_answer(a)) for q, a in EXAMPLES], codec)
    usual, whole = (model(**each) for each in (batch, with_whole_mask(model, batch)))
    counted = batch["labels"] >= 0
    assert torch.allclose(usual.logits[counted], whole.logits[counted], atol=1e-5)
