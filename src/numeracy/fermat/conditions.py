"""What a story requires beyond its equation, so that the equation answers it with new numbers too.

The equation of "how many coaches are needed?" leaves out the rounding, and that of "the cheaper
shop" leaves out the choice. Such a condition becomes a rule for new numbers, or else a doubt.
"""

import re
from collections.abc import Iterator
from fractions import Fraction
from functools import reduce
from itertools import accumulate, combinations

from numeracy.fermat.binding import Binding
from numeracy.fermat.drawing import Rules, rules_of
from numeracy.fermat.restyling import is_money, is_year_or_abbreviated
from numeracy.numbers.equations import Equation, Leaf, evaluate, leaves, steps, substitute

_MOST_TERMS = 8  # each part of a sum is a rule, and there are 2^n
# A superlative, a comparative that picks one thing out, or a condition.
_CHOICE = re.compile(
    r"""\b(?=[a-z])(?:
        (?!(?:inter|for|harv|cont|requ|sugg|inv)est\b) (?-i:[a-z]{3,})est
      | most | least | best(?!\ friend) | worst | max(?:imum)? | minimum
      | (?:the|is|was|are|were)\ (?:
            better | worse | more | less | lesser | fewer
          | (?:cheap|dear|larg|bigg|small|long|short|tall|high|low|great|old|young|fast|slow|quick
              |heavi|light|wid|near|clos|earli|lat)er
        ) (?!(?:\ \w+)?\ than)
      | (?:which|who)ever | unless | otherwise | only\ if | exceed\w* | limit\w* | capped
      | or\ (?:more|less|over|under|above|below|\w+er)
    )\b""",
    re.IGNORECASE | re.VERBOSE,
)
_THRESHOLD = re.compile(
    r"\b(?:over|under|above|below|beyond|within|up to|after|first|than) $",
    re.IGNORECASE,
)
_AVERAGE = re.compile(r"\b(?:averag\w+|mean)\b")
_NAMES = re.compile(r"\b[A-Z]\w*(?: ?, [A-Z]\w*)*(?: ?,)? and [A-Z]")
_RANKS = ("second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth")
_ORDINAL = re.compile(rf"\b(?:the|his|her|its|their) (?:({'|'.join(_RANKS)})\b|([2-9])[nrt][dh])")
_DEFINITE = ("the ", "these ", "those ", "all ")
_COUNTS_WHOLE_THINGS = re.compile(
    r"\b(?:need\w*|requir\w+|must|can|could|enough|full|fill\w*|complete|whole)\b", re.IGNORECASE
)


def narrowed(binding: Binding, question: str) -> Binding:
    """A binding without the numbers that must keep their values, and with the story's doubts.

    A 1 is one of those, since a solution seldom writes every factor of 1 that it uses.
    """
    kept: dict[Leaf, Equation] = {
        name: binding.values[name]
        for mention, name in binding.names.items()
        if binding.values[name] == 1 or is_year_or_abbreviated(question, mention)
    }
    if kept:
        binding = binding._replace(
            formula=substitute(binding.formula, lambda leaf: kept.get(leaf, leaf)),
            values={name: value for name, value in binding.values.items() if name not in kept},
            names={mention: name for mention, name in binding.names.items() if name not in kept},
        )
    return binding._replace(doubts=binding.doubts or [*_doubts(binding, question)])


def _doubts(binding: Binding, question: str) -> Iterator[str]:
    used = leaves(binding.formula)
    others = (m for m in binding.mentions if m not in binding.names and m.kind != "label")
    unused = (m for m in others if not any(value in used for value in m.values))
    if _CHOICE.search(question) or any(
        is_money(question, m) or _THRESHOLD.search(question, 0, m.start) for m in unused
    ):
        yield "the story may have a choice, a threshold or a budget that its equation lacks"
    if _has_dependent_number(binding, question):
        yield "a number may count things that the story lists"
    divisors = (divisor for sign, _, divisor in steps(binding.formula) if sign == "/")
    if " fit" in question and any(isinstance(d, tuple) and d[0] == "*" for d in divisors):
        yield "one shape fits into another only if each of its sides does"
    if any(len(terms) > _MOST_TERMS for terms in _mixed_sums(binding.formula)):
        yield f"a sum of gains and losses has more than {_MOST_TERMS} terms"


