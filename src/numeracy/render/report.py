"""The report on one evaluation: an HTML page that needs no other file and runs no script."""

from collections.abc import Iterator, Mapping
from html import escape
from importlib.resources import files
from pathlib import Path

import pandas as pd

from numeracy.analysis.estimates import accuracy, changes, estimate_of
from numeracy.analysis.evaluations import (
    MEASURES,
    SKILLS,
    StoredEvaluation,
    accuracy_by,
    against_original,
    as_sides,
    in_every_view,
    share_cut_off,
    shared_items,
)
from numeracy.analysis.intervals import Estimate
from numeracy.data.sources import DataUnavailable
from numeracy.data.views import VIEWS, Item
from numeracy.fermat.sets import Fermat
from numeracy.fermat.verdicts import KINDS
from numeracy.files import check_output, replacing
from numeracy.models.protocol import KNOWN, Protocol
from numeracy.render import markup
from numeracy.render.markup import Cell, Html, TableRow
from numeracy.runs.evaluation import ON_OTHERS, TALK, items_behind
from numeracy.runs.store import Run, Store

REPORT = "report.html"
_WEAKEST = 3
_WEAKEST_COLUMNS = ("Accuracy", "Digit match", "Commonest error", "n")
_FAILURES_PER_KIND = 2
_OUTPUT_SHOWN = 400


def check_report(file: Path | None, *inputs: str | Path | None) -> None:
    """Refuses a file that is not an earlier, unedited report."""
    if file:
        check_output(file, "report", *inputs)


def write_report(stored: StoredEvaluation, recorded: Store, file: Path) -> None:
    parts = (
        Html(f"<h1>{escape(stored.title)}</h1>"),
        markup.paragraph(
            f"Measured by numeracy on {stored.run.manifest['finished'][:10]}: "
            f"{len(stored.rows):,} items of {stored.rows['index'].nunique():,} problems, "
            f"{stored.protocol}.",
            "banner",
        ),
        markup.bullets(stored.cautions),
        _measures(stored),
        markup.heading("Heat map"),
        _heat_map(stored),
        markup.heading("Weakest views and operations"),
        _weakest(stored),
        markup.heading("Kinds of error"),
        _kinds(stored),
        markup.heading("Sample failures"),
        _failures(stored),
        markup.heading("Among the recorded models"),
        _ranking(stored, recorded),
    )
    css = files(__package__).joinpath("page.css").read_text("utf-8")
    page = (
        '<!doctype html><html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{escape(stored.title)}</title><style>{css}</style>{markup.styles()}"
        f'</head><body><main class="numeracy">{sum(parts, Html()).source}</main></body></html>\n'
    )
    with replacing(file, "report") as stream:
        stream.write(page.encode(errors="replace"))


def _measures(stored: StoredEvaluation) -> Html:
    def cell(found: Estimate | float | None) -> Cell:
        if isinstance(found, float):
            return Cell(f"{found:,.0f}" if found < 1e6 else f"{found:.1e}")
        return markup.estimate(found, top=100)

    cells = [*map(cell, stored.measures.values()), Cell(f"{len(in_every_view(stored.rows)):,}")]
    caption = f"Measured over all views, in percent, with 95% intervals. {_key(MEASURES)}"
    return markup.table(caption, "Model", [*MEASURES, "n"], [(stored.model, cells)])


def _heat_map(stored: StoredEvaluation) -> Html:
    by_view = accuracy_by(stored.rows, "view")
    counts = stored.rows.groupby(["operation", "view"])["correct_strict"].agg(["sum", "size"])
    cells = {key: (right, size) for key, right, size in counts.itertuples()}
    top = max(30, *(100 * right / size for right, size in cells.values()))

    def cell(operation: str, view: str) -> Cell:
        if (operation, view) not in cells:
            return Cell("")
        right, size = cells[operation, view]
        return markup.percent(100 * right / size, f"{right}/{size}", top, places=0)

    rows: list[TableRow] = [
        (operation, [cell(operation, view) for view in by_view])
        for operation in accuracy_by(stored.rows, "operation")
    ]
    theirs = accuracy_by(stored.rows, "view", "fermat")
    rows += [
        ("All", [markup.estimate(found, 0, top) for found in by_view.values()]),
        ("Authors' scorer", [markup.estimate(found, 0, top) for found in theirs.values()]),
        ("n", [f"{found.n:,}" for found in by_view.values()]),
    ]
    return markup.table(
        "Measured accuracy in percent by the strict scorer, with the counts below. The rows over "
        "all operations have their 95% intervals instead. An empty cell has no items.",
        "Operation",
        list(by_view),
        rows,
        [VIEWS[view].group for view in by_view],
    )


