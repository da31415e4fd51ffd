import re
from collections import Counter
from fractions import Fraction

import pytest

from numeracy import NumeracyError
from numeracy.data.templates import NAMES, PLACE, faults, near_duplicates, read_templates
from numeracy.fermat.sets import items_of, open_set
from numeracy.numbers.equations import solve
from numeracy.training.examples import make_examples, split_templates

BUILTIN = read_templates("builtin")


def operands(example):
    return tuple(sorted(map(Fraction, re.findall(r"\d+(?:\.\d+)?", example.question))))


def source(example):
    """The template behind an example, with the values in its places."""
    text = re.sub(r"\d+(?:\.\d+)?", "#", example.question)
    (template,) = (t for t in BUILTIN if PLACE.sub("#", t.text) == text)
    values = map(Fraction, re.findall(r"\d+(?:\.\d+)?", example.question))
    return template, dict(zip(PLACE.findall(template.text), values, strict=True))


@pytest.mark.parametrize("mix", ["talk", "small"])
def test_every_answer_follows_from_its_question(mix):
    examples = make_examples(BUILTIN, mix, 900, seed=1)
    assert examples == make_examples(BUILTIN, mix, 900, seed=1)
    assert examples != make_examples(BUILTIN, mix, 900, seed=2)
    for example in examples:
        template, values = source(example)
        assert solve(template.formula, values) == Fraction(example.answer) > 0
        assert re.fullmatch(r"[\d.]{1,15}", example.answer)


def test_the_talks_mix_has_four_equal_parts_and_cycles_evenly():
    examples = make_examples(BUILTIN, "talk", 8 * len(BUILTIN), seed=1)
    assert set(Counter((source(e)[0], e.size) for e in examples).values()) == {2}
    patterns = {
        "1 to 999": r"\d{1,3}",
        "1,000 to 999,999": r"\d{4,6}",
        "1dp": r"\d+\.\d",
        "2dp": r"\d+\.\d\d",
    }
    for example in examples:
        written = re.findall(r"\d+(?:\.\d+)?", example.question)
        assert all(re.fullmatch(patterns[example.size], number) for number in written)


def test_what_is_held_out_is_never_trained_on():
    trained = make_examples(BUILTIN, "small", 6000, seed=1)
    numbers = {n for e in trained for n in (*operands(e), Fraction(e.answer))}
    seen = set(map(operands, trained))
    for part in ("dev", "test"):
        fresh = set(map(operands, make_examples(BUILTIN, "small", 200, 0, part)))
        assert seen.isdisjoint(fresh)
        seen |= fresh
        novel = make_examples(BUILTIN, "small", 100, 0, part, "numbers")
        assert all(set(operands(example)) - numbers for example in novel)


def test_templates_are_split_apart_and_the_development_ones_never_change():
    first, second = (split_templates(BUILTIN, seed) for seed in (1, 2))
    assert sorted(t for part in first.values() for t in part) == BUILTIN
    assert first["dev"] == second["dev"]
    assert set(first["test"]).isdisjoint(second["test"])


@pytest.mark.parametrize("name", NAMES)
def test_every_near_duplicate_of_a_test_problem_is_a_known_fault(data, name):
    templates = read_templates(name)
    tests = [items_of(open_set(test), {"Original": None}) for test in ("fermat", "builtin")]
    found = near_duplicates(templates, (item.question for items in tests for item in items))
    assert found == [line for line, f in faults(name, templates).items() if f == "near-duplicate"]


def test_the_audit_of_the_released_templates(data):
    found = {name: Counter(faults(name, read_templates(name)).values()) for name in NAMES}
    assert found == {
        "expert": {"missing operand": 2, "misfit": 5},
        "diverse": {"missing operand": 1, "misfit": 36, "near-duplicate": 2},
        "builtin": {},
    }
    assert len(BUILTIN) >= 60


def test_a_users_templates_may_have_a_distractor(tmp_path):
    (tmp_path / "t.csv").write_text("Mine\nTemplate;Formula\nNum1 cats, num2 dogs. Cats?;NUM1*2\n")
    (example,) = make_examples(read_templates(tmp_path / "t.csv"), "talk", 1, seed=0)
    cats, _ = re.fullmatch(r"(\d+) cats, (\d+) dogs. Cats\?", example.question).groups()
    assert example.answer == str(2 * int(cats))


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("Add num1.,num1+num2", "line 2: The formula uses num2"),
        ("Add num1.,a+b", "line 2: The formula must be over num1"),
        ("Add num1.,num1**num1", "line 2: .*unexpected"),
        ("Take num1.,num1-num1", "line 2.*never positive"),
    ],
)
def test_a_bad_template_is_named_by_its_line(tmp_path, row, message):
    (tmp_path / "t.csv").write_text(f"template,formula\n{row}\n")
    with pytest.raises(NumeracyError, match=message):
        make_examples(read_templates(tmp_path / "t.csv"), "talk", 1, seed=0)
