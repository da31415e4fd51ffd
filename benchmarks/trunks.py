"""What the testbed's trunks make of words and of [AGG], which limits the claims that it can test.

Each trunk answers FERMAT's Original as it is, with every word deleted, and with [AGG] switched on.
"""

import re
from statistics import fmean

from numeracy.data.fermat import read_view
from numeracy.digits.own_methods import get_method
from numeracy.scoring.scorers import is_correct
from numeracy.testbed.trunks import TRUNKS, open_trunk


def accuracy(method: str, questions: list[str], golds: list[str]) -> float:
    """The mean over the trunks, in percent, by the strict scorer."""
    answers = (open_trunk(trunk, [], get_method(method)).answer(questions) for trunk in TRUNKS)
    return 100 * fmean(
        is_correct(output, gold)
        for own in answers
        for (output, _), gold in zip(own, golds, strict=True)
    )


def main() -> None:
    items = read_view("Original")
    questions, golds = [item.question for item in items], [item.gold for item in items]
    bare = [" ".join(re.findall(r"\d*\.?\d+", question)) for question in questions]
    print(f"As it is: {accuracy('digits', questions, golds):.1f}")
    print(f"With every word deleted: {accuracy('digits', bare, golds):.1f}")
    print(f"With [AGG]: {accuracy('agg', questions, golds):.1f}")


if __name__ == "__main__":
    main()
