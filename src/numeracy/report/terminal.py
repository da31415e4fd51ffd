"""Plain-text tables for the command line."""

import pandas as pd

from numeracy.fermat.audit import FLAGS
from numeracy.fermat.scoring import SCORERS
from numeracy.report.faults import commuted_denominators, flag_counts
from numeracy.report.scores import Scores
from numeracy.report.stats import Estimate
from numeracy.report.talk import short_name


def evaluation(scores: Scores) -> str:
    settings = scores.settings
    views = _accuracies({scorer: scores.by_view(scorer) for scorer in SCORERS})
    views["cut off"] = scores.items.groupby("view")["truncated"].sum()
    operations = _accuracies({scorer: scores.by_operation(scorer) for scorer in SCORERS})
    lines = [
        f"{scores.model}, method {scores.run.manifest['method']}: prompt {settings['prompt']!r}, "
        f"{settings['max_tokens']} tokens, greedy, {settings['precision']}",
        "Measured accuracy in percent (95% interval), by the authors' scorer and the strict one.",
        f"\n{views.to_string()}\n",
        f"By operation, over these views:\n{operations.to_string()}\n",
    ]
    if settings["precision"] != "float32":
        lines.append(
            f"{settings['precision']} changes many outputs: this is not the talk's protocol."
        )
    if scores.items["truncated"].mean() > 0.25:
        cut = scores.items["truncated"].mean()
        lines.append(f"{cut:.0%} of the outputs reached the token limit; --max-tokens raises it.")
    return "\n".join([*lines, f"Stored in {scores.run.folder}"])


def audit(items: pd.DataFrame, runs: list[Scores]) -> str:
    counts = flag_counts(items)
    problems, commutable = commuted_denominators(items)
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
            f"\n{short_name(scores.model)}: measured accuracy in percent, authors' scorer",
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
