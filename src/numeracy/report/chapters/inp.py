"""Which numbers are masked: on a table of our own, in the four data sets, and by chance."""

from collections import Counter
from functools import reduce
from operator import add

from numeracy.data.documents import Context, Document
from numeracy.pretraining.masked import MASK, Masked, maskings
from numeracy.pretraining.tasks import TASKS
from numeracy.report import markup
from numeracy.report.context import needs
from numeracy.report.markup import Cell, Html, TableRow
from numeracy.report.stats import share_of
from numeracy.report.talk import reported_table
from numeracy.runs.evidence import Evidence
from numeracy.runs.pretraining import CHANCE, SPLITS

EXAMPLE = Document(
    "",
    Context(
        (("Ferry", "412", "7.5"), ("Tram", "1,260", "2.25"), ("Bus", "980", "1.8")),
        ("Service", "Riders a day", "Fare"),
    ),
    "A bus ticket costs 1.8. The highest count of riders is 1,260. The tram has 280 more riders "
    "than the bus. The ferry opened 40 years ago.",
)
_REASONS = {
    "Copy": ("copy",),
    "Minimum or maximum": ("minimum", "maximum"),
    "Operation": ("difference", "sum", "quotient", "product"),
}
_NOT_ASKED = markup.paragraph("Not run: this profile leaves out the checks on the data sets.")


def worked_examples() -> Html:
    made = list(maskings(EXAMPLE, "arithmetic"))
    skipped = [
        f"“{EXAMPLE.text.split('. ')[-1]}” gets no mask: {m}." for m in made if isinstance(m, str)
    ]
    shown = [_worked(each) for each in made if isinstance(each, Masked)]
    return reduce(add, [*shown, *map(markup.paragraph, skipped)])


def _worked(masked: Masked) -> Html:
    def cell(r: int, c: int, text: str) -> Cell:
        is_source = (r, c) in masked.reason.cells
        return Cell(f"[{text}]", shade="#fde9a8", kind="marked") if is_source else Cell(text)

    (corner, *columns), rows = masked.context.header, masked.context.rows
    return markup.table(
        f"“{masked.text}” {MASK} is {masked.answer}: {masked.explanation}.",
        corner,
        columns,
        [(row[0], [cell(r, c, row[c]) for c in range(1, len(row))]) for r, row in enumerate(rows)],
    )


@needs(SPLITS.experiment)
def splits(evidence: Evidence) -> Html:
    if not evidence.profile.covered:
        return _NOT_ASKED
    sections: dict[str, list[TableRow]] = {}
    order = list(TASKS)
    for row in sorted(evidence.study(SPLITS).rows(), key=lambda row: order.index(row["task"])):
        reasons = Counter[str](row["reasons"])
        counts = [row["texts"], row["with_a_mask"]]
        counts += [
            *(sum(reasons[kind] for kind in kinds) for kinds in _REASONS.values()),
            row["leaked"],
        ]
        whose = "our parts" if row["source"] == "ours" else "the authors' released splits"
        title = f"{TASKS[row['task']].title}: {whose}"
        sections.setdefault(title, []).append((row["part"], [f"{n:,}" for n in counts]))
    return markup.table(
        "Measured: what our rules find in each part, with whole contexts. A text may give several "
        "examples. The last column counts texts whose very context is in the training part too.",
        "Part",
        ["Texts", "With a mask", *_REASONS, "Context in training"],
        sections,
        groups=["", "", *["Examples, by reason"] * len(_REASONS), ""],
    )


@needs(CHANCE.experiment)
def chance(evidence: Evidence) -> Html:
    if not evidence.profile.covered:
        return _NOT_ASKED
    counts = {row.pop("shape").capitalize(): Counter(row) for row in evidence.study(CHANCE).rows()}
    counts["All"] = reduce(add, counts.values())
    rows: list[TableRow] = []
    for shape, count in counts.items():
        real, drawn = (
            {how: count[f"{origin} {how}"] for how in ("copy", "operation", "none")}
            for origin in ("real", "random")
        )
        n = sum(real.values())
        cells = [
            markup.estimate(share_of(part[how] / sum(part.values()), n), top=100)
            for how in ("copy", "operation")
            for part in (real, drawn)
        ]
        rows.append((shape, [f"{n:,}", *cells]))
    return markup.table(
        "Measured on SciGen: the share of numbers that pass the rule, in percent, with 95% "
        "intervals. Each real number is set against 20 random ones with as many digits on each "
        "side of the point, on the same table.",
        "Number",
        ["n", *["Real", "Random"] * 2],
        rows,
        groups=["", *["As a copy"] * 2, *["By an operation alone"] * 2],
    )


def reported() -> Html:
    claims = reported_table("pretraining").itertuples(index=False)
    gains = markup.listed([f"{gain:g} points on {task}" for task, gain in claims])
    return markup.paragraph(
        f"Reported: the paper's first abstract claims gains of {gains}. The talk shows its other "
        "results as charts without values, so every figure below is measured."
    )
