"""The models that write solutions and rephrasings."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

from numeracy.models.checkpoint import locate
from numeracy.models.completions import Reply
from numeracy.models.endpoint import Endpoint
from numeracy.models.replies import Writer

TEMPERATURE = 0.7


class LocalWriter:
    """A writer that runs on this machine."""

    may_differ = False

    def __init__(self, name: str) -> None:
        self.checkpoint = locate(name, ["an instruction-tuned one"])
        self.name, self.revision = name, self.checkpoint.revision

    @cached_property
    def _sampler(self) -> Any:
        from numeracy.models.sampling import Sampler

        return Sampler(self.checkpoint, TEMPERATURE)

    def write(self, asks: list[tuple[str, int]], max_tokens: int) -> Iterator[dict[int, Reply]]:
        yield {i: Reply(*each) for i, each in enumerate(self._sampler.sample(asks, max_tokens))}


def open_writer(name: str, base_url: str | None) -> Writer:
    return Endpoint(name, base_url, TEMPERATURE) if base_url else LocalWriter(name)
