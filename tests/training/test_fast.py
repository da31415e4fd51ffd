"""The fast recipe. The shrunk models have random weights, so they test its plumbing alone."""

import json
from dataclasses import replace
from fractions import Fraction

import pytest
import torch
import transformers
from safetensors.torch import load_file

import numeracy
from numeracy import NumeracyError
from numeracy.numbers.equations import solve
from numeracy.training import fast
from numeracy.training.corpus import Corpus
from numeracy.training.job import prepare
from numeracy.training.loop import _Watch
from numeracy.training.recipe import fast_recipe
from numeracy.training.stream import Stream

QUICK = {"recipe": "fast", "examples": 40, "batch_size": 4, "learning_rate": 0.05}


@pytest.fixture(scope="module")
def t5(shrunk, flan):
    return shrunk(flan, 500)


def weights(done):
    return load_file(done.folder / "model.safetensors")


def test_a_bare_sum_has_its_answer_and_comes_before_the_stories():
    recipe = replace(fast_recipe("m"), examples=1600)
    _, examples = Corpus.open(recipe, "builtin", False).training()
    bare = {i for i, e in enumerate(examples) if not any(map(str.isalpha, e.question))}
    assert all(solve(examples[i].question) == Fraction(examples[i].answer) for i in bare)
    assert 0.8 < len(bare) / recipe.warm_up_examples < 0.95
    stream = Stream([([0], [i]) for i in range(1600)], recipe, None)
    assert bare < {stream[place][1][0] for place in range(recipe.warm_up_examples)}


def test_simplifying_flan_keeps_its_logits_and_ends_its_dropout(flan):
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(flan)
    batch = {"input_ids": torch.tensor([[363, 19, 305, 1]]), "labels": torch.tensor([[305, 1]])}
    with torch.no_grad():
        before = model(**batch).logits
        fast.simplify(model)
        assert torch.allclose(model.train()(**batch).logits, before, atol=1e-3)


@pytest.mark.parametrize(
    ("name", "method"),
    [("t5", "agg"), ("t5", "places"), ("facebook/bart-base", "aux"), ("llama", "ntl")],
)
def test_the_saved_model_is_whole_and_only_its_answers_tokens_have_moved(
    t5, shrunk, checkpoint, tmp_path, name, method
):
    names = {"llama": "HuggingFaceTB/SmolLM2-135M-Instruct"}
    model = t5 if name == "t5" else shrunk(names.get(name, name))
    options = QUICK | {"examples": 12, "method": method}
    done = numeracy.train(model, tmp_path, "builtin", **options)
    recipe = replace(fast_recipe(model), examples=32, method=method)
    start = prepare(Corpus.open(recipe, "builtin", False), checkpoint(model)).learner
    auto = (
        transformers.AutoModelForCausalLM if name in names else transformers.AutoModelForSeq2SeqLM
    )
    saved = auto.from_pretrained(done.folder)
    for table in ("get_input_embeddings", "get_output_embeddings"):
        old, new = (getattr(each, table)().weight for each in (start.model, saved))
        moved = start.tokenizer.convert_ids_to_tokens((old != new).any(1).nonzero()[:, 0])
        assert {"[F]", "1", "2"} <= set(moved) and len(moved) < 25


def test_a_stopped_run_resumes_to_the_same_weights(t5, tmp_path, monkeypatch):
    whole = numeracy.train(t5, tmp_path / "whole", "builtin", **QUICK)
    curve = json.loads((whole.folder / "training.json").read_text())["curve"]
    first, *_, last = (row["dev_loss"] for row in curve if "dev_loss" in row)
    assert last < first

    def stop(self, args, state, control, **_):
        if state.global_step == 5:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(_Watch, "on_save", stop)
        numeracy.train(t5, tmp_path / "cut", "builtin", **QUICK)
    resumed = weights(numeracy.train(t5, tmp_path / "cut", "builtin", **QUICK))
    assert all(torch.equal(resumed[name], tensor) for name, tensor in weights(whole).items())


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("miniature", {"recipe": "fast"}, "for pretrained models"),
        ("m", {"recipe": "fast", "lora": True}, "takes no adapter"),
        ("m", {"recipe": "fats"}, "Did you mean 'fast'"),
    ],
)
def test_a_recipe_that_does_not_fit_is_refused(tmp_path, model, options, message):
    with pytest.raises(NumeracyError, match=message):
        numeracy.train(model, tmp_path, **options)


@pytest.mark.skipif(torch.cuda.is_available(), reason="it is said only on a processor")
def test_the_talks_recipe_first_says_how_long_it_will_take(flan, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("numeracy.training.sizing.product_rate", lambda _: 100e9)
    monkeypatch.setattr("numeracy.training.train.train_on", lambda *_: None)
    numeracy.train(flan, tmp_path, "builtin")
    # Six million examples, of 8.2 GFLOP each, at 50 GFLOP/s.
    assert all(map(capsys.readouterr().err.count, ("estimated 11 days", "--recipe fast")))
    numeracy.train(flan, tmp_path, "builtin", recipe="fast")
    assert not capsys.readouterr().err
