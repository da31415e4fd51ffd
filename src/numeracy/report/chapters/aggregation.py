"""Training with each number method, against digit tokens alone."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from numeracy.digits.methods import PLAIN
from numeracy.fermat.examples import SMALL_SIZES
from numeracy.report import markup
from numeracy.report.arms import (
    CHANCE,
    LACKING,
    beside_baseline,
    changed,
    columns_of,
    in_words,
    units,
    unlike_arithmetic,
)
from numeracy.report.chapters.pretrained import share
from numeracy.report.context import Section, training_runs
from numeracy.report.effects import Effect, Scale
from numeracy.report.markup import Cell, Html, TableRow
from numeracy.report.scores import Scores, frame
from numeracy.report.seeds import Frames, Outcomes, change_of, mean_of, outcomes, whole_arms
from numeracy.report.stats import accuracy
from numeracy.report.talk import reported_table, short_name
from numeracy.runs.aggregation import CE_WEIGHTS, TALK_METHODS, TALK_VIEWS, Arm
from numeracy.runs.evidence import Evidence
from numeracy.runs.profiles import PROFILES
from numeracy.runs.store import Run
from numeracy.training.recipe import MINIATURE

TARGET = 5
TITLES = {
    PLAIN: "Digits",
    "agg": "[AGG] + Digits",
    "aux": "Digits + Aux Loss",
    "agg-control": "Learned token (control)",
    "odometer": "Odometer",
    "fourier": "Fourier",
    "aux-soft": "Differentiable aux loss",
    "ntl": "Number Token Loss",
    "cwt": "Contrastive tying",
}
_OPERATIONS = ("a+b", "a-b", "a*b", "a/b")
_COLUMNS = ("MAWPS", *TALK_VIEWS, *_OPERATIONS)
_STRICT = "correct_strict"
_NO_MINIATURE = markup.paragraph(
    "Not run: no number method has every seed of the miniature in this folder of runs, or a model "
    "was named."
)


class _Study(NamedTuple):
    """One model's arms, each with its tests for every seed of the profile."""

    evidence: Evidence
    model: str
    asked: dict[str, list[Arm]]

    @property
    def titles(self) -> dict[str, str]:
        return {name: title for name, title in TITLES.items() if name in self.asked}

    @property
    def comparisons(self) -> int:
        """How many arms the profile sets against Digits, even if a reader selects fewer."""
        methods = PROFILES[self.evidence.profile.name].methods
        is_miniature = self.asked[PLAIN][0].fermat.trained.recipe.is_miniature
        return len({*self.asked, *(m for m in methods if is_miniature or m in TALK_METHODS)}) - 1

    def held(self, test: str) -> dict[str, Frames]:
        asked = {name: [getattr(arm, test) for arm in arms] for name, arms in self.asked.items()}
        return whole_arms(self.evidence, asked, PLAIN)

    def runs(self, name: str) -> list[Run]:
        return [run for arm in self.asked[name] if (run := self.evidence.held(arm.fermat))]

    @property
    def caveat(self) -> str:
        return unlike_arithmetic({title: self.runs(name) for name, title in self.titles.items()})

    @property
    def seeds(self) -> list[int]:
        return [arm.fermat.seed for arm in self.asked[PLAIN]]


def _studies(evidence: Evidence) -> dict[str, _Study]:
    plan, studies = evidence.profile.aggregation(), dict[str, _Study]()
    for base in plan.bases:
        study = studies.setdefault(base.model, _Study(evidence, base.model, {}))
        for name, arm in plan.arms(base).items():
            study.asked.setdefault(name, []).append(arm)
    return studies


def _of_miniature(show: Callable[[_Study, dict[str, Frames]], Html]) -> Section:
    def section(evidence: Evidence) -> Html:
        study = _studies(evidence).get(MINIATURE)
        held = study.held("held_out") if study else {}
        return show(study, held) if study and len(held) > 1 else _NO_MINIATURE

    return section


