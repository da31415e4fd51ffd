"""Which number of an output is its answer. All outputs here are model-written examples."""

import json
import os
from decimal import Decimal
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from num2words import num2words

from numeracy import is_correct
from numeracy.numbers.reading import parse_number
from numeracy.scoring import markup
from numeracy.scoring.scorers import answer_of

BAKER = "A baker makes 24 rolls an hour for 4 hours. How many is that?"


def answer(output, question=None, truncated=False):
    found = answer_of(output, question, truncated)
    return found and found.value


def value(text):
    return text and parse_number(text).value


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        (r"\boxed{31\,400}", "31400"),
        (r"\boxed{31,\!400}", "31400"),
        (r"$$31\;400$$", "31400"),
        (r"\(31~400\)", "31400"),
        ("1{,}200", "1200"),
        (r"\boxed{\tfrac58}", "5/8"),
        (r"It is $\frac{7.5}{2.5}$.", "3"),
        (r"-\frac{3}{8}", "-3/8"),
        (r"\boxed{\frac{-3}{8}}", "-3/8"),
        (r"2\frac{1}{2}", "2.5"),
        (r"\boxed{2 \dfrac{1}{4}}", "2.25"),
        (r"\boxed{3 / 8}", "3/8"),
        (r"\boxed{\mathbf{72}\,\mathrm{m}^{3}}", "72"),
        (r"\boxed{\text{72 boxes of 3}}", "72"),
        (r"\boxed{x = 72}", "72"),
        (r"\boxed{45^\circ}", "45"),
        (r"So 20% of it is \(\$7.50\)", "7.5"),
        ("The floor is 30 m\u00b2.", "30"),
        ("It moves at 9 m s\u207b\u00b9", "9"),
        ("The floor is 30 ft2", "30"),
        ("He is at -\u20ac40.", "-40"),
        ("The answer is - 6.", "-6"),
        ("Answer:\n- 6 pens", "6"),
        ("So x = - 6", "-6"),
        ("It is *negative* 6", "-6"),
        (r"2.5 \cdot 10^{-3}", "0.0025"),
        ("2.5 x 10^3 cells", "2500"),
        ("10\u2076", "1000000"),
        (r"\boxed{1.5 \text{ billion}}", "1500000000"),
        ("It costs $2.5M.", "2500000"),
        ("It pays 40k a year.", "40000"),
        ("It is 3 lakh.", "300000"),
        (r"0.1\overline{6}", "1/6"),
        (r"0.\bar{3}", "1/3"),
        ("\uff11\uff12\uff0c\uff15\uff10\uff10", "12500"),
        ("\u0661\u0662\u066b\u0665", "12.5"),
        ("CHF 12'500", "12500"),
        ("It costs Rs500.", "500"),
        ("3*4", "4"),
        ("3x4", "4"),
        ("She drinks 8 cups of H2O.", "8"),
        ("There were 8 cases of COVID-19.", "8"),
        ("He sold 8 on the 3rd day.", "8"),
        ("On the 3rd.", "3"),
        ("It is 8. One way to check is to count.", "8"),
        ("They have 8 between the two of them.", "8"),
        ("She had 5 and ate 4. She has one left.", "1"),
        ("One.", "1"),
        ("It is 8. Shall I try it with 12?", "8"),
        ("The answer is 8 since 5 + 3 makes 8, not 9.", "8"),
        ("The answer is 5 + 3 = 8. That took 2 steps.", "8"),
        ("The answer is 5. No, wait. The answer is 8, from 2 piles.", "8"),
        ("The final answer is **8** (5 and 3).", "8"),
        ("**Final Answer**\n\n8\n\nIt took 2 steps.", "8"),
        ("The answer is:\n\\[\n8\n\\]\nfor 2 piles.", "8"),
        ("Answer: First, 5 + 1 = 6.\nThen 6 + 2 = 8.", "8"),
        ("Answer: She has 8.\n\nExplanation: 8 - 3 = 5", "8"),
        ("Answer:\n1. Add 5 and 1.\n2. Add 2, to get 8.", "8"),
        ("#### 1. Add the piles\nThat gives 8.", "8"),
        ("#### Step 2\nThat gives 8.", "8"),
        ("It is 8. I hope the answer is clear.", "8"),
        ("I will put it in \\boxed{}. It is 8.", "8"),
        ("<answer>\n8\n</answer> 2 piles", "8"),
        ('```json\n{"final_answer": "1,250 pens", "steps": 2}\n```', "1250"),
        ("{'answer': 8, 'steps': 2}", "8"),
        ('{"answer": null, "steps": 2}', None),
        (r"\boxed{\text{none}} of the 8", None),
        (r"\boxed{5 + 3}", None),
        (r"\boxed{\sqrt{8}}", None),
        (r"\boxed{8\pi}", None),
        (r"\boxed{2^{8}}", None),
        (r"\today", None),
        ("Maybe \\boxed{5}.</think>It is 8.", "8"),
        ("It is 8. <think>Or the answer is 5", "8"),
        ("8<|im_end|>\n<|im_start|>user\nAnd 5?", "8"),
        ("8\n\n**Problem 2:** Al has 5.\nThe answer is 5.", "8"),
        ("8. Question: Al has 5 hats", "8"),
        ("It is 8.\nAl has 5 hats. How many has Bo?", "8"),
        ("Question: Add 5 and 3.\nAnswer: 8\n\nQuestion: Add 1 and 2.\nAnswer: 3", "8"),
    ],
)
def test_the_answer_is_the_one_that_a_person_would_take(output, expected):
    assert answer(output) == value(expected)


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("The baker makes 96 rolls in 4 hours.", "96"),
        ("The baker makes 96 rolls in four hours, at 24 an hour. Enjoy!", "96"),
        ("24 * 4 = 96. He bakes for 4 hours.", "4"),
        ("96 / 24 = 4", "4"),
        ("The answer is 4, not 96.", "4"),
        ("Answer: In 4 hours he makes 96 rolls.", "96"),
        ("Given: 24 an hour, 4 hours.\nQuestion: how many?\nHe makes 96.", "96"),
        ("4\nQuestion: Al has 7 hats. How many?\n7", "4"),
    ],
)
def test_a_repeat_of_the_question_gives_way(output, expected):
    assert answer(output, BAKER) == value(expected)


