"""Pinned sources, and one reader per data set."""
