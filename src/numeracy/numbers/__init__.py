"""Finding, reading and writing numbers, and exact equations."""
