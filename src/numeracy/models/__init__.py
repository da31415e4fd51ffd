"""Finding checkpoints and generating from them."""
