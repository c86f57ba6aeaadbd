"""Turns the checks' findings into the result: severity, masking, waivers and control status."""
