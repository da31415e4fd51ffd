"""How much of a zero-shot figure is due to the protocol: its scorer, and its token limit."""

from collections.abc import Iterator, Mapping
from typing import ClassVar

from numeracy.data.sources import GSM8K, json_lines
from numeracy.data.views import VIEWS
from numeracy.experiments import zero_shot
from numeracy.experiments.experiment import Experiment
from numeracy.models.catalogue import FLAN_LARGE
from numeracy.models.protocol import TALK_TOKENS, protocol_of
from numeracy.runs.evaluation import TALK, ZeroShot
from numeracy.runs.plan import Selection
from numeracy.runs.spec import DataCheck, RunSpec
from numeracy.runs.store import Row
from numeracy.scoring.scorers import by_each_scorer

LONG_TOKENS = 96
# The views that are asked again with the longer limit, and the further models that get a sample.
LONG_VIEWS = {"smoke": ["Original"], "cpu": ["Original"], "paper": list(VIEWS)}
ALSO_SAMPLED = {"smoke": [], "cpu": [FLAN_LARGE], "paper": []}


class ScorerCheck(DataCheck):
    """Both scorers on the model solutions that GSM8K's authors published with their verdicts."""

    experiment = "scorer_check"
    source = GSM8K
    columns: ClassVar[Mapping[str, type]] = {
        "form": str,
        **dict.fromkeys(("published", "correct_fermat", "correct_strict"), bool),
    }

    def rows(self) -> list[Row]:
        return [
            {"index": index, "solver": solver, "published": it["is_correct"]}
            | by_each_scorer(it["solution"], gold, problem["question"], truncated=False)
            | {"form": _form(final_answer(it["solution"]))}
            for index, problem in enumerate(json_lines(GSM8K))
            for gold in [final_answer(problem["ground_truth"])]
            for solver, it in problem.items()
            if isinstance(it, dict)
        ]


def final_answer(solution: str) -> str:
    """What follows a solution's closing `A:`. Empty if it was cut off before that."""
    _, marker, answer = solution.rpartition("\nA:")
    return answer.strip() if marker else ""


def _form(answer: str) -> str:
    """What is unusual about how a solution ends, which is what explains a disagreement."""
    if not answer:
        return "cut off before its answer"
    if answer.startswith("-"):
        return "a negative answer"
    if "," in answer:
        return "an answer with a comma"
    return "a plain number" if answer.replace(".", "", 1).isdigit() else "an answer of another form"


def plan(selection: Selection) -> Iterator[RunSpec]:
    yield ScorerCheck()
    yield from zero_shot.headlines(selection)
    size, views = zero_shot.SIZES[selection.profile], LONG_VIEWS[selection.profile]
    for model in zero_shot.models(selection):
        if model not in size.headline_only and not protocol_of(model).is_chat:
            is_sampled = model in (*size.sampled, *ALSO_SAMPLED[selection.profile])
            limit = zero_shot.SAMPLE if is_sampled else size.limit
            yield ZeroShot(model, dict.fromkeys(views, limit), max_tokens=LONG_TOKENS)


EXPERIMENT = Experiment(
    plan,
    stores={ScorerCheck.experiment: ScorerCheck},
    titles={TALK: f"{TALK_TOKENS} tokens", f"tokens-{LONG_TOKENS}": f"{LONG_TOKENS} tokens"},
)
