"""What a model's vectors say, with no generation: of digits, of numbers and of sentences."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import torch
import transformers
from torch.nn.utils.rnn import pad_sequence

from numeracy.digits.contrast import Contrast
from numeracy.digits.numerals import Floats
from numeracy.digits.tokenization import codec_for, token_ids
from numeracy.models import loading
from numeracy.models.checkpoint import Checkpoint, locate
from numeracy.models.hardware import best_device


def digit_embeddings(checkpoint: Checkpoint) -> Floats:
    """A model's (10, width) input embeddings of the digits, as they stand inside a number."""
    return _embeddings_at(checkpoint, checkpoint.revision)


@lru_cache(maxsize=8)
def _embeddings_at(checkpoint: Checkpoint, _revision: str) -> Floats:
    """Loads the digit embeddings once.

    The revision is part of the cache's key, so that a folder that has changed is read again.
    """
    rows = token_ids(loading.load_tokenizer(checkpoint), "0123456789")
    model = loading.load_weights(checkpoint, loading.load_config(checkpoint).is_encoder_decoder)
    embeddings: Floats = model.get_input_embeddings().weight[rows].detach().double().numpy()
    return embeddings


@torch.inference_mode()
def retrieve(checkpoint: Checkpoint, prompts: list[str], size: int) -> Iterator[dict[str, Any]]:
    """Tests whether an encoder matches each number's digit form with its subword form.

    For each prompt: its `numbers`, how many are nearest to a subword form of their own value among
    those of `size` prompts, and how many would be by `chance`.
    """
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


_BATCH = 64


@torch.inference_mode()
def nearest_distances(name: str, texts: list[str], others: list[str]) -> list[float]:
    """Each text's squared distance to the nearest of the others. Vectors have a length of 1."""
    checkpoint = locate(name)
    tokenizer = loading.load_tokenizer(checkpoint)
    model = transformers.AutoModel.from_pretrained(
        name, revision=checkpoint.revision, **loading.NO_HUB_CODE
    )

    def embedded(batches: list[str]) -> list[torch.Tensor]:
        vectors = []
        for first in range(0, len(batches), _BATCH):
            batch = batches[first : first + _BATCH]
            inputs = tokenizer(batch, padding=True, truncation=True, return_tensors="pt")
            states = model(**inputs).last_hidden_state * inputs["attention_mask"][..., None]
            vectors.append(torch.nn.functional.normalize(states.sum(1)))
        return vectors

    base = torch.cat(embedded(others))
    return [d**2 for batch in embedded(texts) for d in torch.cdist(batch, base).amin(1).tolist()]
