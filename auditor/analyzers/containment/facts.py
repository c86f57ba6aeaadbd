"""Facts that only the containment analyzer uses."""

from auditor.model.facts import Fact
from auditor.model.findings import Confidence
from auditor.model.location import Location


class ShellTool(Fact, frozen=True):
    """A tool that passes its input to a shell on the host, unless the variable `switch` selects a sandbox."""

    switch: str = ""


class SandboxSwitch(Fact, frozen=True):
    """An assignment to a shell tool's switch. It applies to the files under `scope`."""

    variable: str
    is_on: bool
    scope: str


class ServerCommand(Fact, frozen=True):
    """A command that serves the application in `application_path` on every interface."""

    application_path: str


class ModelRoute(Fact, frozen=True):
    """The destination of model traffic. `replaces` is the id of the provider whose default endpoint it overrides."""

    setting: str
    host: str
    port: int | None = None
    replaces: str = ""


class ProviderKey(Fact, frozen=True):
    """A variable that contains or references a provider's API key. The value is not stored."""

    variable: str
    provider: str


class ContainmentViolation(Fact, frozen=True):
    """A violation of `rule` that an extractor can decide without other facts."""

    rule: str
    message: str
    subject: str = ""
    related: tuple[Location, ...] = ()
    confidence: Confidence = "high"
