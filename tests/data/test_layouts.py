"""Problems in workbooks and Parquet, with no equations, and in their publishers' layouts."""

import json
import os
from collections import Counter
from datetime import date
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

from numeracy import NumeracyError
from numeracy.data.problems import Problem
from numeracy.data.templates import read_templates
from numeracy.fermat.sets import EVERYTHING, items_of, open_set

HEADER, ROW = (
    ["ID", "Question", "Equation", "Answer"],
    [7, "Add 0.1 and 0.2.", "0.1+0.2", 0.1 + 0.2],
)


@pytest.fixture
def items(tmp_path):
    def call(content, *other_sheets):
        file = tmp_path / "problems"
        if isinstance(content, pd.DataFrame):
            content.to_parquet(file)
        elif isinstance(content, list):
            book = openpyxl.Workbook()
            for rows in (*other_sheets, content):
                sheet = book.create_sheet()
                for row in rows:
                    sheet.append(row)
            book.save(file)
        else:
            file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return items_of(open_set(file), EVERYTHING)

    return call


@pytest.mark.parametrize(
    "content",
    [
        [HEADER, ROW],
        [["My problems"], [], [None, *HEADER], [], [None, 7.0, ROW[1], "=0.1+0.2"]],
        pd.DataFrame([ROW], columns=HEADER),
        pd.DataFrame([ROW], columns=["id", "problem", "formula", "gold"]).astype(
            {"gold": "float32"}
        ),
        "id;Questions;Equations\n7;Add 0.1 and 0.2.;0.1+0.2",
    ],
)
def test_any_kind_of_file_reads_like_a_plain_one(items, content):
    plain = items("id,question,equation\n7,Add 0.1 and 0.2.,0.1+0.2")
    assert items(content, [["Notes", "on these"]]) == plain


@pytest.mark.parametrize(
    ("content", "others", "message"),
    [
        ([HEADER, [], [1, "Take 5 from 12.", date(2026, 12, 5)]], [], "line 3: .*a date"),
        ([HEADER, [1, "Add.", "2,5+1"]], [], "line 2: .*decimal comma"),
        ([HEADER, ROW], [[HEADER, ROW]], "each have a header"),
        ([["text", "sum"]], [], "no sheet has a header"),
        (b"PK\x03\x04 cut short", [], "cannot be read as an xlsx"),
        (b"PAR1 cut short", [], "cannot be read as Parquet"),
        ("question;answer\nHalve 7.;3,5", [], "line 2: .*decimal comma"),
        ("question,answer\nHalve 7.,#DIV/0!", [], "line 2: .*one number"),
        ("question,answer\nHalve 7.,3 or 4", [], "line 2: .*one number"),
    ],
)
def test_a_doubtful_file_is_refused_with_the_cause(items, content, others, message):
    with pytest.raises(NumeracyError, match=message):
        items(content, *others)


def test_questions_and_answers_alone_give_the_views_that_need_no_equation(items):
    made = items("question,answer\nThe 2nd pen costs $4. What do 12 cost?,$48\nHalve six.,3")
    assert [(item.view, item.question, item.gold) for item in made] == [
        ("Original", "The 2nd pen costs $4. What do 12 cost?", "48"),
        ("Fixed 1dp", "The 2nd pen costs $4.0. What do 12.0 cost?", "48"),
        ("Fixed 2dp", "The 2nd pen costs $4.00. What do 12.00 cost?", "48"),
        ("Worded", "The 2nd pen costs four dollars. What do twelve cost?", "48"),
        ("Original", "Halve six.", "3"),
    ]


def test_a_row_with_our_columns_may_use_the_other_names_for_anything(items):
    assert items("question,equation,target,input\nAdd 2 and 3.,2+3,grade 4,x")[0].gold == "5"


def test_an_equation_that_is_not_solved_for_its_unknown_leaves_the_answer(items):
    row = {"sQuestion": "Of 70, 27 are left.", "lEquations": ["70-x=27"], "lSolutions": ["43"]}
    assert Counter(item.gold for item in items(json.dumps([row]))) == {"43": 4}


def test_templates_may_be_in_a_workbook(tmp_path):
    rows = pd.DataFrame({"Template": ["Add num1 and num2."], "Equation": ["num1+num2"]})
    rows.to_excel(tmp_path / "t.xlsx")
    assert [each.text for each in read_templates(tmp_path / "t.xlsx")] == ["Add num1 and num2."]


@pytest.mark.parametrize(
    ("name", "field", "with_equations"),
    [
        ("MultiArith.json", "lSolutions", 600),
        ("asdiv.jsonl", "answer", 175),
        ("gsmhard.jsonl", "target", 0),
    ],
)
def test_a_published_layout_gives_its_own_answers(name, field, with_equations, lacking):
    if not (file := Path(os.environ.get("NUMERACY_DATA", ""), "layouts", name)).exists():
        lacking(f"no {file}")
    rows = pd.read_json(file, lines=name.endswith("l"), dtype=False, precise_float=True)
    stated = [str(answer).strip("[]").split()[0].rstrip("stndrh") for answer in rows[field]]
    problems = open_set(file)
    originals = items_of(problems, {"Original": None})
    assert sum(isinstance(p, Problem) for p in problems.problems) == with_equations
    assert len(originals) >= 0.9 * len(rows)
    assert all(float(item.gold) == float(stated[int(item.id[1:]) - 1]) for item in originals)
    assert "body" not in rows or originals[0].question.startswith(rows["body"][0])
