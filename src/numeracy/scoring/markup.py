"""Turning the LaTeX, Markdown and Unicode of an output into the plain text that a person reads."""

import re
import unicodedata
from functools import cache
from typing import Any

from numeracy.numbers.reading import CURRENCIES, FRACTION_SLASH, OVERLINE
from numeracy.numbers.words import FENCE

_HAS_LATEX = re.compile(r"\\|\{,\}|[\^_]\{|\d~\d")
_FRACTIONS = ("frac", "dfrac", "tfrac", "cfrac", "nicefrac", "sfrac")
# Stands before a converted fraction, and becomes the space of 2 1/2 if a digit comes before it.
_MIXED = "\x01"
_SUPERSCRIPTS = re.compile("[\u2070\u00b9\u00b2\u00b3\u2074-\u207b]+")
# Full-width and mathematical forms of ASCII. Other compatibility forms, such as ½, carry meaning.
_WIDE = re.compile("[\uff01-\uff5e\U0001d400-\U0001d7ff]+")
_MARKS = {"\u2212": "-", "\u2010": "-", "\u2011": "-", "\u066b": ".", "\u066c": ","}
_SAME_MARK = str.maketrans(_MARKS | dict.fromkeys("\u00a0\u2009\u202f\t", " "))
# Between two digits a star multiplies, and an underscore groups them.
_EMPHASIS = re.compile(
    r"</?(?:b|i|u|em|strong|code)>|(?<![\d*])\*++(?![ *])|(?<![ *])\*++(?!\d)|`"
    r"|(?<![^\W_])_++|(?<!_)_++(?![^\W_])"
)
# A dollar sign that stands before no number closes or opens a formula.
_FORMULA_DOLLAR = re.compile(r"\$(?![\d.])")
_SHORT_SCALE = re.compile(
    rf"(?<=\d)(?:[kK]| ?bn)\b|(?P<sum>[{CURRENCIES}]\d[\d,.]{{0,20}})(?P<letter>[mMB])\b"
)
_SCALE_WORDS = {"k": "thousand", "m": "million", "b": "billion"}
_CENTS = re.compile(
    rf"(?:(?<=[{CURRENCIES}])(\d++)|(?<![\d.]){FENCE}?(\d++){FENCE}? (?:dollar|euro|pound)s?)"
    rf",? (?:and )?{FENCE}?(\d\d?){FENCE}? (?:cents?|pence)\b"
)
_SLASH = re.compile(r"(?<=\d,\d{3})/(?=\d)|(?<=\d)/(?=\d{1,3},\d{3})")


def plain_text(text: str) -> str:
    """The text without its markup, with each number in a form that `numbers.reading` knows."""
    if _HAS_LATEX.search(text):
        text = _from_latex(text)
    if not text.isascii():
        text = _SUPERSCRIPTS.sub(lambda found: "^" + unicodedata.normalize("NFKC", found[0]), text)
        text = _WIDE.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text)
    text = _FORMULA_DOLLAR.sub("", _EMPHASIS.sub("", text.translate(_SAME_MARK)))
    return _SHORT_SCALE.sub(_in_full, text)


def join_parts(text: str) -> str:
    """The text with one number for each of "4 dollars and 25 cents", "2,400/8" and "= - 6"."""
    if "cent" in text or "pence" in text:
        text = _CENTS.sub(lambda found: f"{found[1] or found[2]}.{found[3]:0>2}", text)
    text = _SLASH.sub(FRACTION_SLASH, text) if "/" in text else text
    return re.sub(r"(?<=[=\u2248] )- (?=\d)", "-", text) if "- " in text else text


def _in_full(found: re.Match[str]) -> str:
    letter = found["letter"] or found[0].strip()[0]
    return f"{found['sum'] or ''} {_SCALE_WORDS[letter.lower()]}"


def _from_latex(text: str) -> str:
    """An output is prose with formulas in it, so % starts no comment, and $ may be money."""
    from pylatexenc.latexwalker import LatexWalkerError

    converter, grammar = _converter()
    escaped = re.sub(r"(?<!\\)[%$&]", r"\\\g<0>", text)
    try:
        text = converter.latex_to_text(escaped, latex_context=grammar)
    except (LatexWalkerError, RecursionError, LookupError, TypeError, AttributeError, ValueError):
        return ""  # pylatexenc's ways of failing on a formula too broken to mean anything
    text = re.sub(r"[{}]", "", text.replace("}{", " "))
    text = re.sub(rf"(?<=\d){_MIXED}", " ", text).replace(_MIXED, "")
    return re.sub(r"\s+", " ", text)


@cache
def _converter() -> tuple[Any, Any]:
    """pylatexenc's converter and grammar, taught the macros that write a number."""
    from pylatexenc import latex2text, latexwalker, macrospec

    def arguments(node: Any, l2tobj: Any) -> list[str]:
        given = node.nodeargd.argnlist if node.nodeargd else []
        return [l2tobj.nodelist_to_text([each]).strip("{} ") for each in given]

    def fraction(node: Any, l2tobj: Any) -> str:
        top, bottom = (part.removeprefix("$") for part in arguments(node, l2tobj))
        if not all(re.fullmatch(r"-?\d[\d,.{} ]*", part) for part in (top, bottom)):
            return f"({top})/({bottom})"
        sign = "-" if top.startswith("-") != bottom.startswith("-") else ""
        return f"{_MIXED}{sign}{top.lstrip('-')}{FRACTION_SLASH}{bottom.lstrip('-')}"

    def repeating(node: Any, l2tobj: Any) -> str:
        return re.sub(r"\d", rf"\g<0>{OVERLINE}", "".join(arguments(node, l2tobj)))

    macros = dict.fromkeys(_FRACTIONS, ("{{", fraction))
    macros |= dict.fromkeys(("overline", "bar", "dot"), ("{", repeating))
    grammar = latexwalker.get_default_latex_context_db()
    grammar.add_context_category(
        "numbers", [macrospec.MacroSpec(name, it[0]) for name, it in macros.items()], prepend=True
    )
    written = [latex2text.MacroTextSpec(name, it[1]) for name, it in macros.items()]
    written += [latex2text.MacroTextSpec(name, "") for name in ("today", "maketitle", "input")]
    texts = latex2text.get_default_latex_context_db()
    texts.add_context_category("numbers", written, prepend=True)
    converter = latex2text.LatexNodes2Text(
        texts, keep_braced_groups=True, keep_braced_groups_minlen=0, strict_latex_spaces=True
    )
    return converter, grammar
