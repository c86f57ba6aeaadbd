"""Detect credentials in bytes, independently of the file format."""
