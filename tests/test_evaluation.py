"""Functions, stored outputs, reports and comparisons, with models whose scores are known."""

import csv
import json
import re
import shutil
from fractions import Fraction

import pytest

import numeracy
from numeracy import NumeracyError
from numeracy.analysis.evaluations import StoredEvaluation, against_original, comparable_items
from numeracy.api import with_report
from numeracy.data.views import VIEWS
from numeracy.fermat.export import as_row
from numeracy.fermat.sets import items_of, open_set
from numeracy.models.catalogue import BART_BASE, SMOL
from numeracy.numbers.equations import operands
from numeracy.render.terminal import comparison
from numeracy.runs.evaluation import ViewsRun
from numeracy.runs.outputs_file import score_file
from numeracy.runs.store import Run, Store
from numeracy.tables import rescore

SCRIPT = "<script>document.title = 'run'</script>"
ITEMS = items_of(open_set("builtin"), dict.fromkeys(VIEWS, 18))
BY_QUESTION = {item.question: item for item in ITEMS}


def answering(rule):
    return lambda prompts: [rule(BY_QUESTION[prompt]) for prompt in prompts]


def compared(a, b, scorer="strict"):
    """The n, the change and its interval that `compare` prints for all views."""
    line = re.search(r"All views +(\d+) .* (\S+) \((\S+) to (\S+)\)", comparison(a, b, scorer))
    return tuple(map(float, line.groups()))


@pytest.fixture
def evaluate(tmp_path):
    def call(model, problems="builtin", **options):
        return numeracy.evaluate(model, problems, **{"limit": 18, "out": tmp_path} | options)

    return call


def test_a_function_is_a_model(evaluate):
    result = evaluate(answering(lambda item: "?" if item.view == "Worded" else item.gold))
    assert (result.accuracy("original"), result.accuracy("Worded")) == (100, 0)
    assert result.accuracy() == pytest.approx(100 * (1 - 18 / len(ITEMS)))
    measures = StoredEvaluation.open(result.folder).measures
    assert measures["Right in every same-number view"][::3] == (0, 18)
    assert measures["Median relative error"] == 0
    assert "built-in problems (model-written)" in str(result)
    assert "place 1 of 4" in result.report.read_text()


@pytest.mark.parametrize(
    ("rule", "kind"),
    [
        (lambda item: str(operands(item.equation)[0]), "copied"),
        (lambda item: str(Fraction(item.gold) * 1000), "wrong scale"),
        (lambda item: str(Fraction(item.gold) * Fraction(1001, 1000)), "near miss"),
        (lambda item: "unsure", "no number"),
    ],
)
def test_a_planted_fault_is_diagnosed(evaluate, rule, kind):
    result = evaluate(answering(rule), views="3 digit")
    assert f"{kind} 100.0" in str(result)


def test_a_named_function_resumes_and_an_unnamed_one_is_never_reused(evaluate):
    asked = []

    def flaky(prompts):
        if len(asked) == 10 and not hasattr(flaky, "failed"):
            flaky.failed = True
            raise ConnectionError
        asked.extend(prompts)
        return ["1"] * len(prompts)

    options = {"views": ["Original"], "batch_size": 5}
    with pytest.raises(ConnectionError):
        evaluate(flaky, name="api", **options)
    assert evaluate(flaky, name="api", **options) == evaluate(flaky, name="api", **options)
    assert len(asked) == len(set(asked)) == 18
    rules = (lambda item: "?", lambda item: item.gold)
    assert [evaluate(answering(rule), **options).accuracy() for rule in rules] == [0, 100]


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (lambda prompts: "12", {}, "returned a str"),
        (lambda prompts: ["12"], {}, "returned 1 for 18"),
        (lambda prompts: [12] * 18, {}, "one was a int"),
        (list, {"max_tokens": 5}, "A function takes no max_tokens"),
        (list, {"seed": "1"}, "seed must be"),
        (list, {"batch_size": 0}, "batch size"),
        (12, {}, "hub name, a folder or a function"),
    ],
)
def test_a_wrong_call_is_explained(evaluate, model, options, message):
    with pytest.raises(NumeracyError, match=message):
        evaluate(model, views="Original", **options)


def test_the_builtin_set_stands_in_for_fermat_only_by_default(evaluate, monkeypatch, bare):
    for name, value in bare.items():
        monkeypatch.setenv(name, value)
    with pytest.warns(UserWarning, match="FERMAT cannot be had.*built-in"):
        assert evaluate(answering(lambda item: item.gold), None, views="Worded").accuracy() == 100
    with pytest.raises(NumeracyError, match="NUMERACY_DATA"):
        evaluate(list, "fermat")


