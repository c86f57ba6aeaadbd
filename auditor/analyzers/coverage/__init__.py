"""The coverage family: input that was not analyzed."""
