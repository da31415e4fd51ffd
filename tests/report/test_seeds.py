import pandas as pd
import pytest

from numeracy.report.seeds import changes


class Made:
    """Ten problems in two views, of which the first `right` are right in Original."""

    def __init__(self, right, backwards=False):
        rows = [
            {"index": i, "view": view, "right": view == "Original" and i < right}
            for i in range(10)
            for view in ("Original", "Worded")
        ]
        self.items = pd.DataFrame(rows[::-1] if backwards else rows)


def test_changes_are_paired_by_seed_and_by_item():
    before = {1: Made(1), 2: Made(7), 3: Made(9)}
    after = {2: Made(9, backwards=True), 1: Made(3), 4: Made(0)}
    found = changes(before, after, "right", "view")
    assert found["Original"] == pytest.approx((20, 20, 20, 10))
    assert found["Worded"].value == 0
    assert changes(before, after, "right", None)["All"].value == pytest.approx(10)


def test_one_seed_has_an_interval_over_problems():
    found = changes({1: Made(1)}, {1: Made(3)}, "right", "view")["Original"]
    assert found.low < found.value == pytest.approx(20)
