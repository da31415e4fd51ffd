"""Problems in workbooks and Parquet, with no equations, and in their publishers' layouts."""

import json
import os
import re
import zipfile
from collections import Counter
from contextlib import nullcontext
from datetime import date
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

from numeracy import NumeracyError
from numeracy.data.problems import Problem
from numeracy.data.templates import read_templates
from numeracy.fermat.export import ViewsExport
from numeracy.fermat.sets import EVERYTHING, items_of, open_set

HEADER, ROW = (
    ["ID", "Question", "Equation", "Answer"],
    [7, "Add 0.1 and 0.2.", "0.1+0.2", 0.1 + 0.2],
)
ASKED = ["Question", "Answer"]
ACCOUNTING = '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)'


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
                    sheet.append([cell[0] if type(cell) is tuple else cell for cell in row])
                    for column, cell in enumerate(row, 1):  # a pair is a value and its format
                        if type(cell) is tuple:
                            sheet.cell(sheet.max_row, column).number_format = cell[1]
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
        pd.DataFrame([[b"7", ROW[1].encode(), b"0.1+0.2", b"\xff"]], columns=[*HEADER[:3], "scan"]),
        [[*HEADER, "Set on", "Marks"], [*ROW, date(2026, 12, 5), "=SUM(A1:A2)"]],
        "problem,id,question,equation\n1a,7,Add 0.1 and 0.2.,0.1+0.2",
        "id;Questions;Equations\n7;Add 0.1 and 0.2.;0.1+0.2",
    ],
)
def test_any_kind_of_file_reads_like_a_plain_one(items, content):
    plain = items("id,question,equation\n7,Add 0.1 and 0.2.,0.1+0.2")
    assert items(content, [["Notes"], ["These are mine."]]) == plain