@_of_miniature
def verdict(study: _Study, held: dict[str, Frames]) -> Html:
    found = {n: outcomes(each, _STRICT, unseen="combinations") for n, each in held.items()}
    count, rows, clear = study.comparisons, list[TableRow](), {}
    for name, title in study.titles.items():
        if name not in found:
            rows.append((title, LACKING))
            continue
        cells = [markup.estimate(mean_of(found[name]), top=100), Cell(""), Cell("")]
        if name != PLAIN:
            alone, corrected = (change_of(found[PLAIN], found[name], n) for n in (1, count))
            cells[1:] = changed(alone), changed(corrected if len(study.seeds) > 1 else None)
            if corrected and not corrected.covers(0):
                clear[title] = corrected.value
        rows.append((title, cells))
    table = markup.table(
        f"Measured on {len(next(iter(found[PLAIN].values()))):,} test examples with unseen "
        f"combinations of operands, in percent, by the strict scorer: {units(study.seeds)}. A "
        "change is from Digits, within a seed. A star marks an interval that leaves out zero.",
        "Method",
        ["Accuracy", "Change", f"Change, corrected for {count} arms"],
        rows,
    )
    lines = _findings(clear)
    if len(held) < len(study.asked) or len(study.seeds) < 2:
        lines = [
            f"Our target, a distinguishable gain of {TARGET} points, has no verdict until every "
            "arm has run with several seeds."
        ]
    if len(study.seeds) > 1:
        lines.append(_spread(found[PLAIN]))
    if gain := change_of(found.get("agg-control", {}), found.get("agg", {})):
        lines.append(f"[AGG] minus its control, which has the token alone, is {in_words(gain)}.")
    return table + markup.bullets(lines)


def _findings(clear: dict[str, float]) -> list[str]:
    """`clear` has the changes whose corrected interval leaves out zero."""

    def named(test: Callable[[float], bool]) -> str:
        return markup.listed([title for title, gain in clear.items() if test(gain)]) or "no arm"

    return [
        f"Distinguishable from Digits after the correction, and better: {named(lambda g: g > 0)}.",
        f"Distinguishable, and worse: {named(lambda g: g < 0)}.",
        f"Our target was a distinguishable gain of {TARGET} points or more. It is met by "
        f"{named(lambda g: g >= TARGET)}.",
    ]


def _spread(plain: Outcomes) -> str:
    levels = [100 * right.mean() for right in plain.values()]
    return (
        f"With nothing but its seed changed, Digits scores from {min(levels):.1f} to "
        f"{max(levels):.1f}. An interval that holds both zero and {TARGET} neither shows such a "
        "gain nor rules it out."
    )


@_of_miniature
def by_length(study: _Study, held: dict[str, Frames]) -> Html:
    def pick(found: Frames) -> list[Outcomes]:
        by_size = [outcomes(found, _STRICT, unseen="combinations", size=s) for s in SMALL_SIZES]
        return [*by_size, *(outcomes(found, _STRICT, unseen=u) for u in ("numbers", "templates"))]

    return markup.table(
        f"Measured test accuracy of Digits, and changes from it: {units(study.seeds)}. {CHANCE}",
        "Method",
        [*map(str.capitalize, SMALL_SIZES), "Numbers", "Templates"],
        beside_baseline(columns_of(held, pick), study.titles),
        groups=["Unseen combinations"] * len(SMALL_SIZES) + ["Other unseen"] * 2,
        kind="wide",
    )


def weights(evidence: Evidence) -> Html:
    plan, sections = evidence.profile.aggregation(), dict[str, list[TableRow]]()
    held = {key: run for key, request in plan.trials().items() if (run := evidence.held(request))}
    for (method, weight), run in held.items():
        items = frame(run)
        cells = [accuracy(rows[_STRICT]) for _, rows in items.groupby("unseen")]
        used = " (used)" * (weight == CE_WEIGHTS[method])
        row = (f"{weight:g}{used}", [markup.estimate(cell, top=100) for cell in cells])
        sections.setdefault(TITLES[method], []).append(row)
    if not held:
        return markup.paragraph("Not run: this folder of runs has no trial of lambda.")
    return markup.table(
        "Measured development accuracy of the miniature in percent, with 95% intervals over items. "
        "The trials have one seed, which no arm has. The first column decides.",
        "Lambda",
        [f"Unseen {name}" for name in sorted(items["unseen"].unique())],
        sections,
    )


