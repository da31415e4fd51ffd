"""The names of the number methods, and what each adds to digit tokenisation."""

from typing import NamedTuple

from numeracy.errors import NumeracyError, unknown

PLAIN = "digits"
# The slot of `agg-control`, which keeps its own embedding.
LEARNED = "learned"
# Lambda, the cross-entropy's share of the loss. It did best of those tried on development data.
CE_WEIGHT = 0.99


class Method(NamedTuple):
    """`slot` names what fills [AGG], and `loss` what becomes of the cross-entropy."""

    slot: str | None = None
    loss: str | None = None

    @property
    def is_weighted(self) -> bool:
        return self.loss in ("aux", "aux-soft")


METHODS = {
    PLAIN: Method(),
    "agg": Method(slot="talk"),
    "agg-control": Method(slot=LEARNED),
    "odometer": Method(slot="odometer"),
    "fourier": Method(slot="fourier"),
    "aux": Method(loss="aux"),
    "aux-soft": Method(loss="aux-soft"),
    "ntl": Method(loss="ntl"),
    "cwt": Method(loss="cwt"),
}


def get_method(name: str) -> Method:
    if name not in METHODS:
        raise unknown("method", name, METHODS)
    return METHODS[name]


def check_ce_weight(method: Method, weight: object) -> None:
    if weight is None:
        return
    if not method.is_weighted:
        raise NumeracyError("Only aux and aux-soft take a weight for the cross-entropy.")
    if isinstance(weight, bool) or not isinstance(weight, int | float) or not 0 < weight <= 1:
        raise NumeracyError(
            f"The cross-entropy's weight must be above 0 and at most 1, not {weight!r}."
        )
