"""A model behind an OpenAI-compatible server."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from itertools import islice
from typing import Any

from numeracy.errors import NumeracyError

KEY_VARIABLE = "OPENAI_API_KEY"
CONCURRENCY, MOST_CONCURRENT = 8, 256
_RETRIES = 6
# The codes with which a server refuses one prompt for its content. That is no failure of the run.
_ABOUT_ONE_PROMPT = ("content_filter", "content_policy_violation", "invalid_prompt")
_CREDENTIAL = re.compile(
    r"(?:://|^[^/]*:)\S*(?<!/)@|[?&#][\w-]*(?:key|token|secret|sig|pass|auth|code)[\w-]*=",
    re.IGNORECASE,
)

# A reply's text, and whether the token limit cut it off.
Reply = tuple[str, bool]


def refuse_credential(text: str) -> None:
    """Refuses an address with a password or key, which would reach notebooks and logs."""
    if _CREDENTIAL.search(text):
        raise NumeracyError(
            "The URL holds a password or a key, which would end up in notebooks and logs. Give it "
            f"without that, and put the key in the variable {KEY_VARIABLE}."
        )


def check_url(url: str) -> None:
    refuse_credential(url)
    if not url.lower().startswith(("http://", "https://")):
        raise NumeracyError("The base URL must start with http:// or https://.")


class Endpoint:
    """A model behind an OpenAI-compatible server.

    The client waits and tries again after a rate limit or a failure.
    """

    def __init__(self, model: str, url: str) -> None:
        import openai

        check_url(url)
        self.model = model
        key = os.environ.get(KEY_VARIABLE) or "none"  # a local server needs none
        self._client = openai.OpenAI(base_url=url, api_key=key, max_retries=_RETRIES)
        self.refused: set[str] = set()

    def complete(
        self, prompt: str, earlier: Sequence[Mapping[str, str]] = (), **options: Any
    ) -> Reply:
        """The reply to a prompt, which follows the `earlier` turns of a chat."""
        choices = self._choices([*earlier, {"role": "user", "content": prompt}], options)
        if choices is None:
            raise NumeracyError("The endpoint sent no chat completion. Check the base URL.")
        return reply_of(choices)

    def complete_all(
        self,
        prompts: Iterable[str],
        earlier: Sequence[Mapping[str, str]],
        concurrency: int,
        options: Mapping[str, Any],
    ) -> Iterator[tuple[str, Reply]]:
        """Each prompt with its reply, as they come.

        After a failure or an interrupt nothing more is sent. The replies that are under way have
        been paid for, so they are still given before the error is raised.
        """
        waiting, sent = iter(prompts), dict[Future[Reply], str]()
        failure: BaseException | None = None
        with ThreadPoolExecutor(concurrency) as pool:
            while True:
                for prompt in () if failure else islice(waiting, concurrency - len(sent)):
                    sent[pool.submit(self.complete, prompt, earlier, **options)] = prompt
                if not sent:
                    break
                try:
                    done, _ = wait(sent, return_when=FIRST_COMPLETED)
                except KeyboardInterrupt as interrupt:
                    if failure:
                        raise
                    done, failure = set(), interrupt
                for request in done:
                    prompt, error = sent.pop(request), request.exception()
                    failure = failure or error
                    if not error:
                        yield prompt, request.result()
        if failure:
            raise failure

    def _choices(self, messages: list[Any], options: dict[str, Any]) -> Any:
        """Sends one request, and sends it again without any option that the server refuses.

        Newer OpenAI models refuse some options, and say which. Most servers need those.
        """
        import openai

        while True:
            sent = {name: value for name, value in options.items() if name not in self.refused}
            if "max_tokens" not in sent:
                sent["max_completion_tokens"] = options["max_tokens"]
            try:
                create = self._client.chat.completions.with_raw_response.create
                response = create(model=self.model, messages=messages, **sent)
                return json.loads(response.text)["choices"]
            except (ValueError, KeyError, TypeError):
                return None
            except openai.OpenAIError as error:
                if getattr(error, "code", None) in _ABOUT_ONE_PROMPT:
                    return []
                cause = str(error)
                if key := os.environ.get(KEY_VARIABLE):
                    cause = cause.replace(key, "[the key]")
                named = {name for name in options.keys() & sent.keys() if name in cause}
                is_unsupported = re.search(r"(?i)unsupported|not support", cause)
                if not (isinstance(error, openai.BadRequestError) and is_unsupported and named):
                    raise NumeracyError(
                        f"The endpoint failed: {cause[:300]} The replies so far are kept, and the "
                        "same command goes on from them."
                    ) from None
                self.refused |= named


def reply_of(choices: Any) -> Reply:
    """The reply in a chat completion's `choices`. One that is refused or malformed has no text."""
    match choices:
        case [{"message": {"content": content}} as choice, *_]:
            ending = choice.get("finish_reason")
        case [{"finish_reason": ending}, *_]:
            content = None
        case _:
            return "", False
    if isinstance(content, list):
        parts = (part for part in content if isinstance(part, dict))
        content = "".join(str(p.get("text") or "") for p in parts if p.get("type") == "text")
    is_reply = isinstance(content, str) and ending != "content_filter"
    return content if is_reply else "", ending == "length"
