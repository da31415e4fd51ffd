"""Training and development examples, made by filling templates. docs/training.md has the mixes."""

import math
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from fractions import Fraction
from functools import lru_cache
from itertools import cycle, islice
from random import Random
from typing import Literal, NamedTuple

from numeracy.data.templates import PLACE, Template
from numeracy.data.views import operation_of
from numeracy.errors import NumeracyError
from numeracy.fermat.drawing import Range, Rules, decimals, draw, is_possible, open_rules
from numeracy.fermat.sets import spread
from numeracy.numbers.equations import Equation, Leaf, evaluate, leaves, show, steps, substitute
from numeracy.numbers.writing import plain

Part = Literal["train", "dev", "test"]
# What sets a held-out example apart from every training example.
Unseen = Literal["combinations", "numbers", "templates"]

_TALK = {
    "1 to 999": Range(1, (999,)),
    "1,000 to 999,999": Range(1000, (999_999,)),
    "1dp": decimals(1),
    "2dp": decimals(2),
}
_LONGEST_ANSWER = 15
_SUMS = (
    ("1 or 2 digits", Range(1, (9, 99, 99))),
    ("1 or 2 digits", Range(1, (9, 99, 99))),
    ("3 digits", Range(100, (999,))),
    ("4 digits", Range(1000, (9999,))),
    ("1dp", Range(1, (999,), 1)),
    ("2dp", Range(1, (999,), 2)),
)
_TABLE = 12
_PRODUCTS = ("products and quotients", Range(2, (_TABLE, 99)))
SMALL_SIZES = list(dict([*_SUMS, _PRODUCTS]))
_LARGEST_PRODUCT = 200
_TRIES = 20_000
_FOLDS = 8
_STORIES_AMONG_SUMS = 1 / 8


class _Writing(NamedTuple):
    """A way to show drawn numbers: each times `scale`, with at least `places` decimals, and with
    or without the zero before a point."""

    name: str = ""
    scale: Fraction = Fraction(1)
    places: int = 0
    has_zero: bool = True

    def of(self, value: Fraction, places: int) -> str:
        text = plain(value, max(places, self.places))
        return text if self.has_zero else text.removeprefix("0")


_WRITINGS = (
    _Writing("as 5.0", places=1),
    _Writing("as 5.00", places=2),
    _Writing("as 0.5", Fraction(1, 10), 1),
    _Writing("as .5", Fraction(1, 10), 1, has_zero=False),
    _Writing("as 0.05", Fraction(1, 100), 2),
    _Writing("as .05", Fraction(1, 100), 2, has_zero=False),
    _Writing("as 5000", Fraction(1000)),
)
_LONG_SUMS = ("5 or 6 digits", Range(10_000, (99_999, 999_999)))


class Example(NamedTuple):
    """A question and its answer, to train or test on.

    From a template, it has its operands' range as `size`, and each place's `written` text.
    """

    question: str
    answer: str
    size: str = "all"
    line: int = 0
    operation: str = ""
    operands: tuple[Fraction, ...] = ()
    written: tuple[tuple[str, str], ...] = ()


class _Slot(NamedTuple):
    template: Template
    size: str
    numbers: Range
    rules: Rules
    accepts: Callable[[Sequence[Fraction], Fraction], bool]
    writing: _Writing = _Writing()


def _rules(template: Template, quotient_places: int) -> Rules:
    """The rules for drawing a template's numbers.

    A place that the formula does not use is drawn too, as a distractor.
    """
    rules = open_rules(template.formula, quotient_places)
    names = dict.fromkeys([*rules.names, *PLACE.findall(template.text)])
    return rules._replace(names=tuple(names))


def _talk_slots(template: Template) -> list[_Slot]:
    """The ranges that a template is filled from, in the talk's mix of numbers.

    The talk asks only for a positive answer of at most 15 characters.
    """
    rules = _rules(template, _LONGEST_ANSWER - 2)._replace(positive=())
    return [
        _Slot(template, size, numbers, rules, lambda _, a: len(plain(a)) <= _LONGEST_ANSWER)
        for size, numbers in _TALK.items()
    ]


