"""What a model reads at [AGG]: a vector made, at each pass, from the number that follows."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from numeracy.digits.aggregators import Function, get_aggregator
from numeracy.digits.numerals import Numerals
from numeracy.digits.spans import SpanReader
from numeracy.digits.tokenization import SLOT

# One for each place from the second decimal to the millions.
_PERIODS = 10.0 ** np.arange(-1, 8)


def fourier(numbers: Numerals, embeddings: torch.Tensor) -> torch.Tensor:
    """Cosines and sines in the first dimensions, as long together as a digit's embedding."""
    angles = 2 * np.pi * (numbers.values[:, None] / _PERIODS % 1)
    features = np.stack([np.cos(angles), np.sin(angles)], axis=2).reshape(len(angles), -1)
    scale = embeddings.detach().norm(dim=1).mean() / len(_PERIODS) ** 0.5
    vectors = scale * torch.from_numpy(features).to(embeddings)
    return torch.nn.functional.pad(vectors, (0, embeddings.shape[1] - vectors.shape[1]))


class FillSlots:
    """A forward hook for the encoder's embedding layer."""

    def __init__(self, tokenizer: Any, filler: str | Function) -> None:
        self.reader = SpanReader(tokenizer, SLOT)
        self.fill: Callable[[Numerals, torch.Tensor], torch.Tensor] = (
            fourier if filler == "fourier" else get_aggregator(filler)
        )

    def __call__(self, layer: Any, inputs: tuple[torch.Tensor], output: torch.Tensor) -> Any:
        (tokens,) = inputs
        numbers, rows, markers, _ = self.reader.find(tokens)
        if not len(rows):
            return output
        # Through the layer and not its weights, since BART may scale what it looks up.
        digits = layer.forward(tokens.new_tensor(self.reader.digits))
        places = (tokens.new_tensor(rows), tokens.new_tensor(markers))
        with torch.autocast(output.device.type, enabled=False):
            return output.index_put(places, self.fill(numbers, digits).to(output))
