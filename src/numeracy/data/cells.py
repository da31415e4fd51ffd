"""A cell of a workbook or of Parquet, as the text that it shows."""

import math
import re
from datetime import date, time, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction
from typing import Any

from numeracy.errors import NumeracyError

# In a number format: a currency or colour, padding, and text in quotation marks or escaped.
_LITERAL = re.compile(r'\[(?![<>=])[^\]]*\]|[_*].|"([^"]*)"|\\(.)')
# A section of a number format, in which each literal has become "~".
_PLAIN = re.compile(r"[^\w#?.,/\[]*([#0?,]*[#0?])(?:\.([#0?]*))?[^\w#?.,/]*")
_FRACTION = re.compile(r"[^\w%]*[#0?][#0?~ ]*/(?:(\?+)|([1-9]\d*))[^\w%]*")


def as_text(value: Any) -> Any:
    """A value as text, or the error of one that has none. A list or an object stays as it is.

    A float has the 15 digits that a spreadsheet keeps, so that 0.1 + 0.2 is 0.3.
    """
    if isinstance(value, float):
        is_whole = value.is_integer()
        return None if math.isnan(value) else str(int(value)) if is_whole else f"{value:.15g}"
    if isinstance(value, date | time | timedelta):
        return NumeracyError(
            "is a date or a time, which a spreadsheet makes of 12-5 or 3/4. Format its column as "
            "text, and type it again."
        )
    if isinstance(value, bytes):
        try:
            return value.decode()
        except UnicodeDecodeError:
            return NumeracyError("holds bytes that are not UTF-8 text.")
    return str(value) if isinstance(value, int) else value


def shown(value: Any, number_format: str) -> Any:
    """As `as_text`, but a number is scaled and rounded as its format shows it, and keeps its unit.

    A negative one has a minus sign, whether the format marks it by that, by brackets or by colour.
    """
    if type(value) not in (int, float):
        return as_text(value)
    number = Decimal(as_text(value))
    section, unit = _section(number_format, number < 0)
    if plain := _PLAIN.fullmatch(section):
        step = Decimal(1).scaleb(-len(decimals := plain[2] or ""))
        scaled = number.scaleb(2 * section.count("%"))
        whole, _, part = f"{scaled.quantize(step, ROUND_HALF_UP, Context(400)):zf}".partition(".")
        part = part.rstrip("0").ljust(decimals.count("0"), "0")
        digits = whole.zfill(plain[1].count("0")) + (part and f".{part}")
        return digits + unit
    if section.strip("~ -").lower() in ("general", "@"):
        return as_text(value) + unit
    if over := _FRACTION.fullmatch(section):
        fraction = Fraction(number).limit_denominator(int(over[2] or "9" * len(over[1])))
        is_exact = as_text(float(fraction)) == as_text(value)
        if is_exact and int(over[2] or 0) % fraction.denominator == 0:
            return str(fraction)
    return NumeracyError(
        f"holds {as_text(value)}, which its format {number_format} may show as another number. "
        "Format it as a plain number, or as text."
    )


def _section(number_format: str, is_negative: bool) -> tuple[str, str]:
    """The part of a format that applies to a number, and the unit that it writes after it.

    The part is empty if it writes a digit or a sign that the number does not have.
    """
    number_format = number_format.replace("_)_(", "_);_(")  # as openpyxl misspells Accounting
    literals = [*map("".join, _LITERAL.findall(number_format))]
    section, *others = _LITERAL.sub("~", number_format).split(";")
    if re.search(r"\d", "".join(literals)) or section.startswith("-"):
        return "", ""
    if is_negative and others:
        section, literals = others[0], literals[section.count("~") :]
    texts = iter(literals)
    ending = re.split(r"(?i)[#0?@]|general", re.sub("~", lambda _: next(texts, ""), section))[-1]
    return section, re.sub(r"^\.|[()-]", "", ending).rstrip()
