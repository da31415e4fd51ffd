"""Real models' answers to the opening chapter's examples."""

from numeracy.report import markup
from numeracy.report.markup import Cell, Html, TableRow
from numeracy.report.talk import short_name
from numeracy.runs.evidence import Evidence
from numeracy.runs.opening import EXAMPLES, Opening
from numeracy.runs.store import Row


def answers(evidence: Evidence, kind: str) -> Html:
    """Both examples of one kind."""
    outputs = _outputs(evidence)
    rows: list[TableRow] = []
    for index, example in enumerate(EXAMPLES):
        if example.kind == kind:
            written = [_quoted(model_rows[index]) for model_rows in outputs.values()]
            rows.append((str(index + 1), [example.prompt, example.answer, *written]))
    caption = f"{kind}: the prompt, the right answer, and each model's whole output."
    return markup.table(caption, "No.", ["Prompt", "Right answer", *outputs], rows, kind="prose")


def unmoved(evidence: Evidence) -> Html:
    """How often a change of numbers left the output as it was."""
    lines = []
    for name, rows in _outputs(evidence).items():
        same = [a["output"] == b["output"] for a, b in zip(rows[::2], rows[1::2], strict=True)]
        lines.append(
            f"{name} gives both prompts the same output in {sum(same)} of {len(same)} pairs."
        )
    return markup.paragraph(" ".join(lines))


def _outputs(evidence: Evidence) -> dict[str, list[Row]]:
    runs = {model: evidence.run(Opening(model)) for model in evidence.profile.opening_models}
    return {short_name(model): run.rows() for model, run in runs.items() if run}


def _quoted(row: Row) -> Cell:
    return Cell(row["output"], "cut off at the token limit" * row["truncated"], kind="quoted")
