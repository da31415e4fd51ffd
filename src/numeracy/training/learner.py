"""What the loop needs of a model."""

from collections.abc import Callable
from random import Random
from typing import Any, NamedTuple

from numeracy.digits.contrast import Contrast


class Learner(NamedTuple):
    """`noise` changes a question's tokens anew in each epoch. With no `optimizer`, it is AdamW."""

    model: Any
    tokenizer: Any
    noise: Callable[[list[int], Random], list[int]] | None = None
    optimizer: Any = None
    contrast: Contrast | None = None
