"""What the view generator makes, and how it was checked."""

from numeracy.data.problems import Problem
from numeracy.data.views import VIEWS, Item
from numeracy.fermat.generator import make_views
from numeracy.fermat.generator_check import DETERMINISTIC, OUTCOMES
from numeracy.fermat.sets import TITLES
from numeracy.numbers.equations import parse
from numeracy.report import markup
from numeracy.report.context import needs
from numeracy.report.markup import Cell, Html, TableRow
from numeracy.report.scores import frame
from numeracy.runs.evidence import Evidence
from numeracy.runs.studies import COVERAGE, VIEW_CHECK

_EXAMPLE = Problem(
    "example",
    1,
    "The 7:30 ferry takes 3 cars and 14 vans, at $5.50 each. What are the fares, in dollars?",
    parse("(3+14)*5.5"),
)
_SHOWN_VIEWS = ("Original", "Worded", "Commuted", "Original 1dp", "3 digit", "1000+ random")


def example() -> Html:
    rows: list[TableRow] = [
        (made.view, [made.question, Cell(made.gold, made.equation)])
        if isinstance(made, Item)
        else (made.view, f"Skipped: {made.reason}.")
        for made in make_views(_EXAMPLE, seed=0)
    ]
    caption = f"One model-written problem in all {len(VIEWS)} views, with seed 0."
    return markup.table(caption, "View", ["Question", "Answer"], rows, kind="prose")


@needs(VIEW_CHECK.experiment)
def agreement(evidence: Evidence) -> Html:
    counts = frame(evidence.study(VIEW_CHECK)).pivot_table("n", "view", "outcome", fill_value=0)
    seen = [outcome for outcome in OUTCOMES if outcome in counts]
    shares = 100 * counts["same"] / counts.sum(axis=1)
    rows: list[TableRow] = [
        (view, [f"{shares[view]:.1f}%", *(f"{counts[o][view]:,.0f}" for o in seen)])
        for view in DETERMINISTIC
    ]
    key = " ".join(f"{outcome.capitalize()}: {OUTCOMES[outcome]}." for outcome in seen)
    return markup.table(
        f"Our items against the released ones, by value. {key}",
        "View",
        ["Agreement", *map(str.capitalize, seen)],
        rows,
    ) + markup.paragraph(
        f"The lowest agreement is {shares.min():.1f}%, and "
        f"{counts['unexplained'].sum() if 'unexplained' in counts else 0:.0f} differences are "
        "unexplained."
    )


@needs("coverage")
def coverage(evidence: Evidence) -> Html:
    if not evidence.profile.covered:
        return markup.paragraph("Not run: this profile leaves out the published sets.")
    counts = {name: frame(evidence.study(COVERAGE[name])) for name in evidence.profile.covered}
    made = {name: rows[rows["skipped"].isna()] for name, rows in counts.items()}
    skipped = {name: rows.groupby("skipped")["n"].sum() for name, rows in counts.items()}
    reasons = sorted({reason for found in skipped.values() for reason in found.index})

    def total(name: str, view: str, everything: bool = False) -> str:
        rows = (counts if everything else made)[name]
        return f"{rows['n'][rows['view'] == view].sum():,}"

    sections: dict[str, list[TableRow]] = {
        "Problems": [
            ("Published", [total(name, "Original", everything=True) for name in counts]),
            *((f"With {view}", [total(name, view) for name in counts]) for view in _SHOWN_VIEWS),
        ],
        "Items skipped, over all views": [
            (reason.capitalize(), [f"{found.get(reason, 0):,}" for found in skipped.values()])
            for reason in reasons
        ],
    }
    caption = "What the generator makes of three published sets, with seed 0."
    return markup.table(caption, "Set", [TITLES[name] for name in counts], sections)
