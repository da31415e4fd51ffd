"""The runs that the gpu and paper profiles add, each for one step of a small model."""

import json
import math
import shutil
from dataclasses import fields, is_dataclass, replace

import pytest
import transformers

import numeracy
from numeracy.bootstrap.curricula import Curriculum
from numeracy.experiments import EXPERIMENTS
from numeracy.models.catalogue import BART_BASE, FLAN_SMALL, OPTIONAL, TALK_MODELS
from numeracy.pretraining.inputs import TaskData
from numeracy.runs.evaluation import ZeroShot
from numeracy.runs.plan import Selection
from numeracy.runs.store import Store
from numeracy.runs.trained import TrainedEvaluation, TrainedRun
from numeracy.tables import plan_of
from numeracy.training.recipe import MINIATURE, Recipe

OWN = [
    spec
    for profile in ("gpu", "paper")
    for spec in plan_of(list(EXPERIMENTS), Selection(profile), None).specs
    if isinstance(spec, TrainedRun) and spec.model != MINIATURE
]
BRANCHES = [
    spec
    for spec in plan_of(["fine_tuned", "aggregation"], Selection(), None).specs
    if isinstance(spec, TrainedRun) and spec.trained.after
]


def smaller(part, model):
    """Only models, sizes and seeds change. The samples of DROP and WikiBio stand for the sets."""
    if not is_dataclass(part):
        return part
    changes = {field.name: smaller(getattr(part, field.name), model) for field in fields(part)}
    if isinstance(part, Recipe):
        changes |= {"examples": 4, "batch_size": 4, "epochs": 1, "seed": 1}
        changes["extra_examples"] = min(part.extra_examples, 2)
        if not part.is_miniature:
            changes["model"] = model
    elif isinstance(part, TaskData):
        changes |= {"tested": 1, "full": False}
    elif isinstance(part, Curriculum):
        changes |= {"writer": model, "samples": 1, "reply_tokens": 4, "limit": 3}
    elif isinstance(part, TrainedEvaluation):
        changes["limits"] = dict.fromkeys(part.limits, 1)
    return replace(part, **changes)


FAMILIES = {
    ("fine_tuned", "held_out", "aggregation"): BART_BASE,
    ("augmentation", "bootstrap"): FLAN_SMALL,
    ("pretraining", "retrieval"): FLAN_SMALL,
}


def test_a_pretrained_models_branches_share_a_neutral_trunk_and_get_new_examples(data):
    (trunk,) = {spec.trained.after for spec in BRANCHES if spec.model == FLAN_SMALL}
    assert (trunk.recipe.method, trunk.recipe.without_slot) == ("placebo", 0.5)
    assert trunk.recipe.seed not in {spec.seed for spec in BRANCHES}
    tuned = next(spec for spec in BRANCHES if spec.experiment == "fine_tuned")
    assert tuned.trained in {spec.trained for spec in BRANCHES if spec.method == "digits"}

    few = replace(tuned.trained.but(examples=32), after=trunk.but(examples=32))
    index = replace(tuned, trained=few).seen_by(1)
    own, earlier = (set(each.corpus.training()[1]) for each in (few, few.after))
    assert len(own - earlier) > 24
    assert {index.classify(e.operation, e.operands) for e in own | earlier} == {"Exact"}


def test_a_gold_is_scored_as_training_writes_it(data):
    spec = next(spec for spec in OWN if spec.experiment == "fine_tuned" and spec.likelihood)
    golds = [json.loads(prompt)[1] for prompt in spec.prompts().values()]
    assert "13" in golds
    assert not [gold for gold in golds if "." in gold and gold.endswith("0")]


def test_no_experiment_is_left_out():
    assert {spec.experiment for spec in OWN} == {name for key in FAMILIES for name in key}


