"""Outputs made elsewhere are scored only against the items that they answer."""

import hashlib
import html
import json
from contextlib import nullcontext
from datetime import date
from unittest.mock import patch

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from numeracy import NumeracyError
from numeracy.api import with_report
from numeracy.cli import app
from numeracy.data.spilling import SpillingDict, checksum_of_json
from numeracy.data.tool_outputs import request_id
from numeracy.data.views import VIEWS
from numeracy.fermat.export import FIELDS, as_row
from numeracy.fermat.sets import items_of, open_set
from numeracy.runs.outputs_file import score_file
from numeracy.runs.store import Store


@pytest.fixture
def score(tmp_path):
    def call(rows, problems=None, seed=None):
        text = rows if isinstance(rows, str) else "\n".join(map(json.dumps, rows))
        (tmp_path / "outputs").write_text(text)
        return score_file([tmp_path / "outputs"], problems, seed, None, Store(tmp_path / "runs"))

    return call


def answers(items, rule=lambda item: item.gold):
    return [{"id": item.id, "view": item.view, "output": rule(item)} for item in items]


def verdicts(run):
    return {row["correct_strict"] for row in run.rows()}


def test_rows_that_bring_their_items_are_scored_against_those(score, data):
    row = {"id": 0, "view": "Original", "output": 14, "truncated": False}
    assert verdicts(score([row], "fermat")) == {True}
    assert verdicts(score([row | {"question": "2 and 3", "equation": "2+3"}])) == {False}
    (item,) = items_of(open_set("fermat"), {"Original": 1})
    assert score([as_row(item) | {"output": "?"}]).manifest["experiment"] == "zero_shot"


def test_plain_numbers_are_fermats_ids_only_if_the_rows_leave_no_doubt(score, data):
    own = [{"id": n, "view": "Original", "output": 13 * n} for n in range(1, 40)]
    for count in (1, 3, 39):
        with pytest.raises(NumeracyError, match="--problems"):
            score(own[:count])
    chosen = items_of(open_set("fermat"), dict.fromkeys(VIEWS, 12))
    assert verdicts(score(answers(chosen, lambda item: "?"))) == {False}
    first = items_of(open_set("fermat"), {"Original": None})[:5]
    assert verdicts(score(answers(first))) == {True}


@pytest.mark.parametrize(
    "rule", [lambda item: item.gold, lambda item: f"{item.question} I cannot tell."]
)
def test_the_seed_is_needed_unless_the_rows_show_it(score, rule):
    first, second = (items_of(open_set("builtin", s), dict.fromkeys(VIEWS, 18)) for s in (0, 1))
    assert score(answers(first, rule)).manifest["settings"]["views_seed"] == 0
    for problems in (None, "builtin"):
        with pytest.raises(NumeracyError, match=r"--seed.*views file"):
            score(answers(second, rule), problems)
    assert verdicts(score(answers(second), seed=1)) == {True}
    assert verdicts(score(answers(item for item in second if item.view == "Worded"))) == {True}


def test_half_a_character_in_an_output_loses_nothing(score):
    (row,) = score([{"id": "builtin-001", "view": "Original", "output": "7 \ud83d"}]).rows()
    assert row["output"] == "7 \ufffd"


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("id,view,output\nbuiltin-001,Orignal,1", "line 2: Unknown view"),
        ("id,view,output\nbuiltin-021,Commuted,1", "line 2: There is no item"),
        ("id,view,output\nbuiltin-001,Worded,1\nbuiltin-001,worded,2", "line 3: .*already"),
        ("id,view,output,question\nbuiltin-001,2 digit,1,Another?", "--seed"),
        ("id,view,output\np1,Original,1", "--problems"),
        ("id,view,output,model\nbuiltin-001,Worded,1,a\nbuiltin-002,Worded,1,b", "line 3: .*of b"),
        ("id,output\n1,1", "has no view"),
        ("id,view,output\n", "holds no rows"),
        ("id;view;output\nbuiltin-001;Original;3,75", "line 2: .*decimal comma"),
        ('id,view,output\nbuiltin-001,Original,"3,75"', "line 2: .*decimal comma"),
        (
            'id\tview\toutput\nbuiltin-001\tWorded\t"It is\nbuiltin-002\tWorded\t4\n'
            'builtin-003\tWorded\t5 feet 2"\n',
            "line 2: A quotation mark",
        ),
    ],
)
def test_outputs_that_fit_no_item_or_are_ambiguous_are_refused(score, rows, message):
    with pytest.raises(NumeracyError, match=message):
        score(rows)


def test_a_spreadsheets_cell_of_several_lines_is_one_output(score):
    run = score('id\tview\toutput\nbuiltin-001\tWorded\t"First 2,\nthen 1,250."\n')
    assert [row["output"] for row in run.rows()] == ["First 2,\nthen 1,250."]


