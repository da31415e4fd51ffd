"""Comparing ways of training on short branches from shared trunks. See docs/testbed.md."""
