import json
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from numeracy import NumeracyError
from numeracy.data import downstream
from numeracy.data.documents import Context, Document, read_table
from numeracy.data.sources import DROP_SAMPLE, INFOTABS, WIKIBIO
from numeracy.experiments.pretraining.checks import released_splits
from numeracy.numbers.reading import round_half_up
from numeracy.numbers.writing import plain
from numeracy.pretraining.command import inp
from numeracy.pretraining.masking import MASK, Inferences, Masked, maskings
from numeracy.pretraining.tasks import TASKS, parts_of

SCORES = Context(
    (("Ours", "76.58", "1,200"), ("Theirs", "65.78 ± 0.4", "300"), ("GPT-2", "41.5%", "950")),
    ("Model", "F1", "Steps"),
)


def made(context, text, rule="arithmetic", answers=(), rows=None):
    return list(maskings(Document("", context, text, answers), rule, rows))


def test_the_talks_two_minutes_are_copied_from_the_passage():
    passage = Context.of_passage("He was down for 7 minutes. Dallas led with under 2 minutes left.")
    (found,) = made(passage, "With under 2 minutes left, who led?", "copy")
    assert (found.text, found.answer) == (f"With under {MASK} minutes left, who led?", "2")
    assert found.explanation == "a copy from sentence 2"


def test_the_talks_points_are_a_difference_of_two_named_cells():
    (found,) = made(SCORES, "Table 3 shows an F1 score 10.8 points higher.")
    assert (found.text, found.answer) == (
        f"Table 3 shows an F1 score {MASK} points higher.",
        "10.8",
    )
    assert found.reason == ("difference", ((0, 1), (1, 1)))
    assert found.explanation == "76.58 (Ours, F1) minus 65.78 ± 0.4 (Theirs, F1)"


@pytest.mark.parametrize(
    ("text", "outcome"),
    [
        ("It took 1200 steps.", "copy"),
        ("The highest score is 76.58.", "maximum"),
        ("The highest but one is 65.78.", "copy"),
        ("The lowest score is 41.5%.", "minimum"),
        ("Together they took 1,500 steps.", "sum"),
        ("It took 4 times as many.", "quotient"),
        ("It took 3.17 times as many.", "quotient"),
        ("It took 3.167 times as many.", "does not follow"),
        ("The gap is 223.42.", "does not follow"),  # of cells in no one row or column
        ("It took 950 steps, and 950 again.", "give it away"),
        (f"It took 950 steps and a {MASK}.", "already has"),
    ],
)
def test_a_number_has_the_simplest_reason(text, outcome):
    found = made(SCORES, text)[0]
    assert outcome == found.reason.kind if isinstance(found, Masked) else outcome in found


def test_years_give_ages_but_only_in_an_entailed_hypothesis():
    box = Context((("Born", "6 May 1852"), ("Died", "30 June 1900")), caption="Ada")
    assert made(box, "Ada died at 48.", "years", (("yes",),))[0].reason.kind == "difference"
    assert "not entailed" in made(box, "Ada died at 48.", "years", (("no",),))[0]
    assert made(box, "At most 30 came.", "years", (("yes",),))[0].reason.kind == "copy"
    assert "does not follow" in made(box, "Ada died at 48.", "copy")[0]


def test_a_number_must_follow_from_what_is_left_of_a_cut_context():
    assert made(SCORES, "Theirs took 300 steps.", rows=1)[0].context.rows == SCORES.rows[1:2]
    assert "does not follow" in made(SCORES, "Theirs is not 950.", rows=1)[0]


HUNDREDTHS = st.integers(1, 9999).map(lambda n: Fraction(n, 100))


@given(st.lists(st.lists(HUNDREDTHS, min_size=2, max_size=2), min_size=2, max_size=3), HUNDREDTHS)
def test_the_rule_agrees_with_exact_arithmetic(rows, other):
    known = Inferences(Context(tuple(tuple(map(plain, row)) for row in rows)), "arithmetic")
    lines = [*rows, *zip(*rows, strict=True)]
    pairs = [(a, b) for line in lines for i, a in enumerate(line) for b in line[:i] + line[i + 1 :]]
    results = {round_half_up(r, 2) for a, b in pairs for r in (a, a + b, a - b, a * b, a / b)}
    for value in {*results, other}:
        assert (known.reason(value) is not None) == (value in results and value > 0)


