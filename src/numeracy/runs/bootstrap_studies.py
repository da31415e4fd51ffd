"""What bootstrapping makes of real data, and of the talk's example."""

from collections import defaultdict
from fractions import Fraction
from functools import partial

from numeracy.bootstrap.course import VERSION
from numeracy.bootstrap.harvest import Harvest
from numeracy.bootstrap.kinds import KINDS, Tools
from numeracy.bootstrap.masking import Masked, maskings
from numeracy.bootstrap.originals import TRAINING_SET, Original, read_originals
from numeracy.bootstrap.writers import Replies, open_writer
from numeracy.data.problems import Problem
from numeracy.data.sources import GSM8K_BACKWARD, GSM8K_TRAIN, json_lines
from numeracy.numbers.equations import parse
from numeracy.numbers.reading import find_numbers
from numeracy.runs.store import Row
from numeracy.runs.studies import CHECKS_VERSION, Study, data_study

EXAMPLE = "bootstrap_example"
_NOT_SHOWN = "its x is not one of the numbers that the question shows"
BEEF = Problem(
    "beef",
    1,
    "James buys 5 packs of beef that weigh 4 pounds each. Beef costs $5.50 a pound. How much does "
    "he pay?",
    parse("5*4*5.5"),
)


def example_study(model: str, base_url: str | None, samples: int, max_tokens: int) -> Study:
    settings = {"question": BEEF.question, "samples": samples, "max_tokens": max_tokens, "seed": 0}
    settings |= {"version": VERSION} | ({"writer": model} if base_url else {})
    compute = partial(_example, model, base_url, samples, max_tokens)
    inputs = {"writer": base_url.rstrip("/")} if base_url else {}
    return Study(
        EXAMPLE, "beef", settings, compute, None if base_url else model, inputs.copy, CHECKS_VERSION
    )


def _example(model: str, base_url: str | None, samples: int, max_tokens: int) -> list[Row]:
    tools = Tools(Replies(open_writer(model, base_url), 0, max_tokens, file=None), samples)
    made = Harvest(list(KINDS), tools).candidates(Original.of(BEEF))
    return [{"kind": kind, **candidate._asdict()} for kind, candidate in made]


def _rule_yield() -> list[Row]:
    harvest, originals = Harvest(["fobar", "sv"], Tools(None, 1)), read_originals(TRAINING_SET)
    covered = defaultdict(set)
    for original in originals:
        for kind, candidate in harvest.candidates(original):
            covered[kind, candidate.rejected].add(original.id)
    return [
        {"kind": kind, "rejected": reason, "n": n, "problems": len(covered[kind, reason])}
        | {"of": len(originals)}
        for kind, counts in harvest.counts.items()
        for reason, n in counts.most_common()
    ]


def _backward() -> list[Row]:
    """For each published item, why we do not mask the same value of the same question."""
    originals = (each for each in read_originals("gsm8k") if isinstance(each, Original))
    by_question = {" ".join(original.question.split()): original for original in originals}
    rows = []
    for index, item in enumerate(json_lines(GSM8K_BACKWARD)):
        original = by_question[" ".join(item["original_question"].split())]
        ours: dict[Fraction | None, str] = {
            m.value: "" if isinstance(m, Masked) else m.reason for m in maskings(original)
        }
        value = next((number.value for number in find_numbers(item["answer"])), None)
        rows.append({"index": index, "rejected": ours.get(value, _NOT_SHOWN)})
    return rows


RULE_YIELD = data_study("bootstrap_yield", GSM8K_TRAIN, _rule_yield)
BACKWARD = data_study("backward_check", GSM8K_BACKWARD, _backward)