def _has_dependent_number(binding: Binding, question: str) -> bool:
    """Whether the rest of the story may fix a number, as "Al, Bo and Cy" fixes "the 3 friends"."""
    text, parts = question.lower(), list(steps(binding.formula))
    if any(sign in "+-" for sign, *_ in parts) and _AVERAGE.search(text):
        factors = [side for sign, *sides in parts if sign in "*/" for side in sides]
        if any(name in factors for name in binding.values):  # how many were averaged
            return True
    counts = {len(re.findall(r"\b[A-Z]", names)) for names in _NAMES.findall(question)}
    for word, digit in _ORDINAL.findall(text):
        rank = int(digit or _RANKS.index(word) + 2)
        counts |= {rank - 1, rank}
    return any(
        (counts and mention.values[0] in counts)
        or (text.endswith(_DEFINITE, 0, mention.start) and mention.values[0] < 10)
        for mention in binding.names
    )


def story_rules(binding: Binding, question: str, in_integers: bool) -> Rules:
    """The rules for new numbers, which are `in_integers` or else have decimals.

    What is whole in the story stays whole, a part stays below its whole, and every stage that is
    positive stays so.
    """
    formula, values = binding.formula, binding.values
    rules, parts = rules_of(formula, values), list(steps(formula))
    margins: list[Equation] = [("-", b, a) for sign, a, b in parts if sign == "/"]
    positive = [each for each in (*_stages(formula), *margins) if evaluate(each, values) > 0]
    whole = [
        step
        for step in parts
        if _may_count(step, question, in_integers) and evaluate(step, values).denominator == 1
    ]
    return rules._replace(positive=(*positive, *rules.positive), whole=tuple(whole))


def _may_count(step: tuple[str, Equation, Equation], question: str, in_integers: bool) -> bool:
    """Whether a step may give a part of a whole thing. Among decimals, a half may do so."""
    if in_integers:
        decimals = (leaf for leaf in leaves(step) if not isinstance(leaf, str) and leaf % 1)
        return any(sign == "/" for sign, *_ in steps(step)) or any(decimals)
    by_constant = not any(isinstance(leaf, str) for leaf in leaves(step[2]))
    return step[0] == "/" and (not by_constant or bool(_COUNTS_WHOLE_THINGS.search(question)))


def breaks_story(binding: Binding, question: str, equation: Equation) -> bool:
    """Whether an equation with new numbers gives part of a thing that the question wants whole, or
    a total below zero on the way, with the numbers taken in the story's order."""
    numbers = (evaluate(leaf, {}) for leaf in leaves(equation))
    values = dict[Equation, Fraction](zip(leaves(binding.formula), numbers, strict=True))
    before, after = evaluate(binding.formula, binding.values), evaluate(equation, {})
    is_quotient = any(sign == "/" for sign, *_ in steps(equation))
    if is_quotient and before % 1 == 0 != after % 1 and _COUNTS_WHOLE_THINGS.search(question):
        return True
    order: list[Equation] = [binding.names[m] for m in binding.mentions if m in binding.names]
    for terms in _mixed_sums(binding.formula):
        if all(term in order for _, term in terms):
            told = sorted(terms, key=lambda term: order.index(term[1]))
            changes = [values[name] if sign == "+" else -values[name] for sign, name in told]
            if changes[0] > 0 > min(accumulate(changes)):
                return True
    return False


def _stages(formula: Equation) -> Iterator[Equation]:
    """Every stage that a story could pass through, in whatever order its gains and losses come."""
    for terms in _mixed_sums(formula):
        for size in range(2, len(terms) if len(terms) <= _MOST_TERMS else 0):
            for (sign, first), *rest in combinations(sorted(terms, key=lambda t: t[0]), size):
                if sign == "+" and rest[-1][0] == "-":
                    yield reduce(lambda total, term: (term[0], total, term[1]), rest, first)


def _mixed_sums(tree: Equation) -> Iterator[list[tuple[str, Equation]]]:
    """The signed terms of each sum that subtracts."""
    if isinstance(tree, tuple):
        terms = _terms(tree, "+")
        if any(sign == "-" for sign, _ in terms):
            yield terms
        for branch in [term for _, term in terms] if terms[1:] else tree[1:]:
            yield from _mixed_sums(branch)


def _terms(tree: Equation, sign: str) -> list[tuple[str, Equation]]:
    if isinstance(tree, tuple) and len(tree) == 3 and tree[0] in "+-":
        return [*_terms(tree[1], sign), *_terms(tree[2], "+" if tree[0] == sign else "-")]
    return [(sign, tree)]
