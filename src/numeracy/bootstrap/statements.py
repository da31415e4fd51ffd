"""Rules that turn a question and its answer into a statement. They refuse what they do not know."""

import re

# Verbs that the rules know, with the past of each irregular one.
_VERBS = {
    entry.partition("/")[0]: entry.partition("/")[2]
    for entry in """
    add bake bike borrow bring/brought build/built burn buy/bought carry catch/caught charge climb
    collect complete consume contain cook cost/cost cover cut/cut deliver donate draw/drew
    drink/drank drive/drove earn eat/ate fill find/found finish gain get/got give/gave grow/grew
    harvest have/had hold/held invite keep/kept lose/lost make/made miss need order owe own pack
    pay/paid pick plant play print produce purchase raise read/read receive require ride/rode
    run/ran save score see/saw sell/sold send/sent serve sleep/slept solve spend/spent swim/swam
    take/took travel use walk wash watch weigh win/won work write/wrote
    """.split()  # noqa: SIM905
}
_MODAL = "will|would|can|could|should|must"
_VERB = "|".join(_VERBS)
_OPENER = (
    "in|on|at|for|to|from|by|with|after|before|during|over|per|each|every|if|when|while|now|then"
    "|left|altogether|today|yesterday|this|that|last|next|a|an|so|across|between|combined|total"
)
# What may follow the amount: nothing, or a phrase that is complete in itself.
_REST = rf"(?P<rest>(?:,? (?:{_OPENER})\b.*)?)"
_STRANDED = re.compile(r"\b(?:in|on|at|for|to|from|by|with|of|up|out|over|into|about)$")
_THINGS = r"(?P<things>(?:(?!\b(?:of the|is|are|was|were|has|have|had|do|does|did)\b)[\w' -])+?)"
_HOW = rf"how (?:many {_THINGS}|much(?P<more> more| less)?(?: money)?)(?P<total> in total| in all)?"
# With a preposition in it, a subject could run past an unknown verb, up to a noun such as "work".
_WORD = r"(?!(?:be|not|to|in|on|at|for|from|by|with|per|after|during)\b)[\w.'\u2019-]+"
_SUBJECT = rf"(?P<subject>{_WORD}(?: {_WORD}){{0,5}}?)"
_DOES = re.compile(
    rf"{_HOW} (?P<helper>do|does|did|{_MODAL}) {_SUBJECT} (?P<verb>{_VERB})"
    rf"(?P<then> to (?:{_VERB})(?<=\w)| (?:him|her|them))?(?P<away> away| back)?{_REST}",
    re.IGNORECASE,
)
_THERE = re.compile(
    rf"how many {_THINGS} (?P<verb>are|were|(?:{_MODAL}) be)"
    r"(?: there|(?= (?:left|in|on|at)\b))(?P<rest>(?: .*)?)",
    re.IGNORECASE,
)
_WHAT = re.compile(
    r"what(?:['\u2019]s| (?P<verb>is|was)) (?P<thing>(?:the|his|her|their) .+)", re.I
)
_AGE = re.compile(r"how old (?P<verb>is|was) (?P<who>[\w' ]+?)(?P<rest>(?: now| today)?)", re.I)
_ASKING = re.compile(r"(?i)(?:^|(?<=[ ,]))(?:how|what|which|who)\b")
_SENTENCE_END = re.compile(r"(?<!\bMr)(?<!\bMs)(?<!\bDr)(?<!\bMrs)(?<!\bSt)[.!?]\s+|\n\s*")


def split_question(text: str) -> tuple[str, str]:
    """The story, and its last sentence."""
    text = text.strip()
    start = max((end.end() for end in _SENTENCE_END.finditer(text)), default=0)
    return text[:start], text[start:]


def statement(sentence: str, answer: str) -> str | None:
    """A question and its answer as a statement, or None if no rule fits.

    "How many figs did Al eat?" and 4 give "Al ate 4 figs."
    """
    starts = [found.start() for found in _ASKING.finditer(sentence)]
    if len(starts) != 1 or not sentence.endswith("?"):
        return None
    lead, asked = sentence[: starts[0]], " ".join(sentence[starts[0] : -1].split())
    if lead and not re.match(r"(?i)(?:if|after|in|on|at|when|assuming|given|for|with)\b", lead):
        return None
    said = _said(asked, answer)
    if said is None or _STRANDED.search(asked) or _STRANDED.search(said):
        return None
    return f"{lead}{said}." if lead else f"{said[0].upper()}{said[1:]}."


def _said(asked: str, answer: str) -> str | None:
    if found := _DOES.fullmatch(asked):
        verb, then, rest = found["verb"], found["then"] or "", found["rest"]
        # Only in "need to buy" and the like does the amount belong to the second verb.
        if then.startswith(" to ") and verb not in ("need", "have"):
            then, rest = "", then + (found["away"] or "") + rest
        elif found["away"]:
            then += found["away"]
        amount = answer + (f" {found['things']}" if found["things"] else found["more"] or "")
        if verb not in _VERBS or _is_unclear(verb, then, rest):
            return None
        acted = _inflected(verb, found["helper"].lower())
        return f"{found['subject']} {acted}{then} {amount}{found['total'] or ''}{rest}"
    if found := _THERE.fullmatch(asked):
        return f"there {found['verb']} {answer} {found['things']}{found['rest']}"
    if (found := _WHAT.fullmatch(asked)) and not re.search(r",| if | when ", asked):
        return f"{found['thing']} {found['verb'] or 'is'} {answer}"
    if (found := _AGE.fullmatch(asked)) and len(found["who"].split()) <= 2:
        return f"{found['who']} {found['verb']} {answer} years old{found['rest']}"
    return None


def _is_unclear(verb: str, then: str, rest: str) -> bool:
    """Whether it is in doubt where the amount belongs.

    In "give each child" or "have to wait", the amount does not follow the verb.
    """
    last = then.split()[-1] if then.startswith(" to ") else verb
    takes_person = last in ("give", "pay", "owe", "send", "charge", "cost", "take", "serve")
    return (takes_person and bool(re.match(r" (?:each|every|an?|this|that)\b", rest))) or (
        verb in ("need", "have") and not then and rest.startswith(" to ")
    )


def _inflected(verb: str, helper: str) -> str:
    stem = re.sub(r"(?<=[^aeiou])y$", "ie", verb)
    if helper == "does":
        return (
            "has" if verb == "have" else stem + ("es" if verb.endswith(("ch", "sh", "s")) else "s")
        )
    if helper == "did":
        return _VERBS[verb] or stem.removesuffix("e") + "ed"
    return verb if helper == "do" else f"{helper} {verb}"
