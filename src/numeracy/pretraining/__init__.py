"""Arithmetic-Based Pretraining: Inferable Number Prediction, and four downstream tasks."""
