"""The talk's claims with their verdicts: as a paragraph, as a forest plot and as a table."""

from collections import defaultdict
from html import escape
from typing import Any

import pandas as pd

from numeracy.analysis.claims import POINTS, Scale
from numeracy.analysis.intervals import Estimate
from numeracy.models.catalogue import model_title
from numeracy.render import markup
from numeracy.render.markup import Cell, Html, TableRow
from numeracy.render.plots import forest
from numeracy.wording import counted, listed

# What the runs do with some claims, for each verdict.
_OUTCOMES = {
    "supported": "find the claimed pattern for {}",
    "contradicted": "find the opposite for {}",
    "negligible": "rule out the claimed gain from {}",
    "inconclusive": "cannot decide on {}",
    "no verdict": "are no fair test of {}",
    "not run": "leave out {}",
}
# A verdict on one claim, in plain words.
_MEANINGS = {
    "supported": "this holds",
    "contradicted": "we find the opposite",
    "negligible": "we find no gain, and rule out one of the claimed size",
    "inconclusive": "our runs cannot decide this",
    "no verdict": "our test could not have shown this",
}
_AT_SCALE = {Scale.TALK: f"at {Scale.TALK}"} | {s: f"in {s}" for s in (Scale.LATER, Scale.SMALLER)}
# An effect beyond this many points would leave the others no room in one plot.
_WIDEST_EFFECT = 20

Row = dict[Any, Any]


def answer(claims: pd.DataFrame) -> Html:
    """Whether the talk holds up: a paragraph for each kind of claim."""
    leading = _leading(claims)
    held = [row["verdict"] == "supported" for row in leading]
    short = "Yes." if all(held) else "In part." if any(held) else "These runs do not show it."
    shown = f'<p class="finding"><b>{short}</b></p>'
    for is_remedy, is_accuracy, opening in (
        (False, True, "The talk finds weaknesses in small models. Our runs"),
        (True, True, "It then tries remedies. Our runs"),
        (False, False, "It also asks if close numbers get close vectors. There our runs"),
    ):
        kind = (is_remedy, is_accuracy)
        rows = [row for row in leading if (row["is_remedy"], row["unit"] == POINTS) == kind]
        outcomes = [
            text.format(listed(_subject(row, is_remedy) for row in own))
            for verdict, text in _OUTCOMES.items()
            if (own := [row for row in rows if row["verdict"] == verdict])
        ]
        said = f"{opening} {'. They '.join(outcomes)}."
        if sum(row["scale"] != Scale.TALK for row in rows) > len(rows) / 2:
            said += " Most of these tests are far below the talk's scale."
        shown += f'<p class="finding">{escape(said)}</p>' if rows else ""
    return Html(shown)


def _subject(row: Row, with_model: bool) -> str:
    """A claim's name in a sentence. A verdict that decides it may say where it was reached."""
    is_decided = row["verdict"] in ("supported", "contradicted", "negligible")
    return str(row["subject"]) + (f" ({_where(row)})" if with_model and is_decided else "")


def findings(claims: pd.DataFrame) -> Html:
    """A box for each claim, where its link leads, with every figure that tested it."""
    boxes = defaultdict[str, str](str)
    for first in _leading(claims):
        boxes[first["page"].partition("#")[2]] += _finding(first, claims)
    return Html("".join(f'<div class="finding" id="{at}">{box}</div>' for at, box in boxes.items()))


def _finding(first: Row, claims: pd.DataFrame) -> str:
    claim = f"<b>The claim: {escape(_lowered(first['statement']))}.</b>"
    if first["verdict"] == "not run":
        return f"<p>{claim} It is not run.</p>"
    rows = claims[claims["statement"] == first["statement"]].to_dict("records")
    is_reduced = first["scale"] in (Scale.FAST, Scale.SHORT)
    said = f"I{_where(first)[1:]}" + (f" after {first['scale']}, " if is_reduced else ", ")
    said += f"{_MEANINGS[first['verdict']]}. We measured {first['contrast']}."
    is_shared = len({row["note"] for row in rows}) == 1  # a note on every test is said only once
    said += f" {first['note']}" if is_shared else ""
    tests = [_evidence(row) + ("" if is_shared else f" {row['note']}") for row in rows]
    return f"<p>{claim} {escape(said)}</p>{markup.bullets(tests).source}"


