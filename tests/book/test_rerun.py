"""A rerun of the book: foreseen, and shared among workers."""

import pytest
import torch
import transformers
from torch.utils.flop_counter import FlopCounterMode

from numeracy import NumeracyError
from numeracy.book.command import book
from numeracy.book.executors import Local
from numeracy.book.forecast import Forecast
from numeracy.book.rerun import compute_all, compute_in_parallel, shares, stages
from numeracy.experiments import EXPERIMENTS
from numeracy.experiments.fine_tuned import FineTuned
from numeracy.models.catalogue import BART_BASE, BASE_MODELS, FLAN_BASE, FLAN_SMALL
from numeracy.runs.plan import Selection
from numeracy.runs.store import Store
from numeracy.tables import plan_of
from numeracy.training.sizing import ModelSize


@pytest.fixture
def miniatures(tmp_path, monkeypatch, data):
    monkeypatch.setenv("NUMERACY_CACHE", str(tmp_path / "cache"))
    selection = Selection("smoke", "miniature", methods=["digits"])
    return lambda: plan_of(["fine_tuned", "augmentation"], selection, Store(tmp_path / "runs"))


def to_do(plan):
    forecast = Forecast(plan, workers=2)
    return sum(needs.to_do for needs in forecast.needs.values()), "\n".join(forecast.lines())


@pytest.mark.slow
def test_two_workers_do_what_the_dry_run_listed(miniatures, tmp_path, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    count, said = to_do(miniatures())
    assert count == len(miniatures().specs) and "1 trained models" in said
    assert not list(tmp_path.iterdir())

    compute_in_parallel(miniatures(), Local(2, gpus=[]))
    count, said = to_do(miniatures())
    assert count == 0 and "0 trained models" in said
    assert len(list(tmp_path.glob("cache/trained/*/training.json"))) == 1
    sittings = [each for run in miniatures().store.runs() for each in run.manifest["provenance"]]
    assert {each["threads"] for each in sittings if each["engine"] != "testbed"} == {1}


def test_a_dry_run_names_a_writer_that_cannot_be_had(miniatures, flan):
    selection = Selection("cpu", FLAN_SMALL, writer="./absent")
    assert (
        "Not counted: ./absent" in to_do(plan_of(["bootstrap"], selection, miniatures().store))[1]
    )


def test_the_gpu_profile_fits_a_night_and_counts_a_shared_training_once(miniatures, checkpoint):
    def hours(*names):
        forecast = Forecast(plan_of(names, Selection("gpu"), miniatures().store), 1)
        assert max(needs.memory for needs in forecast.needs.values()) < 24
        return sum(forecast.hours(m, needs, True) for (_, m), needs in forecast.needs.items())

    for name in BASE_MODELS:
        checkpoint(name)
    assert 7 < hours(*EXPERIMENTS) < 10
    tuning, methods = hours("fine_tuned"), hours("aggregation")
    assert max(tuning, methods) < hours("fine_tuned", "aggregation") < tuning + methods - 1


def test_a_rerun_gives_whole_tables_for_one_seed_first():
    specs = plan_of(list(EXPERIMENTS), Selection("gpu"), None).in_order_of_use()
    order = [(spec.experiment in ("augmentation", "held_out"), spec.seed or 1) for spec in specs]
    assert order == sorted(order) and order[-1] == (True, 5)


def test_miniatures_come_last_and_share_a_card(monkeypatch):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: set(range(6)), raising=False)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    plan = plan_of(["fine_tuned"], Selection("paper"), None)
    (large, alone), (small, sharing) = stages(plan, None, ["0", "1"])
    assert {spec.model for spec in small} == {"miniature", "miniature-large"}
    assert len(large) + len(small) == len(plan.specs)
    assert [own["OMP_NUM_THREADS"] for own in alone.environments()] == ["3", "3"]
    assert [own["CUDA_VISIBLE_DEVICES"] for own in sharing.environments()] == ["0", "1"] * 3


def test_a_run_that_fails_stops_no_other_and_its_page_says_why(miniatures, monkeypatch):
    monkeypatch.setattr(FineTuned, "compute", lambda *_: 1 / 0)
    (failure,) = compute_all(plan := miniatures(), None)
    assert "fine_tuned, miniature, base, seed 42. ZeroDivisionError" in failure
    assert len(plan.runs()) == len(plan.specs) - 1
    ((_, cause),) = miniatures().not_run()
    assert cause.endswith("ZeroDivisionError: division by zero")


def test_no_two_shares_of_the_paper_profile_train_one_model():
    plan = plan_of(list(EXPERIMENTS), Selection("paper"), None)
    shared = shares(plan)
    assert sum(map(len, shared)) == len(plan.specs)

    def trainings(model):
        return {repr(model.settings)} | trainings(model.after) if model else set()

    models = [set().union(*(trainings(getattr(r, "trained", None)) for r in s)) for s in shared]
    assert sum(map(len, models)) == len(set().union(*models))
    assert sum(map(bool, models)) > 100


@pytest.mark.parametrize(
    ("name", "millions"),
    [(FLAN_SMALL, 77), (FLAN_BASE, 248), (BART_BASE, 139), ("distilbert/distilgpt2", 82)],
)
def test_a_dry_run_counts_the_published_weights(checkpoint, name, millions):
    assert round(ModelSize.of(checkpoint(name)).parameters / 1e6) == millions


def test_a_dry_run_counts_the_arithmetic_that_torch_counts(checkpoint, flan):
    model, tokens = (
        transformers.AutoModelForSeq2SeqLM.from_pretrained(flan),
        torch.ones(1, 56).long(),
    )
    with FlopCounterMode(display=False) as counter:
        model(input_ids=tokens[:, :48], decoder_input_ids=tokens[:, 48:])
    counted = ModelSize.of(checkpoint(flan)).operations
    assert counted == pytest.approx(counter.get_total_flops(), rel=0.03)


@pytest.mark.parametrize(
    ("given", "options", "message"),
    [
        ({}, {"dry_run": True}, "Add --rerun"),
        ({}, {"only": "fine_tuning"}, "Add --rerun"),
        ({"rerun": True}, {"workers": 0}, "number of workers"),
        ({"rerun": True}, {"only": "fine-tuning"}, "Did you mean 'fine_tuning'"),
        ({"rerun": True, "profile": "gpu"}, {}, "needs a GPU.*--on-cpu"),
        ({"rerun": True, "profile": "paper"}, {"only": "testbed"}, "needs a GPU"),
        ({"rerun": True, "profile": "gpu"}, {"only": "pretraining"}, "no run for this choice"),
        (
            {"rerun": True, "profile": "gpu", "model": FLAN_SMALL},
            {},
            "runs of: miniature-large, facebook/bart-base",
        ),
        ({"add": "absent"}, {}, "not a folder of runs"),
        ({"add": "."}, {}, "no finished run"),
    ],
)
def test_a_choice_that_cannot_be_met_is_refused_at_once(
    given, options, message, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(NumeracyError, match=message):
        book(given, **{"only": None, "out": None, "workers": None, "dry_run": False} | options)
    assert not list(tmp_path.iterdir())
