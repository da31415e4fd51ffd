"""The public functions that test a model, or let one try a method on one's own input.

Their imports are late, since each needs other heavy libraries.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any
from warnings import warn

from numeracy.errors import NumeracyError, check_count, unknown
from numeracy.locations import recorded_runs

if TYPE_CHECKING:
    import pandas as pd

    from numeracy.analysis.evaluations import StoredEvaluation
    from numeracy.digits.methods import Method
    from numeracy.digits.numerals import Floats
    from numeracy.digits.tokenization import Subwords
    from numeracy.fermat.sets import ProblemSet
    from numeracy.runs.spec import RunSpec
    from numeracy.runs.store import Run

DEFAULT_OUT = Path("runs/custom")


@dataclass(frozen=True)
class Evaluation:
    """A finished evaluation: the `folder` of its run, and its HTML `report`.

    Printing it gives all its figures.
    """

    folder: Path
    report: Path

    def accuracy(self, view: str | None = None, scorer: str = "strict") -> float:
        """The accuracy in percent, on one view or over all that were asked."""
        from numeracy.analysis.estimates import accuracy
        from numeracy.analysis.evaluations import accuracy_by, in_every_view
        from numeracy.data.views import parse_view
        from numeracy.scoring.scorers import check_scorer

        check_scorer(scorer)
        rows = self._stored.rows
        if view is None:
            return float(accuracy(in_every_view(rows), measure=f"correct_{scorer}")["value"][0])
        found = accuracy_by(rows, "view", scorer)
        if parse_view(view) not in found:
            raise NumeracyError(f"This run has no item in {view}. It has: {', '.join(found)}.")
        return found[parse_view(view)].value

    def __str__(self) -> str:
        from numeracy.render import terminal

        return f"{terminal.evaluation(self._stored)}\nThe report is at {self.report}"

    @cached_property
    def _stored(self) -> "StoredEvaluation":
        from numeracy.analysis.evaluations import StoredEvaluation

        return StoredEvaluation.open(self.folder)


def evaluate(
    model: str | Path | Callable[[list[str]], Iterable[str]] | Any,
    problems: str | Path | None = None,
    *,
    views: str | Iterable[str] | None = None,
    limit: int | None = None,
    seed: int = 0,
    prompt: str | None = None,
    system: str | None = None,
    shots: int = 0,
    chat: bool | None = None,
    thinking: bool | None = None,
    max_tokens: int | None = None,
    precision: str | None = None,
    batch_size: int = 128,
    name: str | None = None,
    method: "str | Method | None" = None,
    tokenizer: Any = None,
    base_url: str | None = None,
    concurrency: int | None = None,
    out: str | Path = DEFAULT_OUT,
    report: str | Path | None = None,
) -> Evaluation:
    """Test a model on the views of some word problems, store its outputs and write a report.

    `model` is a Hugging Face name or folder; or the name of the model at the endpoint `base_url`;
    or a loaded transformers model, with its `tokenizer`; or a function from a list of prompts to a
    list of outputs. Give either of the last two a `name` to have its run resumed and reused, and a
    new name whenever it changes.

    `problems` is a file or a set's name. The default is FERMAT or, with a warning if that cannot
    be had, the built-in set. The other arguments are those of `numeracy evaluate`.

    Raises NumeracyError, a ValueError, on wrong input.
    """
    from numeracy.data.sources import DataUnavailable
    from numeracy.data.views import parse_views
    from numeracy.fermat.sets import open_set
    from numeracy.render.report import check_report
    from numeracy.runs.evaluation import TestSet
    from numeracy.runs.own_models import ModelOptions
    from numeracy.runs.prompting import Prompting
    from numeracy.runs.store import Store

    check_count("The batch size", batch_size)
    limits, store = dict.fromkeys(parse_views(views), limit), Store(Path(out))
    report = None if report is None else Path(report)
    check_report(report, problems)
    prompting = Prompting(prompt, system, shots)
    options = ModelOptions(
        name, max_tokens, precision, method, tokenizer, base_url, concurrency, chat, thinking
    )

    def spec_on(chosen: "ProblemSet") -> "RunSpec":
        return options.spec(model, TestSet(chosen, limits), prompting, batch_size, store)

    try:
        run = store.ensure(spec_on(open_set("fermat" if problems is None else problems, seed)))
    except DataUnavailable as error:
        if problems is not None:
            raise
        warn(
            "FERMAT cannot be had, so this runs on the built-in problems, which are model-written "
            f"and not comparable with the talk's figures. {error}",
            stacklevel=2,
        )
        run = store.ensure(spec_on(open_set("builtin", seed)))
    return with_report(run, report)


def with_report(run: "Run", report: Path | None) -> Evaluation:
    """Writes a finished evaluation's report, by default in its own folder."""
    from numeracy.files import discard_unlisted
    from numeracy.render.report import REPORT, write_report
    from numeracy.runs.store import Store

    evaluation = Evaluation(run.folder, report or run.folder / REPORT)
    if not report:
        discard_unlisted(evaluation.report)
    write_report(evaluation._stored, Store(recorded_runs()), evaluation.report)
    return evaluation


