"""The harnage policy matcher."""
