"""Finding the answer in a model's output, and comparing it with the gold."""
