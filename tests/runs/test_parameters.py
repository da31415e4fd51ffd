import pytest

from numeracy import NumeracyError
from numeracy.runs.parameters import load_evidence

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
        ({"In": ["# Parameters\nprofil = 'smoke'\n"]}, "Did you mean 'profile'"),
    ],
)
def test_a_wrong_parameter_is_named(given, message):
    with pytest.raises(NumeracyError, match=message):
        load_evidence(DEFAULTS | given)


def test_a_profile_that_was_never_run_says_how_to_run_it(tmp_path):
    with pytest.raises(NumeracyError, match="--rerun"):
        load_evidence(DEFAULTS | {"profile": "paper", "store": tmp_path}).complete()