THINKING = [
    ("<think>", "</think>"),
    ("[THINK]", "[/THINK]"),
    ("<seed:think>", "</seed:think>"),
    ("\u25c1think\u25b7", "\u25c1/think\u25b7"),
    ("<|begin_of_thought|>", "<|end_of_thought|>"),
    ("<|START_THINKING|>", "<|END_THINKING|>"),
    ("<scratchpad>", "</scratchpad>"),
    ("<|channel>thought\n", "<channel|>"),
    ("<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"),
    ("analysis", "assistantfinal"),
    ("Thinking...\n", "\n...done thinking.\n\n"),
    ("Here is my thought process:\n", "\nHere is my response:\n"),
]


@pytest.mark.parametrize(("opening", "closing"), THINKING)
def test_thinking_is_dropped_whichever_of_its_ends_are_there(opening, closing):
    thought = r"Maybe \boxed{72}. No."
    assert answer(f"{opening}{thought}{closing}96") == 96
    assert answer(f"{thought}{closing}96") == 96
    assert answer(f"{opening}{thought}{closing}") is None
    assert answer(f"{opening}{thought}") is None


@pytest.mark.parametrize(
    "marker",
    [r"\boxed{96}", "#### 96", "<answer>96</answer>", '{"answer": 96}', "**Final Answer:** 96"],
)
@pytest.mark.parametrize(
    "around",
    [
        "@\n\nWith a break, the answer is 72.",
        "@\nAnswer: 72, if he rests",
        "Q1: 48 rolls\nQ2: 48 rolls\n@",
        "Oven: 50 rolls\nHuman: makes the other 46\n@",
        "@\n\nProblem 2: Add 70 and 2.\n\\boxed{72}",
    ],
)
def test_a_hard_marker_outranks_prose_and_outlasts_list_labels(marker, around):
    assert answer(around.replace("@", marker), BAKER) == 96


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        # Markers and labels
        ("The answer is 96. With a break, the answer would be 72.", "96"),
        ("Q1: $48\nQ2: $48\nThat is $96.", "96"),
        ("96\n\nQ: 3 cats have how many legs?\n\\boxed{12}", "96"),
        ("96\nQuestion: 3 cats sit on a wall and", "96"),
        ("Points per answer: 3\nHe scores 96.", "96"),
        ("Answer: 4 hours give 96 rolls.", "96"),
        ("Answer: 96 rolls on 8 trays", "96"),
        ("Answer: 12 rolls/tray * 8 trays = 96 rolls", "96"),
        ("Answer: 90 (white) + 6 (brown) = 96", "96"),
        ("Answer: He makes 96. He began at 5.", "96"),
        ("Answer: He makes 48 by noon. After lunch he has 96.", "96"),
        ("Here are the steps and the final answer:\nTake 2 shifts.\n2 * 48 = 96", "96"),
        ("## Final Answer\nThe number of rolls is:\n\\[\n96\n\\]\nThat took 2 steps.", "96"),
        # Bold
        ("He makes **96 rolls** on 8 trays.", "96"),
        ("It takes **4** hours to make 96.", "4"),
        ("It is -**1.5** million over 3 years.", "-1500000"),
        ("Of **100** rolls, **96** are good.", "96"),
        ("**Tray 8:** it makes 96", "96"),
        ("**48** + 48 = 96", "96"),
        # Asides
        ("He makes 96 rolls (48 + 48).", "96"),
        ("He makes 96. (48 + 48)", "96"),
        ("He bakes at a rate of (48 + 48 = 96).", "96"),
        ("It is 96, not 69 or 72.", "96"),
        ("The answer is not 69.", None),
        ("He makes 96.\n\n### Check\n- 96 / 2 = 48\n- 48 / 6 = 8", "96"),
        ("He makes 96.\n\n**Note:** with a break the answer is 72.", "96"),
        ("He makes 48.\nNote that there are 2 shifts.\nHe makes 96.", "96"),
        ("It is 69.\n\nLet me check: 48 + 48 = 96. So he makes 96.", "96"),
        ("Sure!\n\nNote that 48 + 48 = 96.", "96"),
        # Rivals
        ("He makes 96 or 72 rolls.", None),
        ("The answer is $96, or maybe $72.", None),
        (r"\boxed{96} or \boxed{72}", None),
        ("The answer is 2.55 or 2.56", None),
        ("The answer is 10/3 or 3.33", "10/3"),
        ("The answer is 0.25 or 25%.", "0.25"),
        ("The answer is 120 minutes or 2 hours.", "120"),
        ("That is $90 + $6 or $96", "96"),
        ("With 2 or 3 ovens he makes 96.", "96"),
        # One number in several parts, and none
        ("It is twelve dollars and five cents.", "12.05"),
        ("The answer is $12 and 75 cents.", "12.75"),
        ("Answer: 1,200 euros and 5 cents", "1200.05"),
        (r"\boxed{2,400/8}", "300"),
        ("It is 3000/1,500", "2"),
        ("That is a really hard one.", None),
        ("The answer is one.", "1"),
    ],
)
def test_each_rule_for_reading_a_reply(output, expected):
    assert answer(output, BAKER) == value(expected)


