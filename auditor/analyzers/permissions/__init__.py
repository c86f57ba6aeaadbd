"""The permission family: what a client's policy allows."""
