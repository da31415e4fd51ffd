import pytest
import sacrebleu

from numeracy.data.documents import Context
from numeracy.data.downstream import read_drop
from numeracy.data.sources import DROP_CONTRAST, DROP_SAMPLE
from numeracy.pretraining.inputs import TaskItem
from numeracy.pretraining.scores import bleu, drop_score, measures


@pytest.mark.parametrize(
    ("predicted", "gold", "expected"),
    [
        (["27\nyards"], ["27 yards"], (True, 1)),
        (["6.75"], ["6.75"], (True, 1)),
        (["6"], ["6.75"], (False, 0)),
        (["2.5"], ["25"], (False, 0)),
        (["2.5%"], ["25"], (False, 0)),
        (["2.5."], ["2.5"], (True, 1)),
        (["1,200.50"], ["1200.5"], (True, 1)),
        (["The Jets", "Ravens"], ["Ravens", "Jets"], (True, 1)),
        (["Ravens"], ["Ravens", "Jets"], (False, 0.5)),
        (["May 1905"], ["4 May 1905"], (False, 0.8)),
        (["3 yards"], ["27 yards"], (False, 0)),
        ([""], ["0"], (False, 0)),
    ],
)
def test_drop_cases(predicted, gold, expected):
    assert drop_score(predicted, [gold]) == expected


@pytest.mark.parametrize(
    ("predicted", "gold", "official", "signed"),
    [
        ("-8", "8", True, False),
        ("8 yards", "-8 yards", True, False),
        ("\u22124", "-4", False, True),
        ("-4.0", "-4", True, True),
        ("21 7", "21-7", True, True),
    ],
)
def test_the_signed_score_stands_beside_the_official_one(predicted, gold, official, signed):
    found = [drop_score([predicted], [[gold]], is_signed) for is_signed in (False, True)]
    assert found == [(official, official), (signed, signed)]


def test_drop_agrees_with_the_harness_on_real_answers_but_for_the_listed_cases(data):
    from lm_eval.tasks.drop.utils import get_metrics

    files = [
        source.fetch(path) for source in (DROP_SAMPLE, DROP_CONTRAST) for path in source.checksums
    ]
    answers = [spans for file in files for each in read_drop(file) for spans in each.answers]
    pairs = [(a, b) for i, a in enumerate(answers) for b in answers[i : i + 4]]
    differing = [(a, b) for a, b in pairs if drop_score(a, [b]) != pytest.approx(get_metrics(a, b))]
    assert len(pairs) > 5000
    assert sum(len(spans) > 1 for spans in answers) > 50
    assert len(differing) < len(pairs) / 200
    for a, b in differing:  # a decimal with a mark on it, which the harness reads with no point
        words = " ".join(a + b).split()
        assert any(
            "." in word.strip(".") and not word.replace(".", "", 1).isdigit() for word in words
        )


def asked(answer, reason=""):
    table = Context((("Ours", "76.58"), ("Theirs", "65.78")))
    return TaskItem("", table, None, ((answer,),), reason)


@pytest.mark.parametrize(
    ("output", "right"), [("76.580", True), ("7658", False), ("it is 76.58", False), ("", False)]
)
def test_a_masked_number_is_right_by_value_and_alone(output, right):
    found = measures("scigen", asked("76.58", "copy"), output)
    assert (found["em"], found["baseline"]) == (right, 0.5)


def test_descriptions_keep_what_corpus_bleu_needs_and_count_supported_numbers():
    golds = ["Ours scores 76.58, which is 10.8 points more.", "Theirs is the weaker of the two."]
    outputs = ["Ours scores 76.58, which is 10.8 or 99 points more.", "Theirs is weak."]
    rows = [measures("scigen", asked(g), o) for g, o in zip(golds, outputs, strict=True)]
    theirs = sacrebleu.corpus_bleu(outputs, [golds]).score
    assert bleu(row["bleu_counts"] for row in rows) == pytest.approx(theirs)
    assert (rows[0]["numbers"], rows[0]["supported"]) == (3, 2)
    assert rows[0]["rouge_l"] > rows[1]["rouge_l"] > 0
