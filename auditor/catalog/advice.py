"""Generates the text that tells a user how to disable a library's request."""

from auditor.catalog.network import Library, LibrarySwitch

_PYTHON_LITERALS = {"true": "True", "false": "False"}


def format_switch_advice(library: Library, language: str = "", *, has_address: bool = False) -> str:
    """Return advice in the syntax of `language`. Without a `language`, omit switches that are written in code.

    `has_address` says that the code supplies the address, so that leaving a requirement unset is no remedy.
    """
    alternatives = [_format_switch(switch, language) for switch in _select_switches(library.switches, language)]
    if not has_address and (requirements := _select_switches(library.requires, language)):
        alternatives.append(f"leave {' and '.join(dict.fromkeys(switch.name for switch in requirements))} unset")
    return ", or ".join(dict.fromkeys(alternatives)) or "remove the code that uses it"


def _select_switches(switches: tuple[LibrarySwitch, ...], language: str) -> list[LibrarySwitch]:
    if language:
        return [switch for switch in switches if switch.is_available_in(language)]
    return [switch for switch in switches if switch.kind in ("env", "setting")]


def _format_switch(switch: LibrarySwitch, language: str) -> str:
    value = switch.values[0] if switch.values else ""
    literal = _format_literal(value, language)
    match switch.kind:
        case "env":
            return f"{switch.name}={value or '1'}{' before the import' if switch.read == 'import' else ''}"
        case "option":
            return f"{switch.name}{'=' if language == 'python' else ': '}{literal}"
        case "call":
            return f"{switch.name}({literal})"
        case "attribute":
            return f"the attribute {switch.name} = {literal}"
        case "setting":
            return f"the setting {switch.name} = {value}"


def _format_literal(value: str, language: str) -> str:
    if value in _PYTHON_LITERALS:
        return _PYTHON_LITERALS[value] if language == "python" else value
    return f'"{value}"' if value else ""
