"""What the limit of 16 tokens costs."""

from numeracy.data.views import VIEWS
from numeracy.report import markup
from numeracy.report.comparison import title, view_table
from numeracy.report.markup import Cell, Html, TableRow
from numeracy.report.scores import headline_scores, scores_of
from numeracy.report.stats import Estimate, accuracy, paired_change
from numeracy.report.talk import short_name
from numeracy.runs.evidence import Evidence
from numeracy.runs.profile import LONG_TOKENS


def cut_off(evidence: Evidence) -> Html:
    sections: dict[str, list[TableRow]] = {}
    for scores in headline_scores(evidence).values():
        shares = scores.items.groupby("view")["truncated"].mean()
        sections[title(scores)] = [("Cut off", [f"{shares[view]:.0%}" for view in VIEWS])]
    return view_table(f"Measured share of outputs that reach {_limit(evidence)} tokens.", sections)


def _limit(evidence: Evidence) -> int:
    """The talk's, unless the page is for one model that has its own."""
    return max(evidence.profile.headline(m).token_limit for m in evidence.profile.models)


def cost(evidence: Evidence) -> Html:
    sections: dict[str, list[TableRow]] = {}
    findings = []
    for model, short in headline_scores(evidence).items():
        long = scores_of(evidence, evidence.profile.long_outputs(model))
        if long is None:
            continue
        sections[title(long)] = []
        for view in long.by_view("fermat"):
            before, after = short.view(view).align(long.view(view), join="inner", axis=0)
            cells: list[Cell | str] = [f"{len(after):,}"]
            cells += [f"{items['truncated'].mean():.0%}" for items in (before, after)]
            for column in ("correct_fermat", "correct_strict"):
                cells += [markup.estimate(accuracy(items[column])) for items in (before, after)]
                cells.append(markup.change(paired_change(before[column], after[column])))
            sections[title(long)].append((view, cells))
        now = long.view("Original")["correct_fermat"]
        was = short.view("Original")["correct_fermat"].loc[now.index]
        findings.append(
            f"{short_name(model)} on Original, by the authors' scorer: longer outputs win "
            f"{(now & ~was).sum()} problems and lose {(was & ~now).sum()}. "
            + _reading(paired_change(was, now))
        )
    if not sections:
        return markup.paragraph("Not run: the profile has no longer outputs for this model.")
    limits = [str(_limit(evidence)), str(LONG_TOKENS)]
    return markup.table(
        f"Measured accuracy with limits of {limits[0]} and {limits[1]} tokens, in percent, "
        "with 95% intervals. A star marks a change whose interval leaves out zero.",
        "View",
        ["n", *limits, *limits, "Change", *limits, "Change"],
        sections,
        groups=["", *["Cut off"] * 2, *["Authors' scorer"] * 3, *["Strict scorer"] * 3],
    ) + markup.bullets(findings)


def _reading(change: Estimate) -> str:
    if change.covers(0):
        return (
            f"That cannot be told from no change; the limit costs at most {change.high:.1f} points."
        )
    if change.value > 0:
        return f"The limit costs {change.value:.1f} points."
    return f"The limit adds {-change.value:.1f} points."
