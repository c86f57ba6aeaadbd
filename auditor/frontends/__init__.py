"""One package per programming language."""
