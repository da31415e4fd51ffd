"""Finding which number of an output is its answer. docs/scoring.md gives the rules.

An output's *reply* is what is left of it without its thinking, and without any next question that
the model invents. `find_answer` chooses a passage of the reply: by a *marker*, which labels an
answer as `\\boxed{}` does, or as the last sentence with a number. `_read` picks its number.
"""

import re
from fractions import Fraction
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from numeracy.numbers.reading import (
    CURRENCIES,
    Located,
    Number,
    check_length,
    locate_numbers,
    question_values,
)
from numeracy.numbers.words import FENCE, spell_in_digits
from numeracy.scoring.markup import join_parts, plain_text

# The values that the question shows. There are none if it is not known.
Given = frozenset[Fraction]

_LINES = re.IGNORECASE | re.MULTILINE | re.VERBOSE
# Colours and cursor moves, in an output that was copied from a terminal. They hold digits.
_TERMINAL_CODE = re.compile(r"\x1b\[[\d;?]*[A-Za-z]")
_THINKING = re.compile(
    r"""
      [<\[\u25c1] \|? (?: (?P<end>/|end_(?:of_)?) | start_ | begin_of_ )? (?:\w{1,8}:)?
      (?:think|thinking|thought|reasoning|scratchpad) \|? [>\]\u25b7]
    | (?:<\|start\|>assistant)? <\|channel\|?> (?:analysis|commentary|thought)
    # A server may strip a channel's special tokens. Ollama and Granite use words.
    | \A (?-i: analysis(?=[^\sa-z:,.]) | Thinking\.\.\.\n | Here\ is\ my\ thought\ process: )
    | (?P<reply> (?:<\|start\|>assistant)? <\|channel\|>final (?:.{0,30}?<\|message\|>)?
               | <channel\|> | assistantfinal | \.\.\.done\ thinking\. | Here\ is\ my\ response: )
    """,
    re.IGNORECASE | re.VERBOSE,
)
_END_OF_TURN = re.compile(
    r"<\|(?:im_end|eot_id|end|endoftext|end_of_text|return|user)\|>|<\|im_start\|>user"
    r"|<end_of_turn>|</s>"
)
_NEXT_QUESTION = re.compile(
    rf"""
    (?:^|(?<=[\d.!]\ )) [ *#>\[]{{0,8}}
    (?> (?:Next\ |New\ |Another\ )? (?:[Qq]uestion|QUESTION|Problem|Exercise|Q|User|Human)
        \ ?\#?\d{{0,3}} [*\]]{{0,2}} (?::|[ *]{{0,3}}$)
      | Q\d{{0,3}}\.\ (?=[A-Z])
    ) (?! (?<!uestion:)(?<!Q:) [ *{CURRENCIES}]{{1,4}} \d [^?\n]{{0,40}} $ )  # an entry of a list
    """,
    re.MULTILINE | re.VERBOSE,
)
_ASKS = re.compile(r"\?|\b(?:How|What|Find|Calculate|Compute|Solve)\b")
_ASKS_FOR_A_NUMBER = re.compile(r"\bhow (?:many|much|long|far|old)\b[^.?!]{0,200}\?", re.IGNORECASE)

_IS = r"[*_]{0,2} (?:\ to\ (?:the|this|your)\ (?:question|problem))? \ "
_COLON = r"[*_}]{0,2} \ ? [:=\uff1a]"
_HARD = re.compile(
    rf"""
      (?P<box> \\(?:boxed|fbox) \s{{0,3}} \{{ )
    | (?P<tag> < (?:final[_\ ]?)? answer > )
    | (?P<json> (?P<quote>["']) (?:final[_\ ]?)? answer (?P=quote) \s{{0,3}} : )
    | (?P<hashes> (?<!\#) \#{{4}} (?!\#) )
    | (?P<phrase> \b final\ answer {_IS} (?:is|will\ be|should\ be) \b )
    | (?P<final> \b final\ answer {_COLON} | ^[^\w\n]{{0,8}} final\ answer [ *]{{0,3}} $ )
    """,
    _LINES,
)
_SOFT = re.compile(
    rf"""
      (?P<tag> < (?:final[_\ ]?)? result > )
    | (?P<phrase> \b answer {_IS} (?:is|will\ be|should\ be) \b )
    | (?P<label> ^[^\w\n]{{0,8}} (?:__|text\w{{0,2}}\{{)? (?:(?:the|my)\ )? (?:correct\ )?
                 answer (?:{_COLON}|[ *]{{0,3}}$) )
    """,
    _LINES,
)
_TENTATIVE = re.compile(rf"(?P<phrase> \b answer {_IS} would\ be \b )", _LINES)
_CHECK = r"""[ *_#>(-]{0,8} (?:(?:to|let's|let\ me|we\ can|quick|double|please)[ -]){0,2}
             (?:check(?:ing)?|verif(?:y|ying|ication)|note) \b (?:[:*]*+\s++)?"""