def test_a_bad_output_is_one_wrong_item(score):
    rows = answers(items_of(open_set("builtin"), {"Original": 4}))
    rows[0]["output"], rows[1]["output"] = f"{'so ' * 50_000}{rows[0]['output']}", {"text": "1"}
    del rows[2]["output"]
    found = {row["index"]: row for row in score(rows).rows()}
    assert [found[row["id"]]["correct_strict"] for row in rows] == [False, False, False, True]
    assert len(score(f"id,view,output\nbuiltin-001,Worded,{'x' * 200_000}").rows()) == 1


def test_a_batchs_outputs_are_scored_against_the_requests_that_views_wrote(score, run, tmp_path):
    options = ["--batch", "m", "--seed", "1", "--limit", "3", "--shots", "1", "--views", "2 digit"]
    assert (
        run("numeracy", "views", "builtin", "--out", tmp_path / "asked", *options).returncode == 0
    )
    asked = list(map(json.loads, (tmp_path / "asked").read_text().splitlines()))
    golds = {it.question: it.gold for it in items_of(open_set("builtin", 1), {"2 digit": 3})}

    def returned(request, ending):
        said = golds[request["body"]["messages"][2]["content"]]
        body = {"choices": [{"message": {"content": said}, "finish_reason": ending}]}
        response = {"status_code": 200, "body": body} if ending else None
        return {"id": "batch_req_1", "custom_id": request["custom_id"], "response": response}

    rows = list(map(returned, asked, ("stop", "length", None)))
    found = [(row["truncated"], row["correct_strict"]) for row in score(rows, seed=1).rows()]
    assert sorted(found) == [(False, True), (True, False)]
    for lines, message in [(rows, "--seed"), (asked, "This is a request")]:
        with pytest.raises(NumeracyError, match=message):
            score(lines)
    with pytest.raises(NumeracyError, match="Every request"):
        score(rows[2:], seed=1)


def test_a_batchs_replies_are_answers_faults_or_failures(score, capsys):
    items = list(items_of(open_set("builtin"), {"Original": 6}))

    def returned(item, ending, status=200, model="m-1"):
        choice = {"message": {"content": item.gold}, "finish_reason": ending}
        body = {"model": model, "choices": [choice]} if status == 200 else {"error": ending}
        return {"custom_id": request_id(item), "response": {"status_code": status, "body": body}}

    endings = ("stop", "content_filter", "The output limit was reached.", "abort", "No.", "Busy.")
    rows = list(map(returned, items, endings, (200, 200, 400, 200, 400, 500)))
    run = score([*rows, returned(items[5], "stop")])
    found = {r["index"]: (r["correct_strict"], r.get("fault"), r["truncated"]) for r in run.rows()}
    right, filtered, cut_off = (True, None, False), (False, "filtered", False), (False, None, True)
    assert [found.get(item.id) for item in items] == [right, filtered, cut_off, None, None, right]
    assert (run.manifest["failed"], run.manifest["served_model"]) == (2, "m-1")
    assert "2 failed requests" in capsys.readouterr().err
    result = with_report(run, None)
    for text in (str(result), html.unescape(result.report.read_text())):
        assert "2 failed requests" in text and "name the model 'm-1'" in text
    with pytest.raises(NumeracyError, match="names m-2, not m-1"):
        score([*rows, returned(items[5], "stop", model="m-2")])


@pytest.mark.parametrize(("limit", "value"), [("MOST_REQUESTS", 3), ("MOST_BYTES", 1500)])
def test_a_batch_may_lack_a_temperature_but_not_be_too_large(tmp_path, monkeypatch, limit, value):
    monkeypatch.setattr(f"numeracy.fermat.batch.{limit}", value)
    line = "views builtin --batch m --views Original --no-temperature --max-tokens 32768 --out"
    command = [*line.split(), str(out := tmp_path / "asked"), "--limit"]
    CliRunner().invoke(app, [*command, "3"], catch_exceptions=False)
    with pytest.raises(NumeracyError, match="A batch holds at most"):
        CliRunner().invoke(app, [*command, "9"], catch_exceptions=False)
    bodies = [json.loads(request)["body"] for request in out.read_text().splitlines()]
    assert [list(body) for body in bodies] == [["model", "messages", "max_completion_tokens"]] * 3


def test_the_samples_of_another_harness_task_are_scored_once_each(score):
    doc = {"question": "Double 1,200.", "answer": "2 * 1200 is 2400.\n#### 2,400"}
    row = {"doc_id": 0, "doc": doc, "resps": [["It is 2400."]], "filtered_resps": ["[invalid]"]}
    (found,) = score([row | {"filter": name} for name in ("strict-match", "flexible")]).rows()
    assert (found["answer"], found["correct_strict"]) == ("2400", True)


def sample(number=0, target="7", **more):
    doc = {"question": f"Add {number} and 7.", "answer": None, "answer_number": 7}
    return {"doc_id": number, "doc": doc, "target": target, "resps": [["It is 7."]]} | more


