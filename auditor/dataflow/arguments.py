"""Matches the arguments of a call with parameters, and with the selectors that models use."""

from collections.abc import Iterator

from auditor.ir.nodes import Call, Entry, Node, Parameter, Spread

RECEIVER = "receiver"
ALL_ARGUMENTS = "*"


def get_positional(call: Call) -> list[Node]:
    return [argument for argument in call.arguments if type(argument) is not Entry]


def get_keyword(call: Call, name: str) -> Node | None:
    return next((entry.value for entry in call.arguments if type(entry) is Entry and entry.key == name), None)


def get_argument_values(call: Call) -> list[Node]:
    return [argument.value if type(argument) is Entry else argument for argument in call.arguments]


def select_arguments(call: Call, selector: str) -> list[Node]:
    """Return the nodes for `receiver`, `*`, a position, `N..`, a keyword, or the first of several joined by `|`."""
    for choice in selector.split("|"):
        if choice == RECEIVER:
            nodes = [call.receiver]
        elif choice == ALL_ARGUMENTS:
            nodes = [*get_argument_values(call)]
        elif choice.isdigit():
            nodes = [node for node in get_positional(call)[int(choice) :][:1] if type(node) is not Spread]
        elif choice.endswith(".."):
            nodes = [*get_positional(call)[int(choice[:-2]) :]]
        else:
            nodes = [get_keyword(call, choice)]
        if selected := [node for node in nodes if node is not None]:
            return selected
    return []


def bind_parameter(parameter: Parameter, call: Call, skipped: int = 0) -> Iterator[tuple[Node, str | None]]:
    """Yield each node that may supply `parameter`, with the member to take from it if it is a spread."""
    if keyword := parameter.name and get_keyword(call, parameter.name):
        yield keyword, None
        return
    position = -skipped
    for argument in get_positional(call):
        if type(argument) is Spread:
            yield argument.value, parameter.name or "0"
        elif position == parameter.position >= 0:
            yield argument, None
            return
        else:
            position += 1
