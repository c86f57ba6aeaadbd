"""Decides when a piece of code runs, and which switches change that."""
