"""The opening chapter's examples. They are model-written, and illustrate rather than measure."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from numeracy.experiments.experiment import Experiment
from numeracy.models.catalogue import FLAN_BASE, FLAN_LARGE, FLAN_SMALL, SUGGESTED
from numeracy.models.checkpoint import locate
from numeracy.models.protocol import protocol_of
from numeracy.runs.answering import Answers, ModelRun, decoding_changes, generate
from numeracy.runs.plan import Selection
from numeracy.runs.store import Row, Run

MODELS = {"smoke": (FLAN_SMALL,), "cpu": (FLAN_BASE, FLAN_LARGE), "paper": (FLAN_BASE, FLAN_LARGE)}


class Example(NamedTuple):
    task: str
    prompt: str
    right_answer: str


_CLAIM = (
    "Last year Noor earned $40,000. This year she earns ${}. She says that her salary rose by "
    "30%. Is she right? Answer yes or no."
)
_SURVEYS = (
    "In one survey, {} of 100 people said that they cycle to work. In another, {} of 300 people "
    "said so. Summarise both surveys in one sentence that gives the overall percentage."
)
_RANKING = (
    "Kettles brought in $9,000 from {} units, lamps $6,000 from {} units, and fans $4,000 from "
    "200 units. Rank the three products by revenue per unit, highest first."
)

# Each task comes twice, with the same words and numbers that call for another answer.
EXAMPLES = (
    Example("Checking a claim", _CLAIM.format("52,000"), "Yes: 12,000 is 30% of 40,000."),
    Example("Checking a claim", _CLAIM.format("43,000"), "No: 3,000 is 7.5% of 40,000."),
    Example("Summarising", _SURVEYS.format(50, 30), "20% cycle: 80 of 400."),
    Example("Summarising", _SURVEYS.format(30, 210), "60% cycle: 240 of 400."),
    Example("Ranking", _RANKING.format(100, 150), "Kettles ($90), lamps ($40), fans ($20)."),
    Example("Ranking", _RANKING.format(900, 100), "Lamps ($60), fans ($20), kettles ($10)."),
)


@dataclass(frozen=True)
class Opening(ModelRun):
    """A model's whole output for each example, which no scorer judges."""

    model: str

    experiment = "opening"
    method = "examples"
    seed = None
    columns: ClassVar[Mapping[str, type]] = {
        **ModelRun.columns,
        **dict.fromkeys(Example._fields, str),
    }
    versions: ClassVar[dict[str, int]] = {}

    @property
    def settings(self) -> dict[str, Any]:
        return {
            "prompts": [example.prompt for example in EXAMPLES],
            "decoding": "greedy",
            "max_tokens": 128,
            "precision": "float32",
        } | decoding_changes(protocol_of(self.model))

    def prompts(self) -> dict[str, str]:
        return {str(index): example.prompt for index, example in enumerate(EXAMPLES)}

    def answer(self, prompts: list[str]) -> Answers:
        return generate(locate(self.model, SUGGESTED), prompts, self.settings)

    def rows(self, outputs: Mapping[str, Row]) -> list[Row]:
        return [{"index": index, **outputs[str(index)]} for index in range(len(EXAMPLES))]

    @classmethod
    def table(cls, run: Run, fields: Sequence[str] | None = None) -> dict[str, list[Any]]:
        asked = {name: [getattr(each, name) for each in EXAMPLES] for name in Example._fields}
        return super().table(run, fields) | asked


def plan(selection: Selection) -> list[Opening]:
    return [Opening(model) for model in selection.models(MODELS[selection.profile])]


EXPERIMENT = Experiment(plan, stores={Opening.experiment: Opening})
