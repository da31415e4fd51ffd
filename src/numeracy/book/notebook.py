"""A notebook's first call: it checks the parameters, and computes the runs that are lacking."""

import ast
import os
import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, TypeVar

import pandas as pd
from pydantic import BaseModel, BeforeValidator, Field, ValidationError

from numeracy import environment, tables
from numeracy.book.added import added_plans
from numeracy.digits.own_methods import get_method, is_reference
from numeracy.environment import ONLY_READ
from numeracy.errors import NumeracyError, unknown
from numeracy.experiments import EXPERIMENTS
from numeracy.experiments.experiment import Experiment
from numeracy.locations import recorded_runs, workspace
from numeracy.models.checkpoint import tidy_name
from numeracy.models.endpoint import check_url, refuse_credential
from numeracy.render import chapter, verdicts
from numeracy.render.markup import Html
from numeracy.runs.plan import PROFILES, Plan, Selection
from numeracy.runs.store import Store

T = TypeVar("T")
_NEED_A_GPU = ("gpu", "paper")


def _listed(given: object) -> object:
    """papermill's -p gives a list as text, such as "[3, 4]" or "3,4", and one value as it is."""
    if isinstance(given, str):
        return re.findall(r"""[^\s,\[\]'"]+""", given)
    return given if isinstance(given, list | tuple) else [given]


def _not_a_flag(given: object) -> object:
    if isinstance(given, bool):
        raise ValueError("it is not a number")
    return given


_Seed = Annotated[int, BeforeValidator(_not_a_flag), Field(ge=0, lt=2**32)]
_Several = Annotated[list[T], Field(min_length=1), BeforeValidator(_listed)]


class Parameters(BaseModel):
    """A notebook's parameters. Every notebook takes them all, but shows only those that it uses."""

    profile: str = "cpu"
    model: str | None = None
    rerun: bool = False
    store: Path | None = None
    seeds: _Several[_Seed] | None = None
    methods: _Several[str] | None = None
    writer: str | None = None
    base_url: str | None = None
    add: Path | None = None
    on_cpu: bool = False

    @classmethod
    def checked(cls, given: Mapping[str, Any]) -> "Parameters":
        """Refuses a wrong name or value. papermill itself only warns about a misspelt name."""
        for name, value in given.items():
            refuse_credential(str(value))
            if name not in cls.model_fields:
                raise unknown("parameter", name, cls.model_fields)
        try:
            parameters = cls(**given)
        except ValidationError as error:
            fault = error.errors()[0]
            name = str(fault["loc"][0])
            cause = f"The parameter {name} cannot be {given.get(name)!r}. {fault['msg']}."
            raise NumeracyError(cause) from None
        parameters._check_choices()
        return parameters

    @property
    def computes(self) -> bool:
        return (self.rerun or self.profile == "smoke") and not os.environ.get(ONLY_READ)

    @property
    def selection(self) -> Selection:
        model = None if self.model is None else tidy_name(self.model)
        return Selection(self.profile, model, self.seeds, self.methods, self.writer, self.base_url)

    @property
    def folder(self) -> Store:
        """The `cpu` profile is read from the recorded runs. What is computed never goes there."""
        is_recorded = self.profile == "cpu" and not self.rerun
        default = recorded_runs() if is_recorded else workspace() / "runs" / self.profile
        return Store(self.store or default)

    def check_gpu(self, plan: Plan) -> None:
        """Refuses to start on a CPU what would take it weeks."""
        if self.profile in _NEED_A_GPU and not self.on_cpu and not all(map(plan.find, plan.specs)):
            from numeracy.models.gpu import find_gpu

            if not (gpu := find_gpu()).is_usable:
                raise NumeracyError(
                    f"The {self.profile} profile needs a GPU. {gpu.account} To run it on the "
                    "CPU all the same, give --on-cpu, or the parameter on_cpu."
                )

    def _check_choices(self) -> None:
        if self.profile not in PROFILES:
            raise unknown("profile", self.profile, PROFILES)
        arms = [arm for experiment in EXPERIMENTS.values() for arm in experiment.arms]
        for method in set(self.methods or ()).difference(arms):
            if not is_reference(method):
                raise unknown("method", method, arms)
            get_method(method)
        if self.base_url:
            check_url(self.base_url)
        if self.base_url and not self.writer:
            raise NumeracyError("An endpoint needs a writer, the name by which it knows its model.")
        if (model := self.selection.model) and not (self.computes or os.environ.get(ONLY_READ)):
            whole = tables.plan_of(list(EXPERIMENTS), Selection(self.profile), self.folder)
            if model not in (known := dict.fromkeys(s.model for s in whole.shown if s.model)):
                error = unknown("model", model, known)
                raise NumeracyError(f"{error} To run any other model, set rerun to true.")


