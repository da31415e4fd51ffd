"""A model behind an OpenAI-compatible server."""

import os
import re
from typing import Any

from numeracy.errors import NumeracyError

KEY_VARIABLE = "OPENAI_API_KEY"
_RETRIES = 6
_CREDENTIAL = re.compile(
    r"(?:://|^[^/]*:)\S*(?<!/)@|[?&#][\w-]*(?:key|token|secret|sig|pass|auth|code)[\w-]*=",
    re.IGNORECASE,
)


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
        self._refused: set[str] = set()

    def complete(self, prompt: str, **options: Any) -> tuple[str, bool]:
        """The reply's text, and whether it was cut off. A refused or malformed reply has none."""
        choices = getattr(self._create(prompt, options), "choices", None)
        if choices is None:
            raise NumeracyError("The endpoint sent no chat completion. Check the base URL.")
        choice = choices[0] if isinstance(choices, list) and choices else None
        ending = getattr(choice, "finish_reason", None)
        content = getattr(getattr(choice, "message", None), "content", None)
        if isinstance(content, list):
            parts = (part for part in content if isinstance(part, dict))
            content = "".join(str(p.get("text") or "") for p in parts if p.get("type") == "text")
        is_reply = isinstance(content, str) and ending != "content_filter"
        return content if is_reply else "", ending == "length"  # type: ignore[return-value]

    def _create(self, prompt: str, options: dict[str, Any]) -> Any:
        """Sends one request, and sends it again without any option that the server refuses.

        Newer OpenAI models refuse some options, and say which. Most servers need those.
        """
        import openai

        while True:
            sent = {name: value for name, value in options.items() if name not in self._refused}
            if "max_tokens" in self._refused:
                sent["max_completion_tokens"] = options["max_tokens"]
            try:
                return self._client.chat.completions.create(
                    model=self.model, messages=[{"role": "user", "content": prompt}], **sent
                )
            except openai.OpenAIError as error:
                cause = str(error)
                if key := os.environ.get(KEY_VARIABLE):
                    cause = cause.replace(key, "[the key]")
                named = {name for name in options.keys() - self._refused if name in cause}
                is_unsupported = re.search(r"(?i)unsupported|not support", cause)
                if not (isinstance(error, openai.BadRequestError) and is_unsupported and named):
                    raise NumeracyError(
                        f"The endpoint failed: {cause[:300]} The replies so far are kept, and the "
                        "same command goes on from them."
                    ) from None
                self._refused |= named
