"""Writing an exact value in digits or in words."""

from fractions import Fraction
from functools import lru_cache


@lru_cache(maxsize=4096)
def _places(denominator: int) -> int | None:
    if pow(10, denominator.bit_length(), denominator):
        return None
    return next(n for n in range(denominator.bit_length()) if 10**n % denominator == 0)


def decimal_places(value: Fraction) -> int | None:
    """How many decimals the value needs. None if they never end."""
    return _places(value.denominator)


def plain(value: Fraction, places: int = 0, group: str = "") -> str:
    """A value written in digits.

    With at least `places` decimals, and `group` between thousands. Never rounded: a value whose
    decimals do not end is written as a fraction.
    """
    return _plain(*value.as_integer_ratio(), places, group)


@lru_cache(maxsize=65536)
def _plain(top: int, bottom: int, places: int, group: str) -> str:
    if (needed := _places(bottom)) is None:
        return f"{top}/{bottom}"
    places = max(places, needed)
    whole, part = divmod(abs(top) * 10**places // bottom, 10**places)
    text = f"{whole:,}".replace(",", group) if group else str(whole)
    return ("-" if top < 0 else "") + text + (f".{part:0{places}}" if places else "")


def in_words(value: Fraction) -> str:
    """A value written in words as FERMAT writes it, such as "two thousand, three hundred and
    fifteen" or "zero point five".
    """
    whole, _, decimals = plain(value).partition(".")
    digits = " ".join(_cardinal(int(digit)) for digit in decimals)
    return _cardinal(int(whole)) + (f" point {digits}" if decimals else "")


@lru_cache(maxsize=4096)
def _cardinal(number: int) -> str:
    from num2words import num2words

    return str(num2words(number))
