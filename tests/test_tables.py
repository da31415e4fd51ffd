"""The recorded runs as DataFrames."""

import json
import shutil

import pandas as pd
import pytest

import numeracy
from numeracy import NumeracyError
from numeracy.runs.store import Store

FLAN_BASE = "google/flan-t5-base"


@pytest.fixture(scope="module")
def figures():
    return numeracy.results()


def test_results_is_the_table_that_the_command_prints(figures, printed_results):
    printed = pd.read_csv(printed_results[0], dtype={"seed": "Int64"})
    pd.testing.assert_frame_equal(figures, printed, check_dtype=False)


def test_predictions_are_the_stored_rows_with_their_labels(root):
    rows = numeracy.predictions("zero_shot", model="FLAN base", method="prompt-qa")
    run = Store(root / "results").find(model=FLAN_BASE, method="prompt-qa")
    stored = pd.DataFrame(run.rows())
    pd.testing.assert_frame_equal(rows[stored.columns], stored)
    labels = rows[["experiment", "profile", "model", "problems", "prompt", "run"]].drop_duplicates()
    assert list(labels.squeeze()) == [
        "zero_shot",
        "cpu",
        FLAN_BASE,
        "fermat",
        "qa",
        run.folder.name,
    ]


@pytest.mark.parametrize(
    ("experiment", "chosen", "by"),
    [
        ("zero_shot", {"model": FLAN_BASE}, "view"),
        ("fine_tuned", {"seed": 2}, "operation"),
        ("training_dependency", {"seed": 2}, "dependency"),
        ("augmentation", {"seed": 3, "method": ["base", "scaled"]}, "view"),
        ("bootstrap", {"model": "FLAN small"}, "test_set"),
    ],
)
def test_the_figures_follow_from_the_predictions(figures, experiment, chosen, by):
    rows = numeracy.predictions(experiment, **chosen)
    found = numeracy.accuracy(rows[rows["in_every_view"]] if by == "operation" else rows, by)
    found = found.assign(run=found["runs"].str[0], test_set=found[by])
    printed = figures[
        (figures["experiment"] == experiment) & (figures["metric"] == "accuracy_strict")
    ]
    both = found.merge(printed, on=["run", "test_set", "n"])
    assert len(both) == len(found) >= 5
    assert list(both["value_x"]) == pytest.approx(list(both["value_y"]), abs=1e-4)


def test_every_experiment_of_the_results_has_predictions_and_provenance(figures):
    for experiment in figures["experiment"].unique():
        runs = numeracy.provenance(experiment)
        assert set(runs["run"]) & set(figures["run"][figures["experiment"] == experiment])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"experiment": "zeroshot"}, "Did you mean 'zero_shot'"),
        (
            {"experiment": "zero_shot", "model": "flan-t5-base"},
            "Did you mean 'google/flan-t5-base'",
        ),
        ({"experiment": "aggregation", "method": "agg", "seed": 9}, "Unknown seed '9'.*8"),
        ({"experiment": "knn", "store": "nowhere"}, "not a folder of runs"),
        ({"experiment": ["knn"]}, "Unknown experiment"),
        ({"experiment": "knn", "store": 3}, "must be a folder"),
        ({"experiment": "knn", "store": "docs"}, "holds no run of knn"),
    ],
)
def test_asking_for_what_a_folder_lacks_names_what_it_has(arguments, message):
    with pytest.raises(NumeracyError, match=message):
        numeracy.predictions(**arguments)


def test_a_profiles_run_of_the_first_release_opens_whole(root, tmp_path):
    """It has no digit match, and its JSON may have what a strict parser refuses."""
    store = Store(shutil.copytree(root / "tests/runs/format_1", tmp_path / "runs"))
    (run,) = store.runs()
    first, *others = run.rows()
    odd = {"relative_error": float("inf"), "truncated": True, "correct_strict": False}
    run.update([first | odd | {"kind": "other"}, *others])
    (run.folder / "run.json").write_text(json.dumps(run.manifest | {"profile": "cpu"}))
    with pytest.warns(UserWarning, match="earlier scorer"):
        rows = numeracy.predictions("zero_shot", store=store.root)
    assert list(rows["output"]) == [row["output"] for row in run.rows()]
    assert (rows["relative_error"][0], rows["kind"][0]) == (float("inf"), "cut off")
    assert store.runs()[0].rows()[0]["kind"] == "cut off"  # for every reader
    assert "earlier release" in numeracy.show(numeracy.accuracy(rows)).source
    assert rows["digit_match"].isna().all()


def test_each_public_name_has_its_purpose_in_a_docstring():
    assert [name for name in numeracy.__all__ if not getattr(numeracy, name).__doc__] == []


def test_the_small_verbs_agree_with_the_library():
    coefficients = numeracy.digit_coefficients([247])[0]
    assert list(coefficients[[2, 4, 7]]) == pytest.approx(numeracy.digit_weights(3))
    for wrong in ([12.0], "123", 123, []):
        with pytest.raises(NumeracyError, match="list of whole numbers"):
            numeracy.digit_coefficients(wrong)
    views = numeracy.make_views("Al has 9 figs and eats 4. How many stay?", "9-4").set_index("view")
    assert (views["answer"]["Original 1dp"], bool(views["skipped"]["Commuted"])) == ("0.5", True)
    table = pd.DataFrame({"Town": ["A", "B"], "People": [12, 30], "Area": [1.5, 2.25]})
    masked = numeracy.mask_numbers(table, "B has 18 more. It is 777 years old.")
    assert list(zip(masked["number"], masked["skipped"] == "", strict=True)) == [
        ("18", True),
        ("777", False),
    ]
    assert masked["explanation"][0] == "30 (B, People) minus 12 (A, People)"
