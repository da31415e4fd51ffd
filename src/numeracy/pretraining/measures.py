"""What a run keeps of each output: its scores, and what a trivial rule would have scored."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from statistics import fmean
from typing import Any

from numeracy.numbers.mentions import find_mentions
from numeracy.numbers.writing import plain
from numeracy.pretraining import drop_score
from numeracy.pretraining.inference import quantities
from numeracy.pretraining.masked import inferences
from numeracy.pretraining.material import Asked
from numeracy.pretraining.tasks import TASKS, TRAIN, parts_of

Row = dict[str, Any]


def measures(task: str, asked: Asked, output: str) -> Row:
    """`baseline` is for the first measure."""
    if asked.reason:
        return _masked(asked, output)
    if TASKS[task].describes:
        return _description(task, asked, output)
    if task == "drop":
        spans = output.split(drop_score.BETWEEN_SPANS)
        exact, f1 = drop_score.score(spans, asked.answers)
        signed = drop_score.score(spans, asked.answers, signed=True)
        copies = [drop_score.score([plain(n)], asked.answers)[1] for n in _numbers(asked)]
        official = {"f1": f1, "em": exact, "baseline": round(fmean(copies or [0]), 4)}
        return official | {"f1_signed": signed[1], "em_signed": signed[0]}
    ((label,),) = asked.answers
    return {"accuracy": output.strip(" .").lower() == label, "baseline": _majority(task) == label}


def _numbers(asked: Asked) -> list[Any]:
    return list(inferences(asked.context, "copy").copies)


def _masked(asked: Asked, output: str) -> Row:
    """The output must be the number and nothing else. It is compared by value."""
    (gold,), text = find_mentions(asked.answers[0][0]), output.strip()
    said = [m.values for m in find_mentions(text) if (m.start, m.end) == (0, len(text))]
    copied = (gold.values[0] in _numbers(asked)) / max(len(_numbers(asked)), 1)
    return {"em": said == [gold.values], "baseline": round(copied, 4), "reason": asked.reason}


@cache
def _majority(task: str) -> str:
    return Counter(each.answers[0][0] for each in parts_of(task, False)[TRAIN]).most_common(1)[0][0]


def _description(task: str, asked: Asked, output: str) -> Row:
    """`bleu_counts` let a whole set's BLEU be computed without its references."""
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
    """sacreBLEU's for a corpus, from each item's `bleu_counts`."""
    from sacrebleu import BLEU

    *sums, written, wanted = map(sum, zip(*counts, strict=True))
    return float(BLEU.compute_bleu(sums[:4], sums[4:], written, wanted, smooth_method="exp").score)
