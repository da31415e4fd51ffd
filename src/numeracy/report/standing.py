"""A model's place among the recorded models."""

from numeracy.models.protocol import KNOWN, Protocol
from numeracy.report import markup
from numeracy.report.graded import unfair_limit
from numeracy.report.markup import Cell, Html, TableRow
from numeracy.report.pairing import Pairs, keyed
from numeracy.report.scores import Scores
from numeracy.report.stats import accuracy
from numeracy.runs.sheet import ON_OTHERS
from numeracy.runs.store import Store
from numeracy.runs.zero_shot import TALK


def standing(scores: Scores, recorded: Store) -> Html:
    """Models are ranked only on questions that all of them were asked."""
    if unfair := unfair_limit(scores):
        return markup.paragraph(f"Not ranked: {unfair}")
    own = keyed(scores)
    shared, entries = own.index, [(scores, own)]
    for rival in _headline(recorded, scores.run.manifest["experiment"]):
        items = keyed(rival)
        if len(both := shared.intersection(items.index)):
            shared = both
            entries.append((rival, items))
    if len(entries) == 1:
        others = _headline(recorded, ON_OTHERS)
        return _unranked(scores, [other for other in others if other.problems == "builtin"])

    ours, rows = own.loc[shared], []
    for entry, items in entries:
        theirs = items.loc[shared]
        found = accuracy(theirs["correct_strict"], theirs["index"])
        label = f"{entry.model} ({'this run' if entry is scores else 'recorded'})"
        lead: Cell | str = ""
        if entry is not scores:
            pairs = Pairs(entry, scores, theirs, ours)
            lead = markup.change(pairs.change("correct_strict").difference)
        cells: list[Cell | str] = [_tokens(entry), markup.estimate(found, top=100), lead]
        rows.append((found.value, label, cells))
    ahead = sum(row[0] > rows[0][0] for row in rows)
    level = sum(row[0] == rows[0][0] for row in rows) - 1
    rows.sort(key=lambda row: -row[0])
    return markup.paragraph(
        f"It is in {'joint ' * bool(level)}place {ahead + 1} of {len(rows)}, on the "
        f"{len(shared):,} items that all of these models answered."
    ) + markup.table(
        "Measured accuracy in percent, by the strict scorer, with 95% intervals. A lead is starred "
        "if its interval leaves out zero; without a star, the order may be chance.",
        "Model",
        ["Token limit", "Accuracy", "This run's lead"],
        [(label, cells) for _, label, cells in rows],
    )


def _headline(recorded: Store, experiment: str) -> list[Scores]:
    """Each model's run at its own defaults."""

    def is_default(scores: Scores) -> bool:
        own = KNOWN.get(scores.model, Protocol())
        method = str(scores.run.manifest["method"])
        return method.startswith("tokens-") if own.is_chat else method == TALK

    runs = map(Scores, recorded.runs(experiment) if recorded.root.is_dir() else [])
    return [scores for scores in runs if is_default(scores) and not unfair_limit(scores)]


def _unranked(scores: Scores, builtin: list[Scores]) -> Html:
    rows: list[TableRow] = [
        (
            f"{entry.title} ({'this run' if entry is scores else 'recorded'})",
            [_tokens(entry), markup.estimate(entry.overall("strict"), top=100)],
        )
        for entry in (scores, *builtin)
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


def _tokens(scores: Scores) -> str:
    if "max_tokens" not in scores.settings:
        return "unknown"
    return f"{scores.settings['max_tokens']} ({scores.items['truncated'].mean():.0%} cut off)"