def test_the_report_keeps_text_as_text_and_the_run_needs_no_file(evaluate, browser, tmp_path):
    problems = tmp_path / "mine.jsonl"
    problems.write_text(json.dumps({"id": SCRIPT, "question": f"{SCRIPT} 4, 9", "equation": "4*9"}))
    result = evaluate(lambda prompts: [f"{SCRIPT} 1"] * len(prompts), problems, name=SCRIPT)
    problems.unlink()
    assert rescore(Store(tmp_path)) == (0, [])
    page = browser.new_page(viewport={"width": 390, "height": 900}, offline=True)
    page.goto(result.report.as_uri())
    assert page.title() == f"{SCRIPT} on mine.jsonl"
    assert page.locator("script").count() == 0
    assert page.locator("td.quoted", has_text=SCRIPT).count() > 0
    assert page.get_by_text("there is no ranking").count() == 1
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_score_agrees_with_evaluate_and_compare_pairs_them(evaluate, run, bare, tmp_path):
    def rule(item):
        return f"It is {item.gold},\nI think." if "+" in item.operation else ""

    direct = evaluate(answering(rule))
    with (tmp_path / "api.csv").open("w", newline="") as stream:
        rows = [(item.id, item.view.upper(), rule(item)) for item in ITEMS]
        csv.writer(stream, delimiter=";").writerows([("ID", "View", "Output"), *rows])
    done = run("numeracy", "score", "api.csv", "--out", "scored", cwd=tmp_path, **bare)
    assert f"{3338 - len(ITEMS):,} items of the set have no output" in done.stdout
    scored = StoredEvaluation.open(tmp_path / "scored")
    assert scored.measures["Accuracy"].value == direct.accuracy()
    assert (scored.run.folder / "report.html").exists()
    printed = run("numeracy", "compare", direct.folder, tmp_path / "scored", **bare).stdout
    reach = f"{100 * 1.959964 / (18 + 2):.2f}"  # Agresti and Min's, if none of 18 problems differs
    assert re.search(rf"All views +{len(ITEMS)} .* 0.00 \(.{reach} to .?{reach}\)", printed)


def test_a_run_that_is_mostly_cut_off_has_no_rank_and_no_weakest_view(tmp_path):
    def report(share):
        rows = (
            as_row(item) | {"output": item.gold, "truncated": place % 10 < share}
            for place, item in enumerate(ITEMS)
        )
        (tmp_path / "o").write_text("\n".join(map(json.dumps, rows)))
        run = score_file([tmp_path / "o"], "builtin", None, None, Store(tmp_path / "runs"))
        return with_report(run, None).report.read_text()

    assert all(part in report(2) for part in ("place 1 of", "lowest accuracy"))
    assert not any(part in report(8) for part in ("place 1 of", "lowest accuracy"))
    assert "Not ranked, since no view can be judged" in report(8)


@pytest.mark.parametrize(
    ("lost", "kind"), [({"truncated": True}, "cut off"), ({"output": "9 " * 200_000}, "fault")]
)
def test_one_view_without_answers_is_judged_nowhere(tmp_path, lost, kind):
    def scores(name, views_lost):
        rows = (
            as_row(item) | {"output": item.gold} | (lost if item.view in views_lost else {})
            for item in ITEMS
            if item.view in ("Original", "Worded", "Fixed 1dp")
        )
        (tmp_path / "o").write_text("\n".join(map(json.dumps, rows)))
        run = score_file([tmp_path / "o"], "builtin", None, None, Store(tmp_path / name))
        return StoredEvaluation.read(run)

    whole, partial = scores("whole", []), scores("partial", ["Worded"])
    assert set(partial.rows.query("view == 'Worded'")["kind"]) == {kind}
    assert list(against_original(partial.judged)) == ["Fixed 1dp"]
    report = with_report(partial.run, None).report.read_text()
    weakest = report[report.index("Weakest views") : report.index("Kinds of error")]
    assert weakest.count("Worded") == 1 and "Not judged" in weakest
    assert "in place 1 of" in report and "on the 18 items" in report  # and not on Worded too

    assert compared(whole, partial)[:2] == (36, 0)
    assert "\nWorded" not in comparison(whole, partial, "strict")
    figures = numeracy.results(tmp_path / "partial").set_index("test_set")
    assert list(figures.loc["builtin: Worded", ["metric", "value"]]) == ["unanswered", 100]
    assert list(figures.loc["builtin: Original", "value"]) == [100, 100]
    with pytest.raises(NumeracyError, match="No view can be compared"):
        compared(whole, scores("none", VIEWS))


def test_the_talks_limit_is_fair_to_its_own_models_but_not_to_a_chat_model(
    root, checkpoint, tmp_path
):
    def is_unfair(store, experiment, model):
        run = Store(store).find(experiment=experiment, model=model, method="talk")
        assert StoredEvaluation.read(run).rows["truncated"].mean() > 0.5
        return bool(StoredEvaluation.read(run).unanswered)

    asked = {"problems": "builtin", "views": ["Original"], "limit": 3, "max_tokens": 16}
    numeracy.evaluate(checkpoint(SMOL).name, out=tmp_path, **asked)
    assert is_unfair(tmp_path, "problems", SMOL)
    assert not is_unfair(root / "results", "zero_shot", BART_BASE)