def test_the_question_is_optional_and_the_authors_scorer_ignores_it():
    output = "The baker makes 96 rolls in 4 hours."
    assert is_correct(output, "96", question=BAKER)
    assert not is_correct(output, "96")
    assert is_correct(output, "4", "fermat", BAKER, truncated=True)


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("He has a 28 kilogram trunk and a 4", None),
        ("So he has 4. Next we", None),
        ("The answer is 4", None),
        ("The answer is 4.", None),
        ("The answer is 4 mill", None),
        ("\\boxed{4", None),
        ('{"answer": 4,', None),
        ("The answer is 4. To see why, take 1", "4"),
        ("The answer is 4 hats in 1", "4"),
        ("\\boxed{4}", "4"),
        ("#### 4\n\nQuestion: Al has 1", "4"),
    ],
)
def test_a_cut_off_output_counts_only_a_finished_marked_answer(output, expected):
    assert answer(output, truncated=True) == value(expected)


@pytest.mark.parametrize(
    ("output", "gold", "right"),
    [
        ("0.00", "0.00125", False),
        ("0.00", "1/300", False),
        ("0.001", "0.00125", True),
        ("10/3", "3.333333", True),
        ("3.3333333333333335", "10/3", True),
        ("1.1000000000000001", "1.1", True),
        ("14.39", "14.399999999999999", False),
        ("0.300000001", "0.3", False),
    ],
)
def test_rounding_and_floating_point_noise(output, gold, right):
    assert is_correct(output, gold) is right


