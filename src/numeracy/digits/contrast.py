"""The contrastive loss between the two forms of a number: its digits, and its subwords."""

from collections.abc import Mapping
from fractions import Fraction
from typing import Any, NamedTuple

import torch

from numeracy.digits.sending import host_copy, sent_like, with_whole_mask
from numeracy.digits.tokenization import CLOSE, IGNORED, NUMBER, OPEN, Subwords, token_ids

SCALE = 20
# T5 gives a lone word boundary the place of the digit that follows it.
_BOUNDARY = "\u2581"


class Forms(NamedTuple):
    """A batch's rows with digits, and below them the same rows with subwords.

    `places` is (2, numbers, 3): the row, first column and end of each number in each form. Equal
    numbers have equal `values`.
    """

    inputs: dict[str, torch.Tensor]
    places: torch.Tensor
    values: torch.Tensor

    def similarities(self, states: torch.Tensor) -> torch.Tensor:
        """(numbers, numbers): the cosine of each digit form with each subword form."""
        rows, first, end = self.places[..., None].unbind(2)
        columns = torch.arange(states.shape[1], device=states.device)
        inside = (columns >= first) & (columns < end)  # (2, numbers, length)
        in_row = rows == torch.arange(len(states), device=states.device)
        weights = (in_row[..., None] & inside[:, :, None]).flatten(2)
        with torch.autocast(states.device.type, enabled=False):
            sums = weights.float() @ states.flatten(0, 1).float()  # a mean has the same direction
            digits, subwords = torch.nn.functional.normalize(sums, dim=-1)
            return torch.matmul(digits, subwords.T)


def contrastive_loss(similarities: torch.Tensor, values: torch.Tensor) -> torch.Tensor:
    """The loss that draws a number's digit form toward its subword form.

    Each number picks its own subword form. Another of the same value is no negative.
    """
    own = torch.arange(len(values), device=values.device)
    repeats = (values[:, None] == values) & (own[:, None] != own)
    logits = (SCALE * similarities).masked_fill(repeats, -torch.inf)
    return torch.nn.functional.cross_entropy(logits, own, reduction="sum") / max(len(own), 1)


class Contrast:
    """Computes a training loss that includes the contrastive one.

    `share` is the contrastive loss's, and the cross-entropy has the rest.
    """

    def __init__(self, codec: Subwords, share: float = 1) -> None:
        self.codec, self.share = codec, share
        self._open, self._close = token_ids(codec.tokenizer, (OPEN, CLOSE))

    def forms(self, tokens: torch.Tensor, mask: torch.Tensor) -> Forms:
        pairs = zip(host_copy(tokens), host_copy(mask).astype(bool), strict=True)
        rows = [row[kept].tolist() for row, kept in pairs]
        others, places, values = [], [], []
        for i, row in enumerate(rows):
            other, numbers = self._subwords(row)
            others.append(other)
            for value, in_digits, in_subwords in numbers:
                places.append([(i, *in_digits), (len(rows) + i, *in_subwords)])
                values.append(value)
        width = max(map(len, rows + others))
        both = sent_like([row + [IGNORED] * (width - len(row)) for row in rows + others], tokens)
        pad = self.codec.tokenizer.pad_token_id
        return Forms(
            {"input_ids": both.masked_fill(both < 0, pad), "attention_mask": both >= 0},
            sent_like(places, tokens).reshape(-1, 2, 3).transpose(0, 1),
            sent_like([values.index(value) for value in values], tokens),
        )

    def loss(self, model: Any, batch: Mapping[str, torch.Tensor]) -> torch.Tensor:
        """A batch's whole loss. One pass serves both losses. The subword rows have no labels."""
        forms = self.forms(batch["input_ids"], batch["attention_mask"])
        labels = batch["labels"] if self.share < 1 else batch["labels"][:, :1]
        labels = torch.cat([labels, torch.full_like(labels, IGNORED)])
        output = model(**with_whole_mask(model, forms.inputs | {"labels": labels}))
        found = contrastive_loss(forms.similarities(output.encoder_last_hidden_state), forms.values)
        total: torch.Tensor = self.share * found + (1 - self.share) * output.loss
        return total

    def _subwords(
        self, row: list[int]
    ) -> tuple[list[int], list[tuple[Fraction, tuple[int, int], tuple[int, int]]]]:
        """The row as the tokeniser itself splits it, and each number's value and two spans."""
        starts = [i + 1 for i, token in enumerate(row) if token == self._open]
        spans = [(start, row.index(self._close, start)) for start in starts]
        text = self.codec.decode(row)
        encoded = self.codec.tokenizer(text, return_offsets_mapping=True, split_special_tokens=True)
        pieces = encoded.tokens()
        numbers, matches = [], list(NUMBER.finditer(text))
        # Two numbers can run together where a character between them has no token.
        for span, match in zip(spans, matches, strict=True) if len(spans) == len(matches) else ():
            inside = [
                i
                for i, (first, end) in enumerate(encoded["offset_mapping"])
                if first < match.end() and end > match.start() and pieces[i] != _BOUNDARY
            ]
            numbers.append((Fraction(match[0].replace(",", "")), span, (inside[0], inside[-1] + 1)))
        return encoded["input_ids"], numbers
