"""The runs that the paper profile adds, each for one step of a small model."""

import math
from dataclasses import fields, is_dataclass, replace

import pytest

from numeracy.bootstrap.course import Course
from numeracy.models.catalogue import BART_BASE, FLAN_SMALL
from numeracy.pretraining.material import Material
from numeracy.runs.execute import describe, execute
from numeracy.runs.fine_tuned import FineTuned, OfTrained
from numeracy.runs.profiles import PROFILES
from numeracy.runs.store import Store
from numeracy.training.recipe import MINIATURE, Recipe

OWN = [
    request
    for request in PROFILES["paper"].requests()
    if isinstance(request, OfTrained) and request.model != MINIATURE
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
    elif isinstance(part, Material):
        changes |= {"tested": 1, "full": False}
    elif isinstance(part, Course):
        changes |= {"writer": model, "samples": 1, "reply_tokens": 4, "limit": 3}
    elif isinstance(part, FineTuned):
        changes["limits"] = dict.fromkeys(part.limits, 1)
    return replace(part, **changes)


FAMILIES = {
    ("fine_tuned", "aggregation"): BART_BASE,
    ("augmentation", "bootstrap"): FLAN_SMALL,
    ("pretraining", "retrieval"): FLAN_SMALL,
}


def test_no_experiment_is_left_out():
    assert {request.experiment for request in OWN} == {name for key in FAMILIES for name in key}


@pytest.mark.parametrize("experiments", FAMILIES, ids="-".join)
def test_every_run_trains_and_answers(experiments, data, shrunk, tmp_path, monkeypatch):
    monkeypatch.setenv("NUMERACY_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("numeracy.training.curves.learning_curves", lambda *_: None)  # for speed
    model = shrunk(FAMILIES[experiments])
    requests = (smaller(request, model) for request in OWN if request.experiment in experiments)
    for request in {repr(describe(request)): request for request in requests}.values():
        run = execute(request, Store(tmp_path / "runs"), "paper")
        assert len(run.rows()) == len(request.prompts()) > 0
        if training := request.trained.finish():
            losses = [row["loss"] for row in training["curve"] if "loss" in row]
            assert len(losses) == 1
            assert 0 < losses[0] < math.inf
