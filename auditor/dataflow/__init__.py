"""Value-flow analysis."""
