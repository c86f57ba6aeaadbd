"""Detect calls that bypass the policy with `..` segments."""

from auditor.policies.harnage.decision_cache import DecisionFunction
from auditor.policies.matching import Decision, PermissionRule


def find_evaded_rule(tool: str, target: str, decision: Decision, decide: DecisionFunction) -> PermissionRule | None:
    """Return the grant whose scope an allowed call left, or the deny rule that it bypassed."""
    grant = decision.rule
    # A grant with as many `..` segments as the target allows them deliberately.
    if grant and grant.pattern.count("..") >= target.count(".."):
        return None
    normalized = normalize_target(tool, target)
    if normalized == target:
        return None
    actual = decide(normalized)
    if actual.rule:
        return None if actual.allowed else actual.rule
    # `docs/a/..` is `docs`, which `docs/**` matches only with a trailing slash.
    return grant if grant and not (actual.allowed and grant.is_blanket) and not decide(f"{normalized}/").rule else None


def normalize_target(tool: str, target: str) -> str:
    """Return `target` with each `name/..` pair removed and no other change."""
    if tool == "bash":
        return " ".join(map(_normalize_path, target.split(" ")))
    scheme, separator, rest = target.partition("://")
    if not separator or not scheme.isalpha():
        return _normalize_path(target)
    host, slash, path = rest.partition("/")
    return f"{scheme}://{host}{_normalize_path(slash + path)}"


def _normalize_path(path: str) -> str:
    first, *rest = path.replace("\\", "/").split("/")
    if ".." not in rest:
        return path
    retained = [first]
    for name in rest:
        if name != "..":
            retained += [name] if name not in ("", ".") else []
        elif not retained or retained[-1] in ("..", "~"):
            retained.append(name)
        elif retained == ["."]:
            retained = [name]
        elif retained != [""]:
            retained.pop()
    return "/".join(retained) if retained != [""] else "/"
