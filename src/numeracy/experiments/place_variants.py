"""Every variant of place-value embeddings that was tried, so that the trials can be run again."""

from typing import Any

from numeracy.digits.methods import PLACE_FEATURES, Method, places, with_number_token_loss


def _variant(name: str, title: str, **parts: Any) -> Method:
    return Method(name, title=title, source="a trial", **parts)


_SIX = places(*PLACE_FEATURES)
VARIANTS = [
    _variant("power", "A vector for each power of ten", embedding=places("power")),
    _variant(
        "top-answers",
        "Powers, with positions in the answer too",
        embedding=places("power", "below top", in_answers=True),
    ),
    _variant("six-features", "Six features of a digit's place", embedding=_SIX),
    _variant(
        "six-features-fast",
        "The six, learning four times as fast",
        embedding=places(*PLACE_FEATURES, gain=4),
    ),
    _variant(
        "six-features-odometer", "The six, with the odometer", embedding=_SIX, aggregator="odometer"
    ),
    _variant(
        "six-features-ntl",
        "The six, with Number Token Loss",
        embedding=_SIX,
        loss=with_number_token_loss,
    ),
]
