"""Nothing stored stands in for new work unless all that determines it is the same."""

import shutil
from dataclasses import replace

import pytest

import numeracy
from numeracy.data.views import VIEWS
from numeracy.experiments import EXPERIMENTS, bootstrap, problems, zero_shot
from numeracy.first_release import changed_inputs
from numeracy.models.catalogue import FLAN_LARGE, SMOL, TALK_MODELS
from numeracy.runs.evaluation import ZeroShot
from numeracy.runs.plan import Plan, Selection
from numeracy.runs.prompting import Prompting
from numeracy.runs.spec import Computation
from numeracy.runs.store import Run, Store, finish
from numeracy.runs.trained import Trained
from numeracy.tables import kind_of, plan_of, rescore
from numeracy.training.recipe import MINIATURE_RECIPE


def by_an_earlier_scorer(run, field="correct_strict"):
    """Gives the run's true rows."""
    rows = run.rows()
    run.update([row | {field: not row[field]} for row in rows], scoring=1)
    return rows


def is_outdated(run):
    return run.is_outdated(kind_of(run.experiment).versions)


def test_reuse_is_announced_and_brings_the_verdicts_up_to_date(tmp_path, capsys):
    def evaluate():
        options = {"name": "ones", "views": "Original", "limit": 9, "out": tmp_path}
        return numeracy.evaluate(lambda prompts: ["1"] * len(prompts), "builtin", **options)

    first = evaluate()
    assert "Reusing" not in capsys.readouterr().err
    accuracy, rows = first.accuracy(), by_an_earlier_scorer(Run.open(first.folder))
    assert first.accuracy() == accuracy
    assert Run.open(evaluate().folder).rows() == rows
    assert f"Reusing the run {first.folder.name}" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("experiment", "field"),
    [
        ("held_out", "correct_strict"),
        ("ce_weight", "correct_strict"),
        ("augmentation", "correct_strict"),
        ("bootstrap", "correct_strict"),
        ("pretraining", "baseline"),
    ],
)
def test_rescore_covers_every_kind_of_run(root, data, flan, tmp_path, experiment, field):
    """Of the kinds that the book no longer records, the first release's runs are kept here."""
    stores = (Store(root / "results"), Store(root / "tests/runs/first_release"))
    runs = [run for store in stores for run in store.runs(experiment)]
    recorded = min(runs, key=lambda run: run.manifest["items"])
    run = Run.open(shutil.copytree(recorded.folder, tmp_path / experiment / "run"))
    rows = by_an_earlier_scorer(run, field)
    assert is_outdated(Run.open(run.folder))
    assert rescore(Store(tmp_path)) == (1, [])
    assert not is_outdated(Run.open(run.folder))
    newer = {"kind": None}  # the first release had no kind "cut off"
    assert [row | newer for row in run.rows()] == [row | newer for row in rows]


def test_a_check_whose_rows_change_in_number_still_opens(root, data, tmp_path):
    recorded = Store(root / "results").find(**problems.Coverage("svamp").description)
    run = Run.open(shutil.copytree(recorded.folder, tmp_path / "coverage/run"))
    run.update(recorded.rows()[1:])
    assert rescore(Store(tmp_path)) == (1, [])
    assert Run.open(run.folder).rows() == recorded.rows()


def test_one_run_that_cannot_be_rescored_stops_no_other(root, data, tmp_path):
    recorded = Store(root / "results").find(experiment="problems", model=SMOL)
    bad, good = (Run.open(shutil.copytree(recorded.folder, tmp_path / "e" / n)) for n in "ab")
    bad.update([row | {"item": "another"} for row in recorded.rows()])
    by_an_earlier_scorer(good)
    count, (failure,) = rescore(Store(tmp_path))
    assert (count, failure.startswith(f"{bad.folder}: This release makes other")) == (1, True)


def test_a_computation_is_repeated_only_when_its_code_or_inputs_change(tmp_path):
    calls = []

    def count(version=1, **given):
        class Count(Computation):
            experiment, method, settings, versions = "test", "count", {}, {"version": version}

            def inputs(self):
                return given

            def rows(self):
                calls.append(1)
                return [{"calls": len(calls)}]

        return Store(tmp_path).ensure(Count()).rows()[0]["calls"]

    assert [count(writer="http://127.0.0.1:9"), count(), count(), count(2)] == [1, 2, 2, 3]
    assert len(Store(tmp_path).runs()) == 2


def test_a_trained_run_is_named_by_the_content_of_its_templates(tmp_path):
    def named(text):
        (tmp_path / "t.csv").write_text(f"template,formula\n{text},num1\n")
        trained = Trained(MINIATURE_RECIPE, str(tmp_path / "t.csv"))
        return trained.folder, changed_inputs(trained.inputs)

    first, second = named("It is num1."), named("Say num1.")
    assert first[0] != second[0] and first[1] != second[1]


def test_a_bootstrapped_run_is_named_by_its_writers_endpoint(flan):
    def inputs(url):
        selection = Selection("cpu", methods=["all"], writer="m", base_url=url)
        *_, arms = bootstrap.comparisons(selection)
        return [arm.identity().get("inputs", {}) for arm in arms.specs]

    assert inputs("http://127.0.0.1:9/") == [{}, {"writer": "http://127.0.0.1:9"}]


def test_every_recorded_run_would_be_reused(root, data, checkpoint):
    """So none has been renamed."""
    plan = plan_of(list(EXPERIMENTS), Selection(), Store(root / "results"))
    checkpoint(bootstrap.writer(plan.selection))
    for spec in plan.specs:
        if run := plan.run(spec):
            own = {
                "revision": run.manifest.get("revision"),
                "inputs": changed_inputs(spec.inputs()),
            }
            identity = spec.description | {name: value for name, value in own.items() if value}
            assert plan.store.folder(identity) == run.folder


def test_a_store_of_the_first_release_has_its_runs_stand_in(tmp_path):
    cpu, nt5 = Selection(), TALK_MODELS["NT5"]
    sample = dict.fromkeys(VIEWS, 200) | {"Original": None, "Commuted": None}
    chat, (*_, example) = problems.at_defaults(cpu, SMOL, "svamp"), bootstrap.plan(cpu)
    unprompted = ZeroShot(nt5, prompting=Prompting("none")).description | {"method": "talk"}
    del unprompted["settings"]["spaced_digits"]

    def found(spec):
        return Plan(cpu, Store(tmp_path), [spec]).run(spec)

    for spec, earlier in (
        (zero_shot.headline(cpu, FLAN_LARGE), ZeroShot(FLAN_LARGE, sample).description),
        (chat, replace(chat, max_tokens=256).description),
        (zero_shot.headline(cpu, nt5), unprompted),
        (example, replace(example, max_tokens=128).description),
    ):
        for made_by in ("smoke", "cpu"):
            assert found(spec) is None
            folder = tmp_path / earlier["experiment"] / f"{earlier['model'][-5:]}-{made_by}"
            finish(folder, earlier | {"profile": made_by, "finished": ""}, [])
        assert found(spec).folder == folder