def _evidence(row: Row) -> str:
    found, unit = _estimate(row), "points" if row["unit"] == POINTS else row["unit"]
    said = (
        f"{_tested_on(row)}: {markup.signed(found.value)} {unit} ({markup.interval(found)}), "
        f"{row['verdict']}. {row['parts'][0].upper()}{row['parts'][1:]}."
    )
    if pd.notna(row["reported"]):
        said += f" The talk reports {markup.signed(row['reported'])}."
    if row["verdict"] == "negligible":
        said += f" The claimed gain would be {markup.signed(row['threshold'])} here."
    return said


def plot(claims: pd.DataFrame) -> Html:
    """Each claim's leading effect on accuracy. A test that gives no verdict is not drawn."""
    rows = [row for row in _leading(claims) if row["unit"] == POINTS]
    lines = [
        row | {"value": row["effect"], "line": f"{row['statement']} ({_where(row)})"}
        for row in rows
        if row["verdict"] not in ("not run", "no verdict")
    ]
    untested = listed(row["subject"] for row in rows if row["verdict"] == "no verdict")
    return forest(
        pd.DataFrame(lines).drop(columns="reported", errors="ignore"),
        "Each claim's measured effect on accuracy, in percentage points, with its 95% interval. A "
        "claim that something is harder expects a negative effect."
        + (f" Left out, for lack of a fair test: {untested}." if untested else ""),
        rows="line",
        colour="verdict",
        within=_WIDEST_EFFECT,
    )


def table(claims: pd.DataFrame, folder: str) -> Html:
    """Every row of `numeracy.claims`. Each claim links to its page, which is in this `folder`."""
    rows, pages = list[TableRow](), defaultdict[str, set[str]](set)
    for claim in claims.to_dict("records"):
        linked = pages[claim["statement"]]
        text = "The same, in another chapter" if linked else claim["statement"]
        label = Cell(text, link=folder + claim["page"])
        label = Cell("", "the same claim") if claim["page"] in linked else label
        linked.add(claim["page"])
        if claim["verdict"] == "not run":
            rows.append((label, ["not run", "", "", claim["tested_on"]]))
            continue
        found = _estimate(claim)
        where = _AT_SCALE.get(claim["scale"], f"in {claim['scale']} only")
        size = "" if pd.isna(claim["n"]) else f"{counted(claim['n'], 'problem')}."
        unit = "" if claim["unit"] == POINTS else f"In {claim['unit']}."
        cells = [
            Cell(claim["verdict"], where, kind=claim["verdict"].replace(" ", "-")),
            Cell(markup.signed(found.value), markup.interval(found), interval=found[1:3]),
            Cell("" if pd.isna(claim["reported"]) else markup.signed(claim["reported"])),
            Cell(_tested_on(claim), " ".join(filter(None, (size, unit, claim["note"])))),
        ]
        rows.append((label, cells))
    return markup.table(
        "Each claim links to its evidence, and has a row for each model that tested it. Effects "
        "are in percentage points, and a measured one has its 95% interval. A reported one is the "
        "talk's own for that model, after its far longer training.",
        "Claim",
        ["Verdict", "Measured", "Reported", "Tested on"],
        rows,
        kind="prose claims",
    )


def _leading(claims: pd.DataFrame) -> list[Row]:
    """The one test that stands for each claim: the nearest to the talk's scale of those that found
    an effect, or else of those that give a verdict. A tie goes to the earlier row."""

    def rank(row: Row) -> tuple[bool, bool, int]:
        scale: int = list(Scale).index(row["scale"]) if pd.notna(row["scale"]) else len(Scale)
        is_found = row["verdict"] in ("supported", "contradicted")
        return not is_found, row["verdict"] == "no verdict", scale

    groups = claims.groupby("statement", sort=False)
    return [min(rows.to_dict("records"), key=rank) for _, rows in groups]


def _tested_on(row: Row) -> str:
    seeds: str = "" if pd.isna(row["seeds"]) else f", {counted(row['seeds'], 'seed')}"
    return f"{row['tested_on']}{seeds}"


def _estimate(row: Row) -> Estimate:
    return Estimate(row["effect"], row["low"], row["high"], row["items"])


def _where(row: Row) -> str:
    if row["scale"] == Scale.MINIATURE:
        return f"in a {model_title(row['model']).lower()}"
    models = row["model"].split(", ") if "(" not in row["model"] else [row["model"]]
    return f"in {model_title(models[0])}" if len(models) == 1 else f"in {len(models)} models"


def _lowered(statement: str) -> str:
    return statement[0].lower() + statement[1:]
