import json

import pytest

from numeracy import NumeracyError
from numeracy.data import records
from numeracy.data.problems import Problem, Unusable, read_problems
from numeracy.data.records import RecordFile
from numeracy.fermat.sets import open_set
from numeracy.numbers.equations import show

QUESTION = "Zoë has 2.5 kg, and buys 3 more."
ROW = {"id": "007", "question": QUESTION, "equation": "2.5+3", "answer": 5.5}
HEADER = "id,question,equation,answer\n"


@pytest.fixture
def read(tmp_path):
    def call(content):
        file = tmp_path / "problems"
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_problems(RecordFile.open(file))

    return call


@pytest.mark.parametrize(
    ("content", "line"),
    [
        (f'{HEADER}007,"{QUESTION}",2.5+3,5.5', 2),
        (f'\ufeffID, Question ,EQUATION\r\n\r\n,,\r\n007, "{QUESTION}", x = 2.5 + 3\r\n', 4),
        (f"My problems;;\nsep=;\nid;question;equation;answer;\n007;{QUESTION};2.5+3;5,5;\n", 4),
        (f"notes\tequation\tid\tquestion\n\t2.5+3=5.5\t007\t{QUESTION}\n", 2),
        (f'{HEADER}007,"{QUESTION}",=2.5+3,$5.50\n{HEADER}', 2),
        (f"\n{json.dumps(ROW | {'tags': [{'a': 1}]})}\n\n", 2),
        (json.dumps([ROW | {"answer": float("nan")}], indent=1), 2),
        (json.dumps({"name": "mine", "problems": [ROW]}, indent=1), 4),
    ],
)
def test_a_file_as_people_save_it(read, content, line):
    (problem,) = read(content)
    assert problem[:3] == ("007", line, QUESTION)
    assert show(problem.equation) == "2.5+3"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (f'{HEADER}a,"two\nlines 1",1\nb,q,9**9**9\n', r"line 4: .*unexpected '\*\*'"),
        (f"{HEADER}a,q,__import__('os')\n", "line 2: .*unexpected"),
        (f"{HEADER}a,q,{'(' * 100}1{')' * 100}\n", "line 2: .*nested"),
        (f"{HEADER}a,q,1/(2-2)\n", "line 2: .*divides by zero"),
        (f"{HEADER}a,q,2+2,5\n", r"line 2: The answer is '5', but 2\+2 is 4"),
        (f"{HEADER}a,q,10/3,3\n", "line 2: The answer"),
        (f"{HEADER}a,q,1\na,r,2\n", "line 3: The id 'a' is already on line 2"),
        (f"{HEADER}a,,1\nb,q,\n", "(?s)line 2: The question is missing.*line 3: The equation"),
        (f"{HEADER}a,one, two,1,1\n", "line 2: It has more cells"),
        (f'{HEADER}a,"open,1\nb,q,2\n', "line 2: A quotation mark"),
        (f"{HEADER}a,{'q' * 5001},1\n", "line 2: .*5,000 characters"),
        ("question;equation\nq;2,125+1,250\n", "line 2: .*decimal comma"),
        ("question\tequation\nq\t2,5*4\n", "line 2: .*decimal comma"),
        (f"{HEADER}a,q,14+9,24 plums\n", "line 2: The answer is '24 plums'"),
        ("question,Question,equation\nq,r,1\n", "two columns"),
        ("text,sum\nq,1\n", "header with the columns question, equation"),
        (HEADER, "holds no rows"),
        (f"{HEADER}a,Zoë,1".encode("latin-1"), "line 2: this is not UTF-8"),
        (f'{json.dumps(ROW)}\n{{"question": }}\n', "line 2: This is not valid JSON"),
        (json.dumps([ROW])[:-1], "never closed"),
        (json.dumps([ROW]) * 2, "More data follows"),
        ('{"question": "\\ud800", "equation": "1"}', "line 1: .*Unicode"),
        ('{"question": ["q"], "equation": "1"}', "line 1: The question must be text"),
        ("[" * 100_000, "nested too deeply"),
    ],
    ids=lambda value: str(value)[-25:],
)
def test_a_bad_row_is_named_by_its_line(read, content, message):
    with pytest.raises(NumeracyError, match=message):
        read(content)


def test_a_file_over_the_limit_is_refused(tmp_path):
    with (file := tmp_path / "problems.csv").open("wb") as stream:
        stream.truncate(records.MOST_BYTES + 1)
    with pytest.raises(NumeracyError, match="over the limit of 100 MB"):
        RecordFile.open(file)


@pytest.mark.parametrize(
    "content",
    [
        "question,equation,answer\nq,14+9,23 plums",
        "body,question,equation\nb,q,14+9=23",
        "question,equation\nq,14+9=x",
        "question,equation\nq,23 = 14+9",
    ],
)
def test_an_answer_may_have_a_unit_and_an_equation_two_sides(read, content):
    (problem,) = read(content)
    assert show(problem.equation) == "14+9"


def test_rounded_answers_are_accepted(read):
    assert len(read(f"{HEADER}a,q,10/3,3.33\nb,q,0.1+0.2,0.30000000000000004\n")) == 2


@pytest.mark.parametrize(
    ("solution", "equation", "doubted"),
    [
        ("<<6*5=30>>30, so <<30-4=26>>26\n#### 26", "6*5-4", False),
        ("<<6*5=30>>30 and <<6+4=10>>10\n#### 10", "6+4", True),
        ("<<20/4=5>>5, so <<5*6=30>>30\n#### 30", "20/4*6", True),
    ],
)
def test_calculator_steps_become_one_equation(read, solution, equation, doubted):
    (problem,) = read(json.dumps({"question": "Take 6, 5, 4 and 20.", "answer": solution}))
    assert (show(problem.equation), bool(problem.doubt)) == (equation, doubted)


def test_a_solution_with_no_steps_is_counted_and_stops_nothing(read):
    (problem,) = read(json.dumps({"question": "Take 6.", "answer": "It is 6.\n#### 6"}))
    assert isinstance(problem, Unusable)


@pytest.mark.parametrize(
    ("name", "size", "usable", "first"),
    [
        ("svamp", 1000, 999, "76-25"),
        ("mawps", 1920, 1900, None),
        ("gsm8k", 1319, 1150, "(16-3-4)*2"),
    ],
)
def test_the_published_sets_are_read(data, name, size, usable, first):
    problems = open_set(name).problems
    read = [problem for problem in problems if isinstance(problem, Problem)]
    assert len({problem.id for problem in problems}) == size
    assert len(read) >= usable
    assert not any("number0" in problem.question for problem in read)
    assert first in (None, show(read[0].equation))