@pytest.mark.parametrize("experiments", FAMILIES, ids="-".join)
@pytest.mark.slow
def test_every_run_trains_and_answers(experiments, data, shrunk, tmp_path, monkeypatch):
    monkeypatch.setenv("NUMERACY_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("numeracy.training.job.learning_curves", lambda *_: None)  # for speed
    model = shrunk(FLAN_SMALL, 2000) if FAMILIES[experiments] == FLAN_SMALL else shrunk(BART_BASE)
    specs = (smaller(spec, model) for spec in OWN + BRANCHES if spec.experiment in experiments)
    for spec in {repr(spec.description): spec for spec in specs}.values():
        run = Store(tmp_path / "runs").ensure(spec, "paper")
        assert len(run.rows()) == len(spec.prompts()) > 0
        if getattr(spec, "likelihood", False):
            golds = (json.loads(prompt)[1] for prompt in spec.prompts().values())
            digits = [len(gold.replace(".", "").lstrip("-")) for gold in golds]
            assert [row["gold_digits"] for row in run.rows()] == digits
        if training := spec.trained.train():
            losses = [row["loss"] for row in training["curve"] if "loss" in row]
            assert len(losses) == 1
            assert 0 < losses[0] < math.inf


@pytest.mark.parametrize("specs", [OWN, BRANCHES], ids=["with likelihood", "without"])
def test_digits_takes_over_the_fine_tuned_runs_answers_if_it_has_the_same_weights(
    specs, data, shrunk, tmp_path, monkeypatch, capsys
):
    monkeypatch.setenv("NUMERACY_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("numeracy.training.job.learning_curves", lambda *_: None)  # for speed
    parts = [spec for spec in specs if getattr(spec, "part_of", None)]
    assert {(spec.method, spec.problems) for spec in parts} == {("digits", "fermat")}
    digits = smaller(parts[0], shrunk(FLAN_SMALL, 2000))
    store, later = Store(tmp_path / "runs"), Store(tmp_path / "later")
    whole = store.ensure(digits.part_of)
    shutil.copytree(store.root, later.root)

    def source(run):
        (sitting,) = run.manifest["provenance"]
        return sitting.get("taken_from")

    taken, alone = store.ensure(digits), Store(tmp_path / "alone").ensure(digits)
    assert (source(taken), source(alone)) == (whole.folder.name, None)
    said = capsys.readouterr().err
    assert f"outputs from the run {whole.folder.name}" in said and "Resuming" not in said
    for row, own in zip(taken.rows(), alone.rows(), strict=True):
        nats = [each.pop("log_likelihood", 0) for each in (row, own)]  # which batching rounds
        assert row == own and nats[0] == pytest.approx(nats[1], abs=0.01)

    shutil.rmtree(digits.trained.folder)
    monkeypatch.setattr("numeracy.environment.now", lambda: "2099-01-01T00:00:00+00:00")
    assert source(later.ensure(digits)) is None


def stand_in(name, shrunk):
    """A folder of that name with small random weights of its kind, saved in shards."""
    if name == TALK_MODELS["Bhaskara"]:
        tokenizer = transformers.AutoTokenizer.from_pretrained(shrunk("distilbert/distilgpt2"))
        sizes = {"hidden_size": 16, "num_heads": 2, "num_layers": 2}
        config = transformers.GPTNeoConfig(**sizes, attention_types=[[["global", "local"], 1]])
        model = transformers.GPTNeoForCausalLM(config)
    else:
        like = shrunk("google-t5/t5-small" if name == TALK_MODELS["NT5"] else FLAN_SMALL, 2000)
        tokenizer = transformers.AutoTokenizer.from_pretrained(like)
        model = transformers.AutoModelForSeq2SeqLM.from_pretrained(like)
    model.save_pretrained(name, max_shard_size="50KB")
    tokenizer.save_pretrained(name)


@pytest.mark.parametrize(
    ("table", "profile", "name"),
    [*(("zero_shot", "cpu", name) for name in OPTIONAL), ("fine_tuned", "paper", OPTIONAL[-1])],
)
def test_a_model_that_the_hub_did_not_serve_would_fill_its_cells(
    table, profile, name, data, shrunk, tmp_path, monkeypatch
):
    monkeypatch.setenv("NUMERACY_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
    stand_in(name, shrunk)
    spec = plan_of([table], Selection(profile, name), None).specs[0]
    spec = spec if isinstance(spec, ZeroShot) else smaller(spec, name)
    Store(tmp_path / "runs").ensure(replace(spec, limits=dict.fromkeys(spec.limits, 9)), profile)
    cell = ["model", "method", "test_set"]
    talk = numeracy.reported(table).query("model == @name")[cell]
    assert len(talk.merge(numeracy.results(tmp_path / "runs")[cell].drop_duplicates())) == 19 + 9