def test_a_samples_gold_is_its_target_and_one_with_none_is_counted(score):
    with pytest.warns(UserWarning, match="target is None: 1"):
        (found,) = score([sample(), sample(1, "A number is missing.\n#### None")]).rows()
    assert (found["answer"], found["correct_strict"]) == ("7", True)


@pytest.mark.parametrize(
    "logged",
    [
        {"resps": [[["-3.2", "False"]]]},
        {"resps": [[["-3.2", "False"]], [["-7", "False"]]]},
        {"resps": [["-3.2"]], "arguments": {"gen_args_0": {"arg_0": "Add 0 and 7. 7"}}},
    ],
    ids=["loglikelihood", "multiple_choice", "loglikelihood_rolling"],
)
def test_log_likelihoods_are_no_outputs(score, logged):
    with pytest.raises(NumeracyError, match="generate_until"):
        score([sample(**logged)])


@pytest.mark.parametrize(
    ("folders", "arguments", "is_one_model"),
    [
        ("ab", None, False),
        ("aa", ("pretrained=a", "pretrained=b"), False),
        ("aa", ("pretrained=a,revision=1", "pretrained=a,revision=2"), False),
        ("aa", None, True),
        ("ab", ("pretrained=a", "pretrained=a"), True),
    ],
)
def test_a_run_is_of_one_models_logs(tmp_path, folders, arguments, is_one_model):
    for day, name in enumerate(folders):
        (folder := tmp_path / "logs" / name).mkdir(parents=True, exist_ok=True)
        (folder / f"samples_task_2026-03-0{day}.jsonl").write_text(json.dumps(sample(day)))
        if arguments:
            results = {"config": {"model": "hf", "model_args": arguments[day]}}
            (folder / f"results_2026-03-0{day}.json").write_text(json.dumps(results))
    with nullcontext() if is_one_model else pytest.raises(NumeracyError, match="different models"):
        run = score_file([tmp_path / "logs"], None, None, None, Store(tmp_path / "runs"))
        assert len(run.rows()) == 2


def test_an_output_that_a_spreadsheet_made_a_date_is_no_wrong_answer(tmp_path):
    rows = pd.DataFrame({"id": ["builtin-001"], "view": "Original", "output": date(2026, 3, 4)})
    rows.to_excel(tmp_path / "o.xlsx", index=False)
    with pytest.raises(NumeracyError, match="Cell C2 is a date"):
        score_file([tmp_path / "o.xlsx"], None, None, None, Store(tmp_path / "runs"))


@pytest.mark.parametrize("columns", [("id", "view", "output"), (*FIELDS, "output")])
@pytest.mark.parametrize("kind", ["jsonl", "csv"])
def test_a_file_that_is_too_long_for_memory_gives_the_same_run_and_report(
    tmp_path, monkeypatch, columns, kind
):
    items = items_of(open_set("builtin"), dict.fromkeys(VIEWS, 9))
    said = [it.gold if i % 3 else f"Café\n{it.question}" for i, it in enumerate(items)]
    table = pd.DataFrame(map(as_row, items)).assign(output=said)[list(columns)]
    text = table.to_json(orient="records", lines=True) if kind == "jsonl" else table.to_csv()
    (file := tmp_path / "outputs").write_text(text, encoding="utf-8-sig", newline="\r\n")

    def outcome(store):
        run = score_file([file], None, None, None, Store(tmp_path / store))
        done = with_report(run, None)
        printed = str(done).replace(str(tmp_path / store), "")
        return run.folder.name, run.rows(), printed, done.report.read_bytes()

    whole = outcome("whole")
    monkeypatch.setattr("numeracy.data.tables._READ_AT_ONCE", 1000)
    monkeypatch.setattr("numeracy.data.spilling.MOST_IN_MEMORY", 20)
    monkeypatch.setattr("numeracy.runs.store._PART_ROWS", 50)
    monkeypatch.setattr("numeracy.data.tables.read_bytes", lambda _: pytest.fail("read at once"))
    assert outcome("in parts") == whole
    last = text.count("\n") + 1
    for ending, cause in [(b"\xe9\n", "not UTF-8"), (b'{"id": "\n', "")]:
        file.write_bytes(text.encode() + ending)
        with pytest.raises(NumeracyError, match=f"line {last}: .*{cause}"):
            outcome("bad")


@given(st.lists(st.tuples(st.text(max_size=2), st.integers())))
def test_a_dict_that_has_spilled_is_as_any_other(pairs):
    with patch("numeracy.data.spilling.MOST_IN_MEMORY", 3):
        ours, plain = SpillingDict(), dict(pairs)
        for key, value in pairs:
            ours[key] = value
    assert (list(ours.items()), len(ours), ours.get("absent")) == (
        [*plain.items()],
        len(plain),
        None,
    )
    members = (json.dumps({key: value})[1:-1] for key, value in ours.pairs(by_key=True))
    whole = json.dumps(plain, sort_keys=True).encode()
    assert checksum_of_json(members, "{}") == hashlib.sha256(whole).hexdigest()
