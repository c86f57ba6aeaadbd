"""Plans source edits. Only the `fix` command writes them to disk."""
