"""The public way to test a model. Its imports are late, to keep `import numeracy` quick."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING
from warnings import warn

from numeracy.errors import NumeracyError, check_count
from numeracy.project import recorded_runs

if TYPE_CHECKING:
    from numeracy.fermat.sets import ProblemSet
    from numeracy.report.scores import Scores
    from numeracy.runs.store import Run

DEFAULT_OUT = Path("runs/custom")


@dataclass(frozen=True)
class Evaluation:
    """A finished evaluation: the `folder` of its run, and its HTML `report`. Print it for all."""

    folder: Path
    report: Path

    def accuracy(self, view: str | None = None, scorer: str = "strict") -> float:
        """In percent, on one view or over all that were asked."""
        from numeracy.data.views import parse_view
        from numeracy.scoring.scorers import check_scorer

        check_scorer(scorer)
        if view is None:
            return self._scores().overall(scorer).value
        found = self._scores().by_view(scorer)
        if parse_view(view) not in found:
            raise NumeracyError(f"This run has no item in {view}. It has: {', '.join(found)}.")
        return found[parse_view(view)].value

    def __str__(self) -> str:
        from numeracy.report import terminal

        return f"{terminal.evaluation(self._scores())}\nThe report is at {self.report}"

    def _scores(self) -> "Scores":
        from numeracy.report.pairing import open_evaluation

        return open_evaluation(self.folder)


def evaluate(
    model: str | Path | Callable[[list[str]], Iterable[str]],
    problems: str | Path | None = None,
    *,
    views: str | Iterable[str] | None = None,
    limit: int | None = None,
    seed: int = 0,
    prompt: str | None = None,
    max_tokens: int | None = None,
    precision: str | None = None,
    batch_size: int = 128,
    name: str | None = None,
    out: str | Path = DEFAULT_OUT,
    report: str | Path | None = None,
) -> Evaluation:
    """Test a model on the views of some word problems, store its outputs and write a report.

    `model` is a Hugging Face name or folder, or a function from a list of prompts to a list of
    outputs. Give a function a `name` to have its run resumed and reused, and a new name whenever
    it changes. `problems` is a file or a set's name. The default is FERMAT or, with a warning if
    that cannot be had, the built-in set. The other arguments are those of `numeracy evaluate`.

    Raises NumeracyError, a ValueError, on wrong input.
    """
    from numeracy.data.sources import DataUnavailable
    from numeracy.data.views import parse_views
    from numeracy.fermat.sets import open_set
    from numeracy.models.checkpoint import tidy_name
    from numeracy.report.page import check_report
    from numeracy.runs.execute import execute, execute_with
    from numeracy.runs.external import External, function_answerer
    from numeracy.runs.sheet import Sheet
    from numeracy.runs.store import Store
    from numeracy.runs.zero_shot import ZeroShot

    check_count("The batch size", batch_size)
    limits, store = dict.fromkeys(parse_views(views), limit), Store(Path(out))
    report = None if report is None else Path(report)
    check_report(report, problems)
    if isinstance(model, str | Path):
        if name is not None:
            raise NumeracyError("Only a function takes a name. A checkpoint has its own.")
        request = ZeroShot(
            tidy_name(str(model)), limits, prompt, max_tokens, precision or "float32"
        )

        def run_on(chosen: "ProblemSet") -> "Run":
            return execute(replace(request, problems=chosen), store, "custom", batch_size)

    elif callable(model):
        if max_tokens is not None or precision is not None:
            raise NumeracyError("A function sets its own token limit and precision.")
        answerer = function_answerer(model, name, batch_size)

        def run_on(chosen: "ProblemSet") -> "Run":
            asked = External(answerer.name, Sheet(chosen, limits), prompt or "none")
            return execute_with(answerer, asked, store, "custom")

    else:
        raise NumeracyError("The model must be a hub name, a folder or a function.")

    try:
        run = run_on(open_set("fermat" if problems is None else problems, seed))
    except DataUnavailable as error:
        if problems is not None:
            raise
        warn(
            "FERMAT cannot be had, so this runs on the built-in problems, which are model-written "
            f"and not comparable with the talk's figures. {error}",
            stacklevel=2,
        )
        run = run_on(open_set("builtin", seed))
    return reported(run, report)


def reported(run: "Run", report: Path | None) -> Evaluation:
    from numeracy.report.page import REPORT, write_report
    from numeracy.report.scores import Scores
    from numeracy.runs.store import Store

    evaluation = Evaluation(run.folder, report or run.folder / REPORT)
    write_report(Scores(run), Store(recorded_runs()), evaluation.report)
    return evaluation
