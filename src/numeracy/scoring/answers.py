"""Finding which number of an output is its answer. docs/scoring.md gives the rule.

An output's *reply* is what is left of it without its thinking, and without any next question that
the model invents. A *marked* answer is one that the reply labels as such, as `\\boxed{}` does.
"""

import re
from collections.abc import Iterator
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from numeracy.numbers.reading import CURRENCIES, Located, Number, check_length, locate_numbers
from numeracy.numbers.words import FENCE, spell_in_digits
from numeracy.scoring.markup import plain_text

# The values that the question shows. There are none if it is not known.
Given = frozenset[Fraction]

# Colours and cursor moves, in an output that was copied from a terminal. They hold digits.
_TERMINAL_CODE = re.compile(r"\x1b\[[\d;?]*[A-Za-z]")
_THINKING = re.compile(r"[<\[](/?)(?:think|thinking|thought|reasoning)[>\]]", re.IGNORECASE)
_END_OF_TURN = re.compile(
    r"<\|(?:im_end|eot_id|end|endoftext|end_of_text|user)\|>|<\|im_start\|>user|<end_of_turn>|</s>"
)
_NEXT_QUESTION = re.compile(
    r"""
    (?:^|(?<=[\d.!]\ )) [ *#>\[]{0,8}
    (?: (?:Next\ |New\ |Another\ )? (?:[Qq]uestion|QUESTION|Problem|Exercise|Q|User|Human)
        \ ?\#?\d{0,3} [*\]]{0,2} (?::|[ *]{0,3}$)
      | Q\d{0,3}\.\ (?=[A-Z])
    )
    """,
    re.MULTILINE | re.VERBOSE,
)
_ASKS_FOR_A_NUMBER = re.compile(r"\bhow (?:many|much|long|far|old)\b[^.?!]{0,200}\?", re.IGNORECASE)
_MARKER = re.compile(
    r"""
      (?P<box> \\(?:boxed|fbox) \s{0,3} \{ )
    | (?P<tag> < (?:final[_\ ]?)? (?:answer|result) > )
    | (?P<json> (?P<quote>["']) (?:final[_\ ]?)? answer (?P=quote) \s{0,3} : )
    | (?P<hashes> (?<!\#) \#{4} (?!\#) )
    | (?P<phrase> \b answer [*_]{0,2} (?:\ to\ (?:the|this|your)\ (?:question|problem))?
                  \ (?:is|would\ be|will\ be|should\ be) \b )
    | (?P<label> \b answer [*_}]{0,2} \ ? [:=\uff1a] | ^[ #*]{0,8} (?:final\ )? answer [ *]{0,3} $ )
    """,
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
# Each next question and each marker holds one of these, which are much quicker to look for.
_QUESTION_WORDS = ("Q", "question", "Problem", "Exercise", "User", "Human")
_MARKER_WORDS = ("answer", "box", "####", "result>")
_JSON_VALUE = re.compile(
    r'\s*(?:"(?P<text>[^"]*)(?P<closed>")?|(?P<bare>(?:[^,}\n]|,(?=\d))*)(?P<ended>[,}\n])?)'
)
_CLOSING_TAG = re.compile(r"</(?:final[_ ]?)?(?:answer|result)>", re.IGNORECASE)
_SENTENCE_END = re.compile(
    r"\n|(?<=[.!?])(?<!\bRs\.)(?<!\bapprox\.) (?=[^\d\sa-z]|\d+ [a-z])|\u3002"
)
_AFTERTHOUGHT = re.compile(
    r"\b(?:check|explanation|verification|verify|reasoning|note|proof)\b[*_]{0,2}:", re.IGNORECASE
)
_BLANK = re.compile(r"(?:[\s*_:$]|\\[\[(])*")
_LEAD_IN = re.compile(
    r"""(?: [\s:=\u2248~"'(\[] | [a-z](?=\ ?=)
          | \b(?:about|approximately|approx\.|around|roughly|exactly|just|only|therefore|thus
                |equal\ to|USD|EUR|GBP|Rs\.?),?
        )*""",
    re.IGNORECASE | re.VERBOSE,
)
_LIST_ITEM = re.compile(r"\d\d?[.):] +[*_]*[A-Za-z][^\n]*\n\s*\S")
_CALCULATES = re.compile(
    rf"""(?:\ ?[a-z]+)?\)?\ ?
         (?: [-+*/x\u00d7\u00f7\u00b7=]\ ?[({CURRENCIES}{FENCE}]*\.?\d | (?<![a-z])\^\d
           | (?:plus|minus|times|divided\ by)\ [{CURRENCIES}{FENCE}]*\d | \u03c0 | \u221a
         )""",
    re.VERBOSE,
)
# After a number, what shows that the model went on, so that no digit or scale word was cut off.
_WENT_ON = re.compile(r"[\n!?;)}\]]|[.,]\s|[A-Za-z]\W")
_IS_RESULT = re.compile(r"(?:[=\u2248]|\bequals) ?$")
_IN_A_WORD = re.compile(r"(?:(?<![a-z\d])[a-z]+|(?-i:\b[A-Z]{2,})-|[a-z]_)$", re.IGNORECASE)
_NO_WORD = re.compile(r"(?:x|usd|eur|gbp|inr|rs|rm|is|are|of)$", re.IGNORECASE)
_NUMBERS_SOMETHING = re.compile(r"\b(?:step|option|method|question|problem) #?$", re.IGNORECASE)
_ORDINAL = re.compile(r"(?:st|nd|rd|th|D)\b")
_STATES_A_VALUE = re.compile(
    r"(?:=|\b(?:is|are|was|be|has|have|had|leaves|equals|needs?|gets?|with|only|just|exactly)) $"
)
_IDIOM_AFTER = re.compile(r" (?:of|way|more|thing|last|percent sure)\b")
_IDIOM_BEFORE = re.compile(r"\b(?:the|these|those|thanks) $", re.IGNORECASE)
_CONTEXT = 16


class Answer(NamedTuple):
    """The number that an output gives as its answer.

    `is_finished` if it is marked and the model wrote on past it, so that it is whole even in an
    output that was cut off. A marked answer that is no number has None.
    """

    number: Number | None
    is_finished: bool = False


@lru_cache(maxsize=64)  # each output is read for its verdict, and then for its kind
def find_answer(output: str, question: str | None = None) -> Answer:
    """The last marked answer of the output's reply, or else the reply's last number."""
    check_length(output)
    output, given = _TERMINAL_CODE.sub("", output), _given(question or "")
    reply = _without_next_question(without_thinking(output), given)
    markers = list(_MARKER.finditer(reply)) if _holds(reply.lower(), _MARKER_WORDS) else []
    end = len(reply)
    for marker in reversed(markers):
        # Each reads no further than the next, which keeps the time linear.
        if answer := _marked(marker, reply[marker.end() : end], given):
            went_on = end < len(reply) or not output.endswith(reply)
            return answer._replace(is_finished=answer.is_finished or went_on)
        end = marker.start()
    return Answer(_last_number(reply, given))


def without_thinking(output: str) -> str:
    """The output without its <think> blocks. A block may never be closed, and a chat template may
    have opened it in the prompt."""
    kept, start, is_thinking = list[str](), 0, False
    for tag in _THINKING.finditer(output):
        if not is_thinking and tag[1]:
            kept.clear()
        elif not is_thinking:
            kept.append(output[start : tag.start()])
        start, is_thinking = tag.end(), not tag[1]
    return "".join(kept) + ("" if is_thinking else output[start:])


@lru_cache(maxsize=32768)
def _given(question: str) -> Given:
    check_length(question)
    return frozenset(found.number.value for found in locate_numbers(_readable(question)))


def _holds(text: str, words: tuple[str, ...]) -> bool:
    return any(word in text for word in words)


def _readable(text: str) -> str:
    return spell_in_digits(plain_text(text))


def _without_next_question(text: str, given: Given) -> str:
    """The text up to any next question that the model invents. A question that comes before any
    number, or only restates the real one, is not a next one."""
    text = _END_OF_TURN.split(text, maxsplit=1)[0]
    labels = _NEXT_QUESTION.finditer(text) if _holds(text, _QUESTION_WORDS) else ()
    starts = [label.start() for label in labels]
    last_line = text.rfind("\n", 0, len(text.rstrip()))
    if last_line > 0 and _ASKS_FOR_A_NUMBER.search(text, last_line) and text.rstrip()[-1] == "?":
        starts = sorted({*starts, last_line + 1})
    before: set[Fraction] = set()
    for earlier, start, end in zip([0, *starts], starts, [*starts[1:], len(text)], strict=False):
        before |= _values(text[earlier:start])
        asked, _, rest = text[start:end].partition("?")
        if before and not (rest.strip() and before | _values(asked) <= given):
            return text[:start]
    return text


def _values(text: str) -> set[Fraction]:
    return {
        found.number.value for line in text.splitlines() for found in _numbers(_readable(line))[0]
    }


def _marked(marker: re.Match[str], rest: str, given: Given) -> Answer | None:
    """The answer in the `rest` of the reply after a marker. None if it turns out to mark none."""
    if marker["box"] or marker["tag"] or marker["json"]:
        content, is_closed = _enclosed(marker, rest)
        if not content.strip(" \n{}.") or content.strip() == "answer":  # from the instructions
            return None
        if marker["box"] or "\n" not in content.strip():
            return Answer(_stated(content, given), is_closed)
        return Answer(_last_number(content, given), is_closed)

    start = _BLANK.match(rest).end()  # type: ignore[union-attr]
    is_below, rest = "\n" in rest[:start], rest[start:]
    sentence = _SENTENCE_END.split(rest, maxsplit=1)[0]
    text = _readable(sentence)
    text = text.removeprefix("- ") if is_below else _signed(text)
    first = _opening_number(text)
    if _LIST_ITEM.match(rest) and (marker["hashes"] or is_below):
        return None
    if first and not _CALCULATES.match(text, first.end):
        return Answer(first.number, sentence != rest or bool(_WENT_ON.search(text, first.end)))
    if marker["hashes"] and not first:
        return None
    if marker["label"]:  # it may head the whole working
        is_heading = marker.start() < _CONTEXT or is_below
        working = _AFTERTHOUGHT.split(rest if is_heading else rest.partition("\n")[0])[0]
        number, went_on = _last_number(working, given), working != rest
    else:
        number, went_on = _stated(sentence, given), sentence != rest
    return Answer(number, went_on) if number else None


def _enclosed(marker: re.Match[str], rest: str) -> tuple[str, bool]:
    """What a box, a tag or a JSON value holds, and whether it was closed."""
    if marker["tag"]:
        content, *after = _CLOSING_TAG.split(rest, maxsplit=1)
        return content, bool(after)
    if marker["json"] and (value := _JSON_VALUE.match(rest)):
        content = (value["text"] or value["bare"] or "").replace("\\\\", "\\")
        return content, bool(value["closed"] or (value["ended"] and rest[value.end() - 1 :] != ","))
    depth = 1
    for brace in re.finditer(r"[{}]", rest):
        depth += 1 if brace[0] == "{" else -1
        if not depth:
            return rest[: brace.start()], True
    return rest, False


def _signed(text: str) -> str:
    """At the start of a marked answer, "- 14" is negative and "3 / 8" a fraction."""
    text = re.sub(r"^ *- +", "-", text)
    return re.sub(r"^( *-?\d+) ?/ ?(?=\d)", r"\1/", text)


def _opening_number(text: str) -> Located | None:
    first = next(locate_numbers(text), None)
    if first is None or not _LEAD_IN.fullmatch(text, 0, first.start):
        return None
    return None if FENCE in text[: first.end] and _IDIOM_AFTER.match(text, first.end) else first


def _stated(content: str, given: Given) -> Number | None:
    """The number that a marked answer states. A calculation that is not worked out states none."""
    text = _signed(_readable(content).strip())
    first = _opening_number(text)
    if first and not _CALCULATES.match(text, first.end):
        return first.number
    numbers, _ = _numbers(text)
    is_formula = "\u221a" in text or any(_CALCULATES.match(text, each.end) for each in numbers)
    if is_formula and not re.search(r"[=\u2248]|\b(?:equals|is|or)\b", text):
        return None
    return _last_number(content, given)


def _last_number(text: str, given: Given) -> Number | None:
    """The last number of the last sentence that has one. A number that only repeats the question's
    is passed over if that sentence has another."""
    fallback = None
    for sentence in _sentences_from_last(text):
        numbers, unlikely = _numbers(sentence)
        if numbers and sentence.rstrip().endswith("?"):
            numbers, unlikely = [], numbers
        for each in reversed(numbers):
            is_result = _IS_RESULT.search(sentence, max(each.start - _CONTEXT, 0), each.start)
            if is_result or each.number.value not in given:
                return each.number
        if numbers:
            return numbers[-1].number
        fallback = fallback or (unlikely[-1].number if unlikely else None)
    return fallback


def _sentences_from_last(text: str) -> Iterator[str]:
    """Only those that are asked for are converted, since that is the slow part."""
    for sentence in reversed(_SENTENCE_END.split(text)):
        yield re.sub(r"(?<=[=\u2248] )- (?=\d)", "-", _readable(sentence))


def _numbers(text: str) -> tuple[list[Located], list[Located]]:
    """The numbers that may be an answer, and those that are one only if the reply has no other,
    such as "3rd" or the "one" of an idiom. The digits of a name, such as MP3, are neither."""
    likely, unlikely = list[Located](), list[Located]()
    for found in locate_numbers(text):
        before, written = text[max(found.start - _CONTEXT, 0) : found.start], text[found.start]
        word = _IN_A_WORD.search(before) if written.isdigit() else None
        if word and not _NO_WORD.fullmatch(word[0]):
            continue
        is_unlikely: object = _ORDINAL.match(text, found.end) or _NUMBERS_SOMETHING.search(before)
        if written == FENCE and found.number.value == 1:
            is_unlikely = not _STATES_A_VALUE.search(before) or _IDIOM_AFTER.match(text, found.end)
        elif written == FENCE:
            is_unlikely = is_unlikely or _IDIOM_BEFORE.search(before)
        (unlikely if is_unlikely else likely).append(found)
    return likely, unlikely
