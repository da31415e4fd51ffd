"""Whether a model's encoder matches the digit form of a number with its subword form."""

from collections.abc import Iterator
from typing import Any

import torch
from torch.nn.utils.rnn import pad_sequence

from numeracy.digits.contrast import Contrast
from numeracy.digits.tokenization import codec_for
from numeracy.models import loading
from numeracy.models.checkpoint import Checkpoint
from numeracy.models.devices import best_device


@torch.inference_mode()
def retrieve(checkpoint: Checkpoint, prompts: list[str], size: int) -> Iterator[dict[str, Any]]:
    """For each prompt: its `numbers`, how many are nearest to a subword form of their own value
    among those of `size` prompts, and how many would be by `chance`."""
    encoder = loading.load_weights(checkpoint, seq2seq=True).get_encoder().to(best_device())
    codec = codec_for(loading.load_tokenizer(checkpoint), checkpoint.notes)
    for first in range(0, len(prompts), size):
        batch = prompts[first : first + size]
        tokens = pad_sequence([torch.tensor(codec.encode(text)) for text in batch], True, -1)
        tokens = tokens.to(best_device())
        forms = Contrast(codec).forms(tokens, tokens >= 0)
        similarities = forms.similarities(encoder(**forms.inputs).last_hidden_state)
        same = forms.values[:, None] == forms.values
        found = same.gather(1, similarities.argmax(1, keepdim=True)) if len(same) else same
        rows = [forms.places[0, :, 0] == row for row in range(len(batch))]
        yield {
            text: {"numbers": int(own.sum()), "retrieved": int(found[own].sum())}
            | {"chance": round(float(same[own].sum() / max(len(same), 1)), 4)}
            for text, own in zip(batch, rows, strict=True)
        }
