"""The rows of a table that sets arms beside their baseline."""

from collections.abc import Callable, Mapping, Sequence

from numeracy.report import markup
from numeracy.report.comparison import sizes
from numeracy.report.markup import Cell, TableRow
from numeracy.report.seeds import Frames, Outcomes, change_of, mean_of
from numeracy.report.stats import Estimate
from numeracy.runs.store import Run

LACKING = "Not run: this folder of runs lacks it."
CHANCE = "A star marks an interval that leaves out zero; about one in twenty would by chance."


def beside_baseline(
    arms: Mapping[str, Sequence[Outcomes]], titles: Mapping[str, str], top: float = 100
) -> list[TableRow]:
    """Each arm has the outcomes of each column. The first title is the baseline's, which shows its
    level. The others show their change from it."""
    first, *others = titles
    if first not in arms:
        return [(titles[first], LACKING)]
    levels = list(map(mean_of, arms[first]))
    rows: list[TableRow] = [(titles[first], [markup.estimate(e, top=top) for e in levels])]
    for name in others:
        changes = map(change_of, arms[first], arms.get(name, ()))
        rows.append((titles[name], list(map(changed, changes)) or LACKING))
    return [*rows, sizes(levels)]


def columns_of(
    arms: Mapping[str, Frames], pick: Callable[[Frames], list[Outcomes]]
) -> dict[str, list[Outcomes]]:
    return {name: pick(found) for name, found in arms.items()}


def changed(found: Estimate | None) -> Cell:
    return markup.change(found) if found else Cell("none")


def units(seeds: Sequence[int], sampled: str = "items") -> str:
    if len(seeds) > 1:
        return f"means of {len(seeds)} seeds, with 95% intervals over seeds and {sampled}"
    return f"seed {seeds[0]} alone, with 95% intervals over {sampled}"


def unlike_arithmetic(arms: Mapping[str, Sequence[Run]]) -> str:
    """A sentence to append if the arms, by title, were not all trained in one precision."""
    titles: dict[str, list[str]] = {}
    for title, runs in arms.items():
        for precision in {run.manifest.get("training", {}).get("precision") for run in runs}:
            if precision:
                titles.setdefault(precision, []).append(title)
    if len(titles) < 2:
        return ""
    which = "; ".join(f"{markup.listed(titles[name])} in {name}" for name in sorted(titles))
    return f" The arms were trained in different arithmetic, which each change includes: {which}."


def in_words(found: Estimate) -> str:
    value, low, high = map(markup.signed, found[:3])
    return f"{value} points ({low} to {high})"


def finding(found: Estimate) -> str:
    return "no clear difference" if found.covers(0) else ("worse", "better")[found.value > 0]
