"""The containment family: where commands run, and who can reach the harness."""
