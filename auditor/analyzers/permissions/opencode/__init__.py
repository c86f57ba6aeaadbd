"""opencode's config and agent files."""
