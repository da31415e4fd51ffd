"""What greedy decoding means for one checkpoint, whichever engine does it."""

from dataclasses import dataclass
from typing import Protocol


@dataclass(frozen=True)
class Decoding:
    """`steps` tokens are chosen freely after the tokens of `start`, unless one of `stop` ends it.

    Of the checkpoint's own generation settings, only the forced first and last tokens and, under
    the talk's protocol, the ban on repeated n-grams are kept (BART has all three).
    """

    seq2seq: bool
    start: tuple[int, ...]
    stop: tuple[int, ...]
    steps: int
    no_repeat_ngram_size: int


class Engine(Protocol):
    name: str
    device: str
    threads: int

    def generate(self, prompts: list[list[int]], decoding: Decoding) -> list[list[int]]:
        """Each prompt's new tokens, with the stop token if one came.

        A causal model is never padded, so that no position can shift in any architecture. It reads
        a longer prompt's last tokens one by one.
        """
