"""Compares the audit of a change with the audit of its base."""
