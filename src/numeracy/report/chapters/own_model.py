"""The recorded profiles on problems other than FERMAT's."""

from itertools import pairwise, product

from numeracy.data.views import VIEWS
from numeracy.fermat.sets import TITLES
from numeracy.models.protocol import TALK_TOKENS
from numeracy.report import markup, profile_tables
from numeracy.report.context import needs
from numeracy.report.markup import Cell, Html, TableRow
from numeracy.report.pairing import Pairs
from numeracy.report.scores import Scores, scores_of
from numeracy.report.stats import (
    Estimate,
    accuracy,
    balanced_accuracy,
    paired_change,
    unpaired_change,
)
from numeracy.report.talk import short_name
from numeracy.runs.evidence import Evidence
from numeracy.runs.profiles import PROFILES
from numeracy.runs.sheet import ON_OTHERS

_LABELS = {"builtin": "Built-in"}


def _runs(evidence: Evidence) -> dict[str, dict[str, Scores]]:
    """For each set, each model's run."""
    profile = evidence.profile
    return {
        name: {
            short_name(model): scores
            for model in profile.own_models
            if (scores := scores_of(evidence, profile.own_problems(model, name)))
        }
        for name, _ in profile.own_sets
    }


def _label(name: str) -> str:
    return _LABELS.get(name) or TITLES[name]


def _flat(evidence: Evidence) -> dict[str, Scores]:
    def label(model: str, name: str, scores: Scores) -> str:
        views, tokens = len(scores.settings["limits"]), scores.settings["max_tokens"]
        reduction = f", {tokens} tokens, {views} views" if views < len(VIEWS) else ""
        return f"{model}, {_label(name)}{reduction}"

    return {
        label(model, name, scores): scores
        for name, runs in _runs(evidence).items()
        for model, scores in runs.items()
    }


@needs(ON_OTHERS)
def by_view(evidence: Evidence) -> Html:
    def title(name: str, scores: Scores) -> str:
        sample = "a sample of " * any(scores.settings["limits"].values())
        return f"{_label(name)}, {sample}{scores.items['index'].nunique():,} problems"

    return profile_tables.by_view(
        {title(name, next(iter(runs.values()))): runs for name, runs in _runs(evidence).items()}
    )


@needs(ON_OTHERS)
def measures(evidence: Evidence) -> Html:
    return profile_tables.measures(_flat(evidence))


@needs(ON_OTHERS)
def kinds(evidence: Evidence) -> Html:
    return profile_tables.kinds(_flat(evidence))


@needs(ON_OTHERS)
def more_room(evidence: Evidence) -> Html:
    profile, sections = evidence.profile, {}
    for model, (name, _) in product(profile.own_models, profile.own_sets):
        long = scores_of(evidence, profile.own_problems(model, name))
        short = scores_of(evidence, profile.chat_at_talks_limit(model, name))
        if long and short:
            limit = long.settings["max_tokens"]
            sections[f"{short_name(model)}, {_label(name)}"] = _room_rows(short, long)
    if not sections:
        return markup.paragraph("Not run: this page has no chat model.")
    return markup.table(
        "Measured accuracy by the strict scorer and outputs cut off, in percent, with 95% "
        "intervals. A star marks a paired change whose interval leaves out zero. Views that are "
        "not listed were not run at the longer limit, since it is slow on two cores.",
        "View",
        ["Accuracy", "Cut off"] * 2 + ["Gain", "Against Original", "n"],
        sections,
        groups=[f"{TALK_TOKENS} tokens"] * 2 + [f"{limit} tokens"] * 4 + [""],
    )


def _room_rows(short: Scores, long: Scores) -> list[TableRow]:
    rows: list[TableRow] = []
    original = long.view("Original")["correct_strict"]
    for view, found in long.by_view("strict").items():
        before, after = short.view(view), long.view(view)
        cells = [
            markup.estimate(accuracy(items["correct_strict"]))
            if column == "correct_strict"
            else Cell(f"{100 * items[column].mean():.1f}")
            for items, column in product((before, after), ("correct_strict", "truncated"))
        ]
        gain, drop = (
            markup.change(paired_change(base, after["correct_strict"]))
            for base in (before["correct_strict"], original)
        )
        rows.append((view, [*cells, gain, "" if view == "Original" else drop, f"{found.n:,}"]))
    return rows


@needs(ON_OTHERS)
def comparisons(evidence: Evidence) -> Html:
    rows: list[TableRow] = []
    for name, runs in _runs(evidence).items():
        for (first, a), (second, b) in pairwise(runs.items()):
            pairs = Pairs.of(a, b)
            changes = (
                pairs.change("correct_strict", pairs.rows["view"] == "Original"),
                pairs.change("correct_strict"),
                pairs.change("digit_match"),
            )
            cells = [markup.change(change.difference, with_n=True) for change in changes]
            rows.append((f"{second} minus {first}, {_label(name)}", cells))
    if not rows:
        return markup.paragraph("Not run: this page has one model.")
    return markup.table(
        "Measured paired differences in points, by the strict scorer, with 95% intervals that take "
        "problems as the units. A star marks an interval that leaves out zero. Each pair is "
        "compared on the views that both models answered.",
        "Models",
        ["Accuracy on Original", "Accuracy over all views", "Digit match"],
        rows,
    )


@needs(ON_OTHERS)
def contamination(evidence: Evidence) -> Html:
    """Each set's operations are weighted equally, as the built-in set's are."""
    profile = evidence.profile
    rows: list[TableRow] = []
    for model in profile.own_models:
        if model not in PROFILES[profile.name].models:  # all of FERMAT is too much for one cell
            continue
        requests = (profile.headline(model), profile.own_problems(model, "builtin"))
        on_fermat, on_builtin = (scores_of(evidence, request) for request in requests)
        if on_fermat and on_builtin:
            public, unseen = _balanced(on_fermat), _balanced(on_builtin)
            gap = markup.change(unpaired_change(unseen, public))
            rows.append((short_name(model), [*map(markup.estimate, (public, unseen)), gap]))
    if not rows:
        return markup.paragraph("Not run: no model of this page answered both sets.")
    return markup.table(
        "Measured accuracy on Original in percent, by the strict scorer, with the nine operations "
        "weighted equally, and 95% intervals. A star marks a difference that leaves out zero.",
        "Model",
        ["FERMAT", "Built-in", "FERMAT minus built-in"],
        rows,
    )


def _balanced(scores: Scores) -> Estimate:
    items = scores.view("Original")
    return balanced_accuracy(items["correct_strict"], items["operation"])
