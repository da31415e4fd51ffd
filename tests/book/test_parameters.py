import json

import pytest

from numeracy import NumeracyError, prepare
from numeracy.book.notebook import Parameters
from numeracy.experiments import EXPERIMENTS
from numeracy.runs.plan import PROFILES, Selection
from numeracy.tables import kind_of, plan_of

# As in the globals of a notebook.
DEFAULTS = {
    "__builtins__": {},
    "other": 1,
    "profile": "cpu",
    "model": None,
    "rerun": False,
    "store": None,
}


@pytest.mark.parametrize(("given", "meant"), [("false", False), ("no", False), ("True", True)])
def test_a_flag_given_as_text_means_what_it_says(given, meant):
    parameters = Parameters.checked({"rerun": given})
    assert parameters.computes is meant
    assert parameters.folder.root.name == ("cpu" if meant else "results")


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"rerun": "maybe"}, "rerun cannot be 'maybe'"),
        ({"model": 3}, "model cannot be 3"),
        ({"model": " "}, "empty"),
        ({"profile": "tpu"}, "smoke, cpu, gpu, paper"),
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
        prepare("opening", DEFAULTS | given)


def test_a_profile_that_was_never_run_says_how_to_run_it(tmp_path):
    with pytest.raises(NumeracyError, match="--rerun"):
        prepare(None, {"profile": "paper", "store": tmp_path})


@pytest.mark.parametrize("seeds", ["[3, 4]", "3,4", [3, 4, 3]])
def test_seeds_and_methods_choose_the_runs(seeds):
    given = {"model": "miniature", "seeds": seeds, "methods": "['ntl', 'sv']"}
    asked = [s for s in prepare(["aggregation", "bootstrap"], given).specs if s.seed is not None]
    assert {(r.model, r.method, r.seed) for r in asked} == {
        ("miniature", method, seed)
        for method in ("digits", "ntl", "original", "repeated", "sv")
        for seed in (3, 4)
    }


@pytest.mark.parametrize("name", PROFILES)
def test_every_run_of_a_profile_has_a_name_of_its_own_that_its_manifest_keeps(name):
    specs = plan_of(list(EXPERIMENTS), Selection(name), None).specs
    named = [spec.description for spec in specs]
    assert json.loads(json.dumps(named)) == named
    labels = [[s.experiment, s.model, s.method, s.seed, s.labels(s.description)] for s in specs]
    assert len(set(map(json.dumps, labels))) == len(specs)
    assert all(type(spec) is kind_of(spec.experiment) for spec in specs)