def _kinds(stored: StoredEvaluation) -> Html:
    skill_of = {kind: skill for skill, members in SKILLS.items() for kind in members}
    kinds = in_every_view(stored.rows)["kind"]
    shares = 100 * kinds.value_counts(normalize=True)
    cells = [markup.percent(shares.get(kind, 0), top=100, places=1) for kind in skill_of]
    return markup.table(
        f"Measured outputs of all views by the first kind that fits, in percent. {_key(KINDS)}",
        "Model",
        [*map(str.capitalize, skill_of), "n"],
        [(stored.model, [*cells, f"{len(kinds):,}"])],
        groups=[*skill_of.values(), ""],
    )


def _key(meanings: Mapping[str, str]) -> str:
    return " ".join(f"{name.capitalize()}: {meaning}." for name, meaning in meanings.items())


def _weakest(stored: StoredEvaluation) -> Html:
    shown = markup.paragraph(stored.why_not_judged()) if stored.unanswered else Html()
    if len(items := stored.judged):
        shown += _weakest_views(items) + _lowest(items, "operation")
    return shown


def _weakest_views(items: pd.DataFrame) -> Html:
    """Views may lack different problems, so each is set beside Original on those that both have."""
    if not (gaps := against_original(items)):
        return _lowest(items, "view")
    rows = _weakest_rows(items, "view", accuracy_by(items, "view"), gaps)
    return markup.table(
        "The views with the lowest accuracy against Original, on the problems that both have, in "
        "percent, with 95% intervals. Digit match breaks ties.",
        "View",
        ["Against Original", *_WEAKEST_COLUMNS],
        [(view, [markup.change(gaps[view]), *cells]) for view, cells in rows],
    )


def _lowest(items: pd.DataFrame, by: str) -> Html:
    found = accuracy_by(items, by)
    return markup.table(
        f"The lowest accuracy by {by}, in percent, with its 95% interval. Digit match breaks ties.",
        by.capitalize(),
        _WEAKEST_COLUMNS,
        list(_weakest_rows(items, by, found, found)),
    )


def _weakest_rows(
    items: pd.DataFrame, by: str, found: dict[str, Estimate], ranked_by: dict[str, Estimate]
) -> Iterator[tuple[str, list[Cell | str]]]:
    digits = dict(100 * items.groupby(by)["digit_match"].mean().dropna())
    for name in sorted(ranked_by, key=lambda n: (ranked_by[n].value, digits.get(n, 0)))[:_WEAKEST]:
        errors = items["kind"][(items[by] == name) & ~items["correct_strict"]]
        yield (
            name,
            [
                markup.estimate(found[name], top=100),
                f"{digits[name]:.1f}" if name in digits else "none",
                errors.mode().iloc[0] if len(errors) else "none",
                f"{found[name].n:,}",
            ],
        )


def _failures(stored: StoredEvaluation) -> Html:
    wrong = stored.rows["kind"][~stored.rows["correct_strict"]]
    if wrong.empty:
        return markup.paragraph("There are none: every answer was right.")
    shuffled = wrong.sample(frac=1, random_state=0)
    chosen = shuffled.groupby(shuffled).head(_FAILURES_PER_KIND).sort_values(kind="stable")
    places, every = set(chosen.index), (row for part in stored.run.parts() for row in part.rows())
    found = {place: row for place, row in enumerate(every) if place in places}
    rows = [found[place] for place in chosen.index]
    try:
        items = items_behind(stored.run, rows)
    except DataUnavailable:
        return markup.paragraph("Not shown: the questions are not at hand on this machine.")
    sections: dict[str, list[TableRow]] = {}
    for kind, row, item in zip(chosen, rows, items, strict=True):
        sections.setdefault(kind.capitalize(), []).append(_failure(item, row["output"]))
    caption = f"Up to {_FAILURES_PER_KIND} wrong outputs of each kind, drawn at random."
    if stored.problems == Fermat.name:
        caption += (
            " FERMAT's authors keep its questions apart from its answers: do not publish these."
        )
    return markup.table(caption, "Item", ["Question", "Answer", "Output"], sections, kind="prose")


