"""Turns the config file and command-line options into settings."""
