"""Claude Code's settings."""
