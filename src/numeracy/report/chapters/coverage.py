"""How many of the talk's cells have a measured counterpart."""

from collections import Counter
from collections.abc import Iterator

from numeracy.models.catalogue import TALK_MODELS
from numeracy.report import markup
from numeracy.report.chapters.aggregation import TITLES
from numeracy.report.markup import Cell, Html, TableRow
from numeracy.report.talk import reported_table
from numeracy.runs.evidence import Evidence
from numeracy.runs.fine_tuned import FineTuned
from numeracy.runs.zero_shot import ZeroShot

_FULL, _REDUCED, _NONE = _STATES = ("Measured in full", "Measured in a reduced run", "Not run")
_METHODS = {title: name for name, title in TITLES.items()}


def _state(evidence: Evidence, request: ZeroShot | FineTuned | None, test_set: str) -> str:
    if request is None or not evidence.held(request):
        return _NONE
    if isinstance(request, FineTuned):
        return _FULL if evidence.profile.name == "paper" else _REDUCED
    limits = request.limits  # an operation pools the views
    return _REDUCED if limits.get(test_set, any(limits.values())) else _FULL


def _fermat(evidence: Evidence, setting: str, by: str) -> Iterator[str]:
    profile, table = evidence.profile, reported_table(f"fermat_{by}s")
    asked = profile.larger if setting == "fine-tuned" else map(profile.headline, profile.models)
    requests = {request.model: request for request in asked}
    cells = table[table["setting"] == setting]
    for name, test_set in zip(cells["model"], cells[by], strict=True):
        yield _state(evidence, requests.get(TALK_MODELS[name]), test_set)


def _aggregation(evidence: Evidence) -> Iterator[str]:
    plan, cells = evidence.profile.aggregation(), reported_table("aggregation")
    arms = {base.model: plan.arms(base) for base in plan.bases}
    for name, method, test_set in cells[["model", "method", "test_set"]].to_numpy():
        arm = arms.get(TALK_MODELS[name], {}).get(_METHODS[method])
        request = arm and (arm.mawps if test_set == "MAWPS" else arm.fermat)
        yield _state(evidence, request or None, test_set)


def counts(evidence: Evidence) -> dict[tuple[str, str], Counter[str]]:
    """Under each table's title and notebook."""
    notebooks = {"zero-shot": "fermat_zero_shot", "fine-tuned": "fine_tuning"}
    found = {
        (f"FERMAT by {by}, {setting}", notebook): Counter(_fermat(evidence, setting, by))
        for setting, notebook in notebooks.items()
        for by in ("view", "operation")
    }
    return found | {("Digit aggregation", "digit_aggregation"): Counter(_aggregation(evidence))}


def table(evidence: Evidence) -> Html:
    def cells(states: Counter[str]) -> list[str]:
        return [str(count) for count in (states.total(), *(states[name] for name in _STATES))]

    found = counts(evidence)
    rows: list[TableRow] = [
        (Cell(title, notebook, link=f"{notebook}.html"), cells(states))
        for (title, notebook), states in found.items()
    ]
    return markup.table(
        "The talk's reported cells, and how many of them this folder of runs has measured with the "
        "same model. Under each table is its notebook.",
        "Table",
        ["Reported", *_STATES],
        [*rows, ("All", cells(sum(found.values(), Counter[str]())))],
    )
