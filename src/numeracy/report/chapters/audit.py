"""The benchmark's faults, and the tables without them."""

from numeracy.data.views import OPERATIONS, VIEWS
from numeracy.fermat.audit import FLAGS
from numeracy.report import markup
from numeracy.report.comparison import sizes, title, view_table
from numeracy.report.faults import commuted_denominators, flag_counts
from numeracy.report.markup import Html, TableRow
from numeracy.report.scores import frame, headline_scores
from numeracy.report.stats import Estimate, is_count
from numeracy.report.talk import reported_table, short_name
from numeracy.runs.evidence import Evidence
from numeracy.runs.studies import AUDIT


def faults(evidence: Evidence) -> Html:
    counts = flag_counts(frame(evidence.study(AUDIT)))
    total = counts.loc["All views"]
    findings = (
        f"{_words(flag)}, {total[flag]:,} items: {meaning}." for flag, meaning in FLAGS.items()
    )
    rows: list[TableRow] = [
        (str(view), [f"{count:,}" if count else "·" for count in row])
        for view, row in counts.iterrows()
    ]
    summary = f"Of {total['items']:,} items, {total['items'] - total['clean']:,} have a fault."
    caption = "Items with each fault, counted from the released files. A dot is none."
    table = markup.table(caption, "View", [*map(_words, counts.columns)], rows)
    return markup.paragraph(summary) + markup.bullets(findings) + table


def denominators(evidence: Evidence) -> Html:
    problems, commutable = commuted_denominators(frame(evidence.study(AUDIT)))
    views, aggregation = reported_table("fermat_views"), reported_table("aggregation")
    tuned = views[(views["view"] == "Commuted") & (views["setting"] == "fine-tuned")]["accuracy"]
    digits = aggregation.query("test_set == 'Commuted' and kind == 'accuracy'")["value"]
    lines = [
        f"{name}: of its {len(cells)} Commuted accuracies, "
        f"{sum(is_count(cell, commutable) for cell in cells)} are a whole count out of "
        f"{commutable} and {sum(is_count(cell, problems) for cell in cells)} out of {problems:,}."
        for name, cells in (
            ("The talk's table of fine-tuned models", tuned),
            ("Its table of digit aggregation", digits),
        )
    ]
    rows: list[TableRow] = []
    for model, scores in headline_scores(evidence).items():
        correct = scores.view("Commuted")["correct_fermat"]
        asked = scores.settings["limits"]["Commuted"] or problems
        shares = (
            markup.percent(100 * correct.sum() / n, f"n = {n:,}") for n in (len(correct), asked)
        )
        rows.append((short_name(model), [str(correct.sum()), *shares]))
    text = (
        f'Of the {problems:,} rows of Commuted, {problems - commutable} read "Not commutable", '
        f"which leaves {commutable} items. The reported figures show which was divided by:"
    )
    caption = "Measured accuracy on Commuted under each denominator, in percent, authors' scorer."
    columns = ["Right answers", "Out of real items", "Out of all rows"]
    return (
        markup.paragraph(text)
        + markup.bullets(lines)
        + markup.table(caption, "Model", columns, rows)
    )


def clean_views(evidence: Evidence) -> Html:
    runs = headline_scores(evidence)
    pairs = {m: (s.by_view("fermat"), s.by_view("fermat", clean=True)) for m, s in runs.items()}
    sections = {title(runs[m]): _clean_rows(list(VIEWS), *pair) for m, pair in pairs.items()}
    gap, model, view = max(
        (
            (clean[v].value - every[v].value, m, v)
            for m, (every, clean) in pairs.items()
            for v in clean
        ),
        key=lambda found: abs(found[0]),
    )
    finding = f"The largest change is {markup.signed(gap)} points ({short_name(model)}, {view})."
    return view_table(_clean_caption("view"), sections) + markup.paragraph(finding)


def clean_operations(evidence: Evidence) -> Html:
    sections = {
        title(scores): _clean_rows(
            list(OPERATIONS), scores.by_operation("fermat"), scores.by_operation("fermat", True)
        )
        for scores in headline_scores(evidence).values()
    }
    return markup.table(_clean_caption("operation"), "Operation", list(OPERATIONS), sections)


def _clean_rows(
    columns: list[str], every: dict[str, Estimate], clean: dict[str, Estimate]
) -> list[TableRow]:
    return [
        ("All", [markup.estimate(every.get(column)) for column in columns]),
        ("Clean", [markup.estimate(clean.get(column)) for column in columns]),
        sizes([clean.get(column) for column in columns]),
    ]


def _clean_caption(by: str) -> str:
    return (
        f"Measured accuracy by {by} on all items and on those with no fault, in percent, by the "
        "authors' scorer, with 95% intervals. n counts the clean items."
    )


def _words(name: str) -> str:
    return name.replace("_", " ").capitalize()
