"""Why some reported figures lie outside the measured intervals."""

import pandas as pd

from numeracy.data.views import VIEWS
from numeracy.fermat.prompts import PROMPTS
from numeracy.models.catalogue import BART_BASE
from numeracy.report import markup
from numeracy.report.chapters.agreement import NOTHING_TO_COMPARE, TELLING_ABOVE, pairs
from numeracy.report.faults import commuted_denominators
from numeracy.report.markup import Cell, Html, TableRow
from numeracy.report.scores import frame, headline_scores, scores_of
from numeracy.report.stats import is_count
from numeracy.report.talk import reported_zero_shot, short_name
from numeracy.runs.echo import LIMITS
from numeracy.runs.evidence import Evidence
from numeracy.runs.studies import AUDIT, ECHO


def listing(evidence: Evidence) -> Html:
    views, operations = pairs(evidence, "view"), pairs(evidence, "operation")
    if not views:
        return markup.paragraph(NOTHING_TO_COMPARE)
    sections: dict[str, list[TableRow]] = {}
    runs = headline_scores(evidence)
    for model in views:
        scores = runs[model]
        for cell in (cell for cell in views[model] + operations[model] if cell.missed):
            items = (
                scores.view(cell.test_set)
                if cell.test_set in VIEWS
                else scores.common_items.query("operation == @cell.test_set")
            )
            right = items[items["correct_fermat"]]
            row: list[Cell | str] = [
                markup.percent(cell.reported),
                markup.estimate(cell.measured, places=2),
                markup.difference(cell.measured.value - cell.reported),
                f"{len(items):,}",
                f"{items['truncated'].mean():.0%}",
                f"{right['copied'].sum()} of {len(right)}",
            ]
            sections.setdefault(short_name(model), []).append((cell.test_set, row))
    if not sections:
        return markup.paragraph(f"Every reported cell above {TELLING_ABOVE:g}% is in its interval.")
    return markup.table(
        f"The reported cells above {TELLING_ABOVE:g}% that lie outside the measured interval.",
        "Test set",
        ["Reported", "Measured", "Difference", "n", "Outputs cut off", "Right answers copied"],
        sections,
    )


def sampling(evidence: Evidence) -> Html:
    """For a miss that rests on a sample, whether the sample was easier than the rest."""
    lines = []
    runs = headline_scores(evidence)
    for model, cells in pairs(evidence, "operation").items():
        scores = runs[model]
        for cell in (cell for cell in cells if cell.missed):
            original = scores.view("Original").query("operation == @cell.test_set")[
                "correct_fermat"
            ]
            sampled = original.index.isin(scores.common_items["index"])
            if not sampled.all():
                lines.append(
                    f"{short_name(model)} on {cell.test_set} rests on a sample of {sampled.sum()} "
                    f"problems. In Original, it scores {original[sampled].mean():.0%} on "
                    f"those and {original[~sampled].mean():.0%} on the other {(~sampled).sum()}."
                )
    return markup.paragraph(" ".join(lines) or "No miss by operation rests on a sample.")


def runs_behind(evidence: Evidence) -> Html:
    problems, commutable = commuted_denominators(frame(evidence.study(AUDIT)))
    rows: list[TableRow] = []
    for model in pairs(evidence, "view"):
        cells = [
            (figure, commutable if view == "Commuted" else problems)
            for view, figure in reported_zero_shot(model, "view").items()
            if figure
        ]
        fits = [sum(is_count(figure, runs * n) for figure, n in cells) for runs in (1, 2, 3)]
        rows.append((short_name(model), [str(len(cells)), *map(str, fits)]))
    if not rows:
        return markup.paragraph(NOTHING_TO_COMPARE)
    return markup.table(
        "Reported view cells above zero, and how many can be a whole count of right answers.",
        "Model",
        ["Cells", "In one run", "In a mean of two runs", "In a mean of three runs"],
        rows,
    )


def prompts(evidence: Evidence) -> Html:
    rows: list[TableRow] = []
    findings = []
    for model, headline in headline_scores(evidence).items():
        others = {
            r.prompt_name: scores_of(evidence, r) for r in evidence.profile.other_prompts(model)
        }
        if not others:
            continue
        runs = others | {evidence.profile.headline(model).prompt_name: headline}
        found = {name: s.by_view("fermat")["Original"] for name in PROMPTS if (s := runs[name])}
        reported = reported_zero_shot(model, "view").get("Original")
        theirs = "none" if reported is None else markup.percent(reported)
        cells = [markup.estimate(found[name]) for name in PROMPTS]
        rows.append((short_name(model), [theirs, *cells, f"{found['none'].n:,}"]))
        values = [estimate.value for estimate in found.values()]
        text = f"{short_name(model)} ranges from {min(values):.2f} to {max(values):.2f}."
        if reported is not None:
            near = [name for name, estimate in found.items() if estimate.covers(reported)]
            text += (
                f" The reported {reported:.2f} lies in {len(near)} of the {len(found)} intervals"
            )
            text += f" ({', '.join(near)})." if near else "."
        findings.append(text)
    if not rows:
        return markup.paragraph("Not run: the profile has no other prompts for this model.")
    wording = "; ".join(
        f"{name}: \u201c{PROMPTS[name].format(question='Q')}\u201d" for name in PROMPTS
    )
    return markup.table(
        f"Accuracy on Original under each prompt, in percent, by the authors' scorer, with 95% "
        f"intervals. With Q for the question, the prompts are {wording}.",
        "Model",
        ["Reported", *PROMPTS, "n"],
        rows,
        groups=["", *["Measured"] * (len(PROMPTS) + 1)],
    ) + markup.bullets(findings)


def echoes(evidence: Evidence) -> Html:
    compared = pairs(evidence, "view").get(BART_BASE)
    if not compared:
        return markup.paragraph("Not run: BART base is not among the models here.")
    compared = compared + pairs(evidence, "operation")[BART_BASE]
    counts = frame(evidence.study(ECHO)).set_index("test_set")
    echo = {limit: 100 * rows["right"] / rows["n"] for limit, rows in counts.groupby("limit")}
    reported = pd.Series({cell.test_set: cell.reported for cell in compared})
    measured = pd.Series({cell.test_set: cell.measured.value for cell in compared})
    missed = [cell.test_set for cell in compared if cell.missed]
    lines = {"Reported": reported, "Measured": measured}
    lines |= {f"Echo, {limit} tokens": echo[limit] for limit in LIMITS}
    rows: list[TableRow] = [
        (
            label,
            [
                *(markup.percent(line[name]) for name in missed),
                *(f"{(line - other).abs().mean():.2f}" for other in (reported, measured)),
            ],
        )
        for label, line in lines.items()
    ]
    to_talk, to_ours = (
        min(LIMITS, key=lambda limit: (echo[limit] - line).abs().mean())
        for line in (reported, measured)
    )
    finding = (
        f"Our row is closest to an echo of {to_ours} tokens, and the talk's to one of {to_talk}."
    )
    if to_talk > to_ours:
        finding += (
            " The likely cause of BART's misses is that the talk's run had a longer limit than the "
            "released code sets. That is an inference: the limits were compared after the fact."
        )
    return markup.table(
        "BART base and the echo on the cells that we miss, in percent, and the mean absolute gap "
        f"over all {len(compared)} views and operations, in points.",
        "Row",
        [*missed, "Gap to reported", "Gap to measured"],
        rows,
    ) + markup.paragraph(finding)
