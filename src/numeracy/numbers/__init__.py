"""Finding and reading numbers, and exact equations."""