@dataclass(frozen=True)
class Encoding:
    """How a model with an attached method reads and writes."""

    _codec: "Subwords"

    def __call__(self, question: str, answer: str | None = None) -> dict[str, list[int]]:
        """One example's `input_ids` and `attention_mask`, and its `labels` if it has an answer."""
        tokens, labels = self._codec.encode(question), {}
        if answer is not None:
            tokens, labels["labels"] = self._codec.example(
                tokens, self._codec.encode_answer(answer)
            )
        return {"input_ids": tokens, "attention_mask": [1] * len(tokens)} | labels

    def decode(self, tokens: Iterable[int]) -> str:
        """One row of what `generate` returns, as text. A causal model's question is left out."""
        return self._codec.decode([int(token) for token in tokens if token >= 0])


def attach(
    model: Any,
    tokenizer: Any,
    method: "str | Method | Callable[[Any], Any]" = "agg",
    *,
    ce_weight: float | None = None,
) -> Encoding:
    """Give a T5, BART, Llama, Qwen or GPT-2, and its tokeniser, digit tokens and a number method.

    `method` is a `numeracy.Method`; or the name of one, of an aggregator, or of your own as
    `file.py:name`; or a function from a tensor of a number's digit embeddings to one vector.
    Call this before making the optimiser, and again after loading the saved model.
    Raises NumeracyError, a ValueError, on wrong input.
    """
    from numeracy.digits.attaching import attach_method
    from numeracy.digits.tokenization import codec_for

    earlier = getattr(getattr(model, "config", None), "numeracy", {})
    notes = attach_method(model, tokenizer, method, ce_weight, earlier.get("skip_unknown", False))
    return Encoding(codec_for(tokenizer, notes))


def knn_f1(
    model: str | Path | Any,
    numbers: Iterable[int | str],
    aggregator: str | Callable[[Any], Any] = "talk",
    k: int = 10,
) -> float:
    """How well an aggregator keeps numbers in order, from 0 to 1.

    It is the share of each number's k nearest by value that are also its k nearest by embedding.

    `model` is a Hugging Face name or folder, or an array of the embeddings of the digits 0 to 9.
    `aggregator` is a name, or a function as for `attach`.
    """
    import numpy as np
    import torch

    from numeracy.digits.aggregators import get_aggregator
    from numeracy.digits.knn import MOST_NUMBERS, check_sizes, f1_scores
    from numeracy.digits.numerals import Numerals
    from numeracy.models.catalogue import SUGGESTED
    from numeracy.models.checkpoint import locate
    from numeracy.models.embeddings import digit_embeddings

    chosen, listed = get_aggregator(aggregator), list(islice(numbers, MOST_NUMBERS + 1))
    check_sizes(len(listed), [k])
    numerals = Numerals.of(listed)
    if isinstance(model, str | Path):
        embeddings = digit_embeddings(locate(str(model), SUGGESTED))
    else:
        given = model.detach().cpu().double() if isinstance(model, torch.Tensor) else model
        embeddings = np.array(given, dtype=float)
    if embeddings.ndim != 2 or len(embeddings) != 10:
        raise NumeracyError(f"Give ten digit embeddings in rows, not the shape {embeddings.shape}.")
    return f1_scores(numerals, embeddings, chosen, [k])[0]