_CONCLUDES = r"(?:so|therefore|thus|hence|(?:in\ )?total|(?:the\ )?answer) \b"
# A check or a note: the paragraph that it opens, as far as any conclusion, or else its sentence.
_AFTERTHOUGHT = re.compile(
    rf"""(?<=\n\n) {_CHECK} (?s:.*?) (?= \n\n | (?:\n|\.\ ) \W{{0,4}} {_CONCLUDES} | \Z )
       | (?:(?<=\n)|(?<=[.!]\ )) {_CHECK} .*? (?=\.\ |$)""",
    _LINES,
)
_EXPLANATION = re.compile(r"\b(?:explanation|reasoning|proof)\b[*_]{0,2}:", re.IGNORECASE)
_WORKS_ON = re.compile(
    rf"= | \b (?:(?:then|now|next|after|finally|since|equals|leaves|left)\b|{_CONCLUDES})", _LINES
)
# Each match of a pattern holds one of its words, which are much quicker to look for.
_WORDS = {
    _THINKING: ("think", "thought", "reason", "scratch", "analysis", "channel", "final", "my re"),
    _NEXT_QUESTION: ("q", "problem", "exercise", "user", "human"),
    _HARD: ("answer", "boxed", "fbox", "####"),
    _SOFT: ("answer", "result>"),
    _TENTATIVE: ("would be",),
    _AFTERTHOUGHT: ("check", "verif", "note"),
}

_JSON_VALUE = re.compile(
    r'\s*(?:"(?P<text>[^"]*)(?P<closed>")?|(?P<bare>(?:[^,}\n]|,(?=\d))*)(?P<ended>[,}\n])?)'
)
_CLOSING_TAG = re.compile(r"</(?:final[_ ]?)?(?:answer|result)>", re.IGNORECASE)
_OR_ANOTHER_BOX = re.compile(r"\}[ $\\),]{0,5}(?:text\{ ?)?or[ $\\(}]{0,5}\\boxed\{")
_SENTENCE_END = re.compile(
    r"\n|(?<=[.!?])(?<!\bRs\.)(?<!\bapprox\.) (?=[^\d\sa-z(]|\d+ [a-z])|\u3002"
)
_BLANK = re.compile(r"(?:[\s:]|\$(?!\d)|[*_]++(?![\w$\\-])|\\[\[(]|[A-Z][^\d\n]{0,200}: *\n)*")
_LIST_ITEM = re.compile(r"\d\d?[.):] +[*_]*[A-Za-z][^\n]*\n\s*\S")
# After a number, what shows that the model went on, so that no digit or scale word was cut off.
_WENT_ON = re.compile(r"[\n!?;)}\]]|[.,]\s|[A-Za-z]\W")

