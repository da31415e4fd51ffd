"""Extended pretraining, against none: on masked numbers, and on four downstream tasks."""

from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from itertools import permutations
from operator import add
from statistics import fmean
from typing import Any, NamedTuple

import pandas as pd

from numeracy.pretraining.measures import bleu
from numeracy.pretraining.tasks import TASKS
from numeracy.report import markup, plots
from numeracy.report.arms import CHANCE, LACKING, beside_baseline, finding, in_words, units
from numeracy.report.comparison import sizes
from numeracy.report.context import Section, machines
from numeracy.report.effects import Effect, Scale
from numeracy.report.markup import Cell, Html, TableRow
from numeracy.report.scores import frame
from numeracy.report.seeds import Frames, change_of, frames, mean_of, outcomes, whole_arms
from numeracy.report.stats import Estimate, student
from numeracy.report.talk import short_name
from numeracy.runs.evidence import Evidence
from numeracy.runs.pretraining import NONE, RETRIEVAL_BATCH, Tested, Track, grid, requests

_TITLES = {
    NONE: "No extension",
    "contrastive": "Contrastive only",
    "inp": "INP only",
    "both": "Both",
}
_MEASURES = {
    "accuracy": "Accuracy",
    "f1": "F1",
    "em": "Exact match",
    "f1_signed": "F1, with minus signs counted",
    "em_signed": "Exact match, with minus signs counted",
    "rouge_l": "ROUGE-L",
}
_BASELINES = {
    "accuracy": "Majority label",
    "f1": "Copy a number",
    "em": "Copy a number",
    "rouge_l": "Copy the table",
}
_DEMONSTRATION = "A demonstration, from which no verdict is drawn."
_Ask = Callable[[Track, str], Tested]


class _Study(NamedTuple):
    """One model on one task, with a track for each seed."""

    evidence: Evidence
    tracks: list[Track]

    @property
    def name(self) -> str:
        first = self.tracks[0]
        return f"{short_name(first.recipe.model)} on {TASKS[first.material.task].title}"

    @property
    def titles(self) -> dict[str, str]:
        return {arm: _TITLES[arm] for arm in self.evidence.profile.extensions}

    @property
    def size(self) -> str:
        first, seeds = self.tracks[0], [track.recipe.seed for track in self.tracks]
        material, epochs = first.material, first.recipe.epochs
        asked = "a masked sentence" if TASKS[material.task].describes else "a question"
        cut = f", and {asked}'s context cut to {material.rows} rows or sentences"
        return (
            f"{self.name}: {units(seeds, 'passages or tables')}. Pretraining has {first.masks:,} "
            f"examples and fine-tuning {first.recipe.examples:,}, for {epochs:g} "
            f"epoch{'s' * (epochs != 1)}, with inputs of at most {material.tokens} "
            f"tokens{cut * bool(material.rows)}."
        )

    def held(self, ask: _Ask) -> dict[str, Frames]:
        asked = {arm: [ask(track, arm) for track in self.tracks] for arm in self.titles}
        return whole_arms(self.evidence, asked, NONE)

    def gain(self, arm: str) -> Estimate | None:
        """On the task, over all its test sets, and widened for the number of arms."""
        if arm not in (held := self.held(Track.on_task)):
            return None
        measure = next(m for m in _MEASURES if m in next(iter(held[NONE].values())))
        before, after = (outcomes(_pooled_sets(held[a]), measure) for a in (NONE, arm))
        return change_of(before, after, len(_TITLES) - 1)


def _studies(evidence: Evidence, demonstrations: bool) -> list[_Study]:
    groups: dict[tuple[str, str], list[Track]] = {}
    for track in evidence.profile.tracks:
        if track.demonstration == demonstrations:
            groups.setdefault((track.recipe.model, track.material.task), []).append(track)
    return [_Study(evidence, tracks) for tracks in groups.values()]


def _of_studies(demonstrations: bool) -> Callable[[Callable[[_Study], Html | None]], Section]:
    """A section that finds no runs returns None."""

    def guard(show: Callable[[_Study], Html | None]) -> Section:
        def section(evidence: Evidence) -> Html:
            shown = [
                show(study) or markup.paragraph(f"Not run: this folder of runs lacks {study.name}.")
                for study in _studies(evidence, demonstrations)
            ]
            return reduce(add, shown or [markup.paragraph("This profile has no such runs.")])

        return section

    return guard


@_of_studies(demonstrations=False)
def retrieval(study: _Study) -> Html | None:
    if not (held := study.held(Track.retrieval)):
        return None

    def shares(found: Frames, column: str) -> Frames:
        return {
            s: f.assign(share=f[column] / f["numbers"]).dropna(subset="share")
            for s, f in found.items()
        }

    arms = {arm: [outcomes(shares(found, "retrieved"), "share")] for arm, found in held.items()}
    guessed = mean_of(outcomes(shares(held[NONE], "chance"), "share"))
    return markup.table(
        f"{study.size} Measured, in percent: how often a number's digit form is nearest to a "
        f"subword form of the same value, among those of {RETRIEVAL_BATCH} test inputs. No "
        f"extension is the level before training, and the other arms are changes from it. {CHANCE}",
        "Pretraining",
        ["Retrieval"],
        [
            *beside_baseline(arms, study.titles),
            ("Chance", [f"{guessed.value if guessed else 0:.2f}"]),
        ],
    )


