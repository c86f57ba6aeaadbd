"""A CiliumNetworkPolicy. Names are validated, so they need no escaping inside double quotes."""

import re

from auditor.reports.firewall.rules import FirewallPolicy

# The label value limit of Kubernetes.
MAX_NAME_LENGTH = 63
POD_LABEL = "app.kubernetes.io/name"

# Cilium learns the addresses for `toFQDNs` from the DNS rule. Pods try the cluster's search domains first.
_TEMPLATE = """\
# Written by `harness-audit hosts --format cilium`. Check that endpointSelector matches the harness's pods.
apiVersion: cilium.io/v2
kind: CiliumNetworkPolicy
metadata:
  name: "{name}-egress"
spec:
  endpointSelector:
    matchLabels:
      {label}: "{name}"
  egress:
    - toEndpoints:
        - matchLabels:
            k8s:io.kubernetes.pod.namespace: kube-system
            k8s:k8s-app: kube-dns
      toPorts:
        - ports:
            - port: "53"
              protocol: ANY
          rules:
            dns:
              - matchPattern: "**.cluster.local"
"""


def format_kubernetes_name(project_name: str) -> str:
    words = re.findall("[a-z0-9]+", project_name.rpartition("/")[2].lower())
    return "-".join(words)[:MAX_NAME_LENGTH].rstrip("-") or "harness"


def render_cilium(policy: FirewallPolicy, name: str) -> str:
    names = dict.fromkeys(rule.destination for rule in policy.rules if isinstance(rule.destination, str))
    lines = [f"              - {_format_selector(host)}" for host in names]
    for port in sorted({rule.port for rule in policy.rules}, key=lambda port: port or 0):
        destinations = [rule.destination for rule in policy.rules if rule.port == port]
        # One egress rule cannot combine `toFQDNs` with `toCIDR`.
        selectors = {
            "toFQDNs": [_format_selector(host) for host in destinations if isinstance(host, str)],
            "toCIDR": [f'"{network}"' for network in destinations if not isinstance(network, str)],
        }
        for key, items in selectors.items():
            if items:
                lines += [f"    - {key}:", *(f"        - {item}" for item in items)]
            if items and port:
                lines += [
                    "      toPorts:",
                    "        - ports:",
                    f'            - port: "{port}"',
                    "              protocol: TCP",
                ]
    return _TEMPLATE.format(name=name, label=POD_LABEL) + "".join(f"{line}\n" for line in lines)


def _format_selector(host: str) -> str:
    """In Cilium, `*.` matches one label and `**.` any number of them."""
    return f'matchPattern: "*{host}"' if host.startswith("*.") else f'matchName: "{host}"'