_VALUE = rf"[-{CURRENCIES}{FENCE}]{{0,3}}\d(?:[.,/]?\d)*"
_DENIED = re.compile(
    rf"(?i:\bnot|n['\u2019]t|\binstead of|\brather than) (?:the )?{_VALUE}(?: n?or {_VALUE})*"
)
_BRACKET = re.compile(
    rf"(?<=[\w%.{FENCE}] )(?<!\bx )(?<!\b(?:is|of) )(?:\((?:[^()]|\([^()]*\))*+\)|\[[^][]*+\])"
)
_BOLD = re.compile(
    r"(?:\*\*|__|<b>|<strong>|\\(?:text|math)bf\{)(\S.{0,200}?)(?:\*\*|__|</b>|</strong>|\}(?!\d))(:?)"
)
_LEAD_IN = re.compile(
    r"""(?: [\s:=\u2248~"'(\[] | [a-z](?=\ ?=)
          | \b(?:about|approximately|approx\.|around|roughly|exactly|just|only|therefore|thus
                |actually|the\ answer\ is|equal\ to|USD|EUR|GBP|Rs\.?),?
        )*""",
    _LINES,
)
# After a number, what makes it part of a formula: an operator, or an equals sign in its clause.
_CALCULATES = re.compile(
    rf"""(?:\ ?[a-z]+)?\)?\ ?
         (?: (?:[-+*/x\u00d7\u00f7\u00b7=]|(?:plus|minus|times|divided\ by)\ )
             \ ?[({CURRENCIES}{FENCE}]*\.?\d
           | (?<![a-z])\^\d | \u03c0 | \u221a )
       | (?:(?! [;:] | ,\ and\b | \b(?:as|because|since|which|when|where|if)\b ) [^=]){{0,200}} =
    """,
    re.VERBOSE,
)
_OR = re.compile(rf"(?P<unit>%|(?: [a-z]+)?)(?: or|,? or (?:maybe|perhaps|possibly)) (?={_VALUE})")
_IS_RESULT = re.compile(r"(?:[=\u2248]|\bequals) ?$")
_IN_A_WORD = re.compile(r"(?:(?<![a-z\d])[a-z]+|(?-i:\b[A-Z]{2,})-|[a-z]_)$", re.IGNORECASE)
_NO_WORD = re.compile(r"(?:x|usd|eur|gbp|inr|rs|rm|is|are|of)$", re.IGNORECASE)
_NUMBERS_SOMETHING = re.compile(r"\b(?:step|option|method|question|problem) #?$", re.IGNORECASE)
_ORDINAL = re.compile(r"(?:st|nd|rd|th|D)\b")
_STATES_A_VALUE = re.compile(
    r"(?:=|\b(?:is|are|was|be|has|have|had|leaves|equals|needs?|gets?|with|only|just|exactly)) $"
)
_BEFORE_A_PRONOUN = re.compile(r"\b(?:an?|the) (?:(?:very|\w+ly) )?\w+ $", re.IGNORECASE)
_IDIOM_AFTER = re.compile(r" (?:of|way|more|thing|last|percent sure)\b")
_IDIOM_BEFORE = re.compile(r"\b(?:the|these|those|thanks) $", re.IGNORECASE)
_CONTEXT = 24


class Answer(NamedTuple):
    """The number that an output gives as its answer, or None if it gives something else.

    `is_finished` if it is marked and the model wrote on past it, so that it is whole even in an
    output that was cut off.
    """

    number: Number | None
    is_finished: bool = False


@lru_cache(maxsize=64)  # each output is read for its verdict, and then for its kind
def find_answer(output: str, question: str | None = None) -> Answer:
    """The answer of the last marker of the highest rank, or else of the last sentence."""
    check_length(output)
    output = _OR_ANOTHER_BOX.sub(" or ", _TERMINAL_CODE.sub("", output))
    given = _given(question or "")
    reply = _without_next_question(without_thinking(output), given)
    body = _AFTERTHOUGHT.sub("\n", reply) if _matches(_AFTERTHOUGHT, reply) else reply
    for rank, text in ((_HARD, reply), (_SOFT, body), (_TENTATIVE, body)):
        end = len(text)
        for marker in reversed(_matches(rank, text)):
            # Each reads no further than the next, which keeps the time linear.
            if answer := _marked(marker, text[marker.end() : end], given):
                went_on = end < len(text) or not output.endswith(reply)
                return answer._replace(is_finished=answer.is_finished or went_on)
            end = marker.start()
    return _last_sentence(body, given) or _last_sentence(reply, given) or Answer(None)


def without_thinking(output: str) -> str:
    """The output without its <think> blocks and their like. A block may never be closed, and a
    chat template may have opened it in the prompt."""
    kept, start, is_thinking = list[str](), 0, False
    for tag in _matches(_THINKING, output):
        closes = tag["end"] or tag["reply"]
        if not is_thinking and closes:
            kept.clear()
        elif not is_thinking:
            kept.append(output[start : tag.start()])
        start, is_thinking = tag.end(), not closes
    return "".join(kept) + ("" if is_thinking else output[start:])


@lru_cache(maxsize=32768)
def _given(question: str) -> Given:
    check_length(question)
    return frozenset(question_values(plain_text(question)))


def _matches(pattern: re.Pattern[str], text: str) -> list[re.Match[str]]:
    may_match = any(map(text.lower().__contains__, _WORDS[pattern]))
    return list(pattern.finditer(text)) if may_match else []


@lru_cache(maxsize=64)  # the slow part, and a sentence without an answer is read again
def _readable(text: str) -> str:
    return join_parts(spell_in_digits(plain_text(text)))


