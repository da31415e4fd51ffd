"""kNN F1: how far a number's nearest neighbours by embedding are its nearest by value.

Both sets have k members, so F1 is the share of them that agree. Numbers that tie for the last
places by embedding each get an equal share of those places. Of two that tie for the last place by
value, either is right. So nothing depends on the order of the numbers.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy.spatial import KDTree

from numeracy.digits.aggregators import Aggregator, Linear
from numeracy.digits.numerals import Floats, Ints, Numerals
from numeracy.errors import NumeracyError, check_count

MOST_NUMBERS = 2_000_000
MOST_POOLED = 20_000
MOST_K = 100
# Distances tie if they differ by less than this share of themselves, plus rounding.
_TIE, _ROUNDING = 1e-7, 1e-13
_CELLS = 4_000_000  # of a block's largest array


class _Space(NamedTuple):
    """Numbers as points, with a way to find each point's nearest.

    Number i lies at `points[at[i]]`. `nearest` gives the closest points to some of them.
    """

    points: Floats
    at: Ints
    counts: Ints
    nearest: Callable[[Ints, int], tuple[Floats, Ints]]
    noise: float


def check_sizes(count: int, ks: Sequence[int]) -> None:
    for k in ks:
        check_count("k", k, MOST_K)
    if not max(ks) < count <= MOST_NUMBERS:
        raise NumeracyError(f"Give more numbers than k, and at most {MOST_NUMBERS:,}.")


def f1_scores(
    numbers: Numerals, embeddings: Floats, aggregator: Aggregator, ks: Sequence[int]
) -> list[float]:
    """The mean F1 over the numbers, for each k. `embeddings` is (10, width)."""
    count = len(numbers.lengths)
    check_sizes(count, ks)
    values = numbers.values
    order = np.argsort(values)
    numbers, values = Numerals(*(part[order] for part in numbers)), values[order]
    if (repeats := values[1:][np.diff(values) <= _ROUNDING * values[1:]]).size:
        raise NumeracyError(f"The value {repeats[0]:g} occurs twice, to 13 significant digits.")

    space, reach = _space(numbers, embeddings, aggregator), max(ks)
    edges, shares = _edges(space, ks)
    steps = np.delete(np.arange(-reach, reach + 1), reach)
    agreed, size = np.zeros(len(ks)), _CELLS // (8 * reach)
    for first in range(0, count, size):
        rows = np.arange(first, min(first + size, count))
        others = rows[:, None] + steps  # the nearest by value are among these
        exists, others = (others >= 0) & (others < count), others.clip(0, count - 1)
        gaps = np.where(exists, np.abs(values[others] - values[rows, None]), np.inf)
        own, ranked = space.at[rows], np.sort(gaps)
        distances = _between(space, own[:, None], space.at[others])
        for i, k in enumerate(ks):
            closer, tied = _sides(distances, edges[own, i], space.noise)
            found = closer + tied * shares[own, i, None]
            closer, tied = _sides(gaps, ranked[:, k - 1], _ROUNDING * values[rows, None])
            last = np.minimum((found * tied).sum(1), k - closer.sum(1))
            agreed[i] += ((found * closer).sum() + last.sum()) / k
    return [float(total / count) for total in agreed]


def _between(space: _Space, first: Ints, second: Ints) -> Floats:
    """The distances between points. Where numbers share points, each pair is measured once."""
    points, total = space.points, len(space.points)
    pairs, back = (first * total + second).ravel(), np.arange(second.size)
    if total < len(space.at):
        pairs, back = np.unique(pairs, return_inverse=True)
    squares = []
    for block in np.array_split(pairs, len(pairs) * points.shape[1] // 100_000 + 1):
        offsets = points[block // total] - points[block % total]
        squares.append(np.einsum("pd,pd->p", offsets, offsets))
    return np.asarray(np.sqrt(np.concatenate(squares))[back].reshape(second.shape))


def _sides(distances: Floats, edges: Floats, noise: Floats | float) -> tuple[Any, Any]:
    """Which distances of each row are below its edge, and which tie with it."""
    beyond, slack = distances - edges[:, None], _TIE * edges[:, None] + noise
    return beyond < -slack, np.abs(beyond) <= slack


def _edges(space: _Space, ks: Sequence[int]) -> tuple[Floats, Floats]:
    """(points, ks): the distance of the k-th neighbour, and the share of each that ties with it."""
    total = len(space.points)
    edges, shares = np.zeros((2, total, len(ks)))
    waiting, asked = np.arange(total), max(ks) + 3
    while len(waiting):
        asked, unsettled = min(asked, total), []
        for rows in np.array_split(waiting, -(-len(waiting) * asked // _CELLS)):
            distances, found = space.nearest(rows, asked)
            counts = space.counts[found] - (found == rows[:, None])  # not its own neighbour
            reached, goes_on = counts.cumsum(1), np.zeros(len(rows), bool)
            for i, k in enumerate(ks):
                edges[rows, i] = distances[np.arange(len(rows)), (reached >= k).argmax(1)]
                closer, tied = _sides(distances, edges[rows, i], space.noise)
                shares[rows, i] = (k - (counts * closer).sum(1)) / (counts * tied).sum(1)
                goes_on |= tied[:, -1]
            unsettled.append(rows[goes_on & (asked < total)])
        waiting, asked = np.concatenate(unsettled), 2 * asked
    return edges, shares


def _space(numbers: Numerals, embeddings: Floats, aggregator: Aggregator) -> _Space:
    at = np.arange(len(numbers.lengths))
    if aggregator.ignores_order:  # a million numbers are then a few thousand points
        inside = np.arange(numbers.digits.shape[1]) < numbers.lengths[:, None]
        tallies = numbers.tally(inside.astype(float)).astype(np.uint8)
        _, first, at = np.unique(tallies.view("V10")[:, 0], return_index=True, return_inverse=True)
        numbers = Numerals(*(part[first] for part in numbers))
    if isinstance(aggregator, Linear):
        points = aggregator.coefficients(numbers) @ spanned(embeddings)
    elif len(numbers.lengths) > MOST_POOLED:
        raise NumeracyError(
            f"An aggregator that is a function takes at most {MOST_POOLED:,} numbers."
        )
    else:
        with torch.no_grad():
            points = aggregator(numbers, torch.from_numpy(embeddings)).numpy()
    if not np.isfinite(points).all():
        raise NumeracyError("The aggregator gave a vector that is not finite.")
    if not isinstance(aggregator, Linear):
        points, merged = np.unique(points, axis=0, return_inverse=True)
        at = merged[at]
    search = _by_tree if isinstance(aggregator, Linear) else _by_blocks
    return _Space(points, at, np.bincount(at), search(points), _ROUNDING * np.abs(points).max())


def spanned(embeddings: Floats) -> Floats:
    """The digit embeddings in the ten dimensions that they span, at the same distances."""
    return np.asarray(np.linalg.qr(embeddings.T, mode="r")).T


def _by_tree(points: Floats) -> Callable[[Ints, int], tuple[Floats, Ints]]:
    tree, workers = KDTree(points, balanced_tree=False), torch.get_num_threads()
    return lambda rows, count: tree.query(points[rows], range(1, count + 1), workers=workers)


def _by_blocks(points: Floats) -> Callable[[Ints, int], tuple[Floats, Ints]]:
    """A matrix product finds the candidates. It rounds too coarsely to give their distances."""
    centred = points - points.mean(0)
    squares = (centred**2).sum(1)

    def block(rows: Ints, count: int) -> tuple[Floats, Ints]:
        found = np.argpartition(squares - 2 * centred[rows] @ centred.T, count - 1)[:, :count]
        distances = np.linalg.norm(points[found] - points[rows, None], axis=2)
        order = np.argsort(distances)
        return np.take_along_axis(distances, order, 1), np.take_along_axis(found, order, 1)

    def nearest(rows: Ints, count: int) -> tuple[Floats, Ints]:
        size = max(_CELLS // max(len(points), count * points.shape[1]), 1)
        blocks = [block(rows[first : first + size], count) for first in range(0, len(rows), size)]
        return np.concatenate([b[0] for b in blocks]), np.concatenate([b[1] for b in blocks])

    return nearest
