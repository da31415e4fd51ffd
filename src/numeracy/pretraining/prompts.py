"""A question and its context as one input, cut to a model's room."""

from bisect import bisect_right
from functools import cache
from typing import NamedTuple

from numeracy.digits.tokenization import CLOSE, OPEN, Digits
from numeracy.models.catalogue import SUGGESTED
from numeracy.models.checkpoint import locate
from numeracy.pretraining.masked import MASK

# BART's own <mask> is a special token, which an input cannot hold.
_MASK_TOKEN = "[MASK]"
# The tokens that a model gains, and the text that each starts as. T5 cannot write "<".
MARKERS = {_MASK_TOKEN: MASK, "<R>": "row", "<C>": "|", "<CAP>": "caption"}
FILL_IN = "Fill in the number:"


class Prompt(NamedTuple):
    text: str
    is_cut: bool


def prompt(model: str, instruction: str, question: str, context: str, tokens: int) -> Prompt:
    """Only the context loses words, from its end. A question that is too long alone stays whole."""
    codec, words = _codec(model), context.split()
    head = [*instruction.split(), *question.replace(MASK, _MASK_TOKEN).split(), "Context:"]

    def length(kept: int) -> int:
        return len(codec.encode(" ".join(head + words[:kept])))

    kept = len(words)
    if kept > tokens or length(kept) > tokens:
        kept = max(bisect_right(range(min(kept, tokens)), tokens, key=length) - 1, 0)
    return Prompt(" ".join(head + words[:kept]), kept < len(words))


@cache
def _codec(model: str) -> Digits:
    from numeracy.models.loading import load_tokenizer

    tokenizer = load_tokenizer(locate(model, SUGGESTED))
    tokenizer.add_tokens([OPEN, CLOSE], special_tokens=True)
    tokenizer.add_tokens(list(MARKERS))
    return Digits(tokenizer)
