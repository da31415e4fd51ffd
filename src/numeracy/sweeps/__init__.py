"""Batches of notebook runs, over a grid of parameters."""
