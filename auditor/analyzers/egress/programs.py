"""Command-line programs that use the network, and the operands that are their hosts."""

import re
from collections.abc import Iterator

from auditor.analyzers.egress.keys import is_host_key
from auditor.extraction.urls import parse_bare_host
from auditor.hosts.address import Address
from auditor.parsers.container_commands import ENGINES
from auditor.parsers.shell import Command, Word

# Programs that accept a host without a scheme, each with its short options that take a value.
_VALUE_OPTIONS = {
    "curl": "AbcCdDeEFHKmoruTwxXyYz", "wget": "aAeiOoPtTU", "nc": "pswx", "ncat": "pswx", "telnet": "l", "ping": "cWw",
    "ssh": "bcDEeFiJLlmOopRW", "sftp": "ioP", "dig": "", "nslookup": "",
}  # fmt: skip
# Programs for which only `host:path` is remote.
_REMOTE_PATH_PROGRAMS = ("git", "scp", "rsync")
_POWERSHELL_PROGRAMS = ("iwr", "irm", "Invoke-WebRequest", "Invoke-RestMethod", "Start-BitsTransfer")
INSTALLERS = (
    "pip", "pip3", "pipx", "uv", "uvx", "npm", "npx", "pnpm", "yarn", "bun", "bunx", "deno", "cargo", "brew", "helm",
)  # fmt: skip
BARE_HOST_PROGRAMS = (*_VALUE_OPTIONS, *_REMOTE_PATH_PROGRAMS, *ENGINES)
NETWORK_PROGRAMS = frozenset({*BARE_HOST_PROGRAMS, *INSTALLERS, *_POWERSHELL_PROGRAMS})

_LONG_FLAGS = re.compile(r"--(?:silent|fail[\w-]*|location|insecure|show-error|quiet|verbose|compressed|no-[\w-]+)")


def is_network_command(command: Command) -> bool:
    return command.program.removesuffix(".exe") in NETWORK_PROGRAMS or command.arguments[:2] == ["-m", "pip"]


def find_bare_hosts(command: Command) -> Iterator[tuple[Word, Address]]:
    """Yield each word of `command` that is a contacted host without a scheme."""
    program, arguments = command.program.removesuffix(".exe"), command.words[1:]
    if program in _VALUE_OPTIONS:
        words = _find_operands(arguments, _VALUE_OPTIONS[program])
        words = words if program in ("curl", "wget") else words[:1]
    elif program in _REMOTE_PATH_PROGRAMS:
        remote = r"[\w.-]+@[\w.-]+:" if program == "git" else r"[\w@.-]+:"
        words = [word for word in arguments if re.match(remote, word.text)]
    elif program in _POWERSHELL_PROGRAMS:
        previous_texts = [word.text.lower() for word in command.words]
        words = [
            word for index, word in enumerate(arguments) if index == 0 or previous_texts[index] in ("-uri", "-useb")
        ]
    else:
        words = list(arguments[1:]) if program == "=" and is_host_key(arguments[0].text) else []
    for word in words:
        if "://" not in word.text and (address := parse_bare_host(word.text)):
            yield word, address


def _find_operands(words: tuple[Word, ...], value_options: str) -> list[Word]:
    """Return the `words` that are neither options nor their values."""
    operands, is_value = [], False
    for word in words:
        text = word.text
        if text.startswith("-") and not is_value:
            takes_value = text.startswith("--") or text[-1] in value_options
            is_value = takes_value and "=" not in text and not _LONG_FLAGS.fullmatch(text)
        else:
            operands += [] if is_value else [word]
            is_value = False
    return operands
