"""Profiles, runs and their store."""
