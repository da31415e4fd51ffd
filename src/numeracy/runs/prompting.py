"""How a question is put to a model: its prompt, any system message, and any solved examples."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any

from numeracy.data.templates import read_templates, resembler
from numeracy.data.views import Item, operation_of
from numeracy.digits.tokenization import Message
from numeracy.errors import NumeracyError, check_count
from numeracy.fermat.sets import spread
from numeracy.models.protocol import PROMPTS, filled, template_of
from numeracy.training.examples import make_examples

MOST_SHOTS = 32


@dataclass(frozen=True)
class Prompting:
    """`prompt` is a name or a text with {question}. None leaves it to the model's default."""

    prompt: str | None = None
    system: str | None = None
    shots: int = 0

    def __post_init__(self) -> None:
        if self.prompt is not None:
            template_of(self.prompt)
        if self.system is not None and not (isinstance(self.system, str) and self.system.strip()):
            raise NumeracyError(f"The system message must be some text, not {self.system!r}.")
        if self.shots != 0:
            check_count("The number of shots", self.shots, MOST_SHOTS)

    def changes(self, default: str = "none") -> list[str]:
        """The ways in which it differs from the `default` prompt alone, for a run's method."""
        template = template_of(self.prompt or default)
        name = next((name for name, text in PROMPTS.items() if text == template), "own")
        found = {
            f"prompt-{name}": name != default,
            "system": self.system,
            f"shots-{self.shots}": self.shots,
        }
        return [change for change, applies in found.items() if applies]

    def settings(self, tested: Iterable[Item], default: str = "none") -> dict[str, Any]:
        """All of its text. The `tested` items are read only if there are shots."""
        own = {"system": self.system, "shots": self.shots and _shots(self.shots, tested)}
        template = template_of(self.prompt or default)
        return {"prompt": template} | {name: value for name, value in own.items() if value}


def _shots(count: int, tested: Iterable[Item]) -> list[list[str]]:
    """Questions and answers from the built-in templates, of which none resembles a tested one."""
    templates = {template.line: template for template in read_templates("builtin")}
    order = spread({line: operation_of(each.formula) for line, each in templates.items()})
    resembles = resembler({item.question for item in tested})
    usable = (templates[line] for line in order if not resembles(templates[line].text))
    made = [make_examples([t], "small", 1, f"shot {t.line}")[0] for t in islice(usable, count)]
    if len(made) < count:
        raise NumeracyError(f"Only {len(made)} examples resemble no test problem. Ask for fewer.")
    return [[example.question, example.answer] for example in made]


def earlier_turns(settings: Mapping[str, Any]) -> list[Message]:
    """What a run's settings put before each question, as a chat."""
    turns = [{"role": "system", "content": settings["system"]}] if "system" in settings else []
    for question, answer in settings.get("shots", ()):
        turns.append({"role": "user", "content": filled(settings["prompt"], question)})
        turns.append({"role": "assistant", "content": answer})
    return turns
