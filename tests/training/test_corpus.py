from collections import Counter
from dataclasses import replace

import pytest

from numeracy.data.fermat import read_view
from numeracy.data.problems import Problem
from numeracy.data.templates import near_duplicates
from numeracy.experiments.augmentation import EXTRA_EXAMPLES, comparisons
from numeracy.numbers.equations import parse, show
from numeracy.runs.plan import Selection
from numeracy.runs.trained import Trained
from numeracy.training.corpus import Corpus, svamp_templates, template_of
from numeracy.training.recipe import MINIATURE_RECIPE


def arms(profile, model=0):
    """Of the first seed."""
    comparison = list(comparisons(Selection(profile)))[model]
    return {name: seeds[0] for name, seeds in comparison.arms.items()}


def corpus_of(spec):
    """The spec's corpus, at a hundredth of its size."""
    recipe = spec.trained.recipe
    sizes = {"examples": recipe.examples // 100, "extra_examples": recipe.extra_examples // 100}
    return replace(spec.trained, recipe=replace(recipe, **sizes)).corpus.training()


@pytest.fixture(scope="module")
def made(data):
    return {name: corpus_of(arms("gpu")[name]) for name in ("base", *EXTRA_EXAMPLES)}


def test_the_larger_arms_have_equal_steps_and_bases_very_examples(made):
    found = arms("gpu")
    assert {found[name].trained.recipe.steps for name in EXTRA_EXAMPLES} == {4687}
    templates, base = made["base"]
    for name in EXTRA_EXAMPLES:
        own, examples = made[name]
        assert (len(examples), examples[:2000]) == (3000, base)
        assert len(set(examples[2000:]) & set(base)) < 50
        assert (own == templates) == (name == "scaled")


def test_the_svamp_arm_keeps_the_mix_of_operations_and_the_talks_arm_does_not(made):
    def gap(name):
        parts = (made[name][1][:2000], made[name][1][2000:])
        base, extra = (Counter(example.operation for example in part) for part in parts)
        return max(abs(base[operation] / 2 - extra[operation]) for operation in base | extra)

    assert gap("diversified-svamp") <= 1
    assert gap("diversified") > 50


def test_no_arm_trains_on_a_near_duplicate_of_fermat(made):
    questions = [item.question for item in read_view("Original")]
    for templates, _ in made.values():
        assert near_duplicates(templates, questions) == []


def test_the_paper_profiles_arms_can_be_made(data):
    base, *larger = arms("paper", -1).values()
    assert (base.beams, base.trained.keep_faulty, base.trained.recipe.epochs) == (3, True, 30)
    assert [len(corpus_of(arm)[1]) for arm in larger] == [3000] * 3


def test_a_problem_becomes_a_template_with_its_distractors():
    question = "Of 9 cats and 14 dogs, four dogs left. How many of the 14 stay?"
    template = template_of(Problem("p", 2, question, parse("14-4")))
    assert template.text == "Of num1 cats and num2 dogs, num3 dogs left. How many of the num2 stay?"
    assert show(template.formula) == "num2-num3"


def test_no_svamp_template_lacks_an_operand(data):
    templates = svamp_templates()
    assert len(templates) > 800
    assert not any(template.missing for template in templates)


def test_an_option_that_is_not_used_renames_no_run(data):
    assert "method" not in Corpus.open(MINIATURE_RECIPE, "builtin", False).recipe.settings
    assert (
        Trained(replace(MINIATURE_RECIPE, seed=1), "expert").folder.name
        == "c7c2534a0a8e5b2ee3a25542"
    )
