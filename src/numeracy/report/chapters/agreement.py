"""How well the measured figures agree with the talk's."""

from typing import NamedTuple

from numeracy.report import markup, plots
from numeracy.report.markup import Html, TableRow
from numeracy.report.scores import headline_scores
from numeracy.report.stats import Estimate, rank_correlation
from numeracy.report.talk import reported_zero_shot, short_name
from numeracy.runs.evidence import Evidence

HOPED_CORRELATION = 0.8
TELLING_ABOVE = 2.0
NOTHING_TO_COMPARE = "Not run: none of the models here is in the talk's tables."


class Pair(NamedTuple):
    test_set: str
    reported: float
    measured: Estimate

    @property
    def telling(self) -> bool:
        return self.reported > TELLING_ABOVE

    @property
    def missed(self) -> bool:
        return self.telling and not self.measured.covers(self.reported)


def pairs(evidence: Evidence, by: str) -> dict[str, list[Pair]]:
    """Each `"view"` or `"operation"` of each model that has both kinds of figure."""
    found = {}
    for model, scores in headline_scores(evidence).items():
        if reported := reported_zero_shot(model, by):
            measured = scores.by_view("fermat") if by == "view" else scores.by_operation("fermat")
            found[model] = [Pair(name, reported[name], ours) for name, ours in measured.items()]
    return found


def summary(evidence: Evidence) -> Html:
    views, operations = pairs(evidence, "view"), pairs(evidence, "operation")
    if not views:
        return markup.paragraph(NOTHING_TO_COMPARE)
    rows: list[TableRow] = []
    short_of_hope = []
    for model, cells in views.items():
        rho = rank_correlation([c.reported for c in cells], [c.measured.value for c in cells])
        if rho is None or rho < HOPED_CORRELATION:
            short_of_hope.append(short_name(model))
        gap = sum(abs(cell.measured.value - cell.reported) for cell in cells) / len(cells)
        figures = ["undefined" if rho is None else f"{rho:.2f}", f"{gap:.2f}"]
        rows.append((short_name(model), [*figures, _inside(cells), _inside(operations[model])]))
    table = markup.table(
        "Agreement with the talk. The correlation is Spearman's, and the gap is the mean absolute "
        f"difference in points, both across views. The last two columns count the reported cells "
        f"above {TELLING_ABOVE:g}% that lie in the measured 95% interval.",
        "Model",
        ["Rank correlation", "Mean gap", "View cells inside", "Operation cells inside"],
        rows,
    )
    hope = f"the rank correlation of {HOPED_CORRELATION} that we hoped for"
    text = (
        f"Short of {hope}: {markup.listed(short_of_hope)}."
        if short_of_hope
        else f"Every model reaches {hope}."
    )
    inside = _inside([cell for cells in views.values() for cell in cells])
    text += f" Of the reported view cells above {TELLING_ABOVE:g}%, {inside} lie in our interval."
    points = {
        short_name(model): [(cell.reported, cell.measured) for cell in cells]
        for model, cells in views.items()
    }
    return table + markup.paragraph(text) + plots.reported_against_measured(points)


def _inside(cells: list[Pair]) -> str:
    telling = [cell for cell in cells if cell.telling]
    return f"{sum(not cell.missed for cell in telling)} of {len(telling)}"
