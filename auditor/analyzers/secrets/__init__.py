"""The secret family: stored and disclosed credentials."""
