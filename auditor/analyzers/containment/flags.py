"""Classifies the words of an argument vector: a script that is run as code, or the value of an option."""

import re
from collections.abc import Sequence

from auditor.hosts.address import UNKNOWN_SEGMENT

# Programs, and the flag after which each takes a script. A program that is determined at runtime may be `$SHELL`.
_SCRIPT_FLAGS = {
    rf"(?:ba|z|da|k|fi|a)?sh|su|python[\d.]*|{UNKNOWN_SEGMENT}": r"-[a-zA-Z]{0,4}c",
    r"node|bun|perl|ruby|osascript": r"-e|-p|--eval|--print",
    r"deno": r"eval",
    r"cmd": r"(?i)/[ck]",
    r"powershell|pwsh": r"(?i)-c|-command",
}
MAX_FLAG_INDEX = 10
_FLAG = re.compile(r"--?[a-zA-Z]*|/[a-zA-Z]")
# Options that take the next word as their value in nearly every program that has them.
_VALUE_OPTIONS = frozenset({
    "-e", "-m", "-C", "-g", "-o", "--glob", "--regexp", "--message", "--include", "--exclude", "--type", "--output",
    "--file", "--name", "--title", "--body", "--format", "--grep", "--author", "--data", "--header",
    "-name", "-iname", "-path", "-regex", "-maxdepth",
})  # fmt: skip


def find_script_index(words: Sequence[str]) -> int:
    """Return the index of the script in `sh -c SCRIPT` and similar vectors, or 0."""
    if len(words) > 1 and words[0] == "eval":
        return 1
    flag = _find_script_flag(words[0]) if words else None
    for index, word in enumerate(words[1:-1][:MAX_FLAG_INDEX] if flag else (), 1):
        if flag and re.fullmatch(flag, word):
            # Alternative lists of flags are spread one after the other.
            return next((later for later in range(index + 1, len(words)) if not _FLAG.fullmatch(words[later])), 0)
        # The flags after the name of a script file belong to that script.
        if not word.startswith(("-", "/")) and words[index - 1] not in ("-o", "-euo", "-eo", "-ExecutionPolicy"):
            break
    return 0


def is_interpreter(program: str) -> bool:
    return _find_script_flag(program) is not None


def _find_script_flag(program: str) -> str | None:
    name = re.split(r"[/\\]", program[-100:])[-1].removesuffix(".exe")
    return next((flag for names, flag in _SCRIPT_FLAGS.items() if re.fullmatch(names, name)), None)


def is_value_option(word: str) -> bool:
    return word in _VALUE_OPTIONS or (word.startswith("--max-") and "=" not in word)
