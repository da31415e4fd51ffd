"""The opening chapter's examples. They are model-written, and illustrate rather than measure."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from numeracy.models.protocol import protocol_of
from numeracy.runs.answering import Answerer, decoding_changes, named_answerer
from numeracy.runs.store import Row


class Example(NamedTuple):
    kind: str
    prompt: str
    answer: str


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

# Each kind comes twice, with the same words and numbers that call for another answer.
EXAMPLES = (
    Example("Checking a claim", _CLAIM.format("52,000"), "Yes: 12,000 is 30% of 40,000."),
    Example("Checking a claim", _CLAIM.format("43,000"), "No: 3,000 is 7.5% of 40,000."),
    Example("Summarising", _SURVEYS.format(50, 30), "20% cycle: 80 of 400."),
    Example("Summarising", _SURVEYS.format(30, 210), "60% cycle: 240 of 400."),
    Example("Ranking", _RANKING.format(100, 150), "Kettles ($90), lamps ($40), fans ($20)."),
    Example("Ranking", _RANKING.format(900, 100), "Lamps ($60), fans ($20), kettles ($10)."),
)


@dataclass(frozen=True)
class Opening:
    model: str

    experiment = "opening"
    method = "examples"
    seed = None

    @property
    def settings(self) -> dict[str, Any]:
        return {
            "prompts": [example.prompt for example in EXAMPLES],
            "decoding": "greedy",
            "max_tokens": 128,
            "precision": "float32",
        } | decoding_changes(protocol_of(self.model))

    def answerer(self, batch_size: int) -> Answerer:
        return named_answerer(self.model, self.settings, batch_size)

    def prompts(self) -> dict[str, str]:
        return {str(index): example.prompt for index, example in enumerate(EXAMPLES)}

    def rows(self, outputs: Mapping[str, Row]) -> list[Row]:
        return [{"index": index, **outputs[str(index)]} for index in range(len(EXAMPLES))]

    def notes(self) -> dict[str, Any]:
        return {}
