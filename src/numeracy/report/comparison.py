"""The talk's two tables, each with its reported figures, the measured ones and the difference."""

from collections.abc import Mapping, Sequence

from numeracy.data.views import OPERATIONS, VIEWS
from numeracy.models.catalogue import TALK_MODELS
from numeracy.models.protocol import TALK_TOKENS
from numeracy.report import markup
from numeracy.report.markup import Cell, Html, TableRow
from numeracy.report.scores import Scores, headline_scores
from numeracy.report.stats import Estimate
from numeracy.report.talk import reported_zero_shot, short_name
from numeracy.runs.evidence import Evidence

_KEY = (
    "Under each measured figure is its 95% interval. The difference is measured minus reported, "
    "starred where the reported figure lies outside that interval."
)


def by_view(evidence: Evidence) -> Html:
    measured = {m: scores.by_view("fermat") for m, scores in headline_scores(evidence).items()}
    caption = f"Zero-shot accuracy by view, in percent, by the authors' scorer. {_KEY}"
    return view_table(caption, _sections(evidence, "view", list(VIEWS), measured))


def by_operation(evidence: Evidence) -> Html:
    measured = {m: scores.by_operation("fermat") for m, scores in headline_scores(evidence).items()}
    return markup.table(
        "Zero-shot accuracy by operation over all views, in percent, by the authors' scorer. n "
        f"counts items; the intervals allow for a problem's views being related. {_KEY}",
        "Operation",
        list(OPERATIONS),
        _sections(evidence, "operation", list(OPERATIONS), measured),
        groups=[("One step", "Two steps")[hops - 1] for hops in OPERATIONS.values()],
    )


def view_table(caption: str, sections: Mapping[str, Sequence[TableRow]]) -> Html:
    """A table with the talk's 19 columns, in its groups and order."""
    groups = [view.group for view in VIEWS.values()]
    return markup.table(caption, "View", list(VIEWS), sections, groups, kind="wide")


def title(scores: Scores) -> str:
    """A model's names, and how its run was reduced."""
    cut = [limit for limit in scores.settings["limits"].values() if limit]
    if not cut:
        return _names(scores.model)
    where = "" if len(cut) == len(scores.settings["limits"]) else f" in {len(cut)} of the views"
    return f"{_names(scores.model)}, a sample of {max(cut)} problems{where}"


def _names(model: str) -> str:
    return model if short_name(model) == model else f"{short_name(model)} ({model})"


def _sections(
    evidence: Evidence, by: str, columns: list[str], measured: dict[str, dict[str, Estimate]]
) -> dict[str, list[TableRow]]:
    sections = {}
    runs = headline_scores(evidence)
    for model in dict.fromkeys([*TALK_MODELS.values(), *measured]):
        reported = reported_zero_shot(model, by)
        cells = [markup.percent(reported[column]) for column in columns] if reported else None
        rows: list[TableRow] = [("Reported", cells or "The talk does not have this model.")]
        if model not in measured:
            sections[_names(model)] = [*rows, ("Measured", f"Not run: {evidence.why_not(model)}.")]
            continue
        found = [measured[model].get(column) for column in columns]
        rows.append(("Measured", [markup.estimate(ours) for ours in found]))
        if reported:
            pairs = zip(found, columns, strict=True)
            rows.append(("Difference", [_gap(ours, reported[column]) for ours, column in pairs]))
        limit = runs[model].settings["max_tokens"]
        own = "" if limit == TALK_TOKENS else f", with its own limit of {limit} tokens"
        sections[title(runs[model]) + own] = [*rows, sizes(found)]
    return sections


def sizes(found: Sequence[Estimate | None]) -> TableRow:
    return ("n", [f"{ours.n if ours else 0:,}" for ours in found])


def _gap(ours: Estimate | None, reported: float) -> Cell:
    if ours is None:
        return Cell("none")
    return markup.difference(ours.value - reported, marked=not ours.covers(reported))
