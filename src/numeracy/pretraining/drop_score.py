"""DROP's exact match and F1. docs/pretraining.md lists where they differ from the official ones."""

import re
import string
from collections.abc import Sequence
from itertools import chain

import numpy as np

# A model writes several spans as one text.
BETWEEN_SPANS = "; "
_NO_MARKS = str.maketrans("", "", string.punctuation)
_NUMBER = re.compile(r"\+?(?:\d+\.?\d*|\.\d+)(?:e\+?\d+)?")
_MINUS = re.compile(r"(?<![\w%).-])(?<![\d%] )[-\u2212\u2013](?=\$?\.?\d)")


def score(
    predicted: Sequence[str], answers: Sequence[Sequence[str]], signed: bool = False
) -> tuple[bool, float]:
    """Each is the best over the right answers. Both a prediction and an answer have spans.

    The official scorer drops a minus sign, and so takes -8 for 8. The `signed` one keeps it.
    """
    words = _signed_words if signed else _words
    ours, golds = list(map(words, predicted)), [list(map(words, spans)) for spans in answers]
    exact = any(len(gold) == len(ours) and set(gold) == set(ours) for gold in golds)
    return exact, max((_f1(ours, gold) for gold in golds), default=0.0)


def _signed_words(span: str) -> tuple[str, ...]:
    """A dash between two numbers, as in the score 21-7, is no sign."""
    first, *negatives = map(_words, _MINUS.split(span))
    signed = ((_negative(words[0]), *words[1:]) for words in negatives if words)
    return (*first, *chain.from_iterable(signed))


def _negative(word: str) -> str:
    return f"-{word}" if _NUMBER.fullmatch(word) and float(word) else word


def _words(span: str) -> tuple[str, ...]:
    """A number keeps its point and is compared by value. Any other word loses its marks."""
    words = []
    for word in re.split(r"[\s-]", span.lower()):
        bare = word.strip("$%()\"',;:!?").rstrip(".").replace(",", "")
        word = bare if _NUMBER.fullmatch(bare) else word.translate(_NO_MARKS)
        words.append(str(float(word)) if _NUMBER.fullmatch(word) else word)
    return tuple(word for word in words if word not in ("", "a", "an", "the"))


def _f1(ours: list[tuple[str, ...]], gold: list[tuple[str, ...]]) -> float:
    """Spans are paired off for the best total. One that is left over counts as zero."""
    from scipy.optimize import linear_sum_assignment

    overlaps = np.array([[_overlap(set(one), set(other)) for one in ours] for other in gold])
    paired = overlaps[linear_sum_assignment(overlaps, maximize=True)]
    return float(np.round(paired.sum() / max(overlaps.shape), 2))


def _overlap(ours: set[str], gold: set[str]) -> float:
    """Zero if the gold has numbers, and the prediction none of them."""
    numbers = {word for word in gold if _NUMBER.fullmatch(word.removeprefix("-"))}
    if numbers and not numbers & ours:
        return 0.0
    return 2 * len(ours & gold) / (len(ours) + len(gold)) if ours or gold else 1.0
