"""A DataFrame as a table in a notebook, with its caption, its provenance and its downloads."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from typing import Any

import pandas as pd

from numeracy.analysis.estimates import LABELS, STATISTICS, Names, estimate_of
from numeracy.data.views import OPERATIONS, VIEWS
from numeracy.errors import NumeracyError, unknown
from numeracy.models.catalogue import unmarked
from numeracy.render import markup
from numeracy.render.markup import Cell, Html, TableRow
from numeracy.render.titles import check_is_prepared, in_order, title_of
from numeracy.runs.plan import Plan
from numeracy.wording import counted, listed

# Columns that hold what a model wrote, which is shown as it is, in a fixed-width font.
_QUOTED = ("output", "query", "response")
# The word that joins a label to the measure, in a caption.
_LINKS = {"model": "of", "problems": "on"}
# A table with a longer text than this in a cell wraps its lines.
_LONG_TEXT = 40


def show(
    table: pd.DataFrame | pd.Series,
    caption: str = "",
    *,
    rows: Names | None = None,
    columns: Names | None = None,
    beside: pd.DataFrame | None = None,
    difference: bool = False,
    decimals: int = 2,
    store: Plan | None = None,
) -> Html:
    """A table for a notebook's output, with its caption, provenance, and CSV and LaTeX downloads.

    table: either figures, one to a row in a column `value`, as `accuracy` and `changes` give them
        and as a Series is taken to hold; or any other DataFrame, which is shown as it is, with
        the first of two index levels as sections. An empty table says "Not run".
    rows, columns: for figures, the labels that run down and across. By default the last label
        runs across and the one before it down. Any other label that varies makes sections.
    beside: a table of `numeracy.reported`, whose rows are set above the measured ones.
    difference: also show measured minus reported.
    store: what `numeracy.prepare` gave. It supplies the arms' titles, and why a model is not run.
    """
    if isinstance(table, pd.Series):
        table = table.rename("value").reset_index()
    if not isinstance(table, pd.DataFrame):
        raise NumeracyError(
            f"Only a DataFrame or a Series can be shown, not a {type(table).__name__}."
        )
    check_is_prepared(store)
    if beside is not None and not {"model", "value"} <= set(getattr(beside, "columns", ())):
        raise NumeracyError("`beside` takes a table of figures that numeracy.reported gives.")
    if table.empty and beside is None:
        return markup.not_run(caption)
    if "value" not in table:
        return _as_it_is(table, caption, decimals, store)
    return _Figures(table, beside, rows, columns, difference, decimals, store).html(caption)


def say(text: str, **figures: Any) -> Html:
    """A paragraph for a notebook's output, with figures put in as by `str.format`.

    So a sentence changes with its runs. If a figure is missing or NaN, it says "Not run" instead.
    """
    if any(pd.isna(figure) for figure in figures.values()):
        return markup.paragraph("Not run: this paragraph needs runs that are missing.", "finding")
    try:
        return markup.paragraph(text.format(**figures), "finding")
    except (LookupError, ValueError, TypeError) as error:
        raise NumeracyError(f"The text and its figures do not fit: {error!r}") from error


def _as_it_is(table: pd.DataFrame, caption: str, decimals: int, plan: Plan | None) -> Html:
    if table.index.names == [None] and pd.api.types.is_integer_dtype(table.index):
        table = table.set_index(table.columns[0])
    if table.index.names[0] == "model":
        models = pd.Series(table.index.get_level_values(0))
        table = table.iloc[models.map(in_order(models).index).argsort(kind="stable")]
    heads = [_titles(name, table.columns.names, plan) for name in table.columns]
    is_quoted = [bool({*map(str.lower, head)} & {*_QUOTED}) for head in heads]
    sections: dict[str, list[TableRow]] = {}
    for label, *values in table.itertuples(name=None):
        *section, row = _titles(label, table.index.names, plan)
        cells = [_plain(v, decimals, quoted) for v, quoted in zip(values, is_quoted, strict=True)]
        sections.setdefault(", ".join(section), []).append((row, cells))
    is_prose = any(isinstance(v, str) and len(v) > _LONG_TEXT for v in table.to_numpy().flat)
    return markup.table(
        caption,
        title_of(table.index.names[-1]),
        [head[-1] for head in heads],
        sections,
        groups=[head[0] for head in heads] if table.columns.nlevels > 1 else (),
        kind="prose" if is_prose or any(is_quoted) else "",
    )


def _titles(label: Any, names: Sequence[Any], plan: Plan | None) -> list[str]:
    parts = label if isinstance(label, tuple) else (label,)
    return [title_of(part, name, plan) for part, name in zip(parts, names, strict=True)]


def _plain(value: Any, decimals: int, is_quoted: bool = False) -> Cell:
    if not pd.api.types.is_scalar(value):
        return Cell(", ".join(map(str, value.values() if isinstance(value, dict) else value)))
    if pd.isna(value):
        return Cell("")
    if pd.api.types.is_bool(value):
        return Cell("yes" if value else "no")
    if pd.api.types.is_number(value):
        return Cell(f"{value:,}" if isinstance(value, Integral) else f"{value:,.{decimals}f}")
    return Cell(str(value), kind="quoted" if is_quoted else "")


@dataclass
class _Figures:
    """Figures, one to a row, laid out by their labels. No two can fall into one cell unseen."""

    measured: pd.DataFrame
    reported: pd.DataFrame | None
    asked_rows: Names | None
    asked_columns: Names | None
    shows_difference: bool
    decimals: int
    plan: Plan | None

    def html(self, caption: str) -> Html:
        if self.all.duplicated([*self.labels, "is_reported"]).any():
            raise NumeracyError(
                "Two figures have the same labels. Add a column to tell them apart."
            )
        sections = dict(map(self._section, self._groups(self.all, self.sections)))
        heads = [self._titles(self.columns, key) for key in self.column_keys]
        runs = self.measured["runs"].explode().dropna().unique() if "runs" in self.measured else ()
        return markup.table(
            " ".join(filter(None, [caption, *self._key()])),
            title_of(self.rows[-1]) if self.rows else "",
            [head[-1] for head in heads] + (["n"] if self.n_is_a_column else []),
            sections,
            groups=self._column_groups(heads),
            runs=list(runs),
        )

    @cached_property
    def labels(self) -> list[str]:
        return [name for name in self.measured.columns if name not in STATISTICS]

    @cached_property
    def all(self) -> pd.DataFrame:
        """The measured and the reported figures. The talk's take our labels that they lack."""
        parts = [self.measured.assign(is_reported=False)]
        if self.reported is not None:
            own = [name for name in self.labels if name in self.reported]
            theirs = self.reported.dropna(subset=own)
            theirs = theirs[theirs.columns.intersection([*own, "value", "is_change", "against"])]
            if "model" in own:  # a user's added runs stand beside the same reported figures
                added = (m for m in self.measured["model"].unique() if m != unmarked(m))
                again = (theirs[theirs["model"] == unmarked(m)].assign(model=m) for m in added)
                theirs = pd.concat([theirs, *again])
            if lacking := [name for name in self.labels if name not in own]:
                ours = self.measured[lacking].drop_duplicates()
                theirs = theirs.merge(ours, how="cross") if len(ours) else theirs
            parts.append(theirs.assign(is_reported=True))
        whole = pd.concat([part for part in parts if len(part)] or parts, ignore_index=True)
        whole = whole.reindex(columns=list(dict.fromkeys([*self.measured.columns, *whole.columns])))
        whole.attrs = {}
        return whole

    @cached_property
    def columns(self) -> list[str]:
        own = [name for name in self.labels if name not in (*LABELS, "measure")]
        free = [name for name in own if name not in self._named(self.asked_rows)]
        return self._named(self.asked_columns) or free[-1:] or self.labels[-1:]

    @cached_property
    def rows(self) -> list[str]:
        if self.reported is not None:  # each model is a section, of reported and measured rows
            return self._named(self.asked_rows) or [n for n in self._varying if n != "model"][-1:]
        rest = [name for name in self.labels if name not in self.columns]
        varying = [name for name in self._varying if name != "measure"] or self._varying
        return self._named(self.asked_rows) or varying[-1:] or rest[:1]

    @cached_property
    def sections(self) -> list[str]:
        by_model = ["model"] if self.reported is not None and "model" in self.labels else []
        return [n for n in dict.fromkeys([*by_model, *self._varying]) if n not in self.rows]

    @cached_property
    def column_keys(self) -> list[tuple[Any, ...]]:
        return [key for key, _ in self._groups(self.all, self.columns)]

    @cached_property
    def n_is_a_column(self) -> bool:
        """Whether the sizes differ only down the table. Else they get a row, or go in cells."""
        return self._has_one_n([*self.sections, *self.rows]) and not self._has_one_n(
            [*self.sections, *self.columns]
        )

    @cached_property
    def _varying(self) -> list[str]:
        rest = (name for name in self.labels if name not in self.columns)
        return [name for name in rest if self.all[name].nunique(dropna=False) > 1]

    @cached_property
    def _top(self) -> float:
        """The value that gets the darkest shade."""
        values = pd.to_numeric(self.all["value"], errors="coerce")
        return max(float(values.max()), 30 if "low" in self.all else 1e-9)

    def _named(self, given: Names | None) -> list[str]:
        names = [given] if isinstance(given, str) else list(given or ())
        for name in set(names).difference(self.labels):
            raise unknown("label", name, self.labels)
        return names

    def _has_one_n(self, by: list[str]) -> bool:
        if "n" not in self.measured:
            return False
        return all(part["n"].nunique() <= 1 for _, part in self._groups(self.all, by))

    def _groups(
        self, figures: pd.DataFrame, by: list[str]
    ) -> list[tuple[tuple[Any, ...], pd.DataFrame]]:
        """The figures for each combination of some labels, in the order of the whole table."""
        if not by:
            return [((), figures)]
        ranks = [{str(v): i for i, v in enumerate(in_order(self.all[name]))} for name in by]
        found = figures.groupby(by, sort=False, dropna=False, observed=True)
        return sorted(
            found, key=lambda it: [r.get(str(v), 0) for r, v in zip(ranks, it[0], strict=True)]
        )

    def _titles(self, names: Sequence[str], values: Sequence[Any]) -> list[str]:
        return [title_of(v, name, self.plan) for name, v in zip(names, values, strict=True)]

    def _section(self, found: tuple[tuple[Any, ...], pd.DataFrame]) -> tuple[str, list[TableRow]]:
        key, figures = found
        ours, said = figures[~figures["is_reported"]], _conditions(self.measured)
        own = [each for each in _conditions(ours) if each not in said]
        n_is_a_row = self._has_one_n([*self.sections, *self.columns])
        rows: list[TableRow] = []
        for row_key, part in self._groups(figures, self.rows):
            title = ", ".join(self._titles(self.rows, row_key))
            rows += self._rows(title, part, [*said, *own], n_is_a_row or self.n_is_a_column)
            if len(ours) and (why := self._why_unmeasured(part)):
                rows.append((f"{title}, measured", f"Not run: {why}."))
        if self.reported is not None and ours.empty:
            why = (
                self.plan.why_not(figures["model"].iloc[0]) if self.plan else "no such run is given"
            )
            rows.append(("Measured", f"Not run: {why}."))
        elif self.reported is not None and len(ours) == len(figures) and not self.rows:
            rows.insert(0, ("Reported", "The talk does not have this model."))
        if n_is_a_row and len(ours):
            rows.append(("n", [f"{f['n']:,.0f}" if f else "" for f in self._across(ours)]))
        title = ", ".join(filter(None, self._titles(self.sections, key)))
        return f"{title}: {'; '.join(own)}" if own else title, rows

    def _why_unmeasured(self, figures: pd.DataFrame) -> str | None:
        """Why a method's reported row has no measured one, if the plan has that arm as not run."""
        if not self.plan or self.rows != ["method"] or not figures["is_reported"].all():
            return None
        arm = (figures.iloc[0].get("model"), figures.iloc[0]["method"])
        causes = (cause for spec, cause in self.plan.not_run() if (spec.model, spec.method) == arm)
        return next(causes, None)

    def _rows(
        self, title: str, figures: pd.DataFrame, said: list[str], has_n: bool
    ) -> Iterator[TableRow]:
        """One label's rows: the reported one, the measured one, and their difference."""

        def named(source: str) -> str:
            if self.reported is None:
                return title
            return f"{title}, {source}" if title else source.capitalize()

        theirs, ours = figures[figures["is_reported"]], figures[~figures["is_reported"]]
        if len(theirs):
            yield named("reported"), [self._cell(each, False) for each in self._across(theirs)]
        if len(ours):
            cells = [self._cell(each, not has_n) for each in self._across(ours)]
            cells += [Cell(f"{ours['n'].iloc[0]:,.0f}")] if self.n_is_a_column else []
            own = "\n".join(each for each in _conditions(ours) if each not in said)
            yield Cell(named("measured"), own), cells
        if self.shows_difference and len(theirs) and len(ours):
            yield named("difference"), list(map(_gap, self._across(ours), self._across(theirs)))

    def _across(self, figures: pd.DataFrame) -> list[dict[Any, Any] | None]:
        """A row's figure for each column."""
        found = {tuple(str(f[n]) for n in self.columns): f for f in figures.to_dict("records")}
        return [found.get(tuple(map(str, key))) for key in self.column_keys]

    def _cell(self, figure: dict[Any, Any] | None, with_n: bool) -> Cell:
        if figure is None or not isinstance(figure["value"], float) or pd.isna(figure["value"]):
            return _plain(figure["value"] if figure else None, self.decimals)
        is_change = figure.get("is_change") is True
        if pd.isna(figure.get("low")):
            if is_change or figure["value"] < 0:
                return markup.difference(figure["value"])
            return markup.percent(figure["value"], top=self._top, places=self.decimals)
        found = estimate_of(figure)
        places = 2 if self.shows_difference else 1  # a difference's star is decided to two decimals
        cell = markup.change(found) if is_change else markup.estimate(found, places, self._top)
        return replace(cell, below=f"{cell.below}\nn = {found.n:,.0f}") if with_n else cell

    def _column_groups(self, heads: list[list[str]]) -> list[str]:
        names = [key[0] for key in self.column_keys]
        if len(self.columns) > 1:
            groups = [", ".join(head[:-1]) for head in heads]
        elif len(names) > len(OPERATIONS) and set(names) <= VIEWS.keys():
            groups = [VIEWS[name].group for name in names]
        elif names == list(OPERATIONS):
            groups = [("One step", "Two steps")[OPERATIONS[name] - 1] for name in names]
        else:
            return []
        return [*groups, ""] if self.n_is_a_column else groups

    def _key(self) -> Iterator[str]:
        """The sentences that say what all the figures have in common, and how to read them."""
        ours, placed = self.measured, {*self.sections, *self.rows, *self.columns}
        if "low" not in ours or ours.empty:
            return
        shared = {
            n: title_of(ours[n].iloc[0], n, self.plan) for n in self.labels if n not in placed
        }
        what = [shared.pop("measure", "figures")]
        what += [f"{word} {shared.pop(n)}" for n, word in _LINKS.items() if n in shared]
        yield f"Measured: {'; '.join([' '.join(what), *shared.values(), *_conditions(ours)])}."
        in_nats = (ours["measure"] == "log_likelihood") if "measure" in ours else pd.Series([False])
        units = (
            ["nats"]
            if in_nats.all()
            else ["percent", *(["nats for a log-likelihood"] if in_nats.any() else [])]
        )
        yield f"Figures are in {listed(units)}, above their 95% intervals."
        if ours["is_change"].any():
            yield "A signed figure is a change, starred if its interval leaves out zero."
        if self.shows_difference:
            yield "A difference is starred if the reported figure lies outside the interval."