def _results(study: _Study, held: dict[str, Frames], caption: str) -> Html | None:
    if not held:
        return None
    first = next(iter(held[NONE].values()))
    names = list(first["test_set"].unique())
    measures = [measure for measure in _MEASURES if measure in first]
    sections: dict[str, list[TableRow]] = {}
    for measure in measures:
        arms = {a: [outcomes(f, measure, test_set=n) for n in names] for a, f in held.items()}
        sections[_MEASURES[measure]] = beside_baseline(arms, study.titles)
    trivial = [mean_of(outcomes({0: first}, "baseline", test_set=name)) for name in names]
    row = (_BASELINES[measures[0]], [markup.estimate(each, top=100) for each in trivial])
    sections[_MEASURES[measures[0]]].insert(-1, row)
    if "bleu_counts" in first:
        sections["BLEU, for each arm"] = _pooled(study, held, names, _bleu)
        sections["Numbers written that the table supports"] = _pooled(
            study, held, names, _supported
        )
        sections["Outputs that ran into the token limit"] = _pooled(
            study, held, names, lambda rows: f"{rows['truncated'].mean():.0%}"
        )
    cut = first.groupby("test_set")["input_cut"].sum()
    sections["Test inputs whose context lost its end"] = [("Count", [f"{cut[n]:,}" for n in names])]
    return markup.table(
        f"{caption} {study.size} Measured, in percent. The first arm shows its level, and the "
        f"others their change from it. {CHANCE}",
        "Pretraining",
        names,
        sections,
    )


def _pooled(
    study: _Study,
    held: dict[str, Frames],
    names: Sequence[str],
    show: Callable[[pd.DataFrame], str],
) -> list[TableRow]:
    pooled = {arm: pd.concat(found.values()).groupby("test_set") for arm, found in held.items()}
    return [(study.titles[a], [show(pooled[a].get_group(n)) for n in names]) for a in pooled]


def _bleu(rows: pd.DataFrame) -> str:
    return f"{bleu(rows['bleu_counts']):.2f}"


def _supported(rows: pd.DataFrame) -> str:
    supported, numbers = rows["supported"].sum(), rows["numbers"].sum()
    return f"{supported / numbers:.0%} of {numbers:,}" if numbers else "no number"


@_of_studies(demonstrations=False)
def on_masks(study: _Study) -> Html | None:
    def by_reason(rows: pd.DataFrame) -> pd.DataFrame:
        apart = rows.assign(test_set=rows["reason"].str.capitalize()).sort_values("test_set")
        return pd.concat([rows.assign(test_set="All"), apart])

    held = {
        arm: {seed: by_reason(rows) for seed, rows in found.items()}
        for arm, found in study.held(Track.on_masks).items()
    }
    caption = "Masked numbers, with no fine-tuning, by the reason that each is inferable."
    if (table := _results(study, held, caption)) is None:
        return None
    lines = []
    for arm, found in held.items():
        copied, own = (outcomes(found, measure, test_set="All") for measure in ("baseline", "em"))
        if lead := change_of(copied, own):
            lines.append(f"{study.titles[arm]}: {in_words(lead)}, {finding(lead)}.")
    return table + markup.paragraph("Against copying a number:") + markup.bullets(lines)


@_of_studies(demonstrations=False)
def on_task(study: _Study) -> Html | None:
    if (table := _results(study, study.held(Track.on_task), "The task itself.")) is None:
        return None
    lines = [
        f"{title}: {in_words(gain)}, {finding(gain)}."
        for arm, title in study.titles.items()
        if arm != NONE and len(study.tracks) > 1 and (gain := study.gain(arm))
    ]
    said = f"Over all test sets, with intervals widened for the {len(_TITLES) - 1} arms:"
    return (
        table
        + markup.paragraph(said if lines else "One seed gives no verdict.")
        + markup.bullets(lines)
    )


def _pooled_sets(found: Frames) -> Frames:
    """An item's place is counted within its test set, so it needs another across them."""
    return {seed: rows.assign(place=range(len(rows))) for seed, rows in found.items()}