def test_a_view_is_compared_with_original_on_the_problems_that_both_have(evaluate):
    commutable = {item.id for item in ITEMS if item.view == "Commuted"}
    result = evaluate(answering(lambda item: "?" if item.id in commutable else item.gold))
    assert result.accuracy("Commuted") == 0 < result.accuracy("Original")
    change = against_original(StoredEvaluation.open(result.folder).rows)["Commuted"]
    assert (change.value, change.n) == (0, len(commutable))


def test_half_a_character_in_an_output_is_kept_as_a_mark(evaluate):
    result = evaluate(answering(lambda item: f"{item.gold} \ud83d"), views="Original")
    assert result.accuracy() == 100


def test_compare_resamples_problems_not_rows(evaluate):
    lucky = {item.id for item in ITEMS[::60]}
    never, some = (
        StoredEvaluation.open(evaluate(answering(rule)).folder)
        for rule in (lambda item: "?", lambda item: item.gold if item.id in lucky else "?")
    )
    _, change, low, high = compared(never, some)
    share = len(lucky) / 18
    assert change == pytest.approx(100 * share, abs=1.5)
    assert high - low == pytest.approx(392 * (share * (1 - share) / 18) ** 0.5, rel=0.2)


def test_compare_pairs_only_the_same_questions(evaluate):
    def run(seed, views):
        result = evaluate(lambda prompts: ["1"] * len(prompts), seed=seed, views=views)
        return StoredEvaluation.open(result.folder)

    both = "Original, 4 digit"
    assert set(comparable_items(run(0, both), run(1, both))[0]["view"]) == {"Original"}
    with pytest.raises(NumeracyError, match="share no question"):
        compared(run(0, "4 digit"), run(1, "4 digit"))


@pytest.mark.parametrize(("view", "is_reused"), [("Original", True), ("2 digit", False)])
def test_a_run_of_an_earlier_generator_is_rescored_and_reused_only_for_the_same_items(
    evaluate, data, monkeypatch, view, is_reused
):
    def run():
        return evaluate(lambda prompts: ["2"] * len(prompts), "gsm8k", views=view, name="two")

    with monkeypatch.context() as earlier:
        earlier.setattr("numeracy.fermat.generator.VERSION", 2)
        old = Run.open(run().folder)
    assert ViewsRun.rescored(old) == old.rows()
    assert (run().folder == old.folder) == is_reused


def test_a_format_1_run_is_reported_and_compared(root, data, tmp_path):
    store = shutil.copytree(root / "tests/runs/format_1", tmp_path / "runs")
    old = StoredEvaluation.open(store)
    assert "digit_match" not in Run.open(old.run.folder).rows()[0]
    assert old.measures["Digit match"].n == 18
    assert "Sample failures" in with_report(old.run, None).report.read_text()
    recorded = Store(root / "results").find(experiment="zero_shot", model=old.model, method="talk")
    assert compared(old, StoredEvaluation.read(recorded), "fermat") == (18, 0, -17.82, 17.82)


def test_the_commands_and_the_public_functions_give_one_interval(evaluate, tmp_path):
    result = evaluate(answering(lambda item: item.gold * ("+" in item.operation)), views="Worded")
    (found,) = numeracy.accuracy(numeracy.predictions("problems", store=tmp_path)).itertuples()
    assert 0 < found.value < 100
    assert f"Accuracy: {found.value:.2f} ({found.low:.2f} to {found.high:.2f})" in str(result)


def test_one_problems_digit_match_may_be_any_share(evaluate, tmp_path):
    evaluate(answering(lambda item: item.gold), limit=1)
    found = numeracy.accuracy(numeracy.predictions("problems", store=tmp_path), (), "digit_match")
    assert (found["low"][0], found["high"][0]) == (0, 100)


def test_compare_takes_a_file_that_lacks_the_equations(evaluate, tmp_path):
    direct = evaluate(answering(lambda item: item.gold))
    asked = ({"id": i.id, "view": i.view, "question": i.question, "answer": i.gold} for i in ITEMS)
    (file := tmp_path / "o").write_text("\n".join(json.dumps(r | {"output": "?"}) for r in asked))
    bare = StoredEvaluation.read(
        score_file([file], str(file), None, None, Store(tmp_path / "bare"))
    )
    assert set(bare.rows["operation"]) == {"unknown"}
    assert re.search(
        r"\na\+b .* -100.00", comparison(StoredEvaluation.open(direct.folder), bare, "strict")
    )