def _conditions(figures: pd.DataFrame) -> list[str]:
    """What holds for every one of some measured figures: their seeds, and their runs' sizes."""

    def of_one(figure: dict[Any, Any]) -> Iterable[str]:
        seeds, said = figure.get("seeds"), figure.get("conditions")
        if pd.notna(seeds) and seeds:
            yield "one seed" if seeds == 1 else f"mean of {counted(seeds, 'seed')}"
        yield from said.split("; ") if isinstance(said, str) and said else ()

    each = [list(of_one(figure)) for figure in figures.to_dict("records")]
    return [text for text in (each[0] if each else ()) if all(text in other for other in each)]


def _gap(ours: dict[Any, Any] | None, theirs: dict[Any, Any] | None) -> Cell:
    if ours is None or theirs is None:
        return Cell("")
    against = [None if pd.isna(side.get("against")) else side["against"] for side in (ours, theirs)]
    if against[0] != against[1] or ours.get("measure", "correct_fermat") != "correct_fermat":
        raise NumeracyError(
            "A difference needs like figures: accuracy by the authors' scorer (correct_fermat) on "
            "both sides, or changes in it from the same baseline."
        )
    is_outside = "low" in ours and not estimate_of(ours).covers(theirs["value"])
    return markup.difference(ours["value"] - theirs["value"], marked=is_outside)
