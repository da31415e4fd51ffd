"""A rerun of the book: foreseen, and shared among workers."""

import pytest

from numeracy.book.forecast import Forecast
from numeracy.book.workers import compute_in_parallel, shares
from numeracy.experiments import EXPERIMENTS
from numeracy.models.catalogue import BART_BASE, FLAN_BASE, FLAN_SMALL
from numeracy.runs.plan import Selection
from numeracy.runs.store import Store
from numeracy.tables import plan_of
from numeracy.training.timing import pace_of


@pytest.fixture
def miniatures(tmp_path, monkeypatch, data):
    monkeypatch.setenv("NUMERACY_CACHE", str(tmp_path / "cache"))
    selection = Selection("smoke", "miniature", methods=["digits"])
    return lambda: plan_of(["fine_tuned", "augmentation"], selection, Store(tmp_path / "runs"))


def states(plan):
    lines = list(Forecast(plan, workers=2).lines())
    return [line[:5].strip() for line in lines if " seed " in line], "\n".join(lines)


def test_two_workers_do_what_the_dry_run_listed(miniatures, tmp_path):
    count = len(miniatures().specs)
    before, said = states(miniatures())
    assert before == ["to do"] * count
    assert "1 trained models" in said
    assert not list(tmp_path.iterdir())

    compute_in_parallel(miniatures(), [{"OMP_NUM_THREADS": "1"}] * 2)
    after, said = states(miniatures())
    assert after == ["done"] * count
    assert "0 trained models" in said
    assert len(list(tmp_path.glob("cache/trained/*/training.json"))) == 1
    sittings = [each for run in miniatures().store.runs() for each in run.manifest["provenance"]]
    assert {each["threads"] for each in sittings if each["engine"] != "testbed"} == {1}


def test_a_dry_run_lists_the_runs_whose_writer_cannot_be_had(miniatures, flan):
    selection = Selection("cpu", FLAN_SMALL, writer="./absent")
    plan = plan_of(["bootstrap"], selection, miniatures().store)
    assert "for the model that makes its data" in states(plan)[1]


def test_no_two_shares_of_the_paper_profile_train_one_model():
    plan = plan_of(list(EXPERIMENTS), Selection("paper"), None)
    shared = shares(plan)
    assert sum(map(len, shared)) == len(plan.specs)
    models = [{repr(r.trained.settings) for r in s if hasattr(r, "trained")} for s in shared]
    assert max(map(len, models)) == 1
    assert sum(map(len, models)) == len(set().union(*models))


@pytest.mark.parametrize(
    ("name", "millions"),
    [(FLAN_SMALL, 77), (FLAN_BASE, 248), (BART_BASE, 139), ("distilbert/distilgpt2", 82)],
)
def test_a_trial_counts_the_published_weights(checkpoint, name, millions):
    assert round(pace_of(checkpoint(name), trains=False).parameters / 1e6) == millions


@pytest.mark.parametrize(
    ("options", "message"),
    [(["--dry-run"], "Add --rerun"), (["--rerun", "--workers=0"], "number of workers")],
)
def test_a_rerun_option_that_cannot_apply_is_refused(run, options, message, tmp_path):
    done = run("numeracy", "book", *options, cwd=tmp_path)
    assert done.returncode == 1
    assert message in done.stderr
