"""The command line. Each command imports what it needs, so that --help starts at once."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from numeracy.errors import NumeracyError
from numeracy.project import project_root

app = typer.Typer(
    help="How small language models handle numbers: the companion to Numbers in the Mist.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

ProfileOption = Annotated[str, typer.Option(help="smoke, cpu or paper.")]
StoreOption = Annotated[
    Path | None, typer.Option(help="A folder of runs.  [default: results, the recorded runs]")
]


@app.command(context_settings={"allow_extra_args": True})
def evaluate(
    context: typer.Context,
    model: Annotated[str, typer.Option(help="A Hugging Face name or folder: seq2seq or causal.")],
    views: Annotated[
        list[str] | None, typer.Option(help='Such as: Original "2 digit".  [default: all 19]')
    ] = None,
    limit: Annotated[
        int | None, typer.Option(help="Problems per view, the same in each.  [default: all]")
    ] = None,
    out: Annotated[Path, typer.Option(help="The folder of runs to write to.")] = Path(
        "runs/custom"
    ),
    prompt: Annotated[
        str | None,
        typer.Option(help="none, flan, qa, t0 or nt5.  [default: flan for FLAN, else none]"),
    ] = None,
    max_tokens: Annotated[int, typer.Option(help="The limit on an output's length.")] = 16,
    precision: Annotated[
        str, typer.Option(help="float32, or int8, which is faster but changes many outputs.")
    ] = "float32",
    batch_size: Annotated[int, typer.Option(min=1, help="Lower it if memory runs out.")] = 128,
) -> None:
    """Run a model on FERMAT, store its outputs and print its accuracy. It resumes if killed."""
    from numeracy.data.views import parse_views
    from numeracy.models.checkpoint import tidy_name
    from numeracy.report import terminal
    from numeracy.report.scores import Scores
    from numeracy.runs.execute import execute
    from numeracy.runs.store import Store
    from numeracy.runs.zero_shot import ZeroShot

    if context.args and not views:
        raise NumeracyError(f"Unexpected argument {context.args[0]!r}. Views follow --views.")
    chosen = parse_views([*views, *context.args] if views else None)
    request = ZeroShot(
        tidy_name(model), dict.fromkeys(chosen, limit), prompt, max_tokens, precision
    )
    print(terminal.evaluation(Scores(execute(request, Store(out), "custom", batch_size))))


@app.command()
def results(store: StoreOption = None) -> None:
    """Print every figure of a folder of runs as one tidy CSV."""
    from numeracy.report.tidy import write_csv
    from numeracy.runs.store import Store

    write_csv(Store(store or project_root() / "results"), sys.stdout)


@app.command()
def audit(store: StoreOption = None) -> None:
    """Check FERMAT's items for faults, and show the stored runs' accuracy on the clean ones."""
    import pandas as pd

    from numeracy.data.views import VIEWS
    from numeracy.fermat.audit import audit_rows
    from numeracy.report import terminal
    from numeracy.report.scores import Scores
    from numeracy.runs.store import Store

    runs = [
        Scores(run)
        for run in Store(store or project_root() / "results").runs()
        if run.manifest["method"] == "talk"
        and len(run.manifest["settings"]["limits"]) == len(VIEWS)
    ]
    print(terminal.audit(pd.DataFrame(audit_rows()), runs))


@app.command()
def book(
    profile: ProfileOption = "cpu",
    rerun: Annotated[
        bool, typer.Option("--rerun", help="Run the models instead of reading the recorded runs.")
    ] = False,
    store: Annotated[
        Path | None,
        typer.Option(help="A folder of runs.  [default: results, or runs/PROFILE to compute]"),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="The book goes to OUT/html.  [default: _build]")
    ] = None,
) -> None:
    """Execute every notebook and compile the HTML book."""
    from numeracy.report.book import build
    from numeracy.runs.evidence import Evidence

    root = project_root()
    evidence = Evidence.open(profile, rerun=rerun, store=store)
    evidence.complete()
    parameters = {"profile": profile, "store": str(evidence.store.root.resolve())}
    print(f"The book is at {build(root, parameters, out or root / '_build')}")


@app.command()
def rescore(store: StoreOption = None) -> None:
    """Derive stored verdicts again from the raw outputs. It needs the data but no model."""
    from numeracy.runs import studies
    from numeracy.runs.store import Store

    print(f"Runs changed: {studies.rescore(Store(store or project_root() / 'results'))}")


def main() -> None:
    try:
        app()
    except (NumeracyError, OSError) as error:
        sys.exit(f"Error: {error}")
