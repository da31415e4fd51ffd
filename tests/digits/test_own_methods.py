"""A user's own method, wherever one can be named. Random weights here test plumbing alone."""

import json
import sys
from dataclasses import replace

import pytest
import torch
import transformers

import numeracy
from numeracy import Method, NumeracyError
from numeracy.book.grid import Grid, jobs_of
from numeracy.digits.numerals import SpanReader
from numeracy.digits.own_methods import get_method
from numeracy.digits.tokenization import OPEN
from numeracy.models.catalogue import BART_BASE, FLAN_SMALL
from numeracy.models.checkpoint import locate
from numeracy.models.generation import Generator

IDEA = """
from pathlib import Path

import torch

import numeracy
from helper import WEIGHT

Path("ran").touch()


class Marks(torch.nn.Embedding):
    def __init__(self, width):
        super().__init__(10, width)

    def forward(self, places):
        return super().forward(places.position.clamp(max=9))


mine = numeracy.Method("mine", lambda d: d[-1], Marks, lambda step: WEIGHT * step.cross_entropy)
only_loss = numeracy.Method("only loss", loss=mine.loss)
clash = numeracy.Method("agg", "sum")
"""
BRIEFLY = {"templates": "builtin", "examples": 64, "epochs": 1, "batch_size": 32}
ASKED = {"problems": "builtin", "views": ["Original"], "limit": 9}


@pytest.fixture
def idea(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    (tmp_path / "idea.py").write_text(IDEA)
    (tmp_path / "helper.py").write_text("WEIGHT = 2\n")
    yield tmp_path
    sys.modules.pop("helper", None)


def test_a_method_is_named_by_its_source_and_by_what_that_imports(idea):
    first = get_method("idea.py:mine")
    assert (
        get_method("idea:mine").source == get_method(f"{idea}/idea.py:mine").source == first.source
    )
    (idea / "helper.py").write_text("WEIGHT = 3\n")
    second = get_method("idea.py:mine")
    assert second.source != first.source
    step = type("Step", (), {"cross_entropy": 1})
    assert (first.loss(step), second.loss(step)) == (2, 3)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("idea.py:mien", "It has: mine, only_loss"),
        ("idea.py:torch", "no numeracy.Method"),
        ("idea.py:clash", "built-in method"),
        ("idea.py", "file.py:name"),
        ("nowhere.at.all:mine", "no Python module"),
        (":mine", "no Python module"),
        ("broken.py:mine", "cannot be run. SyntaxError"),
    ],
)
def test_a_wrong_reference_names_its_cause(idea, given, message):
    (idea / "broken.py").write_text("def (")
    with pytest.raises(NumeracyError, match=message):
        get_method(given)


@pytest.mark.parametrize(
    "parts",
    [{"name": "a/b"}, {"name": "=1+1"}, {"aggregator": "tlak"}, {"loss": 3}, {"embedding": "x"}],
)
def test_a_wrong_part_is_refused(parts):
    with pytest.raises(NumeracyError):
        Method(**{"name": "mine"} | parts)


def test_a_saved_model_never_runs_the_code_that_it_was_trained_with(idea):
    numeracy.train("miniature", "mine", method="idea.py:mine", **BRIEFLY)
    numeracy.train("miniature", "plain", method="idea.py:only_loss", **BRIEFLY)
    assert not [file for file in idea.glob("mine/*.json") if "idea" in file.read_text()]
    (idea / "ran").unlink()
    (idea / "idea.py").write_text(IDEA + "\n")
    with pytest.raises(NumeracyError, match="--method"):
        numeracy.evaluate("mine", **ASKED)
    numeracy.evaluate("plain", **ASKED)  # a loss has no part in generation
    config = json.loads((idea / "mine/config.json").read_text())
    with pytest.raises(
        NumeracyError, match="not trained with the method 'places', but with 'mine'"
    ):
        numeracy.evaluate("mine", method="places", **ASKED)
    forged = config | {"numeracy": config["numeracy"] | {"method": "idea.py:mine", "slot": "sum"}}
    (idea / "mine/config.json").write_text(json.dumps(forged))
    with pytest.raises(NumeracyError, match="--method"):
        numeracy.evaluate("mine", **ASKED)
    assert not (idea / "ran").exists()

    (idea / "mine/config.json").write_text(json.dumps(config))
    with pytest.warns(UserWarning, match="has changed since"):
        edited = numeracy.evaluate("mine", method="idea.py:mine", **ASKED)
    with pytest.raises(NumeracyError, match="another method_source"):
        numeracy.train("miniature", "mine", method="idea.py:mine", **BRIEFLY)
    (idea / "idea.py").write_text(IDEA)
    assert numeracy.evaluate("mine", method="idea.py:mine", **ASKED).folder != edited.folder


