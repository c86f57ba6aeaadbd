"""Constructed results, so that report tests do not depend on the rules."""

from msgspec import Struct, structs

from auditor.model.activation import Reachability, Switch
from auditor.model.findings import Finding, Rule
from auditor.model.grants import Grant, Server
from auditor.model.location import Location
from auditor.model.network import DynamicCall
from auditor.model.result import (
    Change,
    ChangeNote,
    ControlStatus,
    Coverage,
    Evidence,
    Host,
    Result,
    Skipped,
    TelemetryVendor,
    Waived,
)
from auditor.model.settings import Config, Settings
from auditor.model.trails import Run, Trail


def create_location(path, line, column, length, label=""):
    return Location(path, line, column, line, column + length, label)


def _create_rule(rule_id, severity, summary, remedy, control):
    risk = "Text that the agent reads can steer it, and the harness then acts with its user's rights."
    return Rule(rule_id, severity, summary, risk, remedy, (), (), controls=(control,))


RULES = [
    _create_rule(
        "secret/in-state", "critical", "State holds a credential", "Rotate it, and write `${NAME}`.", "no-secrets"
    ),
    _create_rule(
        "egress/unexpected",
        "high",
        "The harness contacts a host that is not allowed",
        "Remove the call, or if the host is meant to be there, add it to `allow-hosts` in a change of its own.",
        "allowed-hosts",
    ),
    _create_rule("containment/no-sandbox", "medium", "Commands run on the host", "Set a sandbox image.", "sandboxed"),
    _create_rule("trail/no-end", "low", "A run has no end", "Find out why the harness stopped.", "trail-valid"),
]
DEFINED, CALLED = (
    create_location("src/config.ts", 3, 21, 25, "defined here"),
    create_location("src/search tool.ts", 12, 28, 16, "called here"),
)
MAIN = create_location("src/main.ts", 30, 1, 4, "main")
SEARCH_PATH = MAIN, create_location("src/tools.ts", 8, 3, 6, "runTool"), CALLED.with_label("search")
SEARCH = Reachability("opt-in", SEARCH_PATH, enabled_by=(Switch("env", "SERPAPI_KEY"),))
STATISTICS = Reachability(
    "default",
    (MAIN, create_location("src/stats.ts", 5, 9, 9, "track")),
    disabled_by=(Switch("env", "NO_STATS", "1"), Switch("option", "--no-stats")),
)
MODEL = Reachability("default", (MAIN, create_location("src/model.ts", 4, 1, 9, "complete")))
EGRESS = Finding(
    "egress/unexpected",
    CALLED,
    "Contacts api.serpapi.com, which is not allowed.",
    subject="api.serpapi.com",
    related=(DEFINED,),
    fingerprint="b" * 32,
    snippet="  const page = await fetch(`${SEARCH}/find`, { headers, signal: AbortSignal.timeout(TIMEOUT) });",
    reachability=SEARCH,
)
FINDINGS = (
    Finding(
        "secret/in-state",
        create_location("/home/dev/.agent/audit.jsonl", 7, 210, 12),
        "A GitHub token is stored here.",
        count=3,
        severity="critical",
        fingerprint="a" * 32,
        snippet='"token": "ghp_********"}',
        snippet_column=200,
    ),
    EGRESS,
    Finding(
        "containment/no-sandbox",
        Location("deploy"),
        "No file here sets a sandbox.",
        confidence="medium",
        severity="medium",
        fingerprint="c" * 32,
    ),
    Finding(
        "trail/no-end", Location("agents/audit.jsonl", 9), "This run never ended.", severity="low", fingerprint="d" * 32
    ),
)
CONTROLS = (
    ControlStatus(
        "allowed-hosts",
        "Only allowed hosts are contacted",
        "fail",
        "1 finding of egress/unexpected.",
        failing=1,
        waived=1,
        standards=("CWE-923", "OWASP LLM02:2025", "NIST SC-7(5)"),
        caveats=("1 finding waived",),
    ),
    ControlStatus("source-only", "The harness is source only", "pass", "14 files searched for compiled code."),
    ControlStatus(
        "trail-valid",
        "The audit trail is well formed",
        "pass",
        "agents/audit.jsonl: 9 records.",
        below_gate=1,
        caveats=("1 finding below the gate",),
        evidence=(Location("agents/audit.jsonl", label="9 records"),),
    ),
    ControlStatus("policy-pinned", "The policy is the approved one", "not-assessed", "Set `pinned-policy`."),
    ControlStatus("traces-shareable", "Traces are safe to share", "not-assessed", absent_product="harness-tuner"),
)
CONFIG = Config(
    allow_hosts=("*.acme.dev",),
    ignore=("permission",),
    exclude=("fixtures/**",),
    state=("/home/dev/.agent",),
    severity={"trail/no-end": "low"},
    baseline="baseline.json",
    inline_ignores=True,
)
RUNS = (
    Run("2026-03-01T10:00:00Z", "2026-03-01T10:04:00Z", "Summarise the changelog", 4, 0),
    Run("2026-03-01T10:10:00Z", "", "Tidy the build", 2, 1),
)

