"""The small models here have random weights. They test plumbing, and give no result."""

import copy
import math
import re

import pytest
import torch
import transformers
from ntloss import NTLoss
from safetensors.torch import load_file

import numeracy
from numeracy import NumeracyError
from numeracy.digits import methods
from numeracy.digits.methods import METHODS
from numeracy.digits.numerals import SpanReader
from numeracy.digits.tokenization import CLOSE, OPEN, SLOT
from numeracy.models.checkpoint import locate, trained_with
from numeracy.models.generation import Generator
from numeracy.models.loading import load_weights

EXAMPLES = [("Add 247 and 5.", "252"), ("What is half of 1,200.5 here?", "600.25"), ("Hi", "no")]
T5, BART = "google/flan-t5-small", "facebook/bart-base"


@pytest.fixture(scope="module")
def tokenizers(checkpoint):
    return {n: transformers.AutoTokenizer.from_pretrained(checkpoint(n).name) for n in (T5, BART)}


@pytest.fixture(scope="module", params=[T5, BART])
def small(request, tokenizers):
    """Makes a narrow model of the family. All share the family's real tokeniser."""
    tokenizer = tokenizers[request.param]
    size = len(tokenizer)

    def make():
        torch.manual_seed(0)
        if request.param == T5:
            config = transformers.T5Config(vocab_size=32128, d_model=32, d_ff=32, num_layers=1)
            config.decoder_start_token_id = 0
        else:
            sides = [(side, "ffn_dim", 32) for side in ("encoder", "decoder")]
            sides += [(side, "layers", 1) for side in ("encoder", "decoder")]
            own = {f"{side}_{name}": value for side, name, value in sides}
            config = transformers.BartConfig(
                vocab_size=size, d_model=32, scale_embedding=True, **own
            )
        return transformers.AutoModelForSeq2SeqLM.from_config(config), copy.deepcopy(tokenizer)

    return make


def batch_of(tokenizer, encode, examples=EXAMPLES):
    return transformers.DataCollatorForSeq2Seq(tokenizer)([encode(*pair) for pair in examples])


def test_the_slot_holds_the_live_weighted_digits_and_passes_gradient_to_them(small):
    model, tokenizer = small()
    tokens = batch_of(tokenizer, numeracy.attach(model, tokenizer, "agg"))["input_ids"]
    layer, slot = model.get_encoder().embed_tokens, tokenizer.convert_tokens_to_ids(SLOT)
    digits = tokenizer.convert_tokens_to_ids(list("0123456789"))
    with torch.no_grad():
        layer.weight[digits[2]] += 1
    looked_up, fed = layer.forward(torch.tensor(digits)), layer(tokens)
    first, second, third = fed[tokens == slot]
    assert torch.allclose(first, torch.tensor([2.4, 0.6, 0.1]) @ looked_up[[2, 4, 7]], atol=1e-5)
    assert torch.equal(second, looked_up[5])
    weights = torch.tensor(numeracy.digit_weights(5))
    assert torch.allclose(third, weights @ looked_up[[1, 2, 0, 0, 5]], atol=1e-5)
    assert torch.equal(fed[tokens != slot], layer.forward(tokens)[tokens != slot])
    first.sum().backward()
    assert set(layer.weight.grad.any(1).nonzero().flatten().tolist()) == {
        digits[d] for d in (2, 4, 7)
    }


def test_the_control_is_a_plain_token_and_a_later_method_replaces_an_earlier(small):
    model, tokenizer = small()
    numeracy.attach(model, tokenizer, "agg")
    encode = numeracy.attach(model, tokenizer, "agg-control")
    tokens, layer = batch_of(tokenizer, encode)["input_ids"], model.get_encoder().embed_tokens
    assert torch.equal(layer(tokens), layer.forward(tokens))
    example = encode("Is it [AGG] 7?", "7")
    assert tokenizer.convert_ids_to_tokens(example["input_ids"]).count(SLOT) == 1
    assert SLOT not in tokenizer.convert_ids_to_tokens(example["labels"])
    assert encode.decode(example["input_ids"]) == "Is it [AGG] 7?"


