"""The tables of a model's profile, for its report and for the book."""

from collections.abc import Mapping

from numeracy.data.views import VIEWS
from numeracy.fermat.verdicts import KINDS
from numeracy.report import graded, markup
from numeracy.report.comparison import sizes, view_table
from numeracy.report.markup import Cell, Html, TableRow
from numeracy.report.scores import Scores
from numeracy.report.stats import Estimate


def heat_map(scores: Scores) -> Html:
    by_view = scores.by_view("strict")
    counts = scores.items.groupby(["operation", "view"])["correct_strict"].agg(["sum", "size"])
    cells = {key: (right, size) for key, right, size in counts.itertuples()}
    top = max(30, *(100 * right / size for right, size in cells.values()))

    def cell(operation: str, view: str) -> Cell:
        if (operation, view) not in cells:
            return Cell("")
        right, size = cells[operation, view]
        return markup.percent(100 * right / size, f"{right}/{size}", top, places=0)

    rows: list[TableRow] = [
        (operation, [cell(operation, view) for view in by_view])
        for operation in scores.by_operation("strict")
    ]
    theirs = scores.by_view("fermat")
    rows += [
        ("All", [markup.estimate(found, 0, top) for found in by_view.values()]),
        ("Authors' scorer", [markup.estimate(found, 0, top) for found in theirs.values()]),
        sizes(list(by_view.values())),
    ]
    return markup.table(
        "Measured accuracy in percent by the strict scorer, with the counts below. The rows over "
        "all operations have their 95% intervals instead. An empty cell has no items.",
        "Operation",
        list(by_view),
        rows,
        [VIEWS[view].group for view in by_view],
        kind="wide",
    )


def by_view(sections: Mapping[str, Mapping[str, Scores]]) -> Html:
    """Each section's runs must have asked the same items, in the views that they have."""
    table: dict[str, list[TableRow]] = {}
    for title, runs in sections.items():
        found = {
            label: [scores.by_view("strict").get(view) for view in VIEWS]
            for label, scores in runs.items()
        }
        table[title] = [
            (label, [markup.estimate(each) if each else Cell("not run") for each in row])
            for label, row in found.items()
        ]
        table[title].append(sizes(next(iter(found.values()))))
    caption = "Measured accuracy in percent, by the strict scorer, with its 95% interval."
    return view_table(caption, table)


def measures(runs: Mapping[str, Scores]) -> Html:
    def cell(found: Estimate | float | None) -> Cell:
        if isinstance(found, float):
            return Cell(f"{found:,.0f}" if found < 1e6 else f"{found:.1e}")
        return markup.estimate(found, top=100)

    rows: list[TableRow] = [
        (label, [*map(cell, graded.measures(scores).values()), f"{len(scores.common_items):,}"])
        for label, scores in runs.items()
    ]
    caption = f"Measured over all views, in percent, with 95% intervals. {_key(graded.MEASURES)}"
    return markup.table(caption, "Model", [*graded.MEASURES, "n"], rows)


def kinds(runs: Mapping[str, Scores]) -> Html:
    skill_of = {kind: skill for skill, members in graded.SKILLS.items() for kind in members}
    rows: list[TableRow] = []
    for label, scores in runs.items():
        shares = graded.kind_shares(scores)
        cells = [markup.percent(shares[kind], top=100, places=1) for kind in skill_of]
        rows.append((label, [*cells, f"{len(scores.common_items):,}"]))
    return markup.table(
        f"Measured outputs of all views by the first kind that fits, in percent. {_key(KINDS)}",
        "Model",
        [*map(str.capitalize, skill_of), "n"],
        rows,
        groups=[*skill_of.values(), ""],
    )


def _key(meanings: Mapping[str, str]) -> str:
    return " ".join(f"{name.capitalize()}: {meaning}." for name, meaning in meanings.items())
