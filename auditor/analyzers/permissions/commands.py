"""Helpers that the shell matchers of all clients share."""

import posixpath
from collections.abc import Iterable

from auditor.policies.matching import Decision


def is_denied(decision: Decision) -> bool:
    """Return whether a deny rule decided, so that not even the user can approve the call."""
    return decision.rule is not None and decision.rule.effect == "deny"


def get_strictest(decisions: Iterable[Decision]) -> Decision:
    """Return the first denial, else the first approval prompt, else the first call that a rule allows."""
    return min(decisions, key=lambda decision: (decision.allowed, not is_denied(decision), decision.rule is None))


def get_operands(arguments: Iterable[str]) -> list[str]:
    return [argument for argument in arguments if not argument.startswith("-")]


def is_outside_project(path: str) -> bool:
    return f"{posixpath.normpath(path)}/".startswith(("/", "~", "../")) or f"{path}/"[1:3] == ":/"