@_of_studies(demonstrations=False)
def curves(study: _Study) -> Html | None:
    shown = []
    for stage, ask in {"Pretraining": Track.on_masks, "Fine-tuning": Track.on_task}.items():
        runs = {
            t: study.evidence.held(ask(study.tracks[0], arm)) for arm, t in study.titles.items()
        }
        found: dict[str, list[dict[str, float]]] = {
            title: run.manifest["training"].get("curve", []) if run else []
            for title, run in runs.items()
        }
        if any(found.values()):
            caption = (
                f"{stage} of {study.name}, first seed. The training loss is the arm's own, and the "
                "development loss is always the cross-entropy of the answer."
            )
            shown.append(plots.curves(found, ("loss", "dev_loss", "dev_accuracy"), caption))
    return reduce(add, shown) if shown else None


@_of_studies(demonstrations=True)
def demonstrations(study: _Study) -> Html | None:
    return _results(study, study.held(Track.on_task), _DEMONSTRATION)


def out_of_domain(evidence: Evidence) -> Html:
    def level(request: Tested, measure: str = "em") -> Estimate | None:
        run = evidence.held(request) if request.method in evidence.profile.extensions else None
        return mean_of(outcomes({0: frame(run)}, measure)) if run else None

    def cell(request: Tested, measure: str = "em") -> Cell:
        found = level(request, measure)
        return markup.estimate(found, top=100) if found else Cell("not run")

    shown = []
    for model, tracks in grid(evidence.profile.tracks).items():
        rows: list[TableRow] = [(_TITLES[NONE], [cell(each.on_masks(NONE)) for each in tracks])]
        for one in tracks:
            cells = [cell(one.on_masks("both", other)) for other in tracks]
            rows.append((f"{TASKS[one.material.task].title}, {one.masks:,} examples", cells))
        rows.append(("Copy a number", [cell(each.on_masks(NONE), "baseline") for each in tracks]))
        rows.append(sizes([level(each.on_masks(NONE)) for each in tracks]))
        table = markup.table(
            f"{short_name(model)}, with both losses and one seed. Measured exact match on each "
            "set's masked test numbers, in percent, with 95% intervals over passages or tables."
            + f" {_DEMONSTRATION}"
            * any(each.demonstration for each in tracks),
            "Pretrained on",
            [TASKS[each.material.task].title for each in tracks],
            rows,
        )
        is_run = any(
            each.text != "not run" for _, row in rows for each in row if isinstance(each, Cell)
        )
        shown.append(table if is_run else markup.paragraph(LACKING))
    return reduce(add, shown or [markup.paragraph("This profile has no such runs.")])


def provenance(evidence: Evidence) -> Html:
    asked = requests(evidence.profile.tracks, evidence.profile.extensions)
    runs = [run for request in asked if (run := evidence.held(request))]
    groups: dict[tuple[str, str], dict[int, dict[str, Any]]] = {}
    for manifest in (run.manifest for run in runs if run.manifest.get("training")):
        material = manifest["settings"]["material"]
        model = f"{manifest['model']} at {manifest['revision'][:15]}"
        stage = "pretraining" if material["masked"] else "fine-tuning"
        label = f"{TASKS[material['task']].title}, {stage}: {_TITLES[manifest['method']]}"
        groups.setdefault((model, label), {})[manifest["seed"]] = manifest["training"]
    sections: dict[str, list[TableRow]] = {}
    for (model, label), records in groups.items():
        facts = ("distinct", "inputs_cut", "last_step", "best_step")
        cells = [f"{fmean(record[fact] for record in records.values()):,.0f}" for fact in facts]
        cells += [", ".join(record["precision"] for record in records.values())]
        sections.setdefault(model, []).append((label, [", ".join(map(str, records)), *cells]))
    if not sections:
        return markup.paragraph(LACKING)
    return markup.table(
        "The training runs, as means over their seeds. Each seed's arithmetic is the faster one on "
        f"the processor that ran it. {machines(runs)}",
        "Run",
        ["Seeds", "Distinct examples", "Inputs cut", "Steps", "Step kept", "Arithmetic"],
        sections,
    )


def of_both(evidence: Evidence) -> Iterator[Effect]:
    for study in _studies(evidence, demonstrations=False):
        if found := study.gain("both"):
            scale = Scale.of_training(study.tracks[0].recipe.model, evidence.profile.name)
            yield Effect(found, scale, study.name, len(study.tracks))


def of_transfer(evidence: Evidence) -> Iterator[Effect]:
    """The mean over the grid's pairs of sets, which are the units of its interval."""
    for model, tracks in grid(evidence.profile.tracks).items():
        pairs = list(permutations((each for each in tracks if not each.demonstration), 2))
        gains: list[Estimate] = []
        for one, other in pairs if "both" in evidence.profile.extensions else ():
            asked = (other.on_masks(NONE), one.on_masks("both", other))
            before, after = (outcomes(frames(evidence, [each]), "em") for each in asked)
            gains += filter(None, [change_of(before, after)])
        if pairs and len(gains) == len(pairs):
            found = student([gain.value for gain in gains], len(gains))
            scale = Scale.of_training(model, evidence.profile.name)
            yield Effect(found, scale, f"{short_name(model)} on pairs of sets", seeds=1)
