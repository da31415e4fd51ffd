"""The four kinds of new question. Each gives candidates, with any reason to reject them."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import NamedTuple

from numeracy.bootstrap.masking import Masked, maskings
from numeracy.bootstrap.originals import Original
from numeracy.bootstrap.statements import split_question, statement
from numeracy.data.records import whole_characters
from numeracy.models.completions import Reply
from numeracy.models.replies import Replies
from numeracy.numbers.equations import leaves
from numeracy.numbers.mentions import find_mentions
from numeracy.numbers.reading import MOST_CHARACTERS
from numeracy.numbers.writing import plain
from numeracy.scoring.answers import without_thinking
from numeracy.scoring.scorers import is_correct

RULE = "rule"
_SOLVE = "Solve this problem step by step, and end with the answer as a number.\n\n{}"
# Without the examples, a small model solves the problem instead.
_REPHRASE = (
    "Paraphrase the last text as in the examples. Do not answer it.\n\n"
    "Text: A ferry carries 31 cars and 8 drive off. How many cars are left?\n"
    "Paraphrase: There are 31 cars on a ferry. If 8 of them drive off, how many remain?\n\n"
    "Text: Una buys 3 maps at $7 each. How much does she spend?\n"
    "Paraphrase: Each map costs $7. What does Una pay for 3 of them?\n\n"
    "Text: {}\nParaphrase:"
)
_STATE = (
    "Join this question and its answer into one statement. Reply with the statement alone.\n\n"
    "Question: {}\nAnswer: {}"
)
_PREAMBLE = re.compile(
    r"""\A
    (?: (?:sure(?:\ thing)?|certainly|of\ course|okay|ok|absolutely|alright) [!,.] \s* )?
    (?: [*#_\ ]{0,8}
        (?: (?: here (?:['\u2019]s|\ is|\ you) | [^\d?:\n]{0,80} \b (?:paraphras|rephras|reword) )
            [^\d?:\n]{0,80}
          | (?:\w+\ ){0,2} (?:statement|version|rewritten\ \w+) (?:\ is)?
        )
        [*_]{0,2} : [*_]{0,2} \s*
    ){0,2}""",
    re.IGNORECASE | re.VERBOSE,
)
_AFTERWORD = re.compile(
    r"(?is)\s(?:let me know|i hope|hope (?:this|that)|would you like (?:me|another)|feel free)\b.*"
)


class Candidate(NamedTuple):
    """A new question with its response, and the reason if it is `rejected`."""

    query: str = ""
    response: str = ""
    answer: str = ""
    generator: str = RULE
    rejected: str = ""


class Generation(NamedTuple):
    """The source of new text: `samples` of a model's `replies`, or with none, rules alone."""

    replies: Replies | None
    samples: int

    def ask(self, prompt: str, count: int) -> tuple[str, list[Reply]]:
        assert self.replies is not None
        return self.replies.writer.name, list(map(_said, self.replies.to(prompt, count)))


def _said(reply: Reply) -> Reply:
    """A reply without its thinking. One that is too long to read counts as cut off."""
    text = without_thinking(whole_characters(reply.text))
    return Reply("", cut_off=True) if len(text) > MOST_CHARACTERS else reply._replace(text=text)


def _without_chat(text: str) -> str:
    """The text that was asked for, without what a chat model says before and after it."""
    text = _AFTERWORD.sub("", _PREAMBLE.sub("", text.strip())).strip()
    quoted = re.fullmatch(r'(?s)(\*\*|["\u201c])([^"\u201c*]*)(?:\1|\u201d)', text)
    return quoted[2].strip() if quoted else text


def answers(original: Original, generation: Generation) -> Iterator[Candidate]:
    return _solved(original.question, original.answer, generation, generation.samples)


def rephrasings(original: Original, generation: Generation) -> Iterator[Candidate]:
    """The candidates that reword a problem.

    The solution to a rephrasing must reach the gold too, as a check that it means the same.
    """
    name, replies = generation.ask(_REPHRASE.format(original.question), generation.samples)
    for reply in replies:
        own, goes_on, _ = reply.text.partition("\nText:")  # it may invent further examples
        query = _without_chat(own)
        unfinished = _unfinished(Reply(query, reply.cut_off and not goes_on, reply.fault))
        if fault := unfinished or _rephrasing_fault(original, query):
            yield Candidate(query, generator=name, rejected=fault)
        else:
            yield from _solved(query, original.answer, generation, 1)


def _solved(
    query: str, answer: Fraction, generation: Generation, count: int
) -> Iterator[Candidate]:
    gold, (name, replies) = plain(answer), generation.ask(_SOLVE.format(query), count)
    for reply in replies:
        wrong = (
            "" if is_correct(reply.text, gold, question=query) else "the solution misses the answer"
        )
        yield Candidate(query, reply.text.strip(), gold, name, _unfinished(reply) or wrong)


def _unfinished(reply: Reply) -> str:
    if reply.fault:
        return f"no reply: {reply.fault}"
    return "the reply was cut off" if reply.cut_off else "" if reply.text.strip() else "no reply"


def _rephrasing_fault(original: Original, query: str) -> str:
    old, new = _values(original.question), _values(query)
    # A value in the equation may be a constant, so a doubtful equation makes every number needed.
    problem = original.problem
    used = set(leaves(problem.equation)) if problem and not problem.inferred else None
    spare = {v for v in _values(original.question, "digits") if used is not None and v not in used}
    if words_of(query) == words_of(original.question):
        return "the rephrasing is the original"
    if old.keys() - spare - new.keys():
        return "the rephrasing loses a number"
    if new.keys() - old.keys():
        return "the rephrasing adds a number"
    if "?" in original.question and "?" not in query:
        return "the rephrasing asks nothing"
    return ""


def _values(text: str, kind: str | None = None) -> Counter[Fraction]:
    """The values that a text shows.

    The word "one" comes and goes in any rewording, so it is not counted.
    """
    return Counter(
        mention.values[0]
        for mention in find_mentions(text)
        if mention.values
        and kind in (None, mention.kind)
        and text[mention.start : mention.end].lower() != "one"
    )


def words_of(text: str) -> tuple[str, ...]:
    """A text's words and signs, which ignore letter case, spacing and the marks between words."""
    return tuple(re.findall(r"\w+(?:\.\d+)?|[-+*/=%]", text.casefold()))


def fobar(original: Original, _: Generation) -> Iterator[Candidate]:
    for masked in maskings(original):
        if isinstance(masked, Masked):
            given = f"If the answer to this question is {plain(original.answer)}"
            query = f"{masked.question}\n{given}, what is the value of {masked.letter}?"
            yield Candidate(query, masked.solution, plain(masked.value))
        else:
            yield Candidate(rejected=masked.reason)


def self_verification(original: Original, generation: Generation) -> Iterator[Candidate]:
    for masked in maskings(original):
        if not isinstance(masked, Masked):
            yield Candidate(rejected=masked.reason)
            continue
        (story, asked), gold = split_question(masked.question), plain(original.answer)
        said, name, fault = statement(asked, gold), RULE, ""
        if "?" in story:
            said, fault = "", "the problem asks more than one question"
        elif said is None and generation.replies is None:
            said, fault = "", "no rule turns the question into a statement"
        elif said is None:
            name, (reply,) = generation.ask(_STATE.format(asked, gold), 1)
            said = _without_chat(reply.text)
            fault = _unfinished(reply) or _statement_fault(asked, gold, said, masked.letter)
        query = f"{story}{said} What is the value of {masked.letter}?"
        yield Candidate(query, masked.solution, plain(masked.value), name, fault)


def _statement_fault(asked: str, gold: str, said: str, letter: str) -> str:
    old, new = words_of(asked), words_of(said)
    content = {word for word in old if len(word) > 3} - {"many", "much", "what", "does"}
    if "?" in said or split_question(said)[0] or {"how", "what", "question", "answer"} & set(new):
        return "the model's reply is not one statement"
    if _values(said) != _values(f"{asked} It is {gold}.") or old.count(letter) != new.count(letter):
        return "the model's statement changes the numbers"
    if len(content & set(new)) < 0.6 * len(content) or len(new) < 3:
        return "the model's statement drops the question's words"
    return ""


class Kind(NamedTuple):
    """One of MetaMath's four ways to make a new question. `type` is its name in MetaMathQA."""

    type: str
    make: Callable[[Original, Generation], Iterator[Candidate]]
    needs_model: bool = False


KINDS = {
    "answer": Kind("AnsAug", answers, needs_model=True),
    "rephrase": Kind("Rephrased", rephrasings, needs_model=True),
    "sv": Kind("SV", self_verification),
    "fobar": Kind("FOBAR", fobar),
}
