"""Training data with and without bootstrapped templates, at one size, and the tests for both."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from random import Random

from numeracy.bootstrap.course import NEW_SHARE, ORIGINAL, Course
from numeracy.bootstrap.forms import Form, forms_of, original_of, probe
from numeracy.bootstrap.harvest import prepared
from numeracy.bootstrap.kinds import KINDS
from numeracy.data.templates import Template, read_templates
from numeracy.fermat.examples import Example, make_examples, split_templates
from numeracy.training.corpus import Texts, checksum_of
from numeracy.training.recipe import Recipe

_BACKWARD = {"fobar": "backward, FOBAR", "sv": "backward, SV"}


class OnTemplates(Course):
    """The built-in templates. Every arm has the same problems, and asks some in another form."""

    name = "builtin"
    answer_tokens = 48

    def inputs(self, kinds: Iterable[str]) -> dict[str, str]:
        return super().inputs(kinds) | {self.name: checksum_of(read_templates(self.name))}

    def rejections(self, kind: str) -> list[str]:
        return [form.rejected for form in _forms(self, kind)]

    def samples_of(self, kind: str) -> list[Example]:
        """Each template, or each of its forms, with the numbers of its probe."""
        probes = {t.line: example for t in read_templates(self.name) if (example := probe(t))}
        if kind == ORIGINAL:
            return list(probes.values())
        kept = (form for form in _forms(self, kind) if not form.rejected)
        return list(filter(None, (form.fill(probes[form.line]) for form in kept)))

    def texts(self, recipe: Recipe, kinds: Sequence[str]) -> Texts:
        templates = split_templates(read_templates(self.name), recipe.seed)["train"]
        forms, random = self._by_line(kinds), Random(f"{recipe.seed} forms")
        examples = make_examples(templates, recipe.mix, recipe.examples, recipe.seed)
        for i in Random(recipe.seed).sample(range(len(examples)), int(NEW_SHARE * len(examples))):
            if own := forms.get(examples[i].line):
                chosen = random.choice(random.choice(list(own.values())))
                examples[i] = chosen.fill(examples[i]) or examples[i]
        dev = make_examples(templates, recipe.mix, _held_out(recipe), 0, "dev")
        wordings = [_with_forms(template, forms.get(template.line, {})) for template in templates]
        return Texts(recipe, self.name, examples, dev, wordings, spared=["x"])

    def tests(self, recipe: Recipe) -> dict[str, list[Example]]:
        """No training example has a test's operands, and none an unseen wording in any form."""
        parts, count = split_templates(read_templates(self.name), recipe.seed), _held_out(recipe)
        forward = make_examples(parts["train"], recipe.mix, count, 0, "test")
        unseen = make_examples(parts["test"], recipe.mix, count, 0, "test", "templates")

        def backward(examples: list[Example], kind: str) -> list[Example]:
            forms, random = self._by_line([kind]), Random(kind)
            made = (random.choice(forms[e.line][kind]).fill(e) for e in examples if e.line in forms)
            return list(filter(None, made))

        return {
            "forward": forward,
            **{name: backward(forward, kind) for kind, name in _BACKWARD.items()},
            "unseen wordings": unseen,
            "unseen wordings, FOBAR": backward(unseen, "fobar"),
        }

    def _by_line(self, kinds: Sequence[str]) -> dict[int, dict[str, list[Form]]]:
        found: dict[int, dict[str, list[Form]]] = {}
        for form in (form for kind in kinds for form in _forms(self, kind) if not form.rejected):
            found.setdefault(form.line, defaultdict(list))[form.kind].append(form)
        return found


@cache
def _forms(course: OnTemplates, kind: str) -> list[Form]:
    limit = course.limit if KINDS[kind].needs_model else None
    with course.tools(kind) as tools:
        templates = prepared(read_templates(course.name)[:limit], original_of, [kind], tools)
        return [form for template in templates for form in forms_of(template, [kind], tools)]


def _held_out(recipe: Recipe) -> int:
    return min(1000, max(20, recipe.examples // 12))


def _with_forms(template: Template, forms: dict[str, list[Form]]) -> Template:
    """As one text, so that a word still needs two templates to enter the miniature's vocabulary."""
    own = [form for each in forms.values() for form in each]
    sums = (re.sub(r"step\d+", " ", f"{step} = ,") for form in own for step in form.steps)
    return template._replace(text=" ".join([template.text, *(form.text for form in own), *sums]))
