from dataclasses import replace

import pytest

from numeracy.bootstrap.curricula import OnGsm8k, OnTemplates
from numeracy.bootstrap.forms import forms_of, probe
from numeracy.bootstrap.kinds import Generation
from numeracy.data.templates import Template
from numeracy.models.completions import Reply
from numeracy.models.replies import Replies
from numeracy.numbers.equations import parse
from numeracy.training.examples import Example
from numeracy.training.recipe import MINIATURE_RECIPE

TEMPLATE = Template(
    2,
    "Al has num1 red and num2 blue pens, and loses num3. How many pens does Al have?",
    parse("num1+num2-num3", names=True),
)
OTHER = Example("", "4.5", written=(("num1", "5.0"), ("num2", "2.0"), ("num3", "2.5")))


def forms(kind, *replies):
    """The replies may name the probe's numbers a, b and c, their sum s, and the answer r."""
    a, b, c = (int(text) for _, text in sorted(probe(TEMPLATE).written))
    waiting = [
        reply.format(a=a, b=b, c=c, s=a + b, r=a + b - c, r1=a + b - c - 1) for reply in replies
    ]

    class Scripted:
        name = revision = "scripted"
        may_differ = False

        def write(self, asks, max_tokens):
            yield {i: Reply(waiting.pop(0), False) for i in range(len(asks))}

    return list(forms_of(TEMPLATE, [kind], Generation(Replies(Scripted(), 0, 9, None), 1)))


def test_a_backward_form_takes_other_numbers():
    first, *others = (form.fill(OTHER) for form in forms("fobar"))
    assert first.question.startswith("Al has x red and 2.0 blue pens, and loses 2.5.")
    assert "question is 4.5," in first.question
    assert [first.answer, *(each.answer for each in others)] == ["5", "2", "2.5"]


def test_a_rephrasing_takes_other_numbers():
    said = "After losing {c} of {a} red and {b} blue pens, how many remain?\n\nText: Bo has 1 hat."
    (form,) = forms("rephrase", said, "It is {r}.")
    assert form.fill(OTHER)[:2] == (
        "After losing 2.5 of 5.0 red and 2.0 blue pens, how many remain?",
        "4.5",
    )


def test_a_solution_is_kept_as_its_sums_if_they_hold_for_other_numbers():
    (form,) = forms("answer", "First {b} blue pens + {a} red pens = {s}. Then {s} - {c} = {r}.")
    assert form.fill(OTHER).answer == "2+5=7, 7-2.5=4.5"
    for lucky in ("He has {r}.", "{r1} + 1 = {r}"):
        assert "do not give the formula" in forms("answer", lucky)[0].rejected


@pytest.fixture(scope="module")
def curriculum():
    return OnTemplates("no writer is needed", 1, 1)


def test_the_arms_have_the_same_problems_and_no_test_is_among_them(curriculum):
    recipe = replace(MINIATURE_RECIPE, examples=1200, seed=1)
    old, new = (curriculum.texts(recipe, kinds).examples for kinds in ([], ["sv", "fobar"]))
    assert [e.written for e in old] == [e.written for e in new]
    assert 500 < sum(a != b for a, b in zip(old, new, strict=True)) <= 600
    tests = curriculum.tests(recipe)
    assert min(map(len, tests.values())) > 50
    trained = {frozenset(e.operands) for e in new}
    assert not trained & {frozenset(e.operands) for found in tests.values() for e in found}
    assert not {e.line for e in new} & {e.line for e in tests["unseen wordings, FOBAR"]}


def test_the_gsm8k_arms_are_equal_in_size_and_keep_development_problems_out(data):
    curriculum = OnGsm8k("no writer is needed", 1, 1, limit=60)
    recipe = replace(MINIATURE_RECIPE, examples=400)
    old, new = (curriculum.texts(recipe, kinds) for kinds in ([], ["fobar"]))
    assert len(old.examples) == len(new.examples) == 400
    assert sum("what is the value of" in e.question for e in new.examples) == 200
    assert all("The answer is: " in e.answer and "<<" not in e.answer for e in new.examples)
    for held in new.dev:
        assert not [e for e in new.examples if held.question[-40:] in e.question]
    assert [len(found) for found in curriculum.tests(recipe).values()] == [60] * 3
