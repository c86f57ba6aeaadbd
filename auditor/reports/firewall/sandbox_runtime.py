"""A settings file for Anthropic's sandbox runtime, `srt --settings FILE`."""

from auditor.reports.escaping import format_json
from auditor.reports.firewall.rules import FirewallPolicy, FirewallRule


def is_sandbox_runtime_rule(rule: FirewallRule) -> bool:
    """Return whether `allowedDomains` accepts `rule`: it takes no range, and no single label except `localhost`."""
    if isinstance(rule.destination, str):
        return "." in rule.destination.removeprefix("*.") or rule.destination == "localhost"
    return rule.destination.num_addresses == 1


def render_sandbox_runtime(policy: FirewallPolicy) -> str:
    # The schema requires `filesystem`. Empty lists are its defaults: read anything, write nothing.
    return format_json(
        {
            "network": {"allowedDomains": [str(rule) for rule in policy.rules], "deniedDomains": []},
            "filesystem": {"denyRead": [], "allowWrite": [], "denyWrite": []},
        }
    )
