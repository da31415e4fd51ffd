"""Deciding what a server's response is: the model's answer, a fault of that item, or a failure.

Evaluation, batch files and bootstrapping all decide here. A failure says nothing about the model,
so it is raised and never stored.
"""

import json
import re
from typing import Any, NamedTuple

from numeracy.errors import NumeracyError

# Whether the token limit cut the reply off, for each `finish_reason` with which a model answers.
_IS_CUT_OFF = {
    **dict.fromkeys(("stop", "eos", "eos_token", "stop_sequence", "end_turn"), False),
    **dict.fromkeys(("length", "max_tokens", "model_length"), True),
}
# The fault that a `finish_reason`, or an error's `code`, stands for.
_FAULTS = {
    **dict.fromkeys(("content_filter", "content_policy_violation", "invalid_prompt"), "filtered"),
    **dict.fromkeys(("tool_calls", "function_call"), "a tool call"),
}
# The tokens of this one reply, and not an account's allowance.
_SPENT_TOKENS = re.compile(r"(?i)(?:max_\w*tokens|output limit).{0,40}(?:reached|exhausted|spent)")
_LONG_PROMPT = re.compile(r"(?i)context.(?:length|size|window)|too long")
_TOO_LONG, _REJECTED = "too long for the model's context", "rejected by the server"


class Reply(NamedTuple):
    """What a model wrote and whether the token limit cut it off, or the `fault` of that item.

    An endpoint's reply also has the `model` that the server named, whether it was `sampled`, and
    its `prompt`.
    """

    text: str
    cut_off: bool
    fault: str = ""
    model: str = ""
    sampled: bool = False
    prompt: str = ""

    @property
    def is_final(self) -> bool:
        """Whether it is never to be asked for again. A rejected prompt cost nothing, and a server
        may take it next time. A blank with no cause is a failure that an earlier release stored."""
        if self.fault:
            return self.fault not in (_TOO_LONG, _REJECTED)
        return isinstance(self.text, str) and bool(self.text.strip() or self.cut_off)


class Failure(NumeracyError):
    """A request got no reply from the model."""


class PassingFailure(Failure):
    """A failure that may pass, such as a rate limit or an aborted reply."""


class Rejection(Failure):
    """A request that the server will not take. If the prompt is to blame, that item has a fault."""

    @property
    def fault(self) -> str:
        return _TOO_LONG if _LONG_PROMPT.search(str(self)) else _REJECTED


def reply_of(status: int, body: Any) -> Reply:
    """The reply in a response to a chat request, given its HTTP status and parsed body."""
    match status, body:
        case 200, {"choices": [dict(choice), *_]} if not (body.get("error") or choice.get("error")):
            return _of_choice(choice)._replace(model=str(body.get("model") or ""))
        case 400, {"error": {"code": str(code)}} if code in _FAULTS:
            return Reply("", False, _FAULTS[code])
    said = f"HTTP {status}, {body if isinstance(body, str) else json.dumps(body)}"
    if status == 400 and _SPENT_TOKENS.search(said):
        return Reply("", cut_off=True)
    if status in (400, 403, 413, 422):
        raise Rejection(said)
    if status in (200, 408, 409, 429) or status in range(500, 600):
        raise PassingFailure(said)
    raise Failure(said)


def _of_choice(choice: dict[str, Any]) -> Reply:
    message = choice["message"] if isinstance(choice.get("message"), dict) else {}
    text = message.get("content")
    if isinstance(text, list):
        parts = (part for part in text if isinstance(part, dict) and part.get("type") == "text")
        text = "".join(str(part.get("text") or "") for part in parts)
    # A minimal server never says why a reply ended. A null there marks an unfinished one.
    ending = str(choice.get("finish_reason", "stop" if text else None))
    if ending in _FAULTS:
        return Reply("", False, _FAULTS[ending])
    if ending not in _IS_CUT_OFF:
        raise PassingFailure(f"a reply whose finish_reason is {ending}")
    if not isinstance(text, str | None):
        return Reply("", False, "not text")
    if _IS_CUT_OFF[ending] or (text and text.strip()):
        return Reply(text or "", _IS_CUT_OFF[ending])
    return Reply("", False, "refused by the model" if message.get("refusal") else "empty")
