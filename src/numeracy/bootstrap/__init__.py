"""MetaMath's four ways to make new training questions from old ones."""
