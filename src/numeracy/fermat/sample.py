"""Which problems a limit takes."""

import hashlib
from collections import defaultdict
from collections.abc import Mapping
from fractions import Fraction
from typing import TypeVar

Id = TypeVar("Id", int, str)


def spread(operation_of: Mapping[Id, str]) -> list[Id]:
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
