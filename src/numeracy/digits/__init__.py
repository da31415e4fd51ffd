"""Numbers as a model's tokens."""
