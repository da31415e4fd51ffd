"""A set's items as a file of requests for OpenAI's batch API, whose outputs `score` reads."""

import json
from collections.abc import Iterator
from typing import Any

from numeracy.data.tool_outputs import request_id
from numeracy.data.views import Item
from numeracy.errors import NumeracyError, check_count
from numeracy.fermat.export import ViewsExport
from numeracy.models.protocol import CHAT_TOKENS, MOST_TOKENS, filled
from numeracy.runs.evaluation import check_name
from numeracy.runs.prompting import Prompting, earlier_turns

REQUEST_FIELDS = ("custom_id", "method", "url", "body")
# The largest batch that OpenAI takes.
MOST_REQUESTS, MOST_BYTES = 50_000, 200_000_000


def requests(
    export: ViewsExport, model: str, prompting: Prompting, max_tokens: int | None, greedy: bool
) -> Iterator[dict[str, Any]]:
    """The requests that `numeracy evaluate --base-url` would send.

    Unless they are `greedy`, they leave out the temperature, which some reasoning models refuse.
    """
    check_name(model)
    max_tokens = CHAT_TOKENS if max_tokens is None else max_tokens
    check_count("The token limit", max_tokens, MOST_TOKENS)
    made = export.problems.select(export.limits)
    settings = prompting.settings(item for item in made if isinstance(item, Item))
    earlier, size = earlier_turns(settings), 0
    options = ({"temperature": 0} if greedy else {}) | {"max_completion_tokens": max_tokens}
    for count, item in enumerate(export.items(), 1):
        asked = {"role": "user", "content": filled(settings["prompt"], item.question)}
        body = {"model": model, "messages": [*earlier, asked], **options}
        values = (request_id(item), "POST", "/v1/chat/completions", body)
        request = dict(zip(REQUEST_FIELDS, values, strict=True))
        size += len(json.dumps(request)) + 1
        if count > MOST_REQUESTS or size > MOST_BYTES:
            raise NumeracyError(
                f"A batch holds at most {MOST_REQUESTS:,} requests and {MOST_BYTES / 1e6:.0f} MB. "
                "Lower --limit, or write several with fewer --views each, and score them together."
            )
        yield request
