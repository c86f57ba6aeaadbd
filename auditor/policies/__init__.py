"""Policy matching, shared by the permission analyzer and trail replay."""
