"""The data behind the book's two interactive pages, which is taken from other experiments' runs."""

from collections.abc import Iterator
from typing import Any

from numeracy.data.views import VIEWS
from numeracy.digits.weights import PLACE_WEIGHTS, odometer_weights
from numeracy.experiments import fine_tuned, knn, problems
from numeracy.experiments.experiment import Experiment
from numeracy.fermat.verdicts import KINDS
from numeracy.models.catalogue import model_title
from numeracy.runs.evaluation import ViewsRun, items_behind
from numeracy.runs.plan import Plan, Selection
from numeracy.runs.spec import RunSpec

# A browser compares a number with all others of its length at each key press.
_MOST_DIGITS = 5


def _answers(selection: Selection) -> dict[str, ViewsRun]:
    """The runs on the built-in set, by title. FERMAT's authors keep its questions apart from its
    answers."""
    untrained = (problems.at_defaults(selection, m, "builtin") for m in problems.models(selection))
    return {f"{model_title(spec.model)}, zero-shot": spec for spec in untrained} | {
        f"{model_title(spec.model)}, fine-tuned": spec for spec in fine_tuned.on_builtin(selection)
    }


def plan(selection: Selection) -> Iterator[RunSpec]:
    yield from _answers(selection).values()
    yield from map(knn.Geometry, knn.models(selection))


def _explorer(plan: Plan) -> dict[str, Any] | None:
    """Each problem in each view, and what each model wrote for it."""
    asked: dict[int | str, dict[str, list[str]]] = {}
    written: dict[str, dict[str, list[list[str]]]] = {}
    for title, spec in _answers(plan.selection).items():
        if run := plan.run(spec):
            table, outputs = spec.table(run), written.setdefault(title, {})
            items = items_behind(run, run.rows())
            for item, output, kind in zip(items, table["output"], table["kind"], strict=True):
                asked.setdefault(item.id, {})[item.view] = [item.question, item.gold]
                outputs.setdefault(str(item.id), []).append([item.view, output, kind])
    about = {"views": list(VIEWS), "kinds": KINDS}
    return about | {"problems": asked, "models": written} if written else None


def _playground(plan: Plan) -> dict[str, Any] | None:
    """Each model's digit embeddings, and each aggregator's weights for each length of number."""
    aggregators = [
        {
            "title": knn.TITLES[name],
            "turns": name == "odometer",
            "weights": [list(of_length(n)) for n in range(1, _MOST_DIGITS + 1)],
        }
        for name, of_length in (PLACE_WEIGHTS | {"odometer": odometer_weights}).items()
    ]
    points = {
        model_title(model): [row["point"] for row in run.rows()]
        for model in knn.models(plan.selection)
        if (run := plan.run(knn.Geometry(model)))
    }
    return {"aggregators": aggregators, "models": points} if points else None


EXPERIMENT = Experiment(plan, widgets={"explorer": _explorer, "playground": _playground})
