"""Asking a model behind an OpenAI-compatible server."""

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from functools import partial
from itertools import islice
from threading import Event, Thread
from typing import Any

from urllib3.util import parse_url

from numeracy.environment import announce
from numeracy.errors import NumeracyError
from numeracy.models.completions import Failure, PassingFailure, Rejection, Reply, reply_of

CONCURRENCY, MOST_CONCURRENT = 8, 256
TRIES = 7
# In seconds. Each wait before another try is twice the last, unless the server names a time.
FIRST_WAIT, _LONGEST_WAIT = 0.5, 60.0
# A reply may take this long, or longer if its token limit needs that at the slowest rate.
TIMEOUT, _SLOWEST_TOKENS_A_SECOND = 600.0, 8
NOTICE_AFTER, _WAIT_AFTER_INTERRUPT, _CONNECT_TIMEOUT = 30.0, 2.0, 10.0
# If a server answers this in place of a prompt that it rejected, that prompt was to blame.
CONTROL_PROMPT = "What is 1 + 1?"
_OPENAI_HEADERS = {"OpenAI-Organization": "OPENAI_ORG_ID", "OpenAI-Project": "OPENAI_PROJECT_ID"}
_CREDENTIAL = re.compile(
    r"(?:://|^[^/]*:)\S*(?<!/)@|[?&#][\w-]*(?:key|token|secret|sig|pass|auth|code)[\w-]*=",
    re.IGNORECASE,
)


def refuse_credential(text: str) -> None:
    """Refuses an address with a password or key, which would reach notebooks and logs."""
    if _CREDENTIAL.search(text):
        raise NumeracyError(
            "The URL holds a password or a key, which would end up in notebooks and logs. Give it "
            "without that, and put the key in NUMERACY_API_KEY, or for OpenAI in OPENAI_API_KEY."
        )


def check_url(url: str) -> None:
    refuse_credential(url)
    if not url.lower().startswith(("http://", "https://")) or not _address(url):
        raise NumeracyError("The base URL must start with http:// or https://, and name a host.")


def _address(url: str) -> tuple[str, str, int, str] | None:
    """A URL's scheme, host, port and path, read by the parser that the request itself will use."""
    try:
        scheme, _, host, port, path, *_ = parse_url(url)
    except ValueError:
        return None
    if not (scheme and host):
        return None
    return scheme, host, port or (443 if scheme == "https" else 80), (path or "").rstrip("/")


def credentials(url: str, variables: Mapping[str, str]) -> tuple[str, dict[str, str]]:
    """The variable that holds a server's key, and all the headers that tell it who is asking."""
    match address := _address(url):
        case "https", str(host), 443, _ if f".{host}".endswith(".api.openai.com"):
            is_openai = True
        case _:
            is_openai = bool(address) and address == _address(variables.get("OPENAI_BASE_URL", ""))
    variable = "OPENAI_API_KEY" if is_openai else "NUMERACY_API_KEY"
    headers = {h: variables.get(name, "") for h, name in _OPENAI_HEADERS.items() if is_openai}
    if key := variables.get(variable, "").strip():
        if not (key.isascii() and key.isprintable()):
            raise NumeracyError(f"{variable} holds a character that no key has.")
        headers["Authorization"] = f"Bearer {key}"
    return variable, {header: value for header, value in headers.items() if value}


