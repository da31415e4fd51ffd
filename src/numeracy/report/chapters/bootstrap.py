"""MetaMath's four kinds on the talk's example, and the two model-free kinds on GSM8K."""

from collections import Counter

from numeracy.report import markup
from numeracy.report.context import needs
from numeracy.report.markup import Cell, Html, TableRow
from numeracy.report.talk import reported_table
from numeracy.runs.bootstrap_studies import BACKWARD, EXAMPLE, RULE_YIELD
from numeracy.runs.evidence import Evidence

TITLES = {
    "answer": "Answer augmentation",
    "rephrase": "Rephrasing",
    "sv": "Self-verification",
    "fobar": "FOBAR",
}
_NOT_ASKED = markup.paragraph("Not run: this profile leaves out the checks on GSM8K.")


@needs(EXAMPLE)
def example(evidence: Evidence) -> Html:
    # An earlier release's has other settings, and the caption takes them from the run.
    run = (
        evidence.held_study(evidence.profile.bootstrap_example())
        or evidence.store.runs(EXAMPLE)[-1]
    )
    rows, settings, sections = run.rows(), run.manifest["settings"], dict[str, list[TableRow]]()
    for kind, title in TITLES.items():
        made = [row for row in rows if row["kind"] == kind]
        kept = [row for row in made if not row["rejected"]]
        faults = Counter(row["rejected"] for row in made if row["rejected"])
        shown = [*kept[:1], *[row for row in made if row["rejected"]][:1]]
        lines: list[TableRow] = [
            (
                "Rejected" if row["rejected"] else "Kept",
                [Cell(row[part], kind="quoted") for part in ("query", "response")],
            )
            for row in shown
        ]
        if faults:
            lines.append(("Causes", "; ".join(f"{n}: {why}" for why, n in faults.most_common())))
        writers = markup.listed(sorted({row["generator"] for row in made}))
        sections[f"{title}: kept {len(kept)} of {len(made)}, by {writers}"] = lines
    revision = run.manifest.get("revision")
    where = f"revision {revision[:15]}" if revision else "an endpoint"
    return markup.table(
        f"The first kept and the first rejected candidate of each kind. The model is at "
        f"{where}, with seed {settings['seed']} and at most "
        f"{settings['max_tokens']} tokens. One problem gives no estimate of its yield.",
        "",
        ["Query", "Response"],
        sections,
        kind="prose",
    )


@needs(RULE_YIELD.experiment)
def rule_yield(evidence: Evidence) -> Html:
    if not evidence.profile.covered:
        return _NOT_ASKED
    rows, kinds = evidence.study(RULE_YIELD).rows(), ("fobar", "sv")
    counts = {(row["kind"], row["rejected"]): row["n"] for row in rows}
    problems = {row["kind"]: row["problems"] for row in rows if not row["rejected"]}
    lines: list[TableRow] = [
        (
            _sentence(reason) if reason else "Kept",
            [f"{counts.get((k, reason), 0):,}" for k in kinds],
        )
        for reason in dict.fromkeys(["", *(row["rejected"] for row in rows)])
    ]
    lines.insert(1, ("Problems with a kept row", [f"{problems[kind]:,}" for kind in kinds]))
    return markup.table(
        f"Measured on GSM8K's {rows[0]['of']:,} training problems, with no model. Each different "
        "number of a question is one candidate.",
        "Outcome",
        [TITLES[kind] for kind in kinds],
        lines,
    )


@needs(BACKWARD.experiment)
def backward(evidence: Evidence) -> Html:
    if not evidence.profile.covered:
        return _NOT_ASKED
    counts = Counter(row["rejected"] for row in evidence.study(BACKWARD).rows())
    return markup.table(
        f"Measured on the {counts.total():,} items of GSM8K-Backward: do we mask the same value in "
        "the same question, and if not, why?",
        "Outcome",
        ["Items", "Share"],
        [
            (_sentence(reason or "we make it too"), [f"{n:,}", f"{n / counts.total():.1%}"])
            for reason, n in counts.most_common()
        ],
    )


def _sentence(reason: str) -> str:
    return reason[0].upper() + reason[1:]


def reported() -> Html:
    table = reported_table("metamath")
    return markup.table(
        "Reported by the MetaMath paper: LLaMA-2-7B on GSM8K, in percent. Nothing in this book is "
        "comparable with it.",
        "Training data",
        ["Accuracy"],
        [(data, [f"{value:.1f}"]) for data, value in table.itertuples(index=False)],
    )
