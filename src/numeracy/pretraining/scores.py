"""The scores of an output on each task, and what a trivial rule would have scored.

docs/pretraining.md lists where DROP's exact match and F1 differ from the official ones.
"""

import re
import string
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import chain
from statistics import fmean
from typing import Any

import numpy as np

from numeracy.numbers.mentions import find_mentions
from numeracy.numbers.writing import plain
from numeracy.pretraining.inputs import BETWEEN_SPANS, TaskItem
from numeracy.pretraining.masking import inferences, quantities
from numeracy.pretraining.tasks import TASKS, TRAIN, parts_of

Row = dict[str, Any]


def measures(task: str, asked: TaskItem, output: str) -> Row:
    """An output's scores on its task.

    `baseline` is what a trivial rule would score by the task's first measure.
    """
    if asked.reason:
        return _masked(asked, output)
    if TASKS[task].describes:
        return _description(task, asked, output)
    if task == "drop":
        spans = output.split(BETWEEN_SPANS)
        exact, f1 = drop_score(spans, asked.answers)
        signed = drop_score(spans, asked.answers, signed=True)
        copies = [drop_score([plain(n)], asked.answers)[1] for n in _numbers(asked)]
        official = {"f1": f1, "em": exact, "baseline": round(fmean(copies or [0]), 4)}
        return official | {"f1_signed": signed[1], "em_signed": signed[0]}
    ((label,),) = asked.answers
    return {"accuracy": output.strip(" .").lower() == label, "baseline": _majority(task) == label}


def _numbers(asked: TaskItem) -> list[Any]:
    return list(inferences(asked.context, "copy").copies)


def _masked(asked: TaskItem, output: str) -> Row:
    """The score of an output for a masked number.

    The output must be the number and nothing else. It is compared by value.
    """
    (gold,), text = find_mentions(asked.answers[0][0]), output.strip()
    said = [m.values for m in find_mentions(text) if (m.start, m.end) == (0, len(text))]
    copied = (gold.values[0] in _numbers(asked)) / max(len(_numbers(asked)), 1)
    return {"em": said == [gold.values], "baseline": round(copied, 4), "reason": asked.reason}


@cache
def _majority(task: str) -> str:
    return Counter(each.answers[0][0] for each in parts_of(task, False)[TRAIN]).most_common(1)[0][0]


def _description(task: str, asked: TaskItem, output: str) -> Row:
    """The scores of a description.

    `bleu_counts` let a whole set's BLEU be computed without its references.
    """
    from rouge_score.rouge_scorer import RougeScorer
    from sacrebleu import BLEU

    ((reference,),), rouge = asked.answers, RougeScorer(["rougeL"])
    cells = " ".join(cell for row in asked.context.rows for cell in row)
    ours, copied = (rouge.score(reference, text)["rougeL"].fmeasure for text in (output, cells))
    found = BLEU(effective_order=True).sentence_score(output, [reference])
    known = inferences(asked.context, TASKS[task].rule)
    reasons = [known.reason(mention.values[0]) for mention in quantities(output)]
    return {
        "rouge_l": round(ours, 4),
        "baseline": round(copied, 4),
        "bleu_counts": [*found.counts, *found.totals, found.sys_len, found.ref_len],
        "numbers": len(reasons),
        "supported": sum(map(bool, reasons)),
    }


def bleu(counts: Iterable[Sequence[int]]) -> float:
    """sacreBLEU's score for a corpus, from each item's `bleu_counts`."""
    from sacrebleu import BLEU

    *sums, written, wanted = map(sum, zip(*counts, strict=True))
    return float(BLEU.compute_bleu(sums[:4], sums[4:], written, wanted, smooth_method="exp").score)


_NO_MARKS = str.maketrans("", "", string.punctuation)
_NUMBER = re.compile(r"\+?(?:\d+\.?\d*|\.\d+)(?:e\+?\d+)?")
_MINUS = re.compile(r"(?<![\w%).-])(?<![\d%] )[-\u2212\u2013](?=\$?\.?\d)")


def drop_score(
    predicted: Sequence[str], answers: Sequence[Sequence[str]], signed: bool = False
) -> tuple[bool, float]:
    """DROP's exact match and F1 for a prediction.

    Each is the best over the right answers. Both a prediction and an answer have spans.

    The official scorer drops a minus sign, and so takes -8 for 8. The `signed` one keeps it.
    """
    words = _signed_words if signed else _words
    ours, golds = list(map(words, predicted)), [list(map(words, spans)) for spans in answers]
    exact = any(len(gold) == len(ours) and set(gold) == set(ours) for gold in golds)
    return exact, max((_f1(ours, gold) for gold in golds), default=0.0)


def _signed_words(span: str) -> tuple[str, ...]:
    """A span's words, with the signs of its numbers.

    A dash between two numbers, as in the score 21-7, is no sign.
    """
    first, *negatives = map(_words, _MINUS.split(span))
    signed = ((_negative(words[0]), *words[1:]) for words in negatives if words)
    return (*first, *chain.from_iterable(signed))


def _negative(word: str) -> str:
    return f"-{word}" if _NUMBER.fullmatch(word) and float(word) else word


def _words(span: str) -> tuple[str, ...]:
    """A span's words, as DROP's scorer normalises them.

    A number keeps its point and is compared by value. Any other word loses its marks.
    """
    words = []
    for word in re.split(r"[\s-]", span.lower()):
        bare = word.strip("$%()\"',;:!?").rstrip(".").replace(",", "")
        word = bare if _NUMBER.fullmatch(bare) else word.translate(_NO_MARKS)
        words.append(str(float(word)) if _NUMBER.fullmatch(word) else word)
    return tuple(word for word in words if word not in ("", "a", "an", "the"))


def _f1(ours: list[tuple[str, ...]], gold: list[tuple[str, ...]]) -> float:
    """The F1 of a prediction's spans against one answer's.

    Spans are paired off for the best total. One that is left over counts as zero.
    """
    from scipy.optimize import linear_sum_assignment

    overlaps = np.array([[_overlap(set(one), set(other)) for one in ours] for other in gold])
    paired = overlaps[linear_sum_assignment(overlaps, maximize=True)]
    return float(np.round(paired.sum() / max(overlaps.shape), 2))


def _overlap(ours: set[str], gold: set[str]) -> float:
    """The F1 of two bags of words.

    Zero if the gold has numbers, and the prediction none of them.
    """
    numbers = {word for word in gold if _NUMBER.fullmatch(word.removeprefix("-"))}
    if numbers and not numbers & ours:
        return 0.0
    return 2 * len(ours & gold) / (len(ours) + len(gold)) if ours or gold else 1.0