def test_fourier_features_give_each_place(small):
    model, tokenizer = small()
    tokens = torch.tensor([numeracy.attach(model, tokenizer, "fourier")("4,071.25")["input_ids"]])
    (vector,) = model.get_encoder().embed_tokens(tokens)[tokens == tokenizer.vocab[SLOT]]
    turns = torch.atan2(vector[1:18:2], vector[:18:2]) / (2 * math.pi) % 1
    assert turns[:6].tolist() == pytest.approx(
        [0.5, 0.25, 0.125, 0.7125, 0.07125, 0.407125], abs=1e-5
    )
    assert not vector[18:].any()


@pytest.mark.parametrize("method", ["odometer", "fourier", "median"])
def test_a_saved_model_generates_as_before(small, method, tmp_path):
    model, tokenizer = small()
    batch = batch_of(tokenizer, numeracy.attach(model, tokenizer, method))
    model.eval().save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    expected = model(**batch).logits
    assert torch.equal(load_weights(locate(str(tmp_path)), True)(**batch).logits, expected)
    plain = type(model).from_pretrained(tmp_path)
    assert not torch.equal(plain(**batch).logits, expected)
    numeracy.attach(plain, tokenizer, method)
    assert torch.equal(plain(**batch).logits, expected)
    if method == "odometer":
        generator = Generator.open(locate(str(tmp_path)), 6)
        assert generator.engine.name == "transformers"
        assert generator.codec.encode_prompt(EXAMPLES[1][0]) == batch["input_ids"][1].tolist()


def test_a_function_fills_the_slot_and_its_saved_model_is_not_run_without_it(small, tmp_path):
    model, tokenizer = small()
    encode = numeracy.attach(model, tokenizer, lambda digits: digits[-1])
    tokens, layer = torch.tensor([encode("247")["input_ids"]]), model.get_encoder().embed_tokens
    fed = layer(tokens)
    assert torch.equal(fed[tokens == tokenizer.vocab[SLOT]], fed[tokens == tokenizer.vocab["7"]])
    model.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    with pytest.raises(NumeracyError, match="aggregator function"):
        load_weights(locate(str(tmp_path)), True)


def test_which_parameters_each_auxiliary_loss_reaches(small):
    model, tokenizer = small()
    batch = batch_of(tokenizer, numeracy.attach(model, tokenizer, "digits"))
    reader, table = SpanReader(tokenizer, OPEN), model.get_input_embeddings().weight
    spans, logits = reader.find(batch["labels"]), model(**batch).logits
    methods.auxiliary(logits, spans, reader, table[reader.digits]).backward()
    assert [p is table for p in model.parameters() if p.grad is not None] == [True]
    assert set(table.grad.any(1).nonzero().flatten().tolist()) <= set(reader.digits)

    held = table[reader.digits].detach().requires_grad_()
    methods.soft_auxiliary(logits[..., reader.digits], spans, held).backward()
    assert all(p.grad is not None and p.grad.any() for p in model.parameters() if p.ndim == 2)
    assert held.grad is None


@pytest.mark.parametrize(
    ("predicted", "distance"),
    [
        (["2", "5", CLOSE], methods.FLOOR),
        (["2", "6", CLOSE], 0.25 * 2**0.5),
        (["2", CLOSE, "5"], math.hypot(0.5, 0.25)),
        (["2", "5", "0"], math.hypot(0.9, 0.35, 0.1)),
        (["a", "5", CLOSE], math.hypot(1.5, 0.25)),
    ],
    ids=["right", "wrong", "shorter", "longer", "no number"],
)
def test_the_auxiliary_loss_is_the_talks_formula(marked, predicted, distance):
    reader = SpanReader(marked, OPEN)
    labels, chosen = (
        torch.tensor([marked.convert_tokens_to_ids([OPEN, *tokens, "</s>"])])
        for tokens in (["2", "5", CLOSE], predicted)
    )
    logits, spans = 50.0 * torch.nn.functional.one_hot(chosen, 32128), reader.find(labels)
    expected = pytest.approx(math.log2(distance), abs=1e-5)
    assert methods.auxiliary(logits, spans, reader, torch.eye(10)).item() == expected
    if predicted[1].isdigit() and predicted[::2] == ["2", CLOSE]:
        assert methods.soft_auxiliary(logits[..., reader.digits], spans, torch.eye(10)) == expected


