"""What tells weak models apart when accuracy does not: graded measures, and kinds of error."""

import pandas as pd

from numeracy.data.views import VIEWS
from numeracy.fermat.generator import skipped_line
from numeracy.fermat.verdicts import KINDS
from numeracy.models.protocol import TALK_TOKENS
from numeracy.report.scores import Scores
from numeracy.report.stats import Estimate, accuracy, resampled_mean

SAME_NUMBERS = [view.name for view in VIEWS.values() if view.group == "Same numbers"]
MEASURES = {
    "Accuracy": "by the strict scorer",
    "Digit match": "the share of places, lined up at the point, that hold the gold's digit",
    "Median relative error": "the distance from the gold over the gold, where there is a number",
    "Right in every same-number view": "of the problems, in each view that keeps their numbers",
}
# The talk's three skills, and the kinds of output that point at each.
SKILLS = {
    "Right": ("correct",),
    "No answer": ("cut off", "no number"),
    "Inferring the equation": ("copied", "wrong operation"),
    "Understanding numbers": ("wrong scale",),
    "Doing the operation": ("near miss",),
    "Unexplained": ("other",),
}


def measures(scores: Scores) -> dict[str, Estimate | float | None]:
    """In percent. None where the run cannot give one; older runs get digit match by rescoring."""
    items = scores.common_items
    errors, right = items["relative_error"].dropna(), right_in_every_view(items)
    figures = (
        scores.overall("strict"),
        _digit_match(items) if "digit_match" in items else None,
        100 * float(errors.median()) if len(errors) else None,
        accuracy(right) if len(right) else None,
    )
    return dict(zip(MEASURES, figures, strict=True))


def _digit_match(items: pd.DataFrame) -> Estimate:
    found = resampled_mean(items["digit_match"], items["index"])
    return found._replace(low=max(found.low, 0))


def right_in_every_view(items: pd.DataFrame) -> pd.Series:
    """For each problem that was asked in all the same-number views; Commuted if it has one."""
    same = items[items["view"].isin(SAME_NUMBERS)]
    asked = (same["view"] != "Commuted").groupby(same["index"]).sum()
    return same.groupby("index")["correct_strict"].all()[asked == len(SAME_NUMBERS) - 1]


def kinds(items: pd.DataFrame) -> pd.Series:
    cut_off = items["truncated"].eq(True) & ~items["correct_strict"]
    return items["kind"].mask(cut_off, "cut off")


def kind_shares(scores: Scores) -> dict[str, float]:
    shares = kinds(scores.common_items).value_counts(normalize=True)
    return {kind: 100 * float(shares.get(kind, 0)) for kind in KINDS}


def unfair_limit(scores: Scores) -> str:
    """Why the run says more about its token limit than about its model, if it does.

    The talk's 16 tokens are a fair limit for its kind of model, but not for a chat model.
    """
    cut = scores.items["truncated"].eq(True).mean()
    is_chat = any(sitting.get("chat_template") for sitting in scores.run.manifest["provenance"])
    if cut <= 0.5 or (scores.settings.get("max_tokens") == TALK_TOKENS and not is_chat):
        return ""
    return f"{cut:.0%} of the outputs were cut off, so the figures mostly measure the token limit."


def cautions(scores: Scores) -> list[str]:
    """What a reader must know before trusting the figures."""
    manifest, lines = scores.run.manifest, []
    if (precision := scores.settings.get("precision", "float32")) != "float32":
        lines.append(f"{precision} changes many outputs: this is not the talk's protocol.")
    if (cut := scores.items["truncated"].eq(True).mean()) > 0.25:
        remedy = "; --max-tokens raises it" * ("max_tokens" in scores.settings)
        lines.append(f"{cut:.0%} of the outputs reached the token limit{remedy}.")
    if scores.items["truncated"].isna().all():
        lines.append("It is not known which outputs were cut off, so none counts as such.")
    if unanswered := manifest.get("unanswered"):
        lines.append(f"{unanswered:,} items of the set have no output, and are left out.")
    for reason, views in manifest.get("skipped", {}).items():
        lines.append(f"{skipped_line(reason, views)}.")
    return lines
