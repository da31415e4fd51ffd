"""Views written out for other tools."""
