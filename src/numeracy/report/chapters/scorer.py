"""What the choice of scorer does to the figures."""

from numeracy.data.views import VIEWS
from numeracy.report import markup
from numeracy.report.comparison import sizes, title, view_table
from numeracy.report.markup import Cell, Html, TableRow
from numeracy.report.scores import frame, headline_scores
from numeracy.report.stats import accuracy, paired_change
from numeracy.report.talk import short_name
from numeracy.runs.evidence import Evidence
from numeracy.runs.studies import AUDIT, SCORER_CHECK
from numeracy.scoring.scorers import SCORERS, is_correct

_NAMES = {"fermat": "Authors'", "strict": "Strict"}
_COMMA, _PLAIN = "1000+ comma", "1000+ random"
_CASES = (
    ("The total is 667,488.", "667488"),
    ("It falls to -8.", "8"),
    (".8", "0.8"),
    ("twenty-five", "25"),
    ("3/8", "0.375"),
    ("3.33", "3.333333"),
    ("Add 1 2", "12"),
)


def cases() -> Html:
    rows: list[TableRow] = [
        (
            str(number),
            [
                Cell(output, kind="quoted"),
                gold,
                *("right" if is_correct(output, gold, scorer) else "wrong" for scorer in SCORERS),
            ],
        )
        for number, (output, gold) in enumerate(_CASES, 1)
    ]
    columns = ["Output", "Gold", *_NAMES.values()]
    return markup.table(
        "Made-up outputs, judged by each scorer.", "No.", columns, rows, kind="prose"
    )


def check(evidence: Evidence) -> Html:
    solutions = frame(evidence.study(SCORER_CHECK))
    differs = {name: solutions[f"correct_{name}"] != solutions["published"] for name in SCORERS}
    rows: list[TableRow] = [
        (
            str(form).capitalize(),
            [f"{len(group):,}", *(str(wrong[group.index].sum()) for wrong in differs.values())],
        )
        for form, group in solutions.groupby("form")
    ]
    text = (
        f"Of {len(solutions):,} published verdicts, the strict scorer disagrees with "
        f"{differs['strict'].sum()} and the authors' scorer with {differs['fermat'].sum()}."
    )
    caption = "Disagreements with GSM8K's published verdicts, by how the solution ends."
    return markup.paragraph(text) + markup.table(caption, "Ending", ["n", *_NAMES.values()], rows)


def side_by_side(evidence: Evidence) -> Html:
    sections = {}
    for scores in headline_scores(evidence).values():
        found = {name: [*map(scores.by_view(name).get, VIEWS)] for name in SCORERS}
        rows: list[TableRow] = [(_NAMES[n], [*map(markup.estimate, found[n])]) for n in SCORERS]
        sections[title(scores)] = [*rows, sizes(found["strict"])]
    caption = (
        "Measured accuracy of the same outputs by each scorer, in percent, with 95% intervals."
    )
    return view_table(caption, sections)


def comma_ceiling(evidence: Evidence) -> Html:
    items = frame(evidence.study(AUDIT))
    accepted = items[items["view"] == _COMMA]["commas_accepted"]
    return markup.paragraph(
        "A model that got every answer right, and wrote it with commas as the questions do, would "
        f"score {100 * accepted.mean():.1f}% by the authors' scorer: only the {accepted.sum()} "
        f"golds of {len(accepted):,} that need no comma would count."
    )


def comma_zero(evidence: Evidence) -> Html:
    rows: list[TableRow] = []
    asked = recovered = 0
    highest = 0.0
    for model, scores in headline_scores(evidence).items():
        items = scores.view(_COMMA)
        gain = paired_change(items["correct_fermat"], items["correct_strict"])
        strict = accuracy(items["correct_strict"])
        asked, highest = asked + len(items), max(highest, strict.value)
        recovered += int((items["correct_strict"] & ~items["correct_fermat"]).sum())
        cells: list[Cell | str] = [
            markup.estimate(accuracy(items["correct_fermat"])),
            markup.estimate(strict),
            markup.change(gain),
            markup.estimate(scores.by_view("strict")[_PLAIN]),
            f"{100 * items['output'].str.contains(r'[0-9],[0-9]{3}').mean():.0f}%",
            f"{100 * items['truncated'].mean():.0f}%",
            f"{len(items):,}",
        ]
        rows.append((short_name(model), cells))
    table = markup.table(
        f"Measured accuracy on {_COMMA}, in percent, with 95% intervals. {_PLAIN} has the same "
        "numbers without commas.",
        "Model",
        [*_NAMES.values(), "Gain", f"Strict, {_PLAIN}", "Writes commas", "Cut off", "n"],
        rows,
    )
    return table + markup.paragraph(
        f"Of {asked:,} outputs, reading commas turns {recovered} from wrong to right, and the best "
        f"model then has {highest:.2f}%. "
        + (
            "So for these models the zero is real: the scorer would hide right answers, but "
            "there are next to none to hide."
            if highest < 1
            else "The gain column shows how much of the zero is the scorer."
        )
    )
