"""How subword tokenisers split numbers."""

from collections import Counter
from itertools import pairwise

from numeracy.digits.tokenization import CLOSE, OPEN
from numeracy.report import markup
from numeracy.report.context import needs
from numeracy.report.markup import Html, TableRow
from numeracy.report.talk import short_name
from numeracy.runs.digit_studies import SHOWN, SPLITS, splits_study
from numeracy.runs.evidence import Evidence


def _pieces(evidence: Evidence) -> dict[str, dict[str, list[str]]]:
    """By model and number. Models that split every number alike share an entry."""
    found: dict[str, dict[str, list[str]]] = {}
    for model in evidence.profile.embedded:
        pieces = {r["number"]: r["pieces"] for r in evidence.study(splits_study(model)).rows()}
        same = [name for name in found if found[name] == pieces]
        found = {name: found[name] for name in found if name not in same}
        found[" and ".join([*same, short_name(model)])] = pieces
    return found


@needs(SPLITS)
def examples(evidence: Evidence) -> Html:
    found = _pieces(evidence)
    rows: list[TableRow] = [
        (n, [*(" | ".join(pieces[n]) for pieces in found.values()), " ".join([OPEN, *n, CLOSE])])
        for n in SHOWN
    ]
    caption = "The tokens of a number that follows a space, from the models' own tokenisers."
    return markup.table(caption, "Number", [*found, "Digit tokens"], rows)


@needs(SPLITS)
def irregularity(evidence: Evidence) -> Html:
    sections: dict[str, list[TableRow]] = {}
    for name, pieces in _pieces(evidence).items():
        sections[name] = []
        for first, last in ((0, 9), (10, 99), (100, 999), (1000, 9999)):
            shapes = ["+".join(str(len(p)) for p in pieces[str(n)]) for n in range(first, last + 1)]
            counts = Counter(shapes).most_common()
            changes = sum(a != b for a, b in pairwise(shapes)) / (len(shapes) - 1)
            common = ", ".join(f"{shape} ({n / len(shapes):.0%})" for shape, n in counts[:3])
            cells = [str(len(counts)), common, f"{changes:.0%}"]
            sections[name].append((f"{first:,} to {last:,}", cells))
    return markup.table(
        "Measured on every number. A shape gives the digits in each token: 12 | 34 is 2+2. With "
        "digit tokens, each row would have one shape.",
        "Numbers",
        ["Shapes", "The commonest", "Differs from the next number's"],
        sections,
    )
