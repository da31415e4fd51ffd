"""FERMAT's make-up, and what the measured figures say."""

from numeracy.data.views import OPERATIONS, VIEWS
from numeracy.report import markup, profile_tables
from numeracy.report.markup import Html, TableRow
from numeracy.report.scores import frame, headline_scores
from numeracy.report.stats import paired_change
from numeracy.report.talk import reported_table, short_name
from numeracy.runs.evidence import Evidence
from numeracy.runs.studies import AUDIT

_CONTRASTS = ("Fixed 1dp", "Fixed 2dp", "Worded", "Commuted", "2 digit", "3 digit", "1000+ random")


def views() -> Html:
    groups: dict[str, list[str]] = {}
    for view in VIEWS.values():
        groups.setdefault(view.group, []).append(f"{view.name} ({view.example})")
    rows: list[TableRow] = [(group, ["; ".join(members)]) for group, members in groups.items()]
    caption = "The views, with what each makes of a problem whose numbers are 5 and 25."
    return markup.table(caption, "Group", ["Views"], rows, kind="prose")


def operation_counts(evidence: Evidence) -> Html:
    items = frame(evidence.study(AUDIT))
    counted = items[items["view"] == "Original"]["operation"].value_counts()
    reported = reported_table("operation_counts").set_index("operation")["count"]
    rows: list[TableRow] = [
        (label, [*(str(counts[name]) for name in OPERATIONS), f"{counts.sum():,}"])
        for label, counts in (("Reported", reported), ("Counted", counted))
    ]
    caption = "Problems for each operation: as the talk reports, and counted from the equations."
    return markup.table(caption, "Operation", [*OPERATIONS, "All"], rows)


def changes(evidence: Evidence) -> Html:
    rows: list[TableRow] = []
    for model, scores in headline_scores(evidence).items():
        original = scores.view("Original")["correct_fermat"]
        found = [paired_change(original, scores.view(v)["correct_fermat"]) for v in _CONTRASTS]
        rows.append((short_name(model), [markup.change(change, with_n=True) for change in found]))
    return markup.table(
        "Measured change from Original on the same problems, in points, by the authors' scorer, "
        "with its 95% interval. A star marks an interval that leaves out zero.",
        "Model",
        _CONTRASTS,
        rows,
    )


def error_kinds(evidence: Evidence) -> Html:
    runs = headline_scores(evidence)
    return profile_tables.kinds({short_name(model): scores for model, scores in runs.items()})


def lucky_copies(evidence: Evidence) -> Html:
    lines = []
    for model, scores in headline_scores(evidence).items():
        right = scores.items[scores.items["correct_strict"]]
        lines.append(f"{short_name(model)}: {right['copied'].sum():,} of {len(right):,}.")
    text = "Right answers, by the strict scorer, that are also a number in the question:"
    return markup.paragraph(text) + markup.bullets(lines)