class Runs(Plan):
    """The runs that a notebook reads. Give it to `numeracy.predictions` and others as `store`.

    Displayed, it says which profile they are from, and which are not run and why.
    """

    @property
    def arms_tried(self) -> int:
        """The most arms that any of its comparisons tries, for `numeracy.changes`."""
        found = (experiment.comparisons(self.selection) for experiment in self._in_profile)
        return max([1, *(each.corrected_for for own in found for each in own)])

    @cached_property
    def claims(self) -> pd.DataFrame:
        """Its experiments' rows of `numeracy.claims`."""
        return tables.claims(self)

    def show_answer(self) -> Html:
        """One paragraph on which of its claims hold."""
        return verdicts.answer(self.claims)

    def show_findings(self) -> Html:
        """A paragraph on each of its claims, with the figures that tested it."""
        return verdicts.findings(self.claims)

    def show_effects(self) -> Html:
        """A forest plot of its claims."""
        return verdicts.plot(self.claims)

    def show_verdicts(self, folder: str = "") -> Html:
        """The table of its claims, with links to the book's pages in this relative `folder`."""
        return verdicts.table(self.claims, folder)

    def show_commands(self, notebook: str) -> Html:
        """The command that regenerates one of the book's chapters, and what that took."""
        return chapter.commands(notebook, tables.provenance(store=self))

    def show_provenance(self) -> Html:
        """The tables of its runs, with their models, seeds and hardware."""
        return chapter.provenance(tables.provenance(store=self), self)

    def show_widget(self, name: str) -> Html:
        """One of its experiments' interactive pages."""
        widgets = {k: v for each in self.experiments for k, v in EXPERIMENTS[each].widgets.items()}
        if name not in widgets:
            raise unknown("widget", name, widgets)
        is_run = any(name in experiment.widgets for experiment in self._in_profile)
        return chapter.widget(name, widgets[name](self) if is_run else None)

    @property
    def _in_profile(self) -> list[Experiment]:
        own = (EXPERIMENTS[name] for name in self.experiments)
        return [experiment for experiment in own if self.selection.profile in experiment.profiles]

    def _repr_html_(self) -> str:
        return chapter.banner(self)._repr_html_()

    def __repr__(self) -> str:
        return f"<{len(self.runs())} runs of the {self.selection.profile} profile>"


def prepare(
    experiments: str | Sequence[str] | None, parameters: Mapping[str, Any] | None = None
) -> Runs:
    """The runs of some experiments, computed first if the parameters say so. All else only reads.

    experiments: a name such as "aggregation", a list of names, or None for the whole book.
    parameters: a notebook's `globals()`, or a dict with any of profile, model, rerun, store, seeds,
        methods, writer, base_url, add and on_cpu.
    """
    names = [experiments] if isinstance(experiments, str) else list(experiments or EXPERIMENTS)
    for name in set(names).difference(EXPERIMENTS):
        raise unknown("experiment", name, EXPERIMENTS)
    checked = Parameters.checked(_given(parameters or {}))
    runs = runs_for(names, checked)
    if checked.computes:
        checked.check_gpu(runs)
        runs.compute()
    else:
        check_has_runs(runs)
    for run in runs.runs():
        environment.note_use(run.folder)
    return runs


def runs_for(experiments: list[str], asked: Parameters) -> Runs:
    plan = tables.plan_of(experiments, asked.selection, asked.folder)
    runs = Runs(plan.selection, plan.store, plan.shown, experiments, plan.titles)
    if asked.add:
        runs.added = added_plans(experiments, Store(asked.add.expanduser()))
    return runs


def check_has_runs(plan: Plan) -> None:
    """Refuses a folder with no run of the profile at all, of which a book could show nothing."""
    if not plan.runs() and not plan.store.find(profile=plan.selection.profile):
        raise NumeracyError(
            f"{plan.store.root} holds no run of the {plan.selection.profile} profile. To compute "
            "it, pass --rerun to numeracy book, or -p rerun true to papermill."
        )


def _given(parameters: Mapping[str, Any]) -> Mapping[str, Any]:
    """Of a notebook's globals: the known parameters, and all that papermill assigned in the cell
    that it heads with "# Parameters". Any other mapping holds nothing but parameters."""
    if "__builtins__" not in parameters:
        return parameters
    injected = (
        node.id
        for cell in parameters.get("In", [])
        if cell.startswith("# Parameters\n")
        for node in ast.walk(ast.parse(cell))
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
    )
    names = [*injected, *Parameters.model_fields.keys() & parameters.keys()]
    return {name: parameters.get(name) for name in names}