def test_a_terminals_colour_codes_are_no_numbers():
    assert answer("\x1b[32mIt is 3.75.\x1b[0m\x1b[?25h") == value("3.75")


@pytest.mark.parametrize("name", ["answers.jsonl", "cases.jsonl"])
def test_the_table_of_known_faults(name):
    """The table is not public, so this runs only beside a copy of the data that has it."""
    table = Path(os.environ.get("NUMERACY_DATA", ".")).parent / name
    if not table.exists():
        pytest.skip(f"{table} is missing")
    rows = [row for row in map(json.loads, table.read_bytes().splitlines()) if "output" in row]
    assert rows
    for row in rows:
        right = is_correct(row["output"], row["gold"], question=row.get("question"))
        assert right == row["right"], row


NUMBERS = st.builds(
    lambda digits, places: Decimal(digits).scaleb(-places),
    st.integers(-(10**9), 10**9),
    st.integers(0, 3),
)
GROUPINGS = st.sampled_from(["", ",", " ", "_", "{,}", "\\,", "\u202f"])
STYLES = st.sampled_from(["@", "**@**", "$@$", "\\(@\\)", "\\text{@}", "`@`", "@ cm^2", "@ pens"])
MARKERS = st.sampled_from(
    [
        "\\boxed{@}",
        "#### @",
        "<answer>@</answer>",
        "So the answer is @.",
        "**Answer:** @",
        '{"answer": "@"}',
    ]
)
BEFORE = st.sampled_from(
    ["", "<think>\\boxed{77}?</think>", "First, 70 + 7 = 77.\n", "Question: Add 70 and 7.\n"]
)
HARMLESS = ["", "\nThat was a hard one!", "\n\nQ: Add 70 and 7.\nThe answer is 77.", "<think>77"]


@given(NUMBERS, GROUPINGS, STYLES, MARKERS, BEFORE, st.sampled_from([*HARMLESS, "\nCheck: 70+7"]))
def test_a_marked_answer_stays_right_under_any_wrapping(number, gap, style, marker, before, after):
    output = before + marker.replace("@", style.replace("@", f"{number:,f}".replace(",", gap)))
    assert is_correct(output + after, f"{number:f}")
    assert not is_correct(output + after, f"{number + 1:f}")


@given(NUMBERS, GROUPINGS, STYLES, BEFORE, st.sampled_from(HARMLESS))
def test_a_last_number_stays_right_under_any_wrapping(number, gap, style, before, after):
    written = style.replace("@", f"{number:,f}".replace(",", gap))
    assert answer(f"{before}That leaves {written}.{after}") == number


@given(st.integers(0, 10**14), MARKERS)
def test_a_worded_answer_stays_right(number, marker):
    assert answer(marker.replace("@", num2words(number))) == number


@given(st.integers(10, 10**6), MARKERS, st.data())
def test_no_cut_makes_a_part_of_the_answer_right(number, marker, data):
    output = marker.replace("@", f"{number:,}.25")
    cut = output[: data.draw(st.integers(0, len(output)))]
    assert answer(cut, truncated=True) in (None, number + Decimal("0.25"))


PIECES = [*'012 .,-{}$%^_*\n\\"=?\x00\ud800', "\\frac", "\\boxed{", "\\overline", "\\sqrt", "one"]
PIECES += ["\\begin{array}", "\\end{x}", "\\text", "answer is", "Q:", "####", "\u2044", "<think>"]


@given(st.lists(st.sampled_from(PIECES), max_size=20).map("".join))
def test_no_output_crashes_the_scorer(output):
    assert is_correct(output, "12", question=output) in (True, False)


@pytest.mark.parametrize("piece", ["the answer is \\x ", "\\boxed{", "Answer: \\x\n", "Q: \\x?\n"])
def test_each_part_of_a_long_output_is_converted_only_a_few_times(piece, monkeypatch):
    converted = []
    monkeypatch.setattr(markup, "_from_latex", lambda text: converted.append(text) or text)
    output = piece * 1000
    assert answer(output) is None
    assert sum(map(len, converted)) <= 6 * len(output)
