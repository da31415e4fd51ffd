"""The committed results are complete, and follow from the data and the raw outputs."""

import pytest

from numeracy.fermat.dependency import CLASSES
from numeracy.numbers.equations import operands
from numeracy.report.scores import headline_scores
from numeracy.report.talk import reported_zero_shot, short_name
from numeracy.runs.evidence import Evidence
from numeracy.runs.fine_tuned import HeldOut
from numeracy.runs.sheet import EVALUATIONS, items_behind, scored
from numeracy.runs.store import Store
from numeracy.runs.studies import STUDIES


@pytest.fixture(scope="module")
def evidence(root):
    return Evidence.open("cpu", store=root / "results")


def test_results_hold_the_cpu_profile_and_nothing_else(evidence):
    asked = [
        *map(evidence.run, evidence.profile.requests()),
        *map(evidence.study, STUDIES),
    ]
    stored = [run for run in evidence.store.runs() if run.manifest["experiment"] != "not_run"]
    assert {run.folder for run in asked if run} == {run.folder for run in stored}


def test_the_headline_runs_are_full_size(evidence):
    sizes = {
        short_name(model): {view: found.n for view, found in scores.by_view("fermat").items()}
        for model, scores in headline_scores(evidence).items()
    }
    for name in ("FLAN small", "FLAN base", "T5 base", "BART base"):
        assert sum(sizes[name].values()) == 18 * 1111 + 611
    assert sizes["FLAN large"]["Original"] == 1111
    assert len(sizes["FLAN large"]) == 19
    assert min(sizes["FLAN large"].values()) >= 200


def test_all_that_is_derived_follows_from_the_data(root, data, checkpoint):
    checkpoint("facebook/bart-base")  # the echo needs its tokeniser
    for run in Store(root / "results").runs():
        experiment, rows = run.manifest["experiment"], run.rows()
        if experiment in EVALUATIONS:
            kept = ("index", "view", "output", "truncated", "dependency")
            raw = ({key: row[key] for key in kept if key in row} for row in rows)
            assert scored(experiment, raw, items_behind(run, rows)) == rows, run.folder
    for study in STUDIES:
        assert study.compute() == Store(root / "results").find(**study.identity).rows()


def test_no_recorded_run_holds_a_question_or_its_answer(evidence):
    for run in evidence.store.runs():
        assert not {"question", "equation", "answer"} & run.rows()[0].keys()


def test_the_readmes_figures_are_the_recorded_ones(root, evidence):
    readme = (root / "README.md").read_text(encoding="utf-8")
    for model, scores in headline_scores(evidence).items():
        found, reported = scores.by_view("fermat"), reported_zero_shot(model, "view")
        cells = [f"{reported['Original']:.2f}" if reported else "none", str(found["Original"])]
        assert f"| {short_name(model)} | {' | '.join(cells)} |" in readme


def test_what_is_derived_from_a_seeds_training_follows_from_its_templates(evidence, data):
    request = evidence.profile.fine_tuned()[0]
    run, held_out = evidence.run(request), HeldOut(request.trained)
    index, rows = request.trained.index_at(run.manifest["training"]["best_step"]), run.rows()
    classes = [index.classify(i.operation, operands(i.equation)) for i in items_behind(run, rows)]
    assert classes == [row["dependency"] for row in rows]
    assert set(classes) == set(CLASSES)
    rows = evidence.run(held_out).rows()
    outputs = {
        key: {"output": row["output"], "truncated": row["truncated"]}
        for key, row in zip(held_out.examples, rows, strict=True)
    }
    assert held_out.rows(outputs) == rows
