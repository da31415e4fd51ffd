import json
import shutil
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
from numeracy.models.checkpoint import locate, trained_with
from numeracy.models.generation import Generator
from numeracy.models.likelihood import LikelihoodScorer
from numeracy.runs.store import Run
from numeracy.training.corpus import Corpus
from numeracy.training.examples import make_examples
from numeracy.training.job import examples_seen, prepare
from numeracy.training.loop import checks_without_gain
from numeracy.training.recipe import MINIATURE_RECIPE, Recipe
from numeracy.training.stream import Stream, encoded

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


def test_the_likelihood_scorer_writes_what_the_generator_does_and_scores_the_gold(trained):
    checkpoint = locate(str(trained.folder))
    items = [(f"It is {n}.", str(n + wrong)) for n in (7, 58, 4096) for wrong in (0, 1)]
    (found,) = LikelihoodScorer(checkpoint, 24, beams=1).answer(items, 8)
    generator, scorer = Generator.open(checkpoint, 24), LikelihoodScorer(checkpoint, 3, beams=3)
    (outputs,) = generator.answer([question for question, _ in items], 8)
    for question, gold in items:
        row = found[question, gold]
        assert (row["output"], row["truncated"]) == outputs[question]
        tokens, labels = (
            torch.tensor([generator.codec.encode_prompt(text)], device=scorer.model.device)
            for text in (question, gold)
        )
        alone = scorer.model(input_ids=tokens, labels=labels).loss.item() * labels.numel()
        assert row["log_likelihood"] == pytest.approx(-alone, abs=2e-3)
    assert next(scorer.answer(items[-1:], 8))[items[-1]]["truncated"]
    (searched,) = LikelihoodScorer(checkpoint, 24, beams=3).answer(items, 8)
    assert searched["It is 7.", "7"] == found["It is 7.", "7"] | {"output": "7", "truncated": False}


def test_a_method_learns_and_its_saved_model_answers_as_in_training(templates, tmp_path):
    done = numeracy.train("miniature", tmp_path, templates, method="agg", **QUICK)
    dev = make_examples(read_templates(templates), "small", 160, 0, "dev")
    (outputs,) = Generator.open(locate(str(tmp_path)), 24).answer([e.question for e in dev], 160)
    exact = sum(outputs[example.question].text == example.answer for example in dev)
    assert 100 * exact / len(dev) == pytest.approx(done.accuracy())
    assert done.accuracy() > 20
    with pytest.raises(NumeracyError, match="another method"):
        numeracy.train("miniature", tmp_path, templates, **QUICK)


def test_every_method_starts_from_the_same_weights_and_sees_the_same_batches():
    seen = []
    for method in (None, "agg", "aux"):
        recipe = replace(MINIATURE_RECIPE, examples=768, method=method)
        learner, _, examples = prepare(Corpus.open(recipe, "builtin", False), None)
        codec = learner.codec
        stream = Stream(encoded(examples, codec), recipe, learner.noise, codec.slot)
        pairs = [([t for t in stream[i][0] if t != codec.slot], stream[i][1]) for i in range(1536)]
        seen.append(
            (pairs, [weight.flatten()[:50].tolist() for weight in learner.model.parameters()])
        )
    assert seen[0] == seen[1] == seen[2]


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
    whole = tmp_path.glob("unfinished/checkpoint-*/trainer_state.json")
    newest = max(whole, key=lambda file: file.stat().st_mtime_ns).with_name("optimizer.pt")
    newest.write_bytes(newest.read_bytes()[:1000])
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


def test_a_folder_that_has_lost_its_weights_is_no_success(trained, templates, tmp_path):
    folder = shutil.copytree(trained.folder, tmp_path / "copy")
    (folder / "model.safetensors").unlink()
    with pytest.raises(NumeracyError, match="not its weights"):
        numeracy.train("miniature", folder, templates, **QUICK)


def test_the_talks_recipe_needs_a_gain_of_one_point_to_go_on():
    gains = [Recipe("m").early_stopping_gain, Recipe("m", epochs=1).early_stopping_gain]
    assert [*gains, MINIATURE_RECIPE.early_stopping_gain] == [1, 0, 0]
    creeping = [10, 10.6, 11.2, 11.8, 5]
    assert [checks_without_gain(creeping, gain) for gain in (1, 0)] == [4, 1]
    assert checks_without_gain([*creeping, 13], 1) == 0


def test_the_large_miniature_trains_on_the_talks_mix(templates, tmp_path):
    done = numeracy.train(
        "miniature-large", tmp_path, templates, examples=8, batch_size=8, epochs=1
    )
    assert "1,000 to 999,999" in record(done.folder)["development"]["combinations"]
    assert load_file(tmp_path / "model.safetensors")["shared.weight"].shape[1] == 256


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
    generator = Generator.open(locate(str(folder)), 24)
    assert generator.codec.tokenizer.convert_ids_to_tokens(generator.codec.encode_prompt("40"))[
        :3
    ] == [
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
        ({"method": "ag"}, "Did you mean 'agg'"),
        ({"method": "ntl", "ce_weight": 0.5}, "Only aux"),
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
    corpus = Corpus.open(replace(MINIATURE_RECIPE, examples=640), "builtin", keep_faulty=False)
    early, late = (examples_seen(corpus, None, steps) for steps in (3, 15))
    assert (len(early), len(late)) == (192, 640)
    assert set(early) < set(late)


def test_a_format_1_record_opens(root):
    done = numeracy.Training(root / "tests/training/format_1")
    assert done.accuracy("templates") == pytest.approx(25.4)
    assert "Step 6,250 was kept" in str(done)
    assert trained_with(done.folder)["tokenization"] == "digits"


def test_a_format_2_configuration_opens(root):
    assert trained_with(root / "tests/training/format_2")["slot"] == "talk"