def _failure(item: Item, output: str) -> TableRow:
    if len(output) > _OUTPUT_SHOWN:  # the answer is at the end
        output = "\N{HORIZONTAL ELLIPSIS}" + output[-_OUTPUT_SHOWN:]
    cells = [Cell(item.question), Cell(item.gold, item.equation), Cell(output, kind="quoted")]
    return (f"{item.id}, {item.view}", cells)


def _ranking(stored: StoredEvaluation, recorded: Store) -> Html:
    """The model's place among the recorded ones, on the questions that all of them were asked."""
    if stored.judged.empty:
        return markup.paragraph("Not ranked, since no view can be judged.")
    shared, rivals = stored.judged, []
    for rival in _at_their_defaults(recorded, stored.run.experiment):
        if len(both := shared_items(rival.judged, shared)[1]):
            shared = both
            rivals.append(rival)
    if not rivals:
        others = _at_their_defaults(recorded, ON_OTHERS)
        return _unranked(stored, [other for other in others if other.problems == "builtin"])
    rows = []
    for entry in (stored, *rivals):
        theirs, ours = shared_items(entry.judged, shared)
        found, lead = _overall(theirs), Cell("")
        if entry is not stored:
            gap = changes(as_sides(theirs, ours), "A", across="side")
            lead = markup.change(estimate_of(gap.iloc[0]))
        label = f"{entry.model} ({'this run' if entry is stored else 'recorded'})"
        cells = [_tokens(entry.run, entry.judged), markup.estimate(found, top=100), lead]
        rows.append((found.value, label, cells))
    ahead = sum(row[0] > rows[0][0] for row in rows)
    place = "joint place" if any(row[0] == rows[0][0] for row in rows[1:]) else "place"
    rows.sort(key=lambda row: -row[0])
    return markup.paragraph(
        f"It is in {place} {ahead + 1} of {len(rows)}, on the {len(shared):,} items that all of "
        "these models answered."
    ) + markup.table(
        "Measured accuracy in percent, by the strict scorer, with 95% intervals. A lead is starred "
        "if its interval leaves out zero; without a star, the order may be chance.",
        "Model",
        ["Token limit", "Accuracy", "This run's lead"],
        [(label, cells) for _, label, cells in rows],
    )


def _at_their_defaults(recorded: Store, experiment: str) -> list[StoredEvaluation]:
    def is_default(run: Run) -> bool:
        own = KNOWN.get(run.manifest["model"], Protocol())
        return bool(run.manifest["method"] == (f"tokens-{own.max_tokens}" if own.is_chat else TALK))

    runs = filter(is_default, recorded.runs(experiment) if recorded.root.is_dir() else [])
    return [rival for rival in map(StoredEvaluation.read, runs) if len(rival.judged)]


def _unranked(stored: StoredEvaluation, builtin: list[StoredEvaluation]) -> Html:
    rows: list[TableRow] = [
        (
            f"{entry.title} ({'this run' if entry is stored else 'recorded'})",
            [_tokens(entry.run, items), markup.estimate(_overall(in_every_view(items)), top=100)],
        )
        for entry, items in [(stored, stored.rows), *((other, other.judged) for other in builtin)]
    ]
    return markup.paragraph(
        "No recorded model answered these questions, so there is no ranking. The figures below "
        "are for scale alone. For a ranking, run this model with --problems builtin, or run "
        "another model on these problems and use numeracy compare."
    ) + markup.table(
        "Measured accuracy over each run's views, in percent, by the strict scorer, with its 95% "
        "interval.",
        "Model and problems",
        ["Token limit", "Accuracy"],
        rows,
    )


def _overall(items: pd.DataFrame) -> Estimate:
    return estimate_of(accuracy(items).iloc[0])


def _tokens(run: Run, items: pd.DataFrame) -> Cell:
    if "max_tokens" not in run.settings:
        return Cell("unknown")
    return Cell(f"{run.settings['max_tokens']} ({share_cut_off(items):.0%} cut off)")
