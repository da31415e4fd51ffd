"""What makes the testbed's comparisons fair: pairing, held-out tests, and neutral trunks."""

from collections import Counter
from fractions import Fraction

import pytest
import torch

from numeracy import NumeracyError
from numeracy.bootstrap.forms import worked
from numeracy.data.templates import PLACE, read_templates
from numeracy.digits.methods import METHODS
from numeracy.digits.tokenization import SLOT
from numeracy.numbers.equations import evaluate, solve
from numeracy.testbed import examples, trunks
from numeracy.testbed.examples import BUILTIN, COMBINATIONS, TEACHERS, WORDINGS, branch_data
from numeracy.training.examples import make_examples
from numeracy.training.miniature import common_words


def test_the_trunks_are_distinct_and_small():
    assert len(set(map(trunks.checksum_of, trunks.TRUNKS))) == 8
    assert sum(file.stat().st_size for file in trunks.SHIPPED.iterdir()) < 10_000_000


def test_a_trunk_is_made_the_same_each_time(data, tmp_path):
    for folder in "ab":
        trunks.make_trunk(2, tmp_path / folder, steps=3)
    first, second = (trunks.file_of(2, tmp_path / folder).read_bytes() for folder in "ab")
    assert first == second
    assert len(first) == trunks.file_of(2).stat().st_size  # so it has the shipped one's words


def test_two_seeds_of_one_trunk_are_refused():
    trunks.check_seeds([42, 1, 8, 42])
    with pytest.raises(NumeracyError, match="1 and 9 would share a trunk"):
        trunks.check_seeds([1, 2, 9])


def test_every_method_gets_the_same_batches_but_for_its_slots():
    some = branch_data(BUILTIN, 1, "dev", 1200, None, None).examples

    def batches(method, order=0):
        miniature = trunks.open_trunk(1, [], METHODS[method])
        slot = miniature.codec.tokenizer.convert_tokens_to_ids(SLOT)
        found = list(miniature.stream(some, [1, order], miniature.has_slot))
        assert all((slot in question) == miniature.has_slot for question, _ in found)
        return [([t for t in question if t != slot], answer) for question, answer in found]

    plain = batches("digits")
    assert len(plain) == 1152
    assert plain == batches("agg") == batches("places") != batches("digits", order=1)


def test_noise_leaves_the_numbers_and_the_unknown_alone():
    some = branch_data(BUILTIN, 1, "dev", 32, None, ("fobar",)).examples
    miniature = trunks.open_trunk(1, [], METHODS["digits"])
    noised = [question for question, _ in miniature.stream(some, [0], 0)]

    def numbers(tokens):
        words = miniature.codec.tokenizer.convert_ids_to_tokens(tokens)
        return "".join(w for w in words if w.isdigit() or w in ("x", "[F]", "[/F]"))

    clean = [miniature.codec.encode(example.question) for example in some]
    assert Counter(map(numbers, noised)) == Counter(map(numbers, clean))
    assert sum(map(len, noised)) < 0.85 * sum(map(len, clean))


def test_new_words_leave_a_trunks_answers_alone_and_join_its_vocabulary():
    words = common_words(read_templates(BUILTIN))
    before, after = (trunks.open_trunk(3, own, METHODS["places"]) for own in ([], words))
    assert set(words) <= {*after.words, ".", ","} > set(before.words)
    table = before.model.shared.weight
    assert torch.equal(after.model.shared.weight[: len(table)], table)
    plain = trunks.open_trunk(3, [], METHODS["digits"])
    questions = [f"There are {n} and 5 more. How many in total?" for n in range(30)]
    assert after.answer(questions) == plain.answer(questions)


@pytest.mark.parametrize("seed", [1, 6])
def test_no_test_has_the_operands_or_the_wording_of_a_training_example(data, seed):
    def digits(example):
        return tuple(sorted(text.replace(".", "").strip("0") for _, text in example.written))

    trained = [*examples.trunk_data(seed, 3000).examples]
    trained += branch_data(TEACHERS, seed, "test", 3000, "same", None).examples
    dev, test = (examples.held_out(TEACHERS, seed, part, 300, False) for part in ("dev", "test"))
    sides = [trained, *([*sets[COMBINATIONS], *sets[WORDINGS]] for sets in (dev, test))]
    seen = [set(map(digits, side)) for side in sides]
    assert sum(map(len, seen)) == len(set().union(*seen))
    lines = [{e.line for e in side} for side in (trained, dev[WORDINGS], test[WORDINGS])]
    assert sum(map(len, lines)) == len(set().union(*lines))


def test_larger_arms_begin_with_the_baselines_examples(data):
    base = branch_data(TEACHERS, 1, "test", 400, None, None).examples
    for extra in ("same", "diverse"):
        larger = branch_data(TEACHERS, 1, "test", 400, extra, None).examples
        assert (larger[:400], len(larger)) == (base, 600)


@pytest.mark.parametrize("kind", ["answer", "rephrase", "sv", "fobar"])
def test_a_bootstrapped_arm_asks_the_same_problems_again(kind):
    found = branch_data(BUILTIN, 1, "test", 500, None, (kind,)).examples
    repeated = branch_data(BUILTIN, 1, "test", 500, None, ()).examples
    assert found[:500] == repeated[:500] == repeated[500:]
    assert [e.written for e in found] == [e.written for e in repeated]
    assert sum(a != b for a, b in zip(found, repeated, strict=True)) > 250


def test_the_broad_mix_has_the_talks_forms_and_right_answers(data):
    templates = examples.templates_of(TEACHERS, 1)["train"] + read_templates("diverse")[:40]
    templates = [t._replace(line=i) for i, t in enumerate(templates) if not t.missing]
    made = make_examples(templates, "broad", 4000, 0)
    for example in made:
        values = {name: Fraction(text) for name, text in example.written}
        (template,) = (t for t in templates if t.line == example.line)
        assert evaluate(template.formula, values) == Fraction(example.answer) > 0
        assert "/" not in example.answer
    written = {text for example in made for _, text in example.written}
    assert {"5.0", "5.00", ".5", "0.5", ".05", "0.05", "5000"} <= written
    assert max(len(text) for text in written if text.isdigit()) == 6


def test_a_worked_answer_is_true_at_each_step_and_ends_on_the_answer():
    for template in read_templates(BUILTIN):
        for example in make_examples([template], "broad", 14, 0):
            if solved := worked(template).fill(example):
                sums = [step.split("=") for step in solved.answer.split(", ")]
                assert all(solve(left) == Fraction(right) for left, right in sums)
                assert sums[-1][1] == example.answer


def test_each_rephrasing_shows_its_templates_numbers():
    for template in read_templates(BUILTIN):
        for text in examples.rephrasings()[template.line]:
            assert sorted(PLACE.findall(text)) == sorted(PLACE.findall(template.text))
