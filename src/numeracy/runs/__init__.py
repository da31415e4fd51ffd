"""Runs: how one is specified, computed, stored and found again."""
