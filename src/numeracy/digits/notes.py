"""The `numeracy` entry of a trained model's configuration, which says how to feed it."""

from typing import Any

# Format 2 adds `slot`. A release that knows only format 1 would feed such a model wrongly.
MODEL_FORMATS = (1, 2)
# Room for an answer of 15 characters, its markers, and a model's start and end tokens.
ANSWER_TOKENS = 24


def notes_for(tokenization: str, skip_unknown: bool, slot: str | None = None) -> dict[str, Any]:
    return {
        "format": 2 if slot else 1,
        "tokenization": tokenization,
        "skip_unknown": skip_unknown,
        "prompt": "none",
        "max_tokens": ANSWER_TOKENS,
    } | ({"slot": slot} if slot else {})