def _small_slots(template: Template) -> list[_Slot]:
    """The ranges that a template is filled from, in the small mix of numbers.

    What the miniature can learn: long sums, and short products with whole answers.
    """
    rules = _rules(template, 0)
    if all(step[0] in "+-" for step in steps(template.formula)):
        return [_Slot(template, *kind, rules, lambda *_: True) for kind in _SUMS * 2]

    def is_small(operands: Sequence[Fraction], answer: Fraction) -> bool:
        return min(operands) <= _TABLE and answer.denominator == 1 and answer <= _LARGEST_PRODUCT

    return [_Slot(template, *_PRODUCTS, rules, is_small)] * len(_SUMS)


def _broad_slots(template: Template) -> list[_Slot]:
    """The ranges that a template is filled from, in the broad mix of numbers.

    The small mix, with sums of up to six digits, and with short numbers in other ways of writing.
    """
    own = _small_slots(template)
    short = own[0]
    if short.size == _PRODUCTS[0]:
        own = [short] * len(_WRITINGS)
    else:
        own[-1] = short._replace(size=_LONG_SUMS[0], numbers=_LONG_SUMS[1])
        own[-2] = own[-1]
    writings = [w for w in _WRITINGS if w.scale == 1 or _is_homogeneous(template.formula)]
    return own + [short._replace(size=f"{short.size}, {w.name}", writing=w) for w in writings]


def _is_homogeneous(formula: Equation) -> bool:
    """Whether scaling all its operands only scales its value. It does for a*b, but not a*b-c."""

    def degree(tree: Equation) -> float:
        if not isinstance(tree, tuple):
            return int(isinstance(tree, str))
        first, last = degree(tree[1]), degree(tree[-1])
        if tree[0] in ("*", "/"):
            return first + last if tree[0] == "*" else first - last
        return first if first == last and tree[0] in ("+", "-") else math.nan

    return not math.isnan(degree(formula))


MIXES = {"talk": _talk_slots, "small": _small_slots, "broad": _broad_slots}


def split_templates(templates: list[Template], seed: int) -> dict[Part, list[Template]]:
    """Splits templates into training, development and test parts.

    An eighth for development, always the same, and an eighth for testing, which the seed picks.

    Nothing is held out of fewer than 16.
    """
    if len(templates) < 2 * _FOLDS:
        return {"train": templates, "dev": [], "test": []}
    by_line = {template.line: template for template in templates}
    order = [by_line[n] for n in spread({t.line: operation_of(t.formula) for t in templates})]
    dev, test = order[::_FOLDS], order[1 + seed % (_FOLDS - 1) :: _FOLDS]
    return {"train": [t for t in templates if t not in dev + test], "dev": dev, "test": test}


def make_examples(
    templates: list[Template],
    mix: str,
    count: int,
    seed: int | str,
    part: Part = "train",
    unseen: Unseen = "combinations",
) -> list[Example]:
    """Makes examples by filling templates with numbers.

    The templates are cycled evenly, each through its ranges.

    A hash gives a tenth of all operand combinations to `dev` or `test`. The small mix does the same
    with a twentieth of the numbers, 1 to 12 aside: training has them as neither operand nor answer.
    The broad mix hashes significant digits, so that 0.3 and 0.7 are held out along with 3 and 7.
    """
    make = _make if part == "train" else _make_once
    return list(make(tuple(templates), mix, count, seed, part, unseen))


def as_bare_sums(examples: list[Example], templates: list[Template], seed: int) -> list[Example]:
    """These examples, most of them with only the sum as their question: 407+12.

    A sum teaches the same arithmetic in a third of the tokens. A few stories stay, so that the
    model does not learn to depend on where a bare sum's digits are.
    """
    formulas, random = {t.line: t.formula for t in templates}, Random(f"{seed} bare")

    def bare(example: Example) -> Example:
        written: dict[Leaf, str] = dict(example.written)
        filled = substitute(formulas[example.line], lambda leaf: written.get(leaf, leaf))
        return example._replace(question=show(filled))

    return [e if random.random() < _STORIES_AMONG_SUMS else bare(e) for e in examples]


def _make(
    templates: tuple[Template, ...],
    mix: str,
    count: int,
    seed: int | str,
    part: Part,
    unseen: Unseen,
) -> list[Example]:
    random = Random(f"{seed} {part} {unseen}")

    def fits(operands: list[Fraction], answer: Fraction) -> bool:
        held = {_number_part(n) for n in operands} - {"train"} if mix == "small" else set()
        if unseen == "numbers":
            return held == {part}
        if held or (mix == "small" and _number_part(answer) != "train"):
            return False
        texts = (
            plain(n).replace(".", "").strip("0") if mix == "broad" else plain(n) for n in operands
        )
        return _part(" ".join(sorted(texts)), 20) == part

    slots = _interleaved([_possible(MIXES[mix](template)) for template in templates])
    return [_fill(slot, fits, random) for slot in islice(cycle(slots), count)]


