"""The config that `init` writes."""

import json
from collections.abc import Mapping, Sequence

from auditor.model.activation import Activation
from auditor.model.settings import Config

_TEMPLATE = """\
# Settings for harness-audit. Paths are relative to the working directory.

# The hosts that the harness may contact, in addition to loopback and model providers:
# "api.acme.dev", "*.acme.dev", "acme.dev:8443" or "10.0.0.0/8".
# An entry with `activations` admits its host only with one of those.
allow-hosts = [
{hosts}]

# Unexpected hosts with these activations do not fail: "tool", "opt-in", "command" or "build".
{allow_activations}
{deployment}
# Let a comment waive a finding on its line, or on the next line if the comment is alone on its own.
# After the comment marker, write harness-audit: ignore[RULE] and the reason.
inline-ignores = true

# Accept the findings that `harness-audit baseline` recorded, and fail only on others.
# baseline = "harness-audit-baseline.json"

# The deployment profile: "standard", "sovereign" or "gateway".
# profile = "standard"

# The lowest severity that fails: "critical", "high", "medium" or "low".
# fail-on = "high"

# Paths to exclude. Every report lists them.
# exclude = ["vendor/"]

# Keep tables below all the keys above.
# [severity]
# "coverage/unopened-archive" = "high"

# [[waivers]]
# rule = "secret/in-source"
# path = "scripts/seed_demo.py"
# reason = "A key for a local test server"
# expires = 2030-01-31
"""


def render_starter_config(hosts: Mapping[Activation, Mapping[str, str]], options: Config) -> str:
    """Return a config that lists `hosts`, commented out, and keeps the activation `options` other than `env`.

    `hosts` maps each activation to its hosts, and each host to a one-line comment.
    """
    lines = []
    for activation, comments in hosts.items():
        lines.append(f"    ## Activation: {activation}\n")
        for host, comment in comments.items():
            # A plain entry would also admit a build-time host at run time, and in firewall allow-lists.
            entry = f'{{ host = "{host}", activations = ["build"] }}' if activation == "build" else json.dumps(host)
            lines.append(f"    # {entry},  # {comment}\n")
    deployment = [
        _format_key(key, values)
        for key, values in (("entry", options.entry), ("env-files", options.env_files))
        if values
    ]
    return _TEMPLATE.format(
        hosts="".join(lines),
        allow_activations=_format_key("allow-activations", options.allow_activations)
        if options.allow_activations
        else '# allow-activations = ["build"]',
        deployment="\n".join(["", "# The deployment that activation is evaluated for.", *deployment, ""])
        if deployment
        else "",
    )


def _format_key(key: str, values: Sequence[str]) -> str:
    return f"{key} = {json.dumps(values, ensure_ascii=False)}"
