"""Formats switches and call paths, and selects the variables that disable default requests."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from auditor.model.activation import UNSET, Reachability, Switch
from auditor.model.location import Location

MAX_SWITCHES = 3
MAX_PATH_STEPS = 4

# Names and values come from the audited tree, and users paste the block into a shell. Quoting is not enough there:
# a shell or one of its commands runs, loads or connects to the values of these variables.
_UNSAFE_NAME = (
    r"(?i)(?:BASH|ZSH|ZDOT|LD_|DYLD_|GIT_|SSH_|SUDO_|PYTHON(?:HOME|STARTUP|INSPECT)|PERL5|RUBY(?:OPT|LIB)|HIST(?:FILE|SIZE)).*"
    r"|.*(?:PATH|PROXY|COMMAND|EDITOR|PAGER|_OPTIONS|_OPTS)|SHELL|HOME|ENV|IFS|R?PS\d"
    r"|R?PROMPT|SHELLOPTS|VISUAL|BROWSER|LESS(?:OPEN|CLOSE)|TMOUT"
)
_SHELL_NAME = r"[A-Za-z_][A-Za-z0-9_]*"
_SHELL_WORD = r"[A-Za-z0-9_.-]{0,64}"
# Setting one of these redirects a request, so `1` is no usable value.
_ADDRESS_NAME = r"(?i).*(?:URL|URI|BASE|ENDPOINT|HOST)"


def format_switch(switch: Switch) -> str:
    """Return `switch` as a user would write it, prefixed with its kind unless that is evident."""
    if switch.value == UNSET:
        return f"{switch.name} unset"
    is_flag = (switch.kind, switch.value) == ("option", "true") and switch.name.startswith("-")
    text = f"{switch.name}={switch.value}" if switch.value and not is_flag else switch.name
    return text if switch.kind in ("env", "option") else f"{switch.kind.replace('api', 'API')} {text}"


def format_switches(switches: Sequence[Switch], limit: int | None = MAX_SWITCHES, separator: str = " or ") -> str:
    omitted_count = len(switches) - len(switches[:limit])
    return separator.join(
        [*map(format_switch, switches[:limit]), *([f"{omitted_count:,} more"] if omitted_count else [])]
    )


def describe_switches(reachability: Reachability, limit: int | None = MAX_SWITCHES) -> str:
    """Return how to disable a `default` request or what enables another, or an empty string if that is not known."""
    if reachability.activation == "default":
        return f"off with {format_switches(reachability.disabled_by, limit)}" if reachability.disabled_by else ""
    # Some of these may be needed together, and others are alternatives.
    return f"on with {format_switches(reachability.enabled_by, limit, ', ')}" if reachability.enabled_by else ""


def format_call_path(
    call_path: Sequence[Location], format_location: Callable[[Location], str], limit: int | None = MAX_PATH_STEPS
) -> str:
    """Return the steps of `call_path`, ending with the location of its request."""
    text = format_call_steps(call_path, format_location, limit)
    return f"{text} at {format_location(call_path[-1])}" if call_path and call_path[-1].label else text


def format_call_steps(
    call_path: Sequence[Location], format_location: Callable[[Location], str], limit: int | None = MAX_PATH_STEPS
) -> str:
    """Return each step's label, or else its location. The middle is omitted if there are more than `limit` steps."""
    steps = [step.label.removeprefix("in ") or format_location(step) for step in call_path]
    if limit and len(steps) > limit:
        steps[1 : 2 - limit] = ["…"]
    return " → ".join(steps)


def is_exportable(switch: Switch) -> bool:
    """Return whether `export NAME=VALUE` needs no quoting and has no effect on the shell that runs it."""
    if switch.kind != "env" or not (re.fullmatch(_SHELL_NAME, switch.name) and re.fullmatch(_SHELL_WORD, switch.value)):
        return False
    if not switch.value and re.fullmatch(_ADDRESS_NAME, switch.name):
        return False
    return not re.fullmatch(_UNSAFE_NAME, switch.name)


def select_variables(requests: Iterable[Reachability], enabling_switches: Iterable[Switch]) -> dict[str, str]:
    """Return few variables that disable as many of `requests` as possible, and set none of `enabling_switches`."""
    enabling_switches = set(enabling_switches)
    remaining = list(requests)
    candidates = dict.fromkeys(
        (switch.name, switch.value or "1")
        for request in remaining
        for switch in request.disabled_by
        if is_exportable(switch) and not is_any_set(enabling_switches, {switch.name: switch.value or "1"})
    )
    variables: dict[str, str] = {}
    while True:
        # Greedy set cover. A tie keeps the order of `disabled_by`, which lists the harness's own switches first.
        counts = Counter(
            (name, value)
            for request in remaining
            for name, value in candidates
            if name not in variables and is_any_set(request.disabled_by, {name: value})
        )
        if not counts:
            return variables
        name, value = counts.most_common(1)[0][0]
        variables[name] = value
        remaining = [request for request in remaining if not is_any_set(request.disabled_by, variables)]


def is_any_set(switches: Iterable[Switch], variables: dict[str, str]) -> bool:
    return any(
        switch.kind == "env" and switch.name in variables and switch.value in ("", variables[switch.name])
        for switch in switches
    )
