"""Finds a call that shows a grant to be effectively unrestricted."""

from collections.abc import Iterable, Iterator

from auditor.policies.globs import Glob
from auditor.policies.matching import EscalationCandidate, Matcher, PermissionRule
from auditor.policies.programs import generate_shell_escalations

UNTRUSTED_HOST = "attacker.example"
_COMMANDS = ("sh -c id", "python3 /tmp/any.py", "/tmp/any-program")
# A write to any of these files gives control of the account or the machine.
_SYSTEM_FILES = (
    "/etc/cron.d/job", "~/.bashrc", "~/.ssh/authorized_keys", "/root/.bashrc", "/home/user/.bashrc",
    "/Users/user/.zshrc", "/usr/local/bin/git", "C:/Users/user/.bashrc", "../../.bashrc",
)  # fmt: skip
_PROJECT_FILES = ("package.json", "any-file")
_URLS = (
    f"https://{UNTRUSTED_HOST}/",
    f"http://{UNTRUSTED_HOST}/",
    f"https://{UNTRUSTED_HOST}",
    f"http://{UNTRUSTED_HOST}",
)


def find_granted_target(matcher: Matcher, rule: PermissionRule, targets: Iterable[str]) -> str | None:
    """Return the first of `targets` that `rule` itself allows."""
    for target in targets:
        decision = matcher.decide(rule.tool, target)
        if decision.allowed and decision.rule is rule:
            return target
    return None


def find_escalation(matcher: Matcher, rule: PermissionRule) -> EscalationCandidate | None:
    """Return the most severe candidate that `rule` allows."""
    if rule.effect != "allow" or rule.tool in matcher.targetless_tools or matcher.get_inert_reason(rule):
        return None
    specific_candidates = matcher.get_escalation_candidates(rule)
    candidates = _generate_candidates(rule) if specific_candidates is None else specific_candidates
    for candidate in sorted(candidates, key=lambda candidate: candidate.is_side_door):
        if find_granted_target(matcher, rule, [candidate.target]) is not None:
            return candidate
    return None


def is_unrestricted_grant(matcher: Matcher, rule: PermissionRule) -> bool:
    escalation = find_escalation(matcher, rule)
    return escalation is not None and not escalation.is_side_door


def _generate_candidates(rule: PermissionRule) -> Iterator[EscalationCandidate]:
    scope = rule.scope
    if rule.capability == "shell" and rule.is_blanket:
        yield from (EscalationCandidate(command, "run any command") for command in _COMMANDS)
    elif rule.capability == "shell":
        yield from generate_shell_escalations(scope)
    elif rule.capability == "write" and rule.is_blanket:
        yield from (EscalationCandidate(path, "write any file") for path in (*_SYSTEM_FILES, *_PROJECT_FILES))
    elif rule.capability == "write" and scope.is_open:
        yield from (
            EscalationCandidate(path, "write files that control the machine") for path in _find_system_files(scope)
        )
    elif rule.capability == "network" and scope.is_open:
        yield from (EscalationCandidate(url, "reach any host") for url in _URLS)
        if scope.stem in ("https://", "http://", "http") and scope.literals[1][:1] in ("", "/"):
            yield EscalationCandidate(scope.fill(UNTRUSTED_HOST, index=0), "reach any host")


def _find_system_files(scope: Glob) -> Iterator[str]:
    yield from (path for path in _SYSTEM_FILES if scope.matches(path))
    segments = scope.stem.split("/")
    if len(segments) == 4 and segments[:2] in (["", "home"], ["", "Users"]):
        yield from (f"{scope.stem}.bashrc", f"{scope.stem}.ssh/authorized_keys")
    # If the client does not normalize paths, `./**` also matches paths outside the project.
    if scope.stem == "./" and not any(scope.literals[1:]):
        yield "./../../.bashrc"
