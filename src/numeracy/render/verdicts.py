"""The talk's claims with their verdicts: as a paragraph, as a forest plot and as a table."""

from collections import Counter
from collections.abc import Iterator
from html import escape
from typing import Any

import pandas as pd

from numeracy.analysis.claims import Scale
from numeracy.analysis.intervals import Estimate
from numeracy.models.catalogue import model_title
from numeracy.render import markup
from numeracy.render.markup import Cell, Html, TableRow
from numeracy.render.plots import forest
from numeracy.wording import counted, listed

# What the runs do with some claims, for each verdict.
_OUTCOMES = {
    "supported": "support {}",
    "contradicted": "contradict {}",
    "negligible": "find too small an effect to matter for {}",
    "smaller than reported": "find less than the reported effect for {}",
    "inconclusive": "cannot decide {}",
    "not run": "have not tested {}",
}
_KINDS = {False: "what small language models get wrong about numbers", True: "how to mend that"}
# A verdict on one claim, in plain words.
_MEANINGS = {
    "supported": "this holds",
    "contradicted": "we find the opposite",
    "negligible": "the effect is too small to matter",
    "smaller than reported": "we find no gain, and none as large as was reported",
    "inconclusive": "our runs cannot decide this",
}
_AT_SCALE = {Scale.TALK: f"at {Scale.TALK}", Scale.LATER: f"in {Scale.LATER}"}
# An effect beyond this many points would leave the others no room in one plot.
_WIDEST_EFFECT = 20

Row = dict[Any, Any]


def answer(claims: pd.DataFrame) -> Html:
    """One paragraph on whether the talk holds up."""
    leading, said = _leading(claims), []
    for is_remedy, subject in _KINDS.items():
        if counts := Counter(row["verdict"] for row in leading if row["is_remedy"] == is_remedy):
            every = {n: "them all" for n in counts.values() if n == counts.total()}
            outcomes = (
                text.format(every.get(n, n)) for v, text in _OUTCOMES.items() if (n := counts[v])
            )
            made = f"The talk makes {counted(counts.total(), 'claim')} about {subject}."
            said.append(f"{made} Our runs {listed(outcomes)}.")
            said += _cautions([row for row in leading if row["is_remedy"] == is_remedy], claims)
    held = [row["verdict"] == "supported" for row in leading]
    short = "Yes." if all(held) else "In part." if any(held) else "These runs do not show it."
    return Html(f'<p class="finding"><b>{short}</b> {escape(" ".join(said))}</p>')


def _cautions(leading: list[Row], claims: pd.DataFrame) -> Iterator[str]:
    """What a count of verdicts would hide."""
    held = [row for row in leading if row["verdict"] == "supported"]
    if len(held) == 1 < len(leading):
        yield f"The one that holds is that {_lowered(held[0]['statement'])}."
    elif (claims[claims["claim"].isin([r["claim"] for r in held])]["verdict"] != "supported").any():
        yield "Some of those show in one model and not in another."
    if sum(row["scale"] != Scale.TALK for row in leading) > len(leading) / 2:
        yield "Most of these could be tested only far below the talk's scale."


def findings(claims: pd.DataFrame) -> Html:
    """A paragraph for each claim, where its link leads, with every figure that tested it."""
    shown = Html()
    for first in _leading(claims):
        said, others = "It is not run.", list[str]()
        if first["verdict"] != "not run":
            rows = claims[claims["claim"] == first["claim"]].to_dict("records")
            is_reduced = first["scale"] in (Scale.FAST, Scale.SHORT)
            said = f"I{_where(first)[1:]}" + (f" after {first['scale']}, " if is_reduced else ", ")
            said += f"{_MEANINGS[first['verdict']]}. We measured {first['contrast']}."
            others = list(map(_evidence, rows))
        shown += Html(
            f'<div class="finding" id="{escape(first["page"].partition("#")[2])}"><p><b>The claim: '
            f"{escape(_lowered(first['statement']))}.</b> {escape(said)}</p>"
            f"{markup.bullets(others).source if others else ''}</div>"
        )
    return shown


