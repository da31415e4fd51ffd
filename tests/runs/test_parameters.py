import json

import pytest

from numeracy import NumeracyError
from numeracy.runs.execute import describe
from numeracy.runs.parameters import load_evidence
from numeracy.runs.profiles import PROFILES

DEFAULTS = {"profile": "cpu", "model": None, "rerun": False, "store": None}


@pytest.mark.parametrize(("given", "meant"), [("false", False), ("no", False), ("True", True)])
def test_a_flag_given_as_text_means_what_it_says(given, meant):
    evidence = load_evidence(DEFAULTS | {"rerun": given})
    assert evidence.computes is meant
    assert evidence.store.root.name == ("cpu" if meant else "results")


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"rerun": "maybe"}, "rerun cannot be 'maybe'"),
        ({"model": 3}, "model cannot be 3"),
        ({"model": " "}, "empty"),
        ({"profile": "gpu"}, "smoke, cpu, paper"),
        ({"model": "flan-t5-base"}, "Did you mean 'google/flan-t5-base'.*rerun"),
        ({"seeds": "1, two"}, "seeds cannot be '1, two'"),
        ({"seeds": True}, "seeds cannot be True"),
        ({"seeds": []}, "seeds cannot be"),
        ({"methods": "odomter"}, "Did you mean 'odometer'"),
        ({"base_url": "http://localhost"}, "needs a writer"),
        ({"In": ["# Parameters\nprofil = 'smoke'\n"]}, "Did you mean 'profile'"),
    ],
)
def test_a_wrong_parameter_is_named(given, message):
    with pytest.raises(NumeracyError, match=message):
        load_evidence(DEFAULTS | given)


def test_a_profile_that_was_never_run_says_how_to_run_it(tmp_path):
    with pytest.raises(NumeracyError, match="--rerun"):
        load_evidence(DEFAULTS | {"profile": "paper", "store": tmp_path}).complete()


@pytest.mark.parametrize("seeds", ["[3, 4]", "3,4", [3, 4, 3]])
def test_seeds_and_methods_choose_the_runs(seeds):
    given = {"model": "miniature", "seeds": seeds, "methods": "['ntl', 'sv']"}
    profile = load_evidence(DEFAULTS | given).profile
    asked = [*profile.aggregation().requests(), *profile.bootstrap_arms()]
    assert {(r.model, r.method, r.seed) for r in asked} == {
        ("miniature", method, seed)
        for method in ("digits", "ntl", "original", "sv")
        for seed in (3, 4)
    }


@pytest.mark.parametrize("name", PROFILES)
def test_every_run_of_a_profile_has_a_name_of_its_own_that_its_manifest_keeps(name):
    named = [describe(request) for request in PROFILES[name].requests()]
    assert json.loads(json.dumps(named)) == named
    assert len({json.dumps(each) for each in named}) == len(named)
