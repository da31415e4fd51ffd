"""Showing what was computed: tables, plots, the terminal, and a report on one model."""