def _without_next_question(text: str, given: Given) -> str:
    """The text up to any next question that the model invents. A question that comes before any
    number, or only restates the real one, is not a next one. Nor is a label that leads to the
    first hard marker without asking anything."""
    text = _END_OF_TURN.split(text, maxsplit=1)[0]
    starts = [label.start() for label in _matches(_NEXT_QUESTION, text)]
    marker = _HARD.search(text) if starts else None
    if marker and not _ASKS.search(text, starts[0], marker.start()):
        starts = [start for start in starts if start > marker.start()]
    last_line = text.rfind("\n", 0, len(text.rstrip()))
    if last_line > 0 and text.rstrip()[-1] == "?" and _ASKS_FOR_A_NUMBER.search(text, last_line):
        starts = sorted({*starts, last_line + 1})
    before: set[Fraction] = set()
    for earlier, start, end in zip([0, *starts], starts, [*starts[1:], len(text)], strict=False):
        before |= _values(text[earlier:start])
        asked, _, rest = text[start:end].partition("?")
        if before and not (rest.strip() and before | _values(asked) <= given):
            return text[:start]
    return text


def _values(text: str) -> set[Fraction]:
    return {it.number.value for line in text.splitlines() for it in _numbers(_readable(line))[0]}


def _marked(marker: re.Match[str], rest: str, given: Given) -> Answer | None:
    """The answer in the `rest` of the reply after a marker. None if it turns out to mark none."""
    kind = marker.lastgroup or ""
    if kind in ("box", "tag", "json"):
        content, is_closed = _enclosed(kind, rest)
        if not content.strip(" \n{}.") or content.strip() == "answer":  # from the instructions
            return None
        if kind == "box" or "\n" not in content.strip():
            answer = _read(content.strip(), given, kind)
        else:
            answer = _last_sentence(content, given)
        return Answer(answer.number if answer else None, is_closed)

    start = _BLANK.match(rest).end()  # type: ignore[union-attr]
    is_below, rest = "\n" in rest[:start], rest[start:]
    if _LIST_ITEM.match(rest) and (kind == "hashes" or is_below):
        return None
    rest = rest.removeprefix("- ") if is_below else rest
    sentence, *after = _SENTENCE_END.split(rest, maxsplit=1)
    # "Answer:", or a marker in running text, may head the whole working, and "####" any section.
    may_head = after and (kind == "label" or marker[0][0].islower())
    works_on = may_head and _WORKS_ON.search(_EXPLANATION.split(after[0])[0])
    heading = bool(works_on) or (kind == "hashes" and not sentence[:1].isdigit())
    answer = _read(sentence, given, kind, heading)
    return answer and answer._replace(is_finished=answer.is_finished or bool(after))


def _enclosed(kind: str, rest: str) -> tuple[str, bool]:
    """What a box, a tag or a JSON value holds, and whether it was closed."""
    if kind == "tag":
        content, *after = _CLOSING_TAG.split(rest, maxsplit=1)
        return content, bool(after)
    if kind == "json" and (value := _JSON_VALUE.match(rest)):
        content = (value["text"] or value["bare"] or "").replace("\\\\", "\\")
        return content, bool(value["closed"] or (value["ended"] and rest[value.end() - 1 :] != ","))
    depth = 1
    for brace in re.finditer(r"[{}]", rest):
        depth += 1 if brace[0] == "{" else -1
        if not depth:
            return rest[: brace.start()], True
    return rest, False


def _last_sentence(text: str, given: Given) -> Answer | None:
    """The answer of the last statement that has one, or else the last unlikely number."""
    fallback = list[Located]()
    for sentence in reversed(_SENTENCE_END.split(text)):
        if not sentence.rstrip().endswith("?") and (answer := _read(sentence, given)):
            return answer
        if not fallback:
            likely, unlikely = _numbers(_without_asides(_readable(sentence)))
            fallback = (likely or unlikely)[-1:]
    return Answer(fallback[0].number) if fallback else None