def talk_table(evidence: Evidence) -> Html:
    reported, sections = reported_table("aggregation"), dict[str, list[TableRow]]()
    studies = {short_name(model): study for model, study in _studies(evidence).items()}
    for name in dict.fromkeys([*reported["model"], *studies]):
        for method, rows in reported[reported["model"] == name].groupby("method", sort=False):
            show = markup.percent if method == TITLES[PLAIN] else markup.difference
            cells = [show(value) for value in rows.set_index("test_set")["value"][list(_COLUMNS)]]
            row = (str(method), [cells[0], Cell("none"), *cells[1:]])
            sections.setdefault(f"{name}, reported", []).append(row)
        if name in studies:
            sections |= _measured(studies[name])
        else:
            sections[f"{name}, measured"] = [("", "Not run: this profile does not train it.")]
    return markup.table(
        "The talk's table, by the authors' scorer. Digits is accuracy in percent, and the other "
        f"rows are changes from it. An operation pools the ten views. {CHANCE}",
        "Method",
        [_COLUMNS[0], "MAWPS, not in FERMAT", *_COLUMNS[1:]],
        sections,
        kind="wide",
    )


def _measured(study: _Study) -> dict[str, list[TableRow]]:
    fermat, mawps, right = study.held("fermat"), study.held("mawps"), "correct_fermat"
    arms = {
        name: [
            outcomes(mawps[name], right),
            outcomes(mawps[name], right, in_fermat=False),
            *(outcomes(fermat[name], right, view=view) for view in TALK_VIEWS),
            *(outcomes(fermat[name], right, operation=each) for each in _OPERATIONS),
        ]
        for name in fermat.keys() & mawps.keys()
    }
    title = f"{short_name(study.model)}, measured"
    if run := arms and study.evidence.held(study.asked[PLAIN][0].fermat):
        title += f": {units(study.seeds)}. Digits had {share(Scores(run))}.{study.caveat}"
    return {title: beside_baseline(arms, study.titles, top=30)}


def graded(evidence: Evidence) -> Html:
    def pick(found: Frames) -> list[Outcomes]:
        nats = {seed: each / 100 for seed, each in outcomes(found, "log_likelihood").items()}
        return [*(outcomes(found, name) for name in (_STRICT, "digit_match", "copied")), nats]

    sections = {
        f"{short_name(model)}: {units(study.seeds)}.{study.caveat}": beside_baseline(
            columns_of(held, pick), study.titles
        )
        for model, study in _studies(evidence).items()
        if model != MINIATURE and (held := study.held("fermat"))
    }
    if not sections:
        return markup.paragraph("Not run: this folder of runs has no pretrained model here.")
    return markup.table(
        "Measured on the ten views: Digits, and each change from it. The log-likelihood is of the "
        "whole right answer, in nats, and the rest are in percent. One seed cannot show how much "
        f"training varies. {CHANCE}",
        "Method",
        ["Accuracy, strict", "Digit match", "Answer is in the question", "Log-likelihood"],
        sections,
    )


def provenance(evidence: Evidence) -> Html:
    studies = _studies(evidence).values()
    return training_runs([run for s in studies for name in s.asked for run in s.runs(name)])


def of_method(evidence: Evidence, method: str) -> Iterator[Effect]:
    """A miniature is judged on unseen combinations, and a pretrained model on the ten views."""
    for model, study in _studies(evidence).items():
        where = {"unseen": "combinations"} if model == MINIATURE else {}
        held = study.held("held_out" if where else "fermat")
        before, after = (outcomes(held.get(arm, {}), _STRICT, **where) for arm in (PLAIN, method))
        if found := change_of(before, after, study.comparisons):
            tested_on = f"{short_name(model)} on {'unseen combinations' if where else 'FERMAT'}"
            scale = Scale.of_training(model, evidence.profile.name)
            yield Effect(found, scale, tested_on, len(study.seeds))
