"""Renders a result in one of the firewall formats."""

from auditor.model.result import Result
from auditor.model.text_formatting import format_list
from auditor.reports.escaping import escape_line
from auditor.reports.firewall.cilium import POD_LABEL, format_kubernetes_name, render_cilium
from auditor.reports.firewall.rules import select_firewall_rules
from auditor.reports.firewall.sandbox_runtime import is_sandbox_runtime_rule, render_sandbox_runtime
from auditor.reports.firewall.squid import render_squid


def export_firewall(result: Result, firewall_format: str) -> tuple[str, list[str]]:
    """Return the firewall's config, and the lines for stderr that name everything that it omits."""
    is_sandbox_runtime = firewall_format == "sandbox-runtime"
    policy = select_firewall_rules(result, is_sandbox_runtime_rule if is_sandbox_runtime else lambda _rule: True)
    notes = [
        escape_line(f"left out ({reason}): {format_list(list(dict.fromkeys(names)))}")
        for reason, names in sorted(policy.omitted.items())
    ]
    if not policy.rules:
        notes.append("no destination is allowed; add hosts with --allow-host, or enable a provider with --env.")
    if firewall_format == "cilium":
        name = format_kubernetes_name(result.evidence.project_names[0])
        return render_cilium(policy, name), [*notes, f"the policy applies to pods labelled {POD_LABEL}={name}."]
    return (render_sandbox_runtime if is_sandbox_runtime else render_squid)(policy), notes
