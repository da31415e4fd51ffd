"""A rerun of the book: foreseen, and shared among workers."""

from dataclasses import replace

import pytest

from numeracy.models.catalogue import BART_BASE, FLAN_BASE, FLAN_SMALL
from numeracy.runs.evidence import Evidence
from numeracy.runs.forecast import Forecast
from numeracy.runs.profiles import get_profile
from numeracy.sweeps.spread import shares, spread
from numeracy.training.trial import pace_of


@pytest.fixture
def miniatures(tmp_path, monkeypatch, data):
    monkeypatch.setenv("NUMERACY_CACHE", str(tmp_path / "cache"))
    evidence = Evidence.open("smoke", store=tmp_path / "runs", methods=["digits"])
    nothing = ("models", "opening_models", "own_models", "larger", "bootstrapped", "tracks")
    return replace(evidence, profile=replace(evidence.profile, **dict.fromkeys(nothing, ())))


def states(evidence):
    lines = list(Forecast(evidence, workers=2).lines())
    return [line[:5].strip() for line in lines if " seed " in line], "\n".join(lines)


def test_two_workers_do_what_the_dry_run_listed(miniatures, tmp_path):
    count = len(list(miniatures.profile.requests()))
    before, said = states(miniatures)
    assert before == ["to do"] * count
    assert "4 trained models" in said
    assert not list(tmp_path.iterdir())

    spread(miniatures, [{"OMP_NUM_THREADS": "1"}, {"OMP_NUM_THREADS": "2"}])
    after, said = states(miniatures)
    assert after == ["done"] * count
    assert "0 trained models" in said
    assert len(list(tmp_path.glob("cache/trained/*/training.json"))) == 4
    sittings = [each for run in miniatures.store.runs() for each in run.manifest["provenance"]]
    assert {sitting["threads"] for sitting in sittings} == {1, 2}


def test_a_dry_run_lists_the_runs_whose_writer_cannot_be_had(miniatures):
    arms = get_profile("smoke").bootstrapped
    profile = replace(miniatures.profile, writer="./absent", bootstrapped=arms, arms=("all",))
    assert "for its writer" in states(replace(miniatures, profile=profile))[1]


def test_no_two_shares_of_the_paper_profile_train_one_model():
    profile = get_profile("paper")
    shared = shares(profile)
    assert sum(map(len, shared)) == len(list(profile.requests()))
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
