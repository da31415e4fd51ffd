from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from numeracy.data.views import OPERATIONS, VIEWS
from numeracy.fermat.sets import Fermat, spread


@given(st.lists(st.sampled_from("abcd"), min_size=1, max_size=80), st.integers(1, 80))
def test_every_prefix_is_in_proportion(operations, limit):
    order = spread(dict(enumerate(operations)))
    assert sorted(order) == list(range(len(operations)))
    taken = Counter(operations[problem] for problem in order[:limit])
    assert len(taken) == min(limit, len(set(operations)))
    shares = [(taken[name], count) for name, count in Counter(operations).items()]
    assert max((n - 1) / count for n, count in shares) <= min(n / count for n, count in shares)


def test_a_limit_takes_the_same_problems_in_every_view(data):
    items = list(Fermat().select(dict.fromkeys(VIEWS, 18)))
    problems = {view: {item.id for item in items if item.view == view} for view in VIEWS}
    assert problems.pop("Commuted") < problems["Original"]
    assert all(chosen == problems["Original"] for chosen in problems.values())
    assert len(problems["Original"]) == 18
    assert {item.operation for item in items} == set(OPERATIONS)
