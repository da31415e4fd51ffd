"""The book: what its notebooks start with, its build, and reruns of it in batches."""
