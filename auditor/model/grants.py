"""Facts about the permissions of a harness."""

from typing import Literal

from msgspec import Struct

from auditor.model.facts import Fact
from auditor.model.findings import Confidence
from auditor.model.location import Location

Capability = Literal["shell", "write", "read", "network", "mcp", "other"]
Effect = Literal["allow", "ask", "deny"]


class Policy(Fact, frozen=True):
    """A file that contains a harness's permission rules."""

    client: str
    mode: str = ""


class Grant(Fact, frozen=True):
    """One permission rule. `pattern` is the rule in its client's syntax."""

    client: str
    pattern: str
    effect: Effect
    capability: Capability
    is_unrestricted: bool = False


class Server(Fact, frozen=True):
    """An MCP server. `target` is its URL or its command line."""

    client: str
    name: str
    target: str
    is_remote: bool = False


class Witness(Struct, frozen=True):
    """A tool call that the client's matcher allows without approval."""

    tool: str
    target: str


class PolicyViolation(Fact, frozen=True):
    """A violation of the rule with the id `rule`. Extractors decide it, because it requires the client's matcher."""

    rule: str
    subject: str
    message: str
    witness: Witness | None = None
    related: tuple[Location, ...] = ()
    confidence: Confidence = "high"
