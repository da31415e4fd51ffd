"""Distances between texts, by a sentence encoder."""

import torch
import transformers

from numeracy.models import loading
from numeracy.models.checkpoint import locate

_BATCH = 64


@torch.inference_mode()
def nearest_distances(name: str, texts: list[str], others: list[str]) -> list[float]:
    """Each text's squared distance to the nearest of the others. Vectors have a length of 1."""
    checkpoint = locate(name)
    tokenizer = loading.load_tokenizer(checkpoint)
    model = transformers.AutoModel.from_pretrained(name, revision=checkpoint.revision)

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
