"""The Codex CLI's config and rules."""
