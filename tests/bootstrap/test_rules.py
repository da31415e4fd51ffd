import json
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from numeracy.bootstrap.candidates import bootstrap
from numeracy.bootstrap.masking import Masked, maskings
from numeracy.bootstrap.originals import Original
from numeracy.bootstrap.statements import split_question, statement
from numeracy.data.problems import Problem
from numeracy.numbers.equations import linear_form, parse, solve

FORMULAS = st.recursive(
    st.just("x") | st.integers(0, 6).map(Fraction),
    lambda parts: st.tuples(st.sampled_from("+-*/"), parts, parts),
    max_leaves=6,
)


@given(FORMULAS, st.integers(1, 9).map(Fraction))
def test_a_linear_form_has_the_one_solution(formula, x):
    result = solve(formula, {"x": x})
    if result is not None and (linear := linear_form(formula, result)):
        assert linear.rest / linear.slope == x
        others = (Fraction(n, 2) for n in range(-20, 21))
        assert [other for other in others if solve(formula, {"x": other}) == result] == [x]


def masked(question, equation):
    found = maskings(Original.of(Problem("p", 1, question, parse(equation))))
    return {m.value: m.question if isinstance(m, Masked) else m.reason for m in found}


@pytest.mark.parametrize(
    ("question", "equation", "value", "expected"),
    [
        ("It costs $5.50 for 5. Total?", "5.5*5", 5, "It costs $5.50 for x. Total?"),
        ("It costs $1,200.50 for 5. Total?", "1200.5*5", 1200.5, "It costs $x for 5. Total?"),
        ("Add twenty-five to 17ft.", "25+17", 25, "Add x to 17ft."),
        ("Add twenty-five to 17ft.", "25+17", 17, "Add twenty-five to x ft."),
        ("Add 6 red and 6 blue.", "6+6", 6, "Add x red and x blue."),
        ("Brand X has 3 and 8.", "3+8", 3, "Brand X has y and 8."),
        ("Take 20% of 80.", "80*0.2", 20, "Take x% of 80."),
        ("Take 20% off 90.", "90*0.8", 20, "it is a percentage"),
        ("Al, 9, has 3 and 8.", "3+8", 9, "the answer does not depend"),
        ("On the 3rd, add 7 and 8.", "7+8", 3, "it is an ordinal"),
        ("Take 3/4 of 8.", "8*3/4", 0.75, "it is an ordinal"),
        ("Of 6 cats and 6 dogs, 5 dogs go.", "6-5", 6, "it is shown more often"),
        ("Take 6 rows of 6.", "6*6", 6, "the answer does not determine"),
        ("Take 7 bags of 0.", "7*0", 7, "the answer does not determine"),
    ],
)
def test_a_number_is_masked_whole_or_refused_with_the_cause(question, equation, value, expected):
    assert masked(question, equation)[value].startswith(expected)


@pytest.mark.parametrize(
    ("asked", "said"),
    [
        ("How much does he pay?", "He pays 4."),
        ("How many figs did Al eat in May?", "Al ate 4 figs in May."),
        ("If Al has x, how many more does Bo carry?", "If Al has x, Bo carries 4 more."),
        ("How many days will it take him to finish?", "It will take him 4 days to finish."),
        ("How many pens does she need to buy?", "She needs to buy 4 pens."),
        ("How many cats are left?", "There are 4 cats left."),
        ("What is the total cost?", "The total cost is 4."),
        ("How old is Bo now?", "Bo is 4 years old now."),
        ("How many figs did he give Tom?", None),
        ("How many figs did he give each child?", None),
        ("How many figs did he win with?", None),
        ("How many figs did Al toss in each pack?", None),
        ("How many figs did Al toss on his morning run?", None),
        ("Find the total.", None),
    ],
)
def test_a_question_becomes_a_statement_or_is_refused(asked, said):
    assert split_question(f"Mr. Li has $2.50. {asked}") == ("Mr. Li has $2.50. ", asked)
    assert statement(asked, "4") == said


def test_the_talks_example_gives_metamaths_fields_and_no_duplicate(run, bare, tmp_path):
    question = "He buys 5 packs of 4 pounds at $5.50 a pound. How much does he pay?"
    (tmp_path / "p.csv").write_text("Question;Equation\n" + f"{question};5*4*5.5\n" * 2)
    arguments = ("bootstrap", "p.csv", "--kinds", "SV, fobar", "--out", "o.jsonl")
    done = run("numeracy", *arguments, cwd=tmp_path, **bare)
    assert "fobar: kept 3 of 6 candidates (50.0%)\n  3: a duplicate" in done.stdout
    rows = list(map(json.loads, (tmp_path / "o.jsonl").read_text().splitlines()))
    assert [(r["type"], r["answer"]) for r in rows] == [
        (kind, x) for kind in ("SV", "FOBAR") for x in ("5", "4", "5.5")
    ]
    assert rows[0] == {
        "type": "SV",
        "query": "He buys x packs of 4 pounds at $5.50 a pound. He pays 110. "
        "What is the value of x?",
        "original_question": question,
        "response": "With x for the unknown, the question gives x*4*5.5 = 110.\n"
        "Collecting terms gives 22*x = 110.\nSo x = 5.\nThe answer is: 5",
        "answer": "5",
        "generator": "rule",
        "id": "p1",
    }
    assert sorted(file.name for file in tmp_path.iterdir()) == [
        ".numeracy-files.json",
        "o.jsonl",
        "p.csv",
    ]


OPTIONS = {"model": None, "base_url": None, "samples": 1, "max_tokens": 9, "limit": None, "seed": 0}


def test_on_gsm8k_every_answer_solves_its_rows_equation(data, tmp_path):
    bootstrap("gsm8k-train", tmp_path / "o.jsonl", kinds="fobar", **OPTIONS | {"limit": 400})
    rows = list(map(json.loads, (tmp_path / "o.jsonl").read_text().splitlines()))
    assert len(rows) > 400
    for row in rows:
        formula, result = row["response"].split(".\n")[0].split(" gives ")[1].split(" = ")
        letter = row["query"][-2]
        assert solve(formula, {letter: Fraction(row["answer"])}) == Fraction(result)
        assert f" is {result}, what" in row["query"]
        assert row["type"] == "GSM_FOBAR"


@pytest.mark.parametrize(
    ("problems", "options", "message"),
    [
        ("builtin", {"kinds": "fobr"}, "Did you mean 'fobar'"),
        ("builtin", {"samples": 0}, "number of samples"),
        ("builtin", {"base_url": "http://127.0.0.1:1"}, "needs --model"),
        ("builtin", {"base_url": "localhost", "model": "m"}, "must start with http"),
        ("fermat", {}, "for testing"),
        ("nowhere.csv", {}, "neither a file"),
    ],
)
def test_wrong_input_is_refused_and_the_old_output_stays(tmp_path, problems, options, message):
    (out := tmp_path / "o.jsonl").write_text("old")
    with pytest.raises(ValueError, match=message):
        bootstrap(problems, out, **{"kinds": "fobar"} | OPTIONS | options)
    assert out.read_text() == "old"
