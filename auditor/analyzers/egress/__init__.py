"""The egress family: the hosts that a harness contacts."""
