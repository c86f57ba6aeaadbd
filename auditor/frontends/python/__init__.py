"""The Python frontend."""
