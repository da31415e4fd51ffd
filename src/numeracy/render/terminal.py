"""Plain-text tables for the command line."""

import pandas as pd

from numeracy.analysis.estimates import changes, estimates_by
from numeracy.analysis.evaluations import (
    SKILLS,
    StoredEvaluation,
    accuracy_by,
    against_original,
    as_sides,
    comparable_items,
    in_every_view,
    in_talk_order,
    shared_items,
    with_same_numbers,
)
from numeracy.analysis.intervals import Estimate
from numeracy.data.views import VIEWS
from numeracy.fermat.audit import FLAGS
from numeracy.models.catalogue import model_title
from numeracy.scoring.scorers import SCORERS, check_scorer


def evaluation(stored: StoredEvaluation) -> str:
    rows = stored.rows
    views, operations = (
        _accuracies({scorer: accuracy_by(rows, by, scorer) for scorer in SCORERS})
        for by in ("view", "operation")
    )
    if gaps := against_original(stored.judged):
        views["vs Original"] = [str(gaps.get(view, "")) for view in views.index]
    if rows["truncated"].notna().any():
        views["cut off"] = rows["truncated"].eq(True).groupby(rows["view"]).sum()
    shares = 100 * in_every_view(rows)["kind"].value_counts(normalize=True)
    against = '"vs Original" is the strict change on the problems that both views have.'
    return "\n".join(
        [
            f"{stored.title}, {stored.protocol}",
            "Measured accuracy in percent (95% interval), by the authors' scorer and ours.",
            *([against] if gaps else []),
            f"\n{views.to_string()}\n",
            f"By operation, over these views:\n{operations.to_string()}\n",
            "Over these views, in percent:",
            *(f"  {name}: {_figure(found)}" for name, found in stored.measures.items()),
            "\nOutputs by kind, in percent:",
            *(
                f"  {skill}: " + ", ".join(f"{kind} {shares.get(kind, 0):.1f}" for kind in kinds)
                for skill, kinds in SKILLS.items()
            ),
            "",
            *stored.cautions,
            f"Stored in {stored.run.folder}",
        ]
    )


def comparison(a: StoredEvaluation, b: StoredEvaluation, scorer: str) -> str:
    check_scorer(scorer)
    rows_a, rows_b = map(with_same_numbers, comparable_items(a, b))
    rows, correct = as_sides(rows_a, rows_b), f"correct_{scorer}"
    titles = {
        correct: "All views",
        "digit_match": "Digit match",
        "same_numbers": "Right in every same-number view (strict)",
    }
    overall = estimates_by(changes(rows, "A", measure=list(titles), across="side"), "measure")
    tables = [_changes(overall, rows.groupby("side")[list(titles)].mean().T).rename(titles)]
    for by in ("view", "operation"):
        found = in_talk_order(changes(rows, "A", by, correct, across="side"), by)
        tables.append(_changes(found, rows.pivot_table(correct, by, "side")))
    lines = [
        f"A: {a.title}, {a.protocol}",
        f"B: {b.title}, {b.protocol}",
        f"Measured on the {len(rows_a):,} items of {rows_a['index'].nunique():,} "
        f"problems that both answered, in percent, by the {scorer} scorer.",
        "The 95% intervals take problems as the units. A star marks one that leaves out zero, with "
        "no correction for the number of rows.",
        *(f"\n{table.to_string()}" for table in tables),
    ]
    shared = len(shared_items(a.rows, b.rows)[0])
    for name, stored in (("A", a), ("B", b)):
        if unpaired := len(stored.rows) - shared:
            lines.append(f"{unpaired:,} items of {name} are left out: the other did not ask them.")
        if stored.unanswered:
            lines.append(f"{name}. {stored.why_not_judged()}")
    return "\n".join(lines)


def _changes(found: dict[str, Estimate], means: pd.DataFrame) -> pd.DataFrame:
    """Each change beside its two sides' figures, which `means` has as shares."""
    rows = {
        name: [
            change.n,
            *(f"{100 * means[side][name]:.2f}" for side in "AB"),
            f"{change}{' ' if change.covers(0) else '*'}",
        ]
        for name, change in found.items()
    }
    return pd.DataFrame(rows, index=["n", "A", "B", "B - A"]).T


def _figure(found: Estimate | float | None) -> str:
    return "none" if found is None else f"{found:.4g}" if isinstance(found, float) else str(found)


def audit(items: pd.DataFrame, runs: list[StoredEvaluation]) -> str:
    """The faults of each view, from the audit's rows, and some runs' accuracy without them."""
    faults = {flag: [flag in found for found in items["flags"]] for flag in FLAGS}
    marks = pd.DataFrame({"items": True, **faults, "clean": items["flags"].map(len) == 0})
    counts = marks.groupby(items["view"].rename(None)).sum().reindex(list(VIEWS))
    counts.loc["All views"] = counts.sum()
    problems, commutable = counts["items"][["Original", "Commuted"]]
    lines = [
        counts.to_string(),
        "",
        *(f"{flag}: {meaning}" for flag, meaning in FLAGS.items()),
        f"\n{counts['missing_operand']['All views']} items are unanswerable for a missing operand.",
        f'Commuted has {problems} rows, of which {problems - commutable} read "Not commutable". '
        f"The talk's FERMAT table divides by {commutable}, its aggregation table by {problems}.",
    ]
    for stored in runs:
        parts = {"all": stored.rows, "clean": stored.rows[stored.rows["flags"].map(len) == 0]}
        found = {name: accuracy_by(rows, "view", "fermat") for name, rows in parts.items()}
        commuted = stored.rows["correct_fermat"][stored.rows["view"] == "Commuted"]
        lines += [
            f"\n{model_title(stored.model)}: measured accuracy in percent, authors' scorer",
            _accuracies(found, n_each=True).to_string(),
            f"Commuted, over {problems} rows: {100 * commuted.mean() * commutable / problems:.2f}",
        ]
    return "\n".join(lines)


def _accuracies(columns: dict[str, dict[str, Estimate]], n_each: bool = False) -> pd.DataFrame:
    table: dict[str, dict[str, object]] = {}
    for title, estimates in columns.items():
        table[f"n {title}" if n_each else "n"] = {name: e.n for name, e in estimates.items()}
        table[title] = {name: str(estimate) for name, estimate in estimates.items()}
    return pd.DataFrame(table)