@pytest.mark.parametrize("method", ["places", "idea.py:mine"])
@pytest.mark.parametrize("family", [FLAN_SMALL, BART_BASE])
def test_an_embeddings_weights_survive_saving_and_attaching_again(idea, shrunk, family, method):
    def opened(folder):
        model = transformers.AutoModelForSeq2SeqLM.from_pretrained(folder)
        tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
        return model, tokenizer, numeracy.attach(model, tokenizer, method)

    model, tokenizer, encode = opened(shrunk(family))
    question = "Add 247.5 and 16."
    batch = transformers.DataCollatorForSeq2Seq(tokenizer)([encode(question, "263.5")])
    before = model(**batch).logits
    torch.manual_seed(0)
    for weight in model.number_embedding.parameters():
        torch.nn.init.normal_(weight)
    wanted = model(**batch).logits
    assert not torch.allclose(before, wanted)
    model.save_pretrained("saved")
    tokenizer.save_pretrained("saved")

    numeracy.attach(model, tokenizer, method)
    checkpoint = replace(locate("saved"), method=get_method(method))
    for again in (model, opened("saved")[0]):
        assert torch.equal(again(**batch).logits, wanted)
    # A generator's faster kernels round differently, by far less than the embedding's effect.
    generator_logits = Generator.open(checkpoint, 8).engine.model.cpu()(**batch).logits
    embedding_effect = (before - wanted).abs().max()
    assert (generator_logits - wanted).abs().max() < embedding_effect / 100
    numeracy.attach(model, tokenizer, "digits")
    assert not [name for name in model.state_dict() if "number_embedding" in name]


def test_each_digit_knows_its_place(shrunk):
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(shrunk(FLAN_SMALL))
    tokenizer = transformers.AutoTokenizer.from_pretrained(shrunk(FLAN_SMALL))
    encode = numeracy.attach(model, tokenizer, "digits")
    texts = ["Take 1,207.5 from .03 now", "None", "Only 9"]
    tokens = transformers.DataCollatorForSeq2Seq(tokenizer)(list(map(encode, texts)))["input_ids"]
    where, places = SpanReader(tokenizer, OPEN).find(tokens).digit_places()
    assert tokenizer.convert_ids_to_tokens(tokens[where].tolist()) == list("12075039")
    assert {name: list(values) for name, values in places._asdict().items()} == {
        "digit": [1, 2, 0, 7, 5, 0, 3, 9],
        "power": [3, 2, 1, 0, -1, -1, -2, 0],
        "position": [0, 1, 2, 3, 4, 0, 1, 0],
        "whole": [4, 4, 4, 4, 4, 0, 0, 1],
        "number": [0, 0, 0, 0, 0, 1, 1, 0],
        "question": [0, 0, 0, 0, 0, 0, 0, 2],
    }


def test_a_notebook_and_a_sweep_take_a_method_and_notice_an_edit(idea, data):
    given = {"profile": "smoke", "model": "miniature", "methods": "idea.py:mine", "store": idea}
    grid = Grid(notebooks=["digit_aggregation"], parameters=given)
    runs, (job,) = numeracy.prepare("aggregation", given), jobs_of(grid, idea, idea)
    assert set(numeracy.predictions("aggregation", store=runs)["method"]) == {"digits", "mine"}
    (idea / "helper.py").write_text("WEIGHT = 3\n")
    assert jobs_of(grid, idea, idea)[0].name != job.name
    again = numeracy.prepare("aggregation", given)
    assert len({run.folder for each in (runs, again) for run in each.runs()}) == 3
