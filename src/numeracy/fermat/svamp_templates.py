"""SVAMP's problems as training templates."""

from numeracy.data.fermat import read_view
from numeracy.data.problems import Problem
from numeracy.data.templates import Template
from numeracy.fermat.binding import Unsound, bind
from numeracy.fermat.sets import read_published
from numeracy.fermat.template_audit import near_duplicates
from numeracy.numbers.equations import Leaf, substitute


def svamp_templates() -> list[Template]:
    """Less those that resemble a FERMAT problem, or whose numbers cannot safely be changed."""
    problems = [problem for problem in read_published("svamp") if isinstance(problem, Problem)]
    templates = list(filter(None, map(template_of, problems)))
    near = set(near_duplicates(templates, (item.question for item in read_view("Original"))))
    return [template for template in templates if template.line not in near]


def template_of(problem: Problem) -> Template | None:
    """A distractor becomes a place too. Left as it is, its size would give it away."""
    try:
        binding = bind(problem)
    except Unsound:
        return None
    if binding.doubt or not binding.values:
        return None
    changed = [m for m in binding.mentions if m in binding.names or m.kind == "digits"]
    values = dict.fromkeys(mention.values[0] for mention in changed)
    places = {value: f"num{i}" for i, value in enumerate(values, 1)}
    text = problem.question
    for mention in reversed(changed):
        text = text[: mention.start] + places[mention.values[0]] + text[mention.end :]
    renamed: dict[Leaf, str] = {name: places[value] for name, value in binding.values.items()}
    return Template(problem.line, text, substitute(binding.formula, lambda n: renamed.get(n, n)))