@pytest.fixture(scope="module")
def marked(tokenizers):
    tokenizer = copy.deepcopy(tokenizers[T5])
    tokenizer.add_tokens([OPEN, CLOSE], special_tokens=True)
    return tokenizer


def test_number_token_loss_equals_the_ntloss_package(marked):
    digits = marked.convert_tokens_to_ids(list("0123456789"))
    four = torch.tensor([[digits[4], 1, -100]])
    assert methods.number_token_loss(torch.zeros(1, 3, 10), four, digits) == pytest.approx(2.5)
    torch.manual_seed(0)
    labels = torch.tensor([*digits, 1, 7, -100])[torch.randint(13, (4, 6))]
    logits = 3 * torch.randn(4, 6, len(marked))
    theirs = NTLoss(copy.deepcopy(marked), reweigh=False)(logits, labels)
    assert torch.allclose(methods.number_token_loss(logits[..., digits], labels, digits), theirs)


@pytest.mark.parametrize("method", ["aux", "aux-soft", "ntl", "cwt"])
def test_a_loss_changes_training_alone_and_takes_a_batch_with_no_number(small, method):
    model, tokenizer = small()
    encode = numeracy.attach(model, tokenizer, method)
    batch = batch_of(tokenizer, encode)
    for training in (False, True):
        output = model.train(training)(**batch)
        plain = torch.nn.functional.cross_entropy(output.logits.mT, batch["labels"])
        assert torch.allclose(output.loss, plain) != training
    assert model(**batch_of(tokenizer, encode, EXAMPLES[2:])).loss.isfinite()
    with pytest.raises(NumeracyError, match="label smoothing"):
        model(input_ids=batch["input_ids"], decoder_input_ids=batch["input_ids"])


def test_contrastive_tying_picks_among_the_batchs_input_embeddings(flan, tokenizers, tmp_path):
    model, tokenizer = load_weights(locate(flan), True), copy.deepcopy(tokenizers[T5])
    batch = batch_of(tokenizer, numeracy.attach(model, tokenizer, "cwt"))
    output, labels = model.train()(**batch, output_hidden_states=True), batch["labels"]
    targets = sorted(set(labels[labels >= 0].tolist()))
    states = output.decoder_hidden_states[-1][labels >= 0] / model.config.d_model**0.5
    wanted = torch.tensor([targets.index(token) for token in labels[labels >= 0].tolist()])
    expected = torch.nn.functional.cross_entropy(states @ model.shared.weight[targets].T, wanted)
    assert torch.allclose(output.loss, expected, rtol=1e-4)
    model.eval().save_pretrained(tmp_path)
    assert "lm_head.weight" not in load_file(tmp_path / "model.safetensors")
    assert torch.equal(type(model).from_pretrained(tmp_path)(**batch).logits, model(**batch).logits)


def test_the_manuals_example_trains_a_real_model(root, flan, tmp_path, monkeypatch):
    manual = (root / "docs/digits.md").read_text(encoding="utf-8")
    (example,) = (
        code for code in re.findall(r"(?s)```python\n(.*?)```", manual) if "Trainer" in code
    )
    monkeypatch.chdir(tmp_path)
    exec(example, names := {})
    assert names["trainer"].state.global_step == 3
    assert trained_with(tmp_path / "tuned")["slot"] == "talk"
    assert numeracy.evaluate("tuned", "builtin", views=["Original"], limit=2).folder.exists()


def test_wrong_input_is_refused_and_changes_nothing(small):
    model, tokenizer = small()
    size = len(tokenizer)
    for arguments, options, message in [
        ((model, tokenizer, "aggg"), {}, "Did you mean 'agg'"),
        ((model, tokenizer, "agg"), {"ce_weight": 0.5}, "Only aux"),
        ((model, tokenizer, "aux"), {"ce_weight": 1.5}, "at most 1"),
        ((torch.nn.Linear(1, 1), tokenizer), {}, "not a T5 or BART"),
    ]:
        with pytest.raises(NumeracyError, match=message):
            numeracy.attach(*arguments, **options)
    assert len(tokenizer) == size


def test_the_manual_names_every_method(root):
    manual = (root / "docs/digits.md").read_text(encoding="utf-8")
    assert [name for name in METHODS if f"| `{name}` |" not in manual] == []
