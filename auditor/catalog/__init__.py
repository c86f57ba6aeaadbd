"""Loads the data in `rules/` and `schemas/`."""