def _read(passage: str, given: Given, marker: str = "", heading: bool = False) -> Answer | None:
    """The answer of a sentence, or of what a `marker` of this kind labels: the one number in bold,
    or else the one that directly follows the marker, or else the last that is new. What may be a
    `heading` has an answer only of the second kind."""
    text = _without_asides(_readable(passage))
    if marker:  # here "- 14" is negative and "3 / 8" a fraction
        text = re.sub(r"^( *-?\d+) ?/ ?(?=\d)", r"\1/", re.sub(r"^ *- +", "-", text))
    numbers, _ = _numbers(text)
    first = _opening_number(text) if marker else None
    if first and marker in ("label", "final") and first.number.value in given and numbers[1:]:
        first = None  # it is only the subject of the sentence
    if not first and (heading or (marker and _is_unworked(text, numbers))):
        return None
    chosen = _in_bold(passage, text, numbers) or first or _last_new(text, numbers, given)
    if chosen is None:
        return None
    is_finished = chosen == first and bool(_WENT_ON.search(text, chosen.end))
    is_hedged = any(chosen in pair and _is_hedge(text, *pair) for pair in pairwise(numbers))
    return Answer(None if is_hedged else chosen.number, is_finished)


def _without_asides(text: str) -> str:
    """A sentence without the numbers that it denies, and the brackets that follow a number."""
    text = _DENIED.sub("not", text)
    digit = re.search(r"\d", text)
    return text[: digit.start()] + _BRACKET.sub("", text[digit.start() :]) if digit else text


def _opening_number(text: str) -> Located | None:
    first = next(locate_numbers(text), None)
    if (
        not first
        or not _LEAD_IN.fullmatch(text, 0, first.start)
        or _CALCULATES.match(text, first.end)
    ):
        return None
    return None if FENCE in text[: first.end] and _IDIOM_AFTER.match(text, first.end) else first


def _is_unworked(text: str, numbers: list[Located]) -> bool:
    if re.search(r"[=\u2248]|\b(?:equals|is|or)\b", text):
        return False
    return "\u221a" in text or any(_CALCULATES.match(text, each.end) for each in numbers)


def _in_bold(passage: str, text: str, numbers: list[Located]) -> Located | None:
    """The one number in bold, if it is in no heading and no formula. It is known by its digits,
    since its sign or scale may lie outside."""
    spans = [it for it, colon in _BOLD.findall(passage) if not colon and not it.endswith(":")]
    bold = re.findall(r"\d(?:[.,/]?\d)*", _readable(" ; ".join(spans))) if spans else []
    for each in reversed(numbers if len(bold) == 1 else []):
        if re.findall(r"\d(?:[.,/]?\d)*", text[each.start : each.end]) == bold:
            return None if _CALCULATES.match(text, each.end) else each
    return None


def _last_new(text: str, numbers: list[Located], given: Given) -> Located | None:
    """The last number that is a result or is not the question's, or else the last."""
    for each in reversed(numbers):
        is_result = _IS_RESULT.search(text, max(each.start - _CONTEXT, 0), each.start)
        if is_result or each.number.value not in given:
            return each
    return numbers[-1] if numbers else None


def _is_hedge(text: str, one: Located, other: Located) -> bool:
    """Whether two numbers are rival answers, and not one answer in two forms or two units."""
    joint = _OR.match(text, one.end)
    if not joint or joint.end() != other.start or not text.startswith(joint["unit"], other.end):
        return False
    if re.search(r"\S ?[-+*/\u00d7\u00f7] ?$", text[: one.start][-4:]):
        return False  # as in "30 + 160 or 190"
    a, b = one.number.value, other.number.value
    places = max(one.number.places, other.number.places)
    return b not in (a, 100 * a) and (places < 2 or abs(a - b) * 10**places >= 1)


def _numbers(text: str) -> tuple[list[Located], list[Located]]:
    """The numbers that may be an answer, and those that are one only if the reply has no other,
    such as "3rd" or the "one" of an idiom. The digits of MP3 and "a hard one" are neither."""
    likely, unlikely = list[Located](), list[Located]()
    for found in locate_numbers(text):
        before, written = text[max(found.start - _CONTEXT, 0) : found.start], text[found.start]
        word = _IN_A_WORD.search(before) if written.isdigit() and before[-1:] != " " else None
        if word and not _NO_WORD.fullmatch(word[0]):
            continue
        is_unlikely: object = _ORDINAL.match(text, found.end) or _NUMBERS_SOMETHING.search(before)
        if written == FENCE and found.number.value == 1:
            is_stated = _STATES_A_VALUE.search(before)
            if not is_stated and _BEFORE_A_PRONOUN.search(before):
                continue
            is_unlikely = not is_stated or _IDIOM_AFTER.match(text, found.end)
        elif written == FENCE:
            is_unlikely = is_unlikely or _IDIOM_BEFORE.search(before)
        (unlikely if is_unlikely else likely).append(found)
    return likely, unlikely
