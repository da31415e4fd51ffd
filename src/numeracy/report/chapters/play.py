"""The explorer and the playground: the data that their scripts show, from recorded runs."""

import json
from importlib.resources import files
from typing import Any

from numeracy.data.views import VIEWS
from numeracy.digits.coefficients import PLACE_WEIGHTS, odometer_weights
from numeracy.fermat.verdicts import KINDS
from numeracy.report import graded
from numeracy.report.context import needs
from numeracy.report.markup import Html
from numeracy.report.scores import scores_of
from numeracy.report.talk import short_name
from numeracy.runs.digit_studies import GEOMETRY, RECORDED, geometry_study
from numeracy.runs.evidence import Evidence
from numeracy.runs.sheet import ON_OTHERS, items_behind

# A browser compares a number with all others of its length at each key press.
MOST_DIGITS = 5


def _widget(name: str, data: dict[str, Any]) -> Html:
    """No "<" is left in the data, so that no text can end its element."""
    stored = json.dumps(data, separators=(",", ":")).replace("<", r"\u003c")
    page = files("numeracy.report").joinpath("widgets", f"{name}.html").read_text("utf-8")
    return Html(f'<script type="application/json" id="{name}-data">{stored}</script>{page}')


@needs(ON_OTHERS)
def explorer(evidence: Evidence) -> Html:
    """Of the built-in problems alone: FERMAT's authors keep its questions from its answers."""
    problems: dict[int | str, dict[str, list[str]]] = {}
    models: dict[str, dict[str, list[Any]]] = {}
    for model in evidence.profile.own_models:
        if scores := scores_of(evidence, evidence.profile.own_problems(model, "builtin")):
            rows, outputs = scores.run.rows(), models.setdefault(short_name(model), {})
            items, kinds = items_behind(scores.run, rows), graded.kinds(scores.items)
            for item, row, kind in zip(items, rows, kinds, strict=True):
                problems.setdefault(item.id, {})[item.view] = [item.question, item.gold]
                outputs.setdefault(str(item.id), []).append([item.view, row["output"], kind])
    about = {"views": list(VIEWS), "kinds": KINDS}
    return _widget("explorer", about | {"problems": problems, "models": models})


@needs(GEOMETRY)
def playground(evidence: Evidence) -> Html:
    weights = PLACE_WEIGHTS | {"odometer": odometer_weights}
    aggregators = [
        {
            "title": RECORDED[name],
            "turns": name == "odometer",
            "weights": [list(of_length(n)) for n in range(1, MOST_DIGITS + 1)],
        }
        for name, of_length in weights.items()
    ]
    models = {
        short_name(model): [row["point"] for row in evidence.study(geometry_study(model)).rows()]
        for model in evidence.profile.embedded
    }
    return _widget("playground", {"aggregators": aggregators, "models": models})
