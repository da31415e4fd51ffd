"""Bootstrapping a template: its kinds are made once, with some numbers, and then take any."""

import re
from collections.abc import Iterator, Mapping
from fractions import Fraction
from functools import cache
from typing import NamedTuple

from numeracy.bootstrap.candidates import Bootstrapper
from numeracy.bootstrap.kinds import Candidate, Generation
from numeracy.bootstrap.originals import Original
from numeracy.data.problems import Problem
from numeracy.data.templates import PLACE, Template
from numeracy.numbers.equations import Equation, evaluate, parse, show, solve, steps, substitute
from numeracy.numbers.mentions import find_mentions
from numeracy.numbers.writing import decimal_places, plain
from numeracy.training.examples import Example, make_examples

# The place of the forward question's answer.
ANSWER = "num0"
_TERM = r"\(?\$?\d+(?:\.\d+)?(?: [a-z]+){0,3}\)?"
_CALCULATION = re.compile(rf"({_TERM}(?: ?[-+*/x\u00d7\u00f7] ?{_TERM})+) ?= ?\$?\d")
_UNRELATED = (10007, 1009, 101, 13, 7, 3)


class Form(NamedTuple):
    """A question with places. It is answered by the value of the place `asked`, or else by working
    through the `steps`, in which `step0` stands for the first one's result."""

    line: int
    kind: str
    text: str
    asked: str = ANSWER
    steps: tuple[str, ...] = ()
    rejected: str = ""

    def fill(self, example: Example) -> Example | None:
        """The form with an example's numbers. None if a step's result cannot be written exactly."""
        written = dict(example.written) | {ANSWER: example.answer}
        values, said = {name: Fraction(text) for name, text in written.items()}, []
        for i, step in enumerate(self.steps):
            tree = substitute(parse(step, names=True), lambda leaf: evaluate(leaf, values))
            if (result := solve(tree)) is None or decimal_places(result) is None:
                return None
            values[f"step{i}"] = result
            said.append(f"{show(tree)}={plain(result)}")
        question = PLACE.sub(lambda place: written[place[0]], self.text)
        return example._replace(
            question=question, answer=", ".join(said) or plain(values[self.asked])
        )


@cache
def probe(template: Template) -> Example | None:
    """The example on which a template is bootstrapped.

    Small whole numbers that all differ, so that each can be told again in a model's text.
    """
    fixed = [m.values[0] for m in find_mentions(PLACE.sub(" ", template.text)) if m.values]
    found = {}
    for example in make_examples([template], "small", 120, "probe"):
        if all(text.isdigit() and 2 < int(text) < 100 for _, text in example.written):
            values = {name: Fraction(text) for name, text in example.written}
            numbers = [*values.values(), *(evaluate(s, values) for s in steps(template.formula))]
            if len({*numbers} - {*fixed}) == len(numbers):
                found[max(numbers)] = example
    return found[min(found)] if found else None


def original_of(template: Template) -> Original | None:
    if (example := probe(template)) is None:
        return None
    values = {name: Fraction(text) for name, text in example.written}
    equation = substitute(template.formula, lambda leaf: evaluate(leaf, values))
    return Original.of(Problem("", template.line, example.question, equation))


def forms_of(template: Template, kinds: list[str], generation: Generation) -> Iterator[Form]:
    """Every candidate that `numeracy bootstrap` makes of the template's probe."""
    example, original = probe(template), original_of(template)
    if example is None or original is None:
        reason = "the template takes no small numbers that all differ"
        yield from (Form(template.line, kind, "", rejected=reason) for kind in kinds)
        return
    places = {Fraction(text): name for name, text in (*example.written, (ANSWER, example.answer))}
    seen: set[Form] = set()
    for kind, candidate in Bootstrapper(kinds, generation).candidates(original):
        form = _form(template, kind, candidate, places)
        yield form._replace(rejected="a duplicate") if form in seen else form
        seen |= set() if form.rejected else {form}


def worked(template: Template) -> Form:
    """A template that is answered by working through its formula, step by step."""
    names: dict[Equation, str] = {}
    said = []
    for step in dict.fromkeys(steps(template.formula)):
        said.append(show((step[0], *(names.get(side, side) for side in step[1:]))))  # type: ignore[arg-type]
        names[step] = f"step{len(names)}"
    return Form(template.line, "answer", template.text, steps=tuple(said))


def with_forms(template: Template, forms: dict[str, list[Form]]) -> Template:
    """A template with the words of all its forms.

    As one text, so that a word still needs two templates to enter the miniature's vocabulary.
    """
    own = [form for each in forms.values() for form in each]
    sums = (re.sub(r"step\d+", " ", f"{step} = ,") for form in own for step in form.steps)
    return template._replace(text=" ".join([template.text, *(form.text for form in own), *sums]))


def _form(
    template: Template, kind: str, candidate: Candidate, places: Mapping[Fraction, str]
) -> Form:
    if candidate.rejected:
        return Form(template.line, kind, "", rejected=candidate.rejected)
    text = candidate.query
    for mention in reversed(find_mentions(text)):
        if mention.values and mention.values[0] in places:
            text = text[: mention.start] + places[mention.values[0]] + text[mention.end :]
    form = Form(template.line, kind, text, places[Fraction(candidate.answer)])
    if kind != "answer":
        return form
    found = _steps(candidate.response, template.formula, places)
    return form._replace(steps=found, rejected="" if found else "its sums do not give the formula")


def _steps(solution: str, formula: Equation, places: Mapping[Fraction, str]) -> tuple[str, ...]:
    """A solution's calculations, if they reach the formula's value on other numbers too."""
    names = {value: name for value, name in places.items() if name != ANSWER}
    others = dict(zip(names.values(), map(Fraction, _UNRELATED), strict=False))
    found: list[str] = []
    for calculation in _CALCULATION.findall(solution):
        written = re.sub(r"\$| [a-z]+", "", re.sub(r"(?<![a-z])x(?![a-z])", "*", calculation))
        if written.count("(") != written.count(")") or (result := solve(written)) is None:
            continue
        step = substitute(parse(written), lambda n: names.get(evaluate(n, {}), n))
        if result in names or (other := solve(step, others)) is None:
            continue
        names[result], others[f"step{len(found)}"] = f"step{len(found)}", other
        found.append(show(step))
        if other == solve(formula, others):
            return tuple(found)
    return ()
