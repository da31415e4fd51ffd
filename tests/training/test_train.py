import json
import subprocess
import sys
import time
from dataclasses import replace
from random import Random

import pytest
import torch
from safetensors.torch import load_file

import numeracy
from numeracy import NumeracyError
from numeracy.data.templates import read_templates
from numeracy.fermat.examples import make_examples
from numeracy.models.checkpoint import locate, trained_with
from numeracy.models.generation import Generator
from numeracy.runs.store import Run
from numeracy.training.job import examples_seen
from numeracy.training.recipe import MINIATURE_RECIPE, Recipe
from numeracy.training.stream import Stream

# Copying one number out of a question can be learnt in seconds.
COPYING = "template,formula\nIt is num1.,num1\n"
QUICK = {"examples": 3200, "epochs": 1.5, "batch_size": 32, "seed": 1}


@pytest.fixture(scope="module")
def templates(tmp_path_factory):
    file = tmp_path_factory.mktemp("templates") / "copying.csv"
    file.write_text(COPYING)
    return file


@pytest.fixture(scope="module")
def trained(templates, tmp_path_factory):
    return numeracy.train("miniature", tmp_path_factory.mktemp("model"), templates, **QUICK)


def record(folder):
    return json.loads((folder / "training.json").read_text())


def test_a_short_run_beats_its_untrained_self(trained, templates, tmp_path):
    untrained = numeracy.train(
        "miniature", tmp_path, templates, examples=64, learning_rate=1e-12, epochs=1
    )
    assert untrained.accuracy() < 5
    assert trained.accuracy() > 40
    assert (trained.folder / "curves.png").stat().st_size > 0
    assert not (trained.folder / "unfinished").exists()


def test_evaluate_applies_the_encoding_unasked_and_agrees_with_training(
    trained, templates, tmp_path
):
    dev = make_examples(read_templates(templates), "small", 160, 0, "dev")
    rows = [
        {"id": i, "view": "Original", "question": e.question, "equation": e.answer}
        for i, e in enumerate(dev)
    ]
    (tmp_path / "dev.json").write_text(json.dumps(rows))
    result = numeracy.evaluate(trained.folder, tmp_path / "dev.json", out=tmp_path)
    outputs = [row["output"] for row in Run.open(result.folder).rows()]
    exact = sum(output == example.answer for output, example in zip(outputs, dev, strict=True))
    assert 100 * exact / len(dev) == pytest.approx(trained.accuracy())


def test_a_killed_run_resumes_to_the_same_weights(trained, templates, tmp_path):
    options = [f"--{name.replace('_', '-')}={value}" for name, value in QUICK.items()]
    command = ["train", "--model", "miniature", "--templates", templates, "--out", tmp_path]
    with subprocess.Popen([sys.executable, "-m", "numeracy", *command, *options]) as process:
        while not (tmp_path / "unfinished/checkpoint-90").exists():  # so, often, during a write
            assert process.poll() is None
            time.sleep(0.002)
        process.kill()
    with pytest.raises(NumeracyError, match="another seed"):
        numeracy.train("miniature", tmp_path, templates, **QUICK | {"seed": 2})
    numeracy.train("miniature", tmp_path, templates, **QUICK)
    ours, theirs = (load_file(f / "model.safetensors") for f in (tmp_path, trained.folder))
    assert all(torch.equal(ours[name], theirs[name]) for name in theirs)
    assert record(tmp_path)["development"] == record(trained.folder)["development"]


def test_a_finished_run_is_not_repeated_or_overwritten(trained, templates):
    before = record(trained.folder)
    assert numeracy.train("miniature", trained.folder, templates, **QUICK) == trained
    with pytest.raises(NumeracyError, match="another epochs"):
        numeracy.train("miniature", trained.folder, templates, **QUICK | {"epochs": 2})
    with pytest.raises(NumeracyError, match="other files"):
        numeracy.train("miniature", templates.parent, templates, **QUICK)
    assert record(trained.folder) == before


def test_training_stops_when_patience_runs_out(templates, tmp_path):
    options = {"examples": 4, "batch_size": 4, "epochs": 100, "learning_rate": 1e-30}
    done = record(numeracy.train("miniature", tmp_path, templates, **options).folder)
    assert (done["best_step"], done["last_step"]) == (1, 11)


def test_a_loss_that_is_not_finite_stops_the_run(templates, tmp_path):
    with pytest.raises(NumeracyError, match="loss is not finite at step"):
        numeracy.train("miniature", tmp_path, templates, examples=640, learning_rate=1e30)
    assert not (tmp_path / "config.json").exists()


def test_flan_is_fine_tuned_and_keeps_its_own_output_layer(flan, templates, tmp_path):
    options = {"examples": 8, "batch_size": 8, "epochs": 2, "learning_rate": 1e-3}
    folder = numeracy.train(flan, tmp_path / "flan", templates, **options).folder
    first, second = (row["dev_loss"] for row in record(folder)["curve"] if "dev_loss" in row)
    assert second < first
    weights = load_file(folder / "model.safetensors")
    assert not torch.equal(weights["lm_head.weight"], weights["shared.weight"])
    generator = Generator(locate(str(folder)), 24)
    assert generator.tokenizer.convert_ids_to_tokens(generator.encode("40"))[:3] == [
        "[F]",
        "4",
        "0",
    ]


def test_batches_are_bucketed_and_an_epoch_has_each_example_once():
    pairs = [([0] * Random(i).randint(1, 60), [i]) for i in range(960)]
    stream = Stream(pairs, Recipe("m", examples=960, batch_size=16, epochs=2), None)
    first, second = ([stream[i] for i in range(start, start + 960)] for start in (0, 960))
    assert sorted(first) == sorted(second) == sorted(pairs)
    assert first != second
    padded = sum(16 * max(len(q) for q, _ in first[i : i + 16]) for i in range(0, 960, 16))
    assert padded < 1.25 * sum(len(question) for question, _ in pairs)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tokenization": "subword"}, "no subwords"),
        ({"mix": "big"}, "talk, small"),
        ({"epochs": float("nan")}, "above 0"),
        ({"examples": 10**9}, "from 1 to"),
        ({"examples": 10}, "batch size"),
        ({"templates": "nowhere.csv"}, "neither a file"),
    ],
)
def test_a_wrong_setting_is_refused_before_anything_is_written(tmp_path, options, message):
    with pytest.raises(NumeracyError, match=message):
        numeracy.train("miniature", tmp_path / "new", **options)
    assert not (tmp_path / "new").exists()


def test_a_run_has_seen_only_the_examples_of_its_steps():
    recipe, templates = replace(MINIATURE_RECIPE, examples=640), read_templates("builtin")
    early, late = (examples_seen(recipe, templates, None, steps) for steps in (3, 15))
    assert (len(early), len(late)) == (192, 640)
    assert set(early) < set(late)


def test_a_format_1_record_opens(root):
    done = numeracy.Training(root / "tests/training/format_1")
    assert done.accuracy("templates") == pytest.approx(25.4)
    assert "Step 6,250 was kept" in str(done)
    assert trained_with(done.folder)["tokenization"] == "digits"