def digit_coefficients(numbers: Iterable[int | str], aggregator: str = "talk") -> "Floats":
    """How much of each digit's embedding an aggregator puts into each number's vector.

    The result has a row for each number and a column for each of the digits 0 to 9. Multiply it
    by the ten digit embeddings to get the vectors. Max, min and median have no such coefficients.
    """
    from numeracy.digits.numerals import Numerals
    from numeracy.digits.weights import COEFFICIENTS

    if aggregator not in COEFFICIENTS:
        raise unknown("aggregator", aggregator, COEFFICIENTS)
    listed = [] if isinstance(numbers, str) or not isinstance(numbers, Iterable) else list(numbers)
    if not listed or any(isinstance(number, float) for number in listed):
        raise NumeracyError(
            'Give a list of whole numbers, or of texts such as "2.50". A float hides its digits.'
        )
    return COEFFICIENTS[aggregator](Numerals.of(listed))


def make_views(question: str, equation: str, seed: int = 0) -> "pd.DataFrame":
    """One word problem in the 19 views, each with its question, equation and answer.

    Where the generator can make no sound item, the column `skipped` says why. For a file of
    problems, use the command `numeracy views`.
    """
    import pandas as pd

    from numeracy.data.problems import own_problem
    from numeracy.data.records import Record
    from numeracy.fermat import generator

    problem = own_problem("example", Record(1, {"question": question, "equation": equation}))
    rows = [
        (made.view, "", "", "", made.reason)
        if isinstance(made, generator.Skip)
        else (made.view, made.question, made.equation, made.gold, "")
        for made in generator.make_views(problem, seed)
    ]
    return pd.DataFrame(rows, columns=["view", "question", "equation", "answer", "skipped"])


def backward_questions(question: str, equation: str) -> "pd.DataFrame":
    """A word problem asked backward, with each of its numbers as the unknown in turn.

    Each row has its `kind`, which is "fobar" or "sv", its `question` and its `answer`. Where there
    can be none, `skipped` says why. For a file of problems, use the command `numeracy bootstrap`.
    """
    import pandas as pd

    from numeracy.bootstrap.candidates import Bootstrapper
    from numeracy.bootstrap.kinds import Generation
    from numeracy.bootstrap.originals import Original
    from numeracy.data.problems import own_problem
    from numeracy.data.records import Record

    problem = own_problem("example", Record(1, {"question": question, "equation": equation}))
    made = Bootstrapper(["fobar", "sv"], Generation(None, 1)).candidates(Original.of(problem))
    rows = [(kind, each.query, each.answer, each.rejected) for kind, each in made]
    return pd.DataFrame(rows, columns=["kind", "question", "answer", "skipped"])


def mask_numbers(table: "pd.DataFrame", text: str) -> "pd.DataFrame":
    """Examples of Inferable Number Prediction: a row for each number in a text about a table.

    A number that follows from the table gets its sentence with a mask, and the
    `explanation` of how it follows. Any other is `skipped`, with the cause. For files, use the
    command `numeracy inp`.
    """
    import pandas as pd

    from numeracy.data.documents import MOST_CELLS, Context, Document, sentences
    from numeracy.pretraining.masking import maskings, quantities

    if not isinstance(table, pd.DataFrame) or not isinstance(text, str):
        raise NumeracyError("Give the table as a DataFrame, and its text as one string.")
    if table.size > MOST_CELLS:
        raise NumeracyError(f"The table has more than {MOST_CELLS:,} cells. Split it.")
    table = table.reset_index() if table.index.name else table
    cells = tuple(
        tuple("" if pd.isna(c) else str(c) for c in row) for row in table.astype(object).to_numpy()
    )
    context, rows = Context(cells, tuple(map(str, table.columns))), []
    for sentence in sentences(text):
        found = maskings(Document("", context, sentence), "arithmetic")
        for mention, made in zip(quantities(sentence), found, strict=False):
            outcome = (
                (sentence, "", made) if isinstance(made, str) else (made.text, made.explanation, "")
            )
            rows.append((sentence[mention.start : mention.end], *outcome))
    return pd.DataFrame(rows, columns=["number", "text", "explanation", "skipped"])