class Endpoint:
    """A model behind an OpenAI-compatible server. Each prompt follows the `earlier` turns."""

    may_differ = True

    def __init__(
        self,
        name: str,
        url: str,
        temperature: float = 0,
        earlier: Sequence[Mapping[str, str]] = (),
        concurrency: int = 1,
    ) -> None:
        check_url(url)
        self.name, self.revision = name, url.rstrip("/")
        self.temperature, self.earlier, self.concurrency = temperature, earlier, concurrency
        base, mark, query = url.partition("?")
        self._url = f"{base.rstrip('/')}/chat/completions{mark}{query}"
        self._key_variable, self._headers = credentials(self.revision, os.environ)
        self._refused_options: set[str] = set()
        self._told: set[str] = set()

    def write(self, asks: list[tuple[str, int]], max_tokens: int) -> Iterator[dict[int, Reply]]:
        """The reply to each prompt and seed, by its position, as they come.

        After a failure, nothing new is sent until some reply shows that the server works. So one
        bad prompt holds up no other, and a dead server is soon left alone.
        """
        waiting, sent, stop = enumerate(asks), dict[Future[Reply], int](), Event()
        room, failure, timeout = self.concurrency, None, _timeout(max_tokens)
        try:
            while True:
                for i, ask in islice(waiting, room):
                    sent[_in_background(partial(self._reply, *ask, max_tokens, stop))] = i
                if not sent:
                    break
                done = self._first_done(list(sent), timeout)
                failure = failure or next(filter(None, map(Future.exception, done)), None)
                replies = _take_replies(done, sent)
                room = self.concurrency - len(sent) if replies else 0
                yield replies
            if failure:
                raise failure
        except KeyboardInterrupt:  # replies that are under way are paid for, so keep the quick ones
            stop.set()
            yield _take_replies(wait(sent, _WAIT_AFTER_INTERRUPT).done, sent)
            raise
        except Failure as error:
            is_denied = str(error).startswith(("HTTP 401", "HTTP 403"))
            hint = f" This server's key is read from {self._key_variable}." if is_denied else ""
            raise Failure(f"The endpoint failed: {self._shown(error)}.{hint}") from None
        finally:
            stop.set()

    def _first_done(self, sent: list[Future[Reply]], timeout: float) -> set[Future[Reply]]:
        """Waits until some request ends, and tells the user if that takes long."""
        if not (done := wait(sent, NOTICE_AFTER, FIRST_COMPLETED).done):
            patience = f"it gets {timeout:.0f} seconds. Ctrl-C stops, and keeps the replies so far."
            self._tell_once("The endpoint is slow to reply", patience)
            if not (done := wait(sent, timeout - NOTICE_AFTER, FIRST_COMPLETED).done):
                raise Failure(f"no reply in {timeout:.0f} seconds")
        return done

    def _reply(self, prompt: str, seed: int, max_tokens: int, stop: Event) -> Reply:
        seeding = {"seed": seed} if self.temperature else {}
        options = {"max_tokens": max_tokens, **seeding, "temperature": self.temperature}
        try:
            return self._negotiate(prompt, options, stop)
        except Rejection as rejection:
            self._negotiate(CONTROL_PROMPT, options, stop)
            self._tell_once("A rejected prompt counts as a fault", self._shown(rejection))
            return Reply("", False, rejection.fault, prompt=prompt)

    def _negotiate(self, prompt: str, options: dict[str, Any], stop: Event) -> Reply:
        """Asks, and asks again without the first of the options that a rejection names.

        Later requests leave an option out only if that helped. The token limit is never left out,
        but sent under its newer name.
        """
        messages = [*self.earlier, {"role": "user", "content": prompt}]
        refused = set(self._refused_options)
        while True:
            sent = {name: value for name, value in options.items() if name not in refused}
            if "max_tokens" in refused:
                sent["max_completion_tokens"] = options["max_tokens"]
            body = {"model": self.name, "messages": messages, **sent}
            try:
                reply = self._post(body, _timeout(options["max_tokens"]), stop)
            except Rejection as rejection:
                said = str(rejection).lower()
                if not (named := [n for n in options if n not in refused and n in said]):
                    raise
                refused.add(named[0])
            else:
                self._refused_options |= refused
                return reply._replace(sampled=sent.get("temperature") != 0, prompt=prompt)

    def _post(self, body: dict[str, Any], timeout: float, stop: Event) -> Reply:
        """Sends a request, and tries again after a failure that may pass."""
        import requests

        for attempt in range(TRIES):
            asked_wait = ""
            try:
                response = requests.post(
                    self._url,
                    json=body,
                    headers=self._headers,
                    auth=lambda request: request,  # or ~/.netrc would replace the key
                    allow_redirects=False,
                    timeout=(_CONNECT_TIMEOUT, timeout),
                    verify=os.environ.get("SSL_CERT_FILE") or True,
                )
                if response.is_redirect:
                    raise Failure(f"it redirects to {response.headers['Location']}")
                asked_wait = response.headers.get("Retry-After", "")
                try:
                    content = response.json()
                except ValueError:
                    content = response.text
                return reply_of(response.status_code, content)
            except requests.ReadTimeout:  # the server may still be at work, and charge for it
                raise Failure(f"no reply in {timeout:.0f} seconds") from None
            except (requests.RequestException, PassingFailure) as error:
                failure = Failure(str(error))
            self._tell_once("The endpoint failed, and is asked again", self._shown(failure))
            pause = float(asked_wait) if asked_wait.isdecimal() else FIRST_WAIT * 2**attempt
            if attempt + 1 < TRIES and stop.wait(min(pause, _LONGEST_WAIT)):
                break
        raise failure

    def _tell_once(self, notice: str, detail: str) -> None:
        if notice not in self._told:
            self._told.add(notice)
            announce(f"{notice}: {detail}")

    def _shown(self, cause: Failure) -> str:
        """What a server said, shortened and without the key."""
        key = self._headers.get("Authorization", "").removeprefix("Bearer ")
        return (str(cause).replace(key, "[the key]") if key else str(cause))[:300]


def _timeout(max_tokens: int) -> float:
    return max(TIMEOUT, max_tokens / _SLOWEST_TOKENS_A_SECOND)


def _in_background(request: Callable[[], Reply]) -> Future[Reply]:
    """Starts a request in a daemon thread. Python would wait for a pool's threads on Ctrl-C."""
    future = Future[Reply]()

    def run() -> None:
        try:
            future.set_result(request())
        except Exception as error:
            future.set_exception(error)

    Thread(target=run, daemon=True).start()
    return future


def _take_replies(done: set[Future[Reply]], sent: dict[Future[Reply], int]) -> dict[int, Reply]:
    """Removes the ended requests from those `sent`, and gives their replies by position."""
    ended = {sent.pop(request): request for request in done}
    return {i: request.result() for i, request in ended.items() if not request.exception()}
