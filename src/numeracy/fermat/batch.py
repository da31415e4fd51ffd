"""A set's items as a file of requests for OpenAI's batch API, whose outputs `score` reads."""

from collections.abc import Iterator
from typing import Any

from numeracy.data.tool_outputs import request_id
from numeracy.data.views import Item
from numeracy.errors import check_count
from numeracy.fermat.export import ViewsExport
from numeracy.models.protocol import CHAT_TOKENS, MOST_TOKENS, filled
from numeracy.runs.evaluation import check_name
from numeracy.runs.prompting import Prompting, earlier_turns

REQUEST_FIELDS = ("custom_id", "method", "url", "body")


def requests(
    export: ViewsExport, model: str, prompting: Prompting, max_tokens: int | None
) -> Iterator[dict[str, Any]]:
    """The requests that `numeracy evaluate --base-url` would send."""
    check_name(model)
    max_tokens = CHAT_TOKENS if max_tokens is None else max_tokens
    check_count("The token limit", max_tokens, MOST_TOKENS)
    made = export.problems.select(export.limits)
    settings = prompting.settings(item for item in made if isinstance(item, Item))
    earlier = earlier_turns(settings)
    for item in export.items():
        asked = {"role": "user", "content": filled(settings["prompt"], item.question)}
        body = {"model": model, "messages": [*earlier, asked], "temperature": 0}
        body["max_completion_tokens"] = max_tokens
        values = (request_id(item), "POST", "/v1/chat/completions", body)
        yield dict(zip(REQUEST_FIELDS, values, strict=True))
