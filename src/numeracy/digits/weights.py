"""The talk's weights for the digits of a number."""

from numeracy.errors import check_count

MOST_DIGITS = 100


def digit_weights(n: int) -> list[float]:
    """For a number of `n` digits, most significant first: [2.4, 0.6, 0.1] for three."""
    check_count("The number of digits", n, MOST_DIGITS)
    return [2 ** (place - 1) * 3 * place * (place + 1) / _tetrahedral(n) for place in _places(n)]


def triangular_weights(n: int) -> list[float]:
    """The talk's, less their powers of two. They sum to 1."""
    return [3 * place * (place + 1) / _tetrahedral(n) for place in _places(n)]


def _places(n: int) -> range:
    return range(n, 0, -1)


def _tetrahedral(n: int) -> int:
    return n * (n + 1) * (n + 2)
