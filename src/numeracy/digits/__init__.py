"""Numbers as a model's tokens, vectors and losses."""
