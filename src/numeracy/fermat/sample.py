"""Which problems a limit takes."""

import hashlib
from collections import defaultdict
from collections.abc import Mapping
from fractions import Fraction

from numeracy.data.fermat import Item, operations, read_view


def spread(operation_of: Mapping[int, str]) -> list[int]:
    """Problems in an order whose every prefix holds the operations in proportion.

    The first few cover every operation. Inside an operation a hash sets the order, since
    neighbouring problems share their wording, and a hash is the same in every Python.
    """
    members = defaultdict(list)
    for problem in sorted(operation_of, key=lambda i: hashlib.sha256(str(i).encode()).digest()):
        members[operation_of[problem]].append(problem)
    place = {
        problem: Fraction(rank, len(group))
        for group in members.values()
        for rank, problem in enumerate(group)
    }
    return sorted(place, key=lambda problem: (place[problem], problem))


def select(limits: Mapping[str, int | None]) -> list[Item]:
    """The items of each view's first `limit` problems; all of them where it is None."""
    order = spread(operations())
    items: list[Item] = []
    for view, limit in limits.items():
        chosen = set(order[:limit])
        items += [item for item in read_view(view) if item.id in chosen]
    return items
