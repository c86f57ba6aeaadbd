"""Daytona sandboxes, as its SDKs create them."""

from collections.abc import Iterator

from auditor.analyzers.containment.facts import ContainmentViolation
from auditor.analyzers.containment.options import Options
from auditor.dataflow.engine import Engine
from auditor.ir.nodes import Call
from auditor.model.containment import Sandbox
from auditor.model.facts import ControlEvidence, Fact

_LIMITS = ("networkblockall", "networkallowlist", "domainallowlist")
_POLICY_LIMITS = ("blockall", "allowdomains")
_UNLIMITED_VALUES = ("false", "null", "", "0.0.0.0/0", "*")


def extract_daytona_facts(engine: Engine) -> Iterator[Fact]:
    for modeled in engine.find_calls("sandbox"):
        if modeled.model.mode == "daytona":
            yield from _check_creation(engine, modeled.call, modeled.model.options.get("objects", "0|params"))


def _check_creation(engine: Engine, call: Call, selectors: str) -> Iterator[Fact]:
    options, location = Options(engine.values).add_keywords(call).add_arguments(call, selectors), call.location
    # The embedded struct of the Go SDK.
    options.add_fields(options.evaluate("sandboxbaseparams"))
    policy = Options(engine.values).add_fields(options.evaluate("networkpolicy"))
    limits = [*map(options.get_texts, _LIMITS), *map(policy.get_texts, _POLICY_LIMITS)]
    is_limited = any(text not in _UNLIMITED_VALUES for texts in limits for text in texts)
    yield Sandbox(location, "daytona", blocks_network=is_limited)
    description = f"a Daytona sandbox with {'an' if is_limited else 'no'} egress limit"
    yield ControlEvidence(location, "commands-sandboxed", description)
    if options.is_true("public"):
        message = "The sandbox's preview links are public."
        yield ContainmentViolation(location, "containment/public-tunnel", message, "daytona")
    if not is_limited:
        message = "The Daytona sandbox is created with neither its network blocked nor an allow-list."
        yield ContainmentViolation(
            location, "containment/sandbox-open-egress", message, confidence="high" if options.is_complete else "low"
        )
    # The default interval is 15 minutes.
    interval, pause_intervals = options.get_node("autostopinterval"), options.get_texts("autopauseinterval")
    if interval and "0" in options.get_texts("autostopinterval") and pause_intervals in ([], ["0"]):
        message = "An auto-stop interval of 0 turns the idle timeout off."
        yield ContainmentViolation(interval.location, "containment/sandbox-never-idles", message)
