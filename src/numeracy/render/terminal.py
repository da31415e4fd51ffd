"""Plain-text tables for the command line."""

import pandas as pd

from numeracy.analysis.evaluations import SKILLS, Change, Pairs, Scores
from numeracy.analysis.intervals import Estimate
from numeracy.data.views import VIEWS
from numeracy.fermat.audit import FLAGS
from numeracy.models.catalogue import model_title
from numeracy.scoring.scorers import SCORERS


def evaluation(scores: Scores) -> str:
    views = _accuracies({scorer: scores.by_view(scorer) for scorer in SCORERS})
    if changes := scores.against_original("strict"):
        views["vs Original"] = [str(changes.get(view, "")) for view in views.index]
    if scores.items["truncated"].notna().any():
        views["cut off"] = scores.items["truncated"].eq(True).groupby(scores.items["view"]).sum()
    operations = _accuracies({scorer: scores.by_operation(scorer) for scorer in SCORERS})
    measures, shares = scores.measures, scores.kind_shares()
    against = '"vs Original" is the strict change on the problems that both views have.'
    return "\n".join(
        [
            f"{scores.title}, {scores.protocol}",
            "Measured accuracy in percent (95% interval), by the authors' scorer and ours.",
            *([against] if changes else []),
            f"\n{views.to_string()}\n",
            f"By operation, over these views:\n{operations.to_string()}\n",
            "Over these views, in percent:",
            *(f"  {name}: {_figure(found)}" for name, found in measures.items()),
            "\nOutputs by kind, in percent:",
            *(
                f"  {skill}: " + ", ".join(f"{kind} {shares[kind]:.1f}" for kind in kinds)
                for skill, kinds in SKILLS.items()
            ),
            "",
            *scores.cautions(),
            f"Stored in {scores.run.folder}",
        ]
    )


def comparison(pairs: Pairs, scorer: str) -> str:
    def table(changes: dict[str, Change]) -> str:
        rows = {
            name: [change.n, f"{a:.2f}", f"{b:.2f}", f"{change}{' ' if change.covers(0) else '*'}"]
            for name, (a, b, change) in changes.items()
        }
        return pd.DataFrame(rows, index=["n", "A", "B", "B - A"]).T.to_string()

    lines = [
        f"A: {pairs.a.title}, {pairs.a.protocol}",
        f"B: {pairs.b.title}, {pairs.b.protocol}",
        f"Measured on the {len(pairs.rows_a):,} items of {pairs.rows_a['index'].nunique():,} "
        f"problems that both answered, in percent, by the {scorer} scorer.",
        "The 95% intervals take problems as the units. A star marks one that leaves out zero, with "
        "no correction for the number of rows.",
        *(f"\n{table(part)}" for part in pairs.changes(scorer)),
    ]
    for name, scores in (("A", pairs.a), ("B", pairs.b)):
        other = pairs.b if scores is pairs.a else pairs.a
        if unpaired := len(scores.keyed.index.difference(other.keyed.index)):
            lines.append(f"{unpaired:,} items of {name} are left out: the other did not ask them.")
        if scores.unanswered:
            lines.append(f"{name}. {scores.why_not_judged()}")
    return "\n".join(lines)


def _figure(found: Estimate | float | None) -> str:
    return "none" if found is None else f"{found:.4g}" if isinstance(found, float) else str(found)


def audit(items: pd.DataFrame, runs: list[Scores]) -> str:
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
    for scores in runs:
        table = _accuracies(
            {"all": scores.by_view("fermat"), "clean": scores.by_view("fermat", clean=True)},
            n_each=True,
        )
        commuted = scores.view("Commuted")["correct_fermat"]
        lines += [
            f"\n{model_title(scores.model)}: measured accuracy in percent, authors' scorer",
            table.to_string(),
            f"Commuted, over {problems} rows: {100 * commuted.mean() * commutable / problems:.2f}",
        ]
    return "\n".join(lines)


def _accuracies(columns: dict[str, dict[str, Estimate]], n_each: bool = False) -> pd.DataFrame:
    table: dict[str, dict[str, object]] = {}
    for title, estimates in columns.items():
        table[f"n {title}" if n_each else "n"] = {name: e.n for name, e in estimates.items()}
        table[title] = {name: str(estimate) for name, estimate in estimates.items()}
    return pd.DataFrame(table)
