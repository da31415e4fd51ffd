"""A checkpoint's input embeddings of the ten digits."""

from functools import lru_cache

from numeracy.digits.numerals import Floats
from numeracy.digits.tokenization import token_ids
from numeracy.models import loading
from numeracy.models.checkpoint import Checkpoint


def digit_embeddings(checkpoint: Checkpoint) -> Floats:
    """(10, width), of the tokens that a digit has inside a number, with no space before it."""
    return _embeddings_at(checkpoint, checkpoint.revision)


@lru_cache(maxsize=8)
def _embeddings_at(checkpoint: Checkpoint, _revision: str) -> Floats:
    """The revision is part of the cache's key, so that a folder that has changed is read again."""
    rows = token_ids(loading.load_tokenizer(checkpoint), "0123456789")
    model = loading.load_weights(checkpoint, loading.load_config(checkpoint).is_encoder_decoder)
    embeddings: Floats = model.get_input_embeddings().weight[rows].detach().double().numpy()
    return embeddings