# Held-out examples are slow to find, and every arm of an experiment asks for the same ones.
_make_once = lru_cache(maxsize=32)(_make)


def _possible(slots: list[_Slot]) -> list[_Slot]:
    """The ranges in which a template can keep its rules.

    a-b*c is never positive in large numbers, so its other ranges take their turns.
    """
    if possible := [slot for slot in slots if is_possible(slot.rules, slot.numbers)]:
        return list(islice(cycle(possible), len(slots)))
    line, _, formula = slots[0].template
    raise NumeracyError(f"The template on line {line}, {show(formula)}, is never positive.")


def _interleaved(slots: list[list[_Slot]]) -> Iterator[_Slot]:
    """The order in which templates and their ranges take turns.

    Each template starts at another of its ranges, so that a short run has them all.
    """
    for turn in range(max(map(len, slots))):
        yield from (own[(turn + i) % len(own)] for i, own in enumerate(slots) if turn < len(own))


def _fill(slot: _Slot, fits: Callable[[list[Fraction], Fraction], bool], random: Random) -> Example:
    template, numbers = slot.template, slot.numbers
    for _ in range(_TRIES):
        if (values := draw(slot.rules, numbers, random)) is not None:
            operands, answer = list(values.values()), evaluate(template.formula, values)
            if slot.accepts(operands, answer) and fits(operands, answer):
                break
    else:
        raise NumeracyError(
            f"The template on line {template.line}, {show(template.formula)}, has no fitting "
            f"answer among the numbers {slot.size!r}. Remove it."
        )
    if slot.writing.scale != 1:
        values = {name: slot.writing.scale * value for name, value in values.items()}
        answer = evaluate(template.formula, values)
    written = {name: slot.writing.of(value, numbers.places) for name, value in values.items()}
    return Example(
        PLACE.sub(lambda place: written[place[0]], template.text),
        plain(answer),
        slot.size,
        template.line,
        _operation(template.formula),
        tuple(values[n] if isinstance(n, str) else n for n in leaves(template.formula)),
        tuple(written.items()),
    )


_operation = lru_cache(maxsize=4096)(operation_of)


@lru_cache(maxsize=65536)
def _number_part(number: Fraction) -> Part:
    in_table = number.denominator == 1 and number <= _TABLE
    return "train" if in_table else _part(plain(number), 40)


def _part(key: str, buckets: int) -> Part:
    parts: dict[int, Part] = {0: "dev", 1: "test"}
    return parts.get(zlib.crc32(key.encode()) % buckets, "train")


# An item is in the first class that fits. Unseen is our addition to the talk's four.
DEPENDENCIES = {
    "Exact": "one training example has all its numbers and its operation",
    "All Numbers": "each of its numbers occurs in training",
    "Number & Operation": "a training example shares a number and the operation",
    "One Number": "one of its numbers occurs in training",
    "Unseen": "none does",
}


class TrainingIndex:
    """Tells how much of a test item was seen in training. Operands are compared by value."""

    def __init__(self, examples: Iterable[Example]) -> None:
        self._whole: set[tuple[str, tuple[str, ...]]] = set()
        self._pairs: set[tuple[str, str]] = set()
        for example in examples:
            keys = _keys(example.operands)
            self._whole.add((example.operation, keys))
            self._pairs.update((example.operation, key) for key in keys)
        self._numbers = {key for _, key in self._pairs}

    def classify(self, operation: str, operands: Sequence[Fraction]) -> str:
        keys = _keys(operands)
        fits = (
            (operation, keys) in self._whole,
            self._numbers.issuperset(keys),
            any((operation, key) in self._pairs for key in keys),
            not self._numbers.isdisjoint(keys),
            True,
        )
        return list(DEPENDENCIES)[fits.index(True)]


def _keys(operands: Sequence[Fraction]) -> tuple[str, ...]:
    return tuple(sorted(map(str, operands)))  # a Fraction is slow to hash and to compare