CLEAN = Result(
    settings=Settings(isolated=True),
    evidence=Evidence("1.2.3", f"sha256:{'5' * 64}", anchor="package.json"),
    coverage=Coverage(1, 120, {"json": 1}, ()),
    rules={rule.id: rule for rule in RULES},
    controls=CONTROLS[1::2],
)
FAULTY = structs.replace(
    CLEAN,
    settings=Settings(config=CONFIG, config_path="harness-audit.toml", since="origin/main"),
    evidence=structs.replace(
        CLEAN.evidence, commit="1" * 40, repository_prefix="bot/", root="/work/repo", project_names=("support-bot",)
    ),
    coverage=Coverage(
        14, 48_200, {"json": 3, "typescript": 11}, (Skipped("media", 7, ("a.png", "b.png", "c.png")),), gaps=1
    ),
    findings=FINDINGS,
    non_file_paths=frozenset({"deploy"}),
    waived=(
        Waived(
            structs.replace(EGRESS, location=create_location("src/docs.ts", 2, 7, 9)), "config", "Read-only mirror."
        ),
        Waived(FINDINGS[3], "existing"),
    ),
    hosts=(
        Host(
            "api.anthropic.com",
            "contacted",
            "provider",
            "Anthropic models",
            (create_location("src/model.ts", 4, 1, 9),),
            (),
            MODEL,
        ),
        Host(
            "api.serpapi.com",
            "contacted",
            "unexpected",
            "Web search",
            (CALLED, create_location("run.sh", 2, 6, 9)),
            (DEFINED, CALLED),
            SEARCH,
        ),
        Host("docs.acme.dev", "mentioned", "allowed", "", (create_location("README.md", 8, 1, 9),)),
        Host(
            "eu.i.posthog.com",
            "contacted",
            "telemetry",
            "PostHog",
            (create_location("src/stats.ts", 5, 9, 9),),
            (),
            STATISTICS,
        ),
        Host("localhost", "contacted", "local", "", (create_location("src/model.ts", 9, 1, 9),)),
        Host("us.i.posthog.com", "contacted", "telemetry", "PostHog", (create_location("src/stats.ts", 6, 9, 9),)),
    ),
    dynamic_calls=(DynamicCall(create_location("src/fetch tool.ts", 20, 9, 5), "fetch"),),
    telemetry=(TelemetryVendor("posthog", "on", "NO_STATS", (create_location("src/stats.ts", 1, 1, 9),), STATISTICS),),
    grants=(Grant(create_location("permissions.json", 4, 5, 9), "harnage", "bash(*)", "allow", "shell", True),),
    servers=(Server(create_location(".mcp.json", 2, 3, 9), "claude-code", "docs", "https://mcp.acme.dev", True),),
    trails=(Trail(Location("agents/audit.jsonl"), "harnage", 9, 2, RUNS, calls={"bash": 6}, denials={"bash": 1}),),
    controls=CONTROLS,
    change=Change(
        "origin/main",
        "2" * 40,
        allows=(ChangeNote("host", "Contact api.serpapi.com", CALLED),),
        pending=(ChangeNote("config", "allow-hosts gains api.serpapi.com", Location("harness-audit.toml")),),
    ),
)

# Each fragment is active content in a terminal, a CI runner, rich, a browser or Markdown unless it is escaped.
HOSTILE_TEXT = (
    "::error::x\n::add-mask::y ##[error]z \x1b]0;title\x07\x9b2J \u202egnp\ud800 [bold red]on[/] [/nothing] {0} 100% "
    "</pre></svg><script>document.title='broken'</script><img src=x onerror=alert(1)> \"'> ` a|b "
    "[link](https://evil.test) ![](x.png) @team #1 www.evil.test\n# heading"
)
_SCANNED_FIELDS = {
    *("path", "label", "message", "snippet", "subject", "package", "host", "purpose", "vendor", "switch", "callee"),
    *("pattern", "client", "name", "target", "goal", "started", "ended", "reason", "text", "since", "config_path"),
    *("examples", "calls", "denials", "hosts", "paths", "exclude", "anchor", "replayed_against", "first", "last"),
    *("value", "project_names"),
}


def _replace_scanned_text(value, is_scanned=False):
    if isinstance(value, Struct):
        return type(value)(
            *(_replace_scanned_text(item, name in _SCANNED_FIELDS) for name, item in structs.asdict(value).items())
        )
    if isinstance(value, tuple):
        return tuple(_replace_scanned_text(item, is_scanned) for item in value)
    if isinstance(value, dict) and is_scanned:
        return {HOSTILE_TEXT: 1}
    return HOSTILE_TEXT if is_scanned and isinstance(value, str) else value


HOSTILE = _replace_scanned_text(FAULTY)


def create_large_result(count):
    """Return a result with `count` failing and `count` low findings. Each message occurs twice per rule."""
    findings = [
        structs.replace(
            finding, location=create_location(f"src/tool{number}.ts", 12, 28, 16), message=f"Fault {number // 2}."
        )
        for finding in (EGRESS, FINDINGS[3])
        for number in range(count)
    ]
    return structs.replace(FAULTY, findings=tuple(findings))
