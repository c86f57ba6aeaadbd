"""The `permissions.json` of a harness that harnage generated."""