CLEAN = 'Model,F1,Steps\nOurs,76.58,"1,200"\nTheirs,65.78,300\n'


@pytest.mark.parametrize(
    "content",
    [
        "Model;F1;Steps\r\n\r\nOurs;76.58;1,200\r\n;;\r\nTheirs;65.78;300\r\n",
        "\ufeff\tModel\tF1\tSteps\t\n\tOurs\t76.58\t1,200\t\n\tTheirs\t65.78\t300\t\n",
        f"Results,,\n\n{CLEAN}",
    ],
)
def test_a_table_as_people_save_it_reads_like_a_clean_one(tmp_path, content):
    for name, text in {"clean": CLEAN, "saved": content}.items():
        (tmp_path / name).write_bytes(text.encode())
    assert read_table(tmp_path / "saved")[:2] == read_table(tmp_path / "clean")[:2]
    assert read_table(tmp_path / "clean").rows[0] == ("Ours", "76.58", "1,200")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("Model;F1\nOurs;76,58\n", "line 2: write '76,58' with a decimal point"),
        ("Model,F1\nOurs,1,200\nTheirs,3\n", "line 2: it has more cells"),
        ("only a title\n", "needs a header"),
        ("a,b\n" + "1,2\n" * 1000, "more than 2,000 cells"),
    ],
    ids=["decimal comma", "bare comma", "no table", "too large"],
)
def test_an_unclear_table_is_refused_and_the_old_output_kept(tmp_path, content, message):
    for name, text in {"table": content, "text": "It is 3.", "out": "old"}.items():
        (tmp_path / name).write_text(text)
    with pytest.raises(NumeracyError, match=message):
        inp("table", tmp_path / "table", tmp_path / "text", tmp_path / "out", None)
    assert (tmp_path / "out").read_text() == "old"


def test_official_files_give_examples_and_a_wrong_format_is_named(tmp_path, data):
    files = {
        "drop": DROP_SAMPLE.fetch("data/drop_dataset_train_sample.json"),
        "infotabs": INFOTABS.fetch("data/maindata/infotabs_dev.tsv"),
        "wikibio": WIKIBIO.fetch("original_data_sample/valid.box"),
    }
    parts_of("infotabs", False), parts_of("wikibio", False)  # fetches the files beside these
    for kind, file in files.items():
        inp(kind, file, None, tmp_path / "out", None)
        rows = list(map(json.loads, (tmp_path / "out").read_text().splitlines()))
        assert len(rows) > 10
        assert all(row["text"].count(MASK) == 1 and row["cells"] for row in rows)
    with pytest.raises(NumeracyError, match="not in the format of SciGen: it lacks 'paper_id'"):
        inp("scigen", files["drop"], None, tmp_path / "out", None)


def test_wikibios_release_gives_each_first_sentence(tmp_path):
    box = "name_1:al\tborn_1:-lrb-\tborn_2:1950\timage:<none>\tarticle_title_1:al\n"
    for ending, text in {"box": box * 2, "nb": "2\n1\n", "sent": "one\ntwo\nthree\n"}.items():
        (tmp_path / f"test.{ending}").write_text(text)
    found = downstream.read_wikibio(tmp_path / "test.box")
    assert [each.text for each in found] == ["one", "three"]
    assert str(found[0].context) == "<R> <C> name <C> al <R> <C> born <C> ( 1950 <CAP> al"


@pytest.mark.parametrize("task", TASKS)
def test_no_context_of_a_test_is_in_training_or_development(task, data):
    contexts = {part: {d.context for d in found} for part, found in parts_of(task, False).items()}
    train, dev = contexts.pop("train"), contexts.pop("dev")
    assert train and dev and not train & dev
    assert not (train | dev) & set().union(*contexts.values())


def test_the_authors_splits_are_read_whole(data):
    assert [len(part) for part in released_splits("drop").values()] == [8336, 849, 850]


def test_a_spreadsheets_totals_exponents_and_wide_digits_are_understood():
    table = Context((("A", "7.5E+00"), ("B", "\uff12\uff0e\uff12\uff15"), ("Total", "9.75")))
    found = made(table, "The highest is 7.5. That is 5.25 more.")
    assert [each.reason for each in found] == [
        ("maximum", ((0, 1),)),
        ("difference", ((0, 1), (1, 1))),
    ]
