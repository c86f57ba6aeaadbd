"""Run-time allow-lists for firewalls: one module per format, over the rules that `rules.py` selects."""
