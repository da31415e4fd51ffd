"""A model's profile as one HTML page, which needs no other file and runs no script."""

from html import escape
from importlib.resources import files
from pathlib import Path
from typing import BinaryIO

from numeracy.data.sources import DataUnavailable
from numeracy.data.views import Item
from numeracy.fermat.sets import Fermat
from numeracy.files import LONGEST_LINE, check_output, replacing
from numeracy.report import graded, markup, profile_tables
from numeracy.report.markup import Cell, Html, TableRow
from numeracy.report.scores import Scores
from numeracy.report.standing import standing
from numeracy.report.stats import Estimate
from numeracy.runs.sheet import items_behind
from numeracy.runs.store import Store

REPORT = "report.html"
_WEAKEST = 3
_WEAKEST_COLUMNS = ("Accuracy", "Digit match", "Commonest error", "n")
_FAILURES_PER_KIND = 2
_OUTPUT_SHOWN = 400


def check_report(file: Path | None, *inputs: str | Path | None) -> None:
    """Refuses a file that is not an earlier report."""
    if file:
        check_output(file, _is_report, *inputs)


def _is_report(stream: BinaryIO) -> bool:
    page = stream.read(LONGEST_LINE)
    return page.startswith(b"<!doctype html>") and b'<body><main class="numeracy">' in page


def write_report(scores: Scores, recorded: Store, file: Path) -> None:
    manifest, alone = scores.run.manifest, {scores.model: scores}
    parts = (
        Html(f'<h1 id="{markup.PROVENANCE}">{escape(scores.title)}</h1>'),
        markup.paragraph(
            f"Measured by numeracy on {manifest['finished'][:10]}: {len(scores.items):,} items of "
            f"{scores.items['index'].nunique():,} problems, {scores.protocol}.",
            "banner",
        ),
        markup.bullets(graded.cautions(scores)),
        profile_tables.measures(alone),
        markup.heading("Heat map"),
        profile_tables.heat_map(scores),
        markup.heading("Weakest views and operations"),
        _weakest_section(scores),
        markup.heading("Kinds of error"),
        profile_tables.kinds(alone),
        markup.heading("Sample failures"),
        _failures(scores),
        markup.heading("Among the recorded models"),
        standing(scores, recorded),
    )
    css = files(__package__).joinpath("page.css").read_text("utf-8")
    page = (
        '<!doctype html><html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{escape(scores.title)}</title><style>{css}</style>{markup.styles().source}"
        f'</head><body><main class="numeracy">{sum(parts, Html()).source}</main></body></html>\n'
    )
    with replacing(file) as stream:
        stream.write(page.encode(errors="replace"))


def _weakest_section(scores: Scores) -> Html:
    if unfair := graded.unfair_limit(scores):
        return markup.paragraph(f"Not shown: {unfair}")
    return _weakest_views(scores) + _weakest(scores, "operation", scores.by_operation("strict"))


def _weakest_views(scores: Scores) -> Html:
    """Views may lack different problems, so each is set beside Original on those that both have."""
    changes = scores.against_original("strict")
    found = scores.by_view("strict")
    if not changes:
        return _weakest(scores, "view", found)
    rows = _weakest_rows(scores, "view", {view: found[view] for view in changes}, changes)
    return markup.table(
        "The views with the lowest accuracy against Original, on the problems that both have, in "
        "percent, with 95% intervals. Digit match breaks ties.",
        "View",
        ["Against Original", *_WEAKEST_COLUMNS],
        [(view, [markup.change(changes[view]), *cells]) for view, cells in rows],
    )


def _weakest(scores: Scores, by: str, found: dict[str, Estimate]) -> Html:
    return markup.table(
        f"The lowest accuracy by {by}, in percent, with its 95% interval. Digit match breaks ties.",
        by.capitalize(),
        _WEAKEST_COLUMNS,
        _weakest_rows(scores, by, found, found),
    )


def _weakest_rows(
    scores: Scores, by: str, found: dict[str, Estimate], ranked_by: dict[str, Estimate]
) -> list[tuple[str, list[Cell | str]]]:
    items = scores.items
    digits = dict(100 * items.groupby(by)["digit_match"].mean()) if "digit_match" in items else {}
    rows = []
    for name in sorted(found, key=lambda n: (ranked_by[n].value, digits.get(n, 0)))[:_WEAKEST]:
        errors = graded.kinds(items[(items[by] == name) & ~items["correct_strict"]])
        cells: list[Cell | str] = [
            markup.estimate(found[name], top=100),
            f"{digits[name]:.1f}" if name in digits else "none",
            errors.mode().iloc[0] if len(errors) else "none",
            f"{found[name].n:,}",
        ]
        rows.append((name, cells))
    return rows


def _failures(scores: Scores) -> Html:
    wrong = scores.items[~scores.items["correct_strict"]]
    if wrong.empty:
        return markup.paragraph("There are none: every answer was right.")
    shuffled = wrong.assign(kind=graded.kinds(wrong)).sample(frac=1, random_state=0)
    chosen = shuffled.groupby("kind").head(_FAILURES_PER_KIND).sort_values("kind", kind="stable")
    stored = scores.run.rows()
    rows = [stored[place] for place in chosen.index]
    try:
        items = items_behind(scores.run, rows)
    except DataUnavailable:
        return markup.paragraph("Not shown: the questions are not at hand on this machine.")
    sections: dict[str, list[TableRow]] = {}
    for kind, row, item in zip(chosen["kind"], rows, items, strict=True):
        sections.setdefault(kind.capitalize(), []).append(_failure(item, row["output"]))
    private = " FERMAT's authors keep its questions apart from its answers: do not publish these."
    return markup.table(
        f"Up to {_FAILURES_PER_KIND} wrong outputs of each kind, drawn at random."
        + private * (scores.problems == Fermat.name),
        "Item",
        ["Question", "Answer", "Output"],
        sections,
        kind="prose",
    )


def _failure(item: Item, output: str) -> TableRow:
    if len(output) > _OUTPUT_SHOWN:  # the answer is at the end
        output = "\N{HORIZONTAL ELLIPSIS}" + output[-_OUTPUT_SHOWN:]
    cells = [Cell(item.question), Cell(item.gold, item.equation), Cell(output, kind="quoted")]
    return (f"{item.id}, {item.view}", cells)
