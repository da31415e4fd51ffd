"""How a model is asked by default. Random weights test plumbing alone."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
import torch
import transformers

import numeracy
from numeracy.experiments.zero_shot import headlines
from numeracy.models import catalogue, loading
from numeracy.models.checkpoint import locate
from numeracy.models.generation import Generator
from numeracy.models.protocol import KNOWN, joined_digits, protocol_of, read_protocol
from numeracy.runs.evaluation import ZeroShot
from numeracy.runs.plan import Selection
from numeracy.runs.store import Run

GPT2 = "distilbert/distilgpt2"


def edit(file, **changes):
    file.write_text(json.dumps(json.loads(file.read_text()) | changes))


@pytest.fixture
def copy_of(checkpoint, tmp_path):
    """A real checkpoint's settings and tokeniser, without its weights."""

    def copy(name, folder="copy"):
        found = checkpoint(name)
        loading.load_tokenizer(found)
        found.file("generation_config.json")
        weights = shutil.ignore_patterns("*.safetensors", "*.bin")
        return shutil.copytree(found.folder, tmp_path / folder, ignore=weights)

    return copy


def decoding(folder):
    found = locate(str(folder))
    config, tokenizer = loading.load_config(found), loading.load_tokenizer(found)
    return loading.load_decoding(found, config, tokenizer, 16), tokenizer


@pytest.mark.parametrize(
    "name", [catalogue.FLAN_SMALL, catalogue.BART_BASE, catalogue.SMOL, catalogue.SMOL_360M]
)
def test_what_is_known_of_the_books_models_is_what_their_files_say(checkpoint, name):
    assert name in KNOWN
    assert replace(read_protocol(checkpoint(name)), adds_stop_tokens=False) == protocol_of(name)
    named = transformers.AutoConfig.from_pretrained(name).eos_token_id
    assert decoding(name)[0].stop == (named,)


def test_a_chat_model_gets_room_to_answer_unasked(checkpoint, tmp_path):
    (tmp_path / "p.csv").write_text("question,equation\nWhat is 2 plus 3?,2+3\n")
    name = checkpoint(catalogue.SMOL).name
    result = numeracy.evaluate(name, tmp_path / "p.csv", views="Original", out=tmp_path)
    run = Run.open(result.folder)
    assert (run.manifest["method"], run.manifest["settings"]["max_tokens"]) == ("tokens-512", 512)
    assert [row["truncated"] for row in run.rows()] == [False]


def test_a_chat_model_is_known_by_its_template_and_gets_no_more_than_it_has_room_for(copy_of):
    folder = copy_of(catalogue.SMOL)
    assert ZeroShot(str(folder)).token_limit == 512
    assert ZeroShot(str(folder), max_tokens=16).method == "talk"
    edit(folder / "config.json", max_position_embeddings=400)
    assert ZeroShot(str(folder)).token_limit == 200
    assert ZeroShot(str(copy_of(GPT2, "plain"))).token_limit == 16


def test_a_turn_ends_at_the_templates_end_token_whatever_the_settings_name(copy_of):
    folder = copy_of(catalogue.SMOL)
    edit(folder / "generation_config.json", eos_token_id=0)
    edit(folder / "tokenizer_config.json", eos_token="<|endoftext|>")
    (folder / "special_tokens_map.json").unlink(missing_ok=True)
    found, tokenizer = decoding(folder)
    assert tokenizer.convert_ids_to_tokens(found.stop) == ["<|endoftext|>", "<|im_end|>"]


def test_the_tokenisers_end_token_counts_and_renames_only_the_runs_that_it_changes(copy_of):
    folder = copy_of(GPT2)
    transformers.AutoTokenizer.from_pretrained(folder).save_pretrained(folder)
    assert "stop" not in ZeroShot(str(folder)).settings
    edit(folder / "generation_config.json", eos_token_id=7)
    assert decoding(folder)[0].stop == (7, 50256)
    assert "stop" in ZeroShot(str(folder)).settings


def test_a_ban_on_repeats_holds_only_under_the_talks_protocol(checkpoint, tmp_path):
    question = "Add 48215 and 48215 and 48215."
    (tmp_path / "p.csv").write_text(f"question,equation\n{question},48215+48215+48215\n")
    name = checkpoint(catalogue.BART_BASE).name
    long = numeracy.evaluate(
        name, tmp_path / "p.csv", views="Original", max_tokens=32, out=tmp_path
    )
    assert Run.open(long.folder).rows()[0]["output"] == question
    talk = numeracy.evaluate(name, tmp_path / "p.csv", views="Original", out=tmp_path)
    assert Run.open(talk.folder).manifest["provenance"][0]["decoding"]["no_repeat_ngram_size"] == 3


def test_a_notebook_asks_a_trained_model_as_it_was_trained(root, tmp_path):
    folder = str(shutil.copytree(root / "tests/training/format_1", tmp_path / "flan-tuned"))
    settings = headlines(Selection("smoke", folder))[0].settings
    assert (settings["prompt"], settings["max_tokens"]) == ("{question}", 24)


@pytest.mark.parametrize(
    ("name", "prompt"),
    [("flan-mine", "flan"), ("flanagan", "none"), ("T0pp", "t0"), ("run-t0", "none")],
)
def test_a_family_gets_its_authors_prompt(tmp_path_factory, name, prompt):
    folder = tmp_path_factory.mktemp("models") / name
    folder.mkdir()
    (folder / "config.json").write_text("{}")
    assert protocol_of(str(folder)).prompt == prompt


def test_t0_and_nt5_are_asked_as_their_authors_ask_them():
    t0, nt5 = (ZeroShot(catalogue.TALK_MODELS[name]) for name in ("T0", "NT5"))
    assert (t0.method, t0.settings["prompt"]) == (
        "talk",
        "Answer the following question. {question}",
    )
    assert (nt5.settings["prompt"], nt5.settings["spaced_digits"]) == (
        "answer_me: {question}",
        "joined",
    )
    assert [joined_digits(text) for text in ("4 0 7 . 5", "- 1 2 cats")] == ["407.5", "-12 cats"]


def test_a_checkpoint_with_only_a_sentencepiece_file_loads(checkpoint, flan, tmp_path):
    found = checkpoint(flan)
    for name in ("config.json", "spiece.model"):
        shutil.copy(found.file(name), tmp_path)
    ours, theirs = (loading.load_tokenizer(each) for each in (locate(str(tmp_path)), found))
    assert ours("Add 48215 figs.")["input_ids"] == theirs("Add 48215 figs.")["input_ids"]


def test_a_converted_model_that_was_cut_short_is_converted_again(shrunk, tmp_path, monkeypatch):
    monkeypatch.setenv("NUMERACY_CACHE", str(tmp_path))
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    found = locate(shrunk(catalogue.FLAN_SMALL))
    before = list(Generator.open(found, 4).answer(["Add 2."], 1))
    (weights,) = Path(tmp_path).glob("ctranslate2/*/model.bin")
    weights.write_bytes(weights.read_bytes()[:1000])
    again = Generator.open(found, 4)
    assert (again.engine.name, list(again.answer(["Add 2."], 1))) == ("ctranslate2", before)
