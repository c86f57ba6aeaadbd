"""The interfaces and helpers that the analyzers share."""
