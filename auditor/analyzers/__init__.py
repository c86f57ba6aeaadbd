"""One package per rule family, each with its extractors, vendor formats and checks."""