def _evidence(row: Row) -> str:
    found = _estimate(row)
    seeds: str = "" if pd.isna(row["seeds"]) else f", {counted(row['seeds'], 'seed')}"
    reported: str = (
        "" if pd.isna(row["reported"]) else f" Reported: {markup.signed(row['reported'])}."
    )
    return (
        f"{row['tested_on']}{seeds}: {markup.signed(found.value)} points "
        f"({markup.interval(found)}), {row['verdict']}. It comes from {row['parts']}.{reported}"
    )


def plot(claims: pd.DataFrame) -> Html:
    """Each claim's leading effect, beside the size that the talk reports."""
    rows = [row for row in _leading(claims) if row["verdict"] != "not run"]
    lines = [
        row | {"value": row["effect"], "line": f"{row['statement']} ({_where(row)})"}
        for row in rows
    ]
    return forest(
        pd.DataFrame(lines),
        "Each claim's measured effect in percentage points, with its 95% interval. A cross is the "
        "size that the talk reports. A claim that something is harder expects a negative effect.",
        rows="line",
        colour="verdict",
        within=_WIDEST_EFFECT,
    )


def table(claims: pd.DataFrame, folder: str) -> Html:
    """Every row of `numeracy.claims`. Each claim links to its page, which is in this `folder`."""
    rows, linked, named = list[TableRow](), set[str](), set[str]()
    for claim in claims.to_dict("records"):
        text = "The same, in another chapter" if claim["claim"] in named else claim["statement"]
        label = Cell(text, link=folder + claim["page"])
        label = Cell("", "the same claim") if claim["page"] in linked else label
        linked.add(claim["page"])
        named.add(claim["claim"])
        if claim["verdict"] == "not run":
            rows.append((label, ["not run", "", "", claim["tested_on"]]))
            continue
        found = _estimate(claim)
        where = _AT_SCALE.get(claim["scale"], f"in {claim['scale']} only")
        seeds = "" if pd.isna(claim["seeds"]) else f", {counted(claim['seeds'], 'seed')}"
        cells = [
            Cell(claim["verdict"], where, kind=claim["verdict"].split()[0]),
            Cell(markup.signed(found.value), markup.interval(found), interval=found[1:3]),
            Cell("" if pd.isna(claim["reported"]) else markup.signed(claim["reported"])),
            Cell(claim["tested_on"] + seeds, f"n = {found.n:,}"),
        ]
        rows.append((label, cells))
    return markup.table(
        "Each claim links to its evidence, and has a row for each model that tested it. Effects "
        "are in percentage points, and a measured one has its 95% interval.",
        "Claim",
        ["Verdict", "Measured", "Reported", "Tested on"],
        rows,
        kind="prose claims",
    )


def _leading(claims: pd.DataFrame) -> list[Row]:
    """For each claim, the row nearest to the talk's scale among those that decide it, if any do."""

    def rank(row: Row) -> tuple[bool, int]:
        scale: int = list(Scale).index(row["scale"]) if pd.notna(row["scale"]) else len(Scale)
        return row["verdict"] in ("inconclusive", "not run"), scale

    groups = claims.groupby("claim", sort=False)
    return [min(rows.to_dict("records"), key=rank) for _, rows in groups]


def _estimate(row: Row) -> Estimate:
    return Estimate(row["effect"], row["low"], row["high"], row["n"])


def _where(row: Row) -> str:
    if row["scale"] == Scale.MINIATURE:
        return f"in a {model_title(row['model']).lower()}"
    models = row["model"].split(", ") if "(" not in row["model"] else [row["model"]]
    return f"in {model_title(models[0])}" if len(models) == 1 else f"in {len(models)} models"


def _lowered(statement: str) -> str:
    return statement[0].lower() + statement[1:]
