"""The one training loop, and the models that it trains."""
