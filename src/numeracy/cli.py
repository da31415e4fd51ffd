"""The command line. Each command imports what it needs, so that --help starts at once."""

import gc
import sys
import warnings
from pathlib import Path
from typing import Annotated

import typer

from numeracy import api
from numeracy.digits.methods import METHODS, PLAIN
from numeracy.errors import NumeracyError
from numeracy.files import write_lines
from numeracy.locations import checkout, recorded_runs, workspace
from numeracy.models.catalogue import WRITER

app = typer.Typer(
    help="How small language models handle numbers: the companion to Numbers in the Mist.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

ProfileOption = Annotated[str, typer.Option(help="smoke, cpu, gpu or paper.")]
StoreOption = Annotated[
    Path | None, typer.Option(help="A folder of runs.  [default: results, the recorded runs]")
]
AddOption = Annotated[
    Path | None, typer.Option(help="A folder of your own runs, to show beside the recorded ones.")
]

_CE_WEIGHTS = ", ".join(f"{m.ce_weight} for {m.name}" for m in METHODS.values() if m.ce_weight)
_METHODS = f"{', '.join(METHODS)}, or your own as file.py:name"
SETS = "fermat, builtin, svamp, mawps or gsm8k"
ProblemsArgument = Annotated[str, typer.Argument(help=f"A file of word problems, or {SETS}.")]
ViewsOption = Annotated[
    list[str] | None, typer.Option(help='Such as: Original "2 digit".  [default: all 19]')
]
LimitOption = Annotated[
    int | None, typer.Option(help="Problems per view, the same in each.  [default: all]")
]
SeedOption = Annotated[int, typer.Option(help="The seed of the views that draw new numbers.")]
OutOption = Annotated[Path, typer.Option(help="The folder of runs to write to.")]
ReportOption = Annotated[
    Path | None, typer.Option(help="The HTML report.  [default: report.html in the run's folder]")
]
_PROMPTS = "none, flan, qa, t0, nt5, or your own text with {question}"
SystemOption = Annotated[str | None, typer.Option(help="A system message.")]
ShotsOption = Annotated[int, typer.Option(help="Solved examples before each question.")]
_KEYS = "Its key is NUMERACY_API_KEY; OpenAI's is OPENAI_API_KEY."
BaseUrlOption = Annotated[str | None, typer.Option(help=f"An OpenAI-compatible endpoint. {_KEYS}")]
# --views takes several words, which typer leaves over.
with_views = app.command(context_settings={"allow_extra_args": True})


def _views(context: typer.Context, views: list[str] | None) -> list[str] | None:
    if context.args and not views:
        raise NumeracyError(f"Unexpected argument {context.args[0]!r}. Views follow --views.")
    return [*views, *context.args] if views else None


@with_views
def evaluate(
    context: typer.Context,
    model: Annotated[
        str, typer.Option(help="A Hugging Face name or folder, or an endpoint's model.")
    ],
    problems: Annotated[
        str | None,
        typer.Option(help=f"A file, or {SETS}.  [default: fermat if it can be had, else builtin]"),
    ] = None,
    views: ViewsOption = None,
    limit: LimitOption = None,
    seed: SeedOption = 0,
    out: OutOption = api.DEFAULT_OUT,
    report: ReportOption = None,
    prompt: Annotated[
        str | None,
        typer.Option(help=f"{_PROMPTS}.  [default: the model's own]"),
    ] = None,
    system: SystemOption = None,
    shots: ShotsOption = 0,
    base_url: BaseUrlOption = None,
    concurrency: Annotated[
        int | None, typer.Option(help="Requests to the endpoint at a time.  [default: 8]")
    ] = None,
    max_tokens: Annotated[
        int | None,
        typer.Option(help="The limit on an output's length.  [default: 16; 512 for a chat model]"),
    ] = None,
    precision: Annotated[
        str | None,
        typer.Option(help="int8 is faster, but changes many outputs.  [default: float32]"),
    ] = None,
    batch_size: Annotated[int, typer.Option(min=1, help="Lower it if memory runs out.")] = 128,
    method: Annotated[
        str | None,
        typer.Option(help="file.py:name, if the model was trained with your own method."),
    ] = None,
    chat: Annotated[
        bool | None, typer.Option(help="Use the model's chat template.  [default: if it has one]")
    ] = None,
    thinking: Annotated[
        bool | None, typer.Option(help="Let a chat model think first.  [default: its template's]")
    ] = None,
) -> None:
    """Test a model, print its profile and write its report. It resumes if killed."""
    print(
        api.evaluate(
            model,
            problems,
            views=_views(context, views),
            limit=limit,
            seed=seed,
            prompt=prompt,
            system=system,
            shots=shots,
            base_url=base_url,
            concurrency=concurrency,
            max_tokens=max_tokens,
            precision=precision,
            batch_size=batch_size,
            method=method,
            chat=chat,
            thinking=thinking,
            out=out,
            report=report,
        )
    )


@app.command()
def score(
    files: Annotated[
        list[Path],
        typer.Argument(
            help="Rows of id, view and output; or lm_eval's samples, or a batch's output."
        ),
    ],
    problems: Annotated[
        str | None,
        typer.Option(help=f"What they answer: a file, or {SETS}.  [default: told from the rows]"),
    ] = None,
    seed: Annotated[
        int | None, typer.Option(help="The seed of the views.  [default: 0, if the rows show it]")
    ] = None,
    name: Annotated[str | None, typer.Option(help="The model's.  [default: the file's]")] = None,
    out: OutOption = api.DEFAULT_OUT,
    report: ReportOption = None,
) -> None:
    """Print the profile of outputs that were made elsewhere, and write its report."""
    from numeracy.render.report import check_report
    from numeracy.runs.outputs_file import score_file
    from numeracy.runs.store import Store

    check_report(report, *files, problems)
    print(api.with_report(score_file(files, problems, seed, name, Store(out)), report))


@app.command()
def compare(
    run_a: Annotated[Path, typer.Argument(help="A run's folder.")],
    run_b: Annotated[Path, typer.Argument(help="Another, on the same problems.")],
    scorer: Annotated[str, typer.Option(help="strict or fermat.")] = "strict",
) -> None:
    """Print the paired differences of two runs, B minus A, with 95% intervals."""
    from numeracy.analysis.evaluations import StoredEvaluation
    from numeracy.render import terminal

    print(terminal.comparison(StoredEvaluation.open(run_a), StoredEvaluation.open(run_b), scorer))


@with_views
def views(
    context: typer.Context,
    problems: ProblemsArgument,
    out: Annotated[Path, typer.Option(help="The JSON lines file to write.")],
    seed: SeedOption = 0,
    views: ViewsOption = None,
    limit: LimitOption = None,
    batch: Annotated[
        str | None, typer.Option(metavar="MODEL", help="Write requests for OpenAI's batch API.")
    ] = None,
    prompt: Annotated[str | None, typer.Option(help=f"For --batch: {_PROMPTS}.")] = None,
    system: SystemOption = None,
    shots: ShotsOption = 0,
    max_tokens: Annotated[int | None, typer.Option(help="For --batch.  [default: 512]")] = None,
    no_temperature: Annotated[
        bool, typer.Option("--no-temperature", help="For --batch, if the model refuses one of 0.")
    ] = False,
) -> None:
    """Turn word problems into the 19 views, and say what had to be skipped."""
    from numeracy.fermat.export import ViewsExport, as_row

    if batch is None and (
        shots or no_temperature or (prompt, system, max_tokens) != (None, None, None)
    ):
        raise NumeracyError(
            "--prompt, --system, --shots, --max-tokens and --no-temperature are for --batch."
        )
    export = ViewsExport.of(problems, seed, _views(context, views), limit)
    if batch is None:
        write_lines(out, map(as_row, export.items()), "views", problems)
    else:
        from numeracy.fermat.batch import requests
        from numeracy.runs.prompting import Prompting

        prompting = Prompting(prompt, system, shots)
        asked = requests(export, batch, prompting, max_tokens, greedy=not no_temperature)
        write_lines(out, asked, "batch", problems)
    print(export.summary(out))


@with_views
def export(
    context: typer.Context,
    problems: ProblemsArgument,
    out: Annotated[Path, typer.Option(help="The folder to write, for lm_eval's --include_path.")],
    seed: SeedOption = 0,
    views: ViewsOption = None,
    limit: LimitOption = None,
    prompt: Annotated[str, typer.Option(help=f"{_PROMPTS}.")] = "none",
    max_tokens: Annotated[int, typer.Option(help="The limit on an output's length.")] = 16,
) -> None:
    """Write the views as the lm-evaluation-harness task `numeracy`."""
    from numeracy.fermat.export import ViewsExport
    from numeracy.fermat.harness import write_task

    export = ViewsExport.of(problems, seed, _views(context, views), limit)
    write_task(out, export.items(), prompt, max_tokens, problems)
    print(export.summary(out))


def _print_once(said: object) -> None:
    from numeracy.training import processes

    if processes.is_first():
        print(said)


@app.command()
def train(
    model: Annotated[str, typer.Option(help="miniature, miniature-large, or a pretrained model.")],
    out: Annotated[Path, typer.Option(help="A new folder for the model.")],
    templates: Annotated[
        str | None,
        typer.Option(
            help="A file, or expert, diverse or builtin.  [default: expert; offline, builtin]"
        ),
    ] = None,
    keep_faulty: Annotated[
        bool, typer.Option("--keep-faulty", help="Use a released template file as it is.")
    ] = False,
    recipe: Annotated[
        str, typer.Option(help="For a pretrained model: talk, or fast for a small budget.")
    ] = "talk",
    examples: Annotated[int | None, typer.Option(help="How many to generate.")] = None,
    mix: Annotated[
        str | None, typer.Option(help="The numbers to draw: talk, small or broad.")
    ] = None,
    tokenization: Annotated[str, typer.Option(help="digits or subword.")] = "digits",
    epochs: Annotated[float | None, typer.Option(help="At most; it may be a fraction.")] = None,
    learning_rate: float | None = None,
    batch_size: int | None = None,
    seed: int = 42,
    method: Annotated[str, typer.Option(help=f"A number method: {_METHODS}.")] = PLAIN,
    ce_weight: Annotated[
        float | None,
        typer.Option(help=f"Lambda, the cross-entropy's share.  [default: {_CE_WEIGHTS}]"),
    ] = None,
    lora: Annotated[bool, typer.Option("--lora", help="Train and save only an adapter.")] = False,
) -> None:
    """Fine-tune a model on templates, or train the miniature from scratch. It resumes if killed."""
    from numeracy.training.train import train

    done = train(
        model,
        out,
        templates,
        recipe=recipe,
        keep_faulty=keep_faulty,
        examples=examples,
        mix=mix,
        tokenization=tokenization,
        epochs=epochs,
        learning_rate=learning_rate,
        batch_size=batch_size,
        seed=seed,
        method=method,
        ce_weight=ce_weight,
        lora=lora,
    )
    _print_once(done)


@app.command()
def testbed(
    methods: Annotated[str, typer.Option(help=f"Separated by commas: {_METHODS}.")],
    seeds: Annotated[
        str | None, typer.Option(help="The trunks, such as 1,2.  [default: all 8]")
    ] = None,
    examples: Annotated[int | None, typer.Option(help="In each branch.  [default: 64,000]")] = None,
    out: OutOption = Path("runs/testbed"),
    workers: Annotated[
        int | None, typer.Option(help="Branches at a time.  [default: one a core]")
    ] = None,
) -> None:
    """Compare number methods with Digits, on branches from shared trunks. It resumes if killed."""
    from numeracy.book.testbed import compare_methods

    print(compare_methods(methods, seeds, examples, out, workers))


@app.command()
def trunks(
    out: Annotated[Path, typer.Option(help="The folder to write them to.")],
    seeds: Annotated[str | None, typer.Option(help="Which, such as 1,2.  [default: all 8]")] = None,
) -> None:
    """Train the testbed's trunks again from scratch. Any that the folder has are kept."""
    from numeracy.book.testbed import remake_trunks

    print(remake_trunks(seeds, out))


@app.command()
def bootstrap(
    problems: Annotated[
        str, typer.Argument(help="A file, or gsm8k-train, builtin, svamp, mawps or gsm8k.")
    ],
    out: Annotated[Path, typer.Option(help="The JSON lines file to write.")],
    kinds: Annotated[
        str, typer.Option(help="sv and fobar need no model.")
    ] = "answer,rephrase,sv,fobar",
    model: Annotated[
        str | None,
        typer.Option(help=f"A hub name or folder, or the endpoint's model.  [default: {WRITER}]"),
    ] = None,
    base_url: BaseUrlOption = None,
    samples: Annotated[int, typer.Option(help="Solutions or rephrasings for each problem.")] = 4,
    max_tokens: Annotated[int, typer.Option(help="The limit on a reply's length.")] = 512,
    limit: Annotated[int | None, typer.Option(help="Use only the first problems.")] = None,
    seed: int = 0,
) -> None:
    """Make new training questions the MetaMath way. It resumes if killed."""
    from numeracy.bootstrap import candidates

    print(
        candidates.bootstrap(
            problems,
            out,
            kinds=kinds,
            model=model,
            base_url=base_url,
            samples=samples,
            max_tokens=max_tokens,
            limit=limit,
            seed=seed,
        )
    )


@app.command()
def inp(
    kind: Annotated[
        str, typer.Argument(metavar="FORMAT", help="table, drop, infotabs, scigen or wikibio.")
    ],
    file: Annotated[Path, typer.Argument(help="Your own table, or a data set's official file.")],
    out: Annotated[Path, typer.Option(help="The JSON lines file to write.")],
    text: Annotated[Path | None, typer.Option(help="The text about your own table.")] = None,
    rows: Annotated[
        int | None, typer.Option(help="Cut each context to its most relevant rows or sentences.")
    ] = None,
) -> None:
    """Mask each number of a text that follows from its table or passage, and say why it does."""
    from numeracy.pretraining import command

    print(command.inp(kind, file, text, out, rows))


@app.command()
def pretrain(
    data: Annotated[Path, typer.Argument(help="Examples, as numeracy inp writes them.")],
    model: Annotated[str, typer.Option(help="A T5 or BART.")],
    out: Annotated[Path, typer.Option(help="A new folder for the model.")],
    loss: Annotated[str, typer.Option(help="both, inp or contrastive.")] = "both",
    max_tokens: Annotated[int, typer.Option(help="The limit on an input's length.")] = 512,
    epochs: float = 1,
    learning_rate: float = 3e-4,
    batch_size: int = 16,
    seed: int = 42,
) -> None:
    """Extend a model's pretraining with masked numbers. It resumes if killed."""
    from numeracy.pretraining import command

    recipe = {"epochs": epochs, "learning_rate": learning_rate, "batch_size": batch_size}
    _print_once(command.pretrain(model, data, out, loss, max_tokens, seed=seed, **recipe))


@app.command()
def results(store: StoreOption = None) -> None:
    """Print every figure of a folder of runs as one tidy CSV."""
    from concurrent.futures import ProcessPoolExecutor

    from numeracy import tables
    from numeracy.environment import end_with_parent, usable_cores
    from numeracy.runs.store import Store

    with ProcessPoolExecutor(min(usable_cores(), 4), initializer=end_with_parent) as pool:
        lines = tables.stored_figures(Store(store or recorded_runs()), pool.map)
    tables.write_figures(lines, sys.stdout)


@app.command()
def claims(store: StoreOption = None, add: AddOption = None) -> None:
    """Print the verdict on each of the talk's claims as CSV, at every scale that tested it."""
    from numeracy import tables
    from numeracy.book.notebook import prepare
    from numeracy.render.downloads import inert

    table = tables.claims(prepare(None, {"store": store, "add": add}) if add else store).round(4)
    table["model"] = table["model"].map(inert)
    table.to_csv(sys.stdout, index=False, lineterminator="\n")


@app.command()
def audit(store: StoreOption = None) -> None:
    """Check FERMAT's items for faults, and show the stored runs' accuracy on the clean ones."""
    import pandas as pd

    from numeracy.analysis.evaluations import StoredEvaluation
    from numeracy.data.views import VIEWS
    from numeracy.fermat.audit import audit_rows
    from numeracy.render import terminal
    from numeracy.runs.evaluation import ON_FERMAT
    from numeracy.runs.store import Store

    runs = [
        StoredEvaluation.read(run, "flags")
        for run in Store(store or recorded_runs()).runs()
        if run.matches({"experiment": ON_FERMAT, "method": "talk"})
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
    only: Annotated[
        str | None, typer.Option(help="The chapters to rerun, such as fine_tuning,augmentation.")
    ] = None,
    model: Annotated[str | None, typer.Option(help="One model.  [default: the profile's]")] = None,
    methods: Annotated[str | None, typer.Option(help="Such as agg,aux.  [default: all]")] = None,
    seeds: Annotated[
        str | None, typer.Option(help="Such as 1,2.  [default: the profile's]")
    ] = None,
    add: AddOption = None,
    on_cpu: Annotated[
        bool, typer.Option("--on-cpu", help="Run the gpu or paper profile without a GPU.")
    ] = False,
    writer: Annotated[
        str | None, typer.Option(help="The model that bootstraps.  [default: the profile's]")
    ] = None,
    base_url: Annotated[
        str | None, typer.Option(help="An OpenAI-compatible endpoint that serves the writer.")
    ] = None,
    workers: Annotated[
        int | None, typer.Option(help="Runs at a time.  [default: one for each GPU, or one]")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only say what a rerun would need.")
    ] = False,
) -> None:
    """Execute every notebook and compile the HTML book, after a rerun if you ask for one."""
    from numeracy.book.command import book

    given = {"profile": profile, "rerun": rerun, "store": store, "add": add, "on_cpu": on_cpu}
    given |= {"model": model, "methods": methods, "seeds": seeds}
    book(given | {"writer": writer, "base_url": base_url}, only, out, workers, dry_run)


@app.command()
def doctor() -> None:
    """Check in a minute or two whether this machine can rerun the book."""
    from numeracy.book.doctor import FAULT, examine

    states = set()
    for finding in examine():
        print(finding, flush=True)
        states.add(finding.state)
    raise typer.Exit(1 if FAULT in states else 0)


@app.command()
def sweep(
    grid: Annotated[Path, typer.Argument(help="A YAML file of notebooks and parameters.")],
    out: Annotated[
        Path | None, typer.Option(help="For its notebooks and runs.  [default: runs/sweeps/GRID]")
    ] = None,
    workers: Annotated[
        int | None, typer.Option(help="Jobs at a time.  [default: one for each GPU, or one]")
    ] = None,
    executor: Annotated[str, typer.Option(help="local or slurm.")] = "local",
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only list the jobs.")] = False,
) -> None:
    """Run notebooks over a grid of parameters, and gather one table. It resumes if killed."""
    from numeracy.book.sweep import sweep

    account, succeeded = sweep(grid, out, workers, executor, dry_run)
    print(account)
    raise typer.Exit(0 if succeeded else 1)


@app.command()
def rescore(store: StoreOption = None) -> None:
    """Derive stored verdicts again from the raw outputs. It needs the data but no weights."""
    from numeracy import tables
    from numeracy.runs.store import Store

    if store is None and checkout() != workspace():
        raise NumeracyError("The installed runs are not changed. Name your own with --store.")
    count, failures = tables.rescore(Store(store or recorded_runs()))
    print(f"Runs changed: {count}")
    if failures:
        raise NumeracyError("\n".join(["These runs were left as they were.", *failures]))


def main() -> None:
    gc.set_threshold(100_000)  # at Python's 700, collecting takes a fifth of importing torch
    warnings.formatwarning = lambda message, *_, **__: f"Note: {message}\n"
    try:
        app()
    except (NumeracyError, OSError) as error:
        sys.exit(f"Error: {error}")
