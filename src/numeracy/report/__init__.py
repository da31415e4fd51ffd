"""Statistics, tables, plots and the book."""
