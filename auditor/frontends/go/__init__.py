"""The Go frontend."""
