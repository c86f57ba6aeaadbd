"""Parses bytes into text, documents, shell commands and syntax trees."""