@pytest.mark.parametrize(
    ("content", "others", "message"),
    [
        ([HEADER, [], [1, "Take 5 from 12.", date(2026, 12, 5)]], [], "line 3: .*a date"),
        ([HEADER, [1, "Add.", "2,5+1"]], [], "line 2: .*decimal comma"),
        ([HEADER, ROW], [[HEADER, ROW]], "each have a header"),
        ([HEADER, ROW], [[[], ROW]], r"the sheet Sheet1 has a table \(row 2\)"),
        ([ASKED, ["Halve 7.", "=7/2"]], [], "Cell B2 has a formula that was never calculated"),
        ([ASKED, ['="Halve "&7', 3.5]], [], "Cell A2 has a formula"),
        ([ASKED, ["#REF!", 3.5]], [], "Cell A2 shows the error #REF!"),
        *(
            ([ASKED, ["How much?", (1234567.333, form)]], [], "Cell B2 holds 1234567.333")
            for form in ('0.0,,"M"', "0.00E+00", "# ?/?", ";;;", "[>9]0;0.0", '0"0"', "-0")
        ),
        (pd.DataFrame([[b"\xff", 1]], columns=ASKED), [], "line 1: The question holds bytes"),
        ("Question,Problem,Answer\n1,Halve 8.,4", [], "line 2: .*ambiguous.*question or problem"),
        ("Question,Problem,Equation\nHow many?,Halve 8.,8/2", [], "line 2: .*ambiguous"),
        ("problem,target,gold\nHalve 8.,4,5", [], "line 2: .*ambiguous.*target or gold"),
        ("question,answer\nHalve 8.,4\nTotal,4", [], "line 3: .*only a label"),
        ("Question,Text,Answer\nQ1,Halve 8.,4", [], "line 2: .*only a label"),
        *(
            (f"question,answer\nHow much?,{answer}", [], "line 2: .*one number")
            for answer in ("(12.50)", "12.50-", "12.50 CR", "04-Mar", "4 March", "1.2M", "<5", "5²")
        ),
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


@pytest.mark.parametrize(
    ("cell", "gold"),
    [
        ((0.25, "0%"), "25"),
        ((0.2567, "0.0%"), "25.7"),
        ((25, '0"%"'), "25"),
        ((21.48925, '"$"#,##0.00'), "21.49"),
        ((1021.48925, "#,##0.00\\ [$€-407]"), "1021.49"),
        ((1.005, "0.00"), "1.01"),
        ((2.5, "0"), "3"),
        ((-12.504, ACCOUNTING), "-12.5"),
        ((0, ACCOUNTING), "0"),
        ((21.48925, openpyxl.styles.numbers.BUILTIN_FORMATS[44]), "21.49"),
        ((-12.5, "0.0;[Red]0"), "-13"),
        ((5, '0" thousand"'), "5000"),
        ((5.25, 'General" kg"'), "5.25"),
        ((4 / 3, "# ?/?"), "4/3"),
        ("-$1,200.50", "-1200.5"),
        ("4 marbles", "4"),
        ("1 1/2 km/h", "1.5"),
    ],
)
def test_a_cell_means_what_it_shows(items, cell, gold):
    assert items([ASKED, ["How much?", cell]])[0].gold == gold


@pytest.mark.parametrize(("stored", "gold"), [(b"3.5", "3.5"), (b"0", None)])
def test_a_formula_has_its_stored_value_unless_that_is_a_placeholder(items, tmp_path, stored, gold):
    """XlsxWriter stores 0 for every formula, and asks whoever opens the file to calculate them."""
    pd.DataFrame([["Halve 7.", "=7/2"]], columns=ASKED).to_excel(tmp_path / "a", engine="openpyxl")
    with zipfile.ZipFile(tmp_path / "a") as old, zipfile.ZipFile(tmp_path / "b", "w") as new:
        for name in old.namelist():
            new.writestr(name, re.sub(rb"<v ?/>|<v></v>", b"<v>%s</v>" % stored, old.read(name)))
    with nullcontext() if gold else pytest.raises(NumeracyError, match="Cell C2 has a formula"):
        assert items((tmp_path / "b").read_bytes())[0].gold == gold


@pytest.mark.parametrize(
    "rows",
    [
        [
            {"sQuestion": "Add 4 and 3.", "lEquations": ["x=4+3"], "lSolutions": [7]},
            {"sQuestion": "How many 4s are in 18?", "lEquations": ["x=18/4"], "lSolutions": [4.0]},
        ],
        [
            {"question": "Add 4 and 3.", "answer": "7", "perturbation_type": "digit expansion"},
            {"question": "Add 3.", "answer": "None", "perturbation_type": "critical thinking"},
        ],
    ],
    ids=["SingleEq", "GSM-Plus"],
)
def test_a_faulty_row_of_a_published_layout_is_skipped_and_counted(tmp_path, rows):
    (tmp_path / "set.json").write_text(json.dumps(rows))
    export = ViewsExport.of(str(tmp_path / "set.json"), 0, ["Original"], None)
    assert [item.gold for item in export.items()] == ["7"]
    assert re.search(r"(?s)Skipped 1 item.*id 'p2'", export.summary(tmp_path))


def test_the_instances_of_a_gsm_symbolic_template_are_different_problems(items):
    rows = [
        {"id": 0, "instance": n, "question": f"Add {n} and 9.", "answer": f"So\n#### {n + 9}"}
        for n in (0, 2)
    ]
    assert {(it.id, it.gold) for it in items(json.dumps(rows))} == {("0-0", "9"), ("0-2", "11")}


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
    stated = [re.findall(r"-?\d[\d.e+-]*", str(answer)) for answer in rows[field]]
    problems = open_set(file)
    originals = items_of(problems, {"Original": None})
    assert sum(isinstance(p, Problem) for p in problems.problems) == with_equations
    assert len(originals) >= 0.9 * len(rows)
    assert all(float(item.gold) == float(stated[int(item.id[1:]) - 1][0]) for item in originals)
    assert "body" not in rows or originals[0].question.startswith(rows["body"][0])
