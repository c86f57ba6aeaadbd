"""Parses the commands in files and document values that are not POSIX shell scripts.

Each dialect is translated line by line to shell syntax, so that one parser expands variables and wrappers for all.
"""

import re
from bisect import bisect_right
from collections.abc import Callable
from functools import lru_cache
from typing import Literal

from auditor.parsers.content import Content
from auditor.parsers.dockerfile import find_instruction_headers
from auditor.parsers.documents import Value
from auditor.parsers.shell import Command, Word, parse_commands, parse_statements
from auditor.sources.files import SourceFile

type Dialect = Literal["", "shell", "dockerfile", "unit", "crontab", "procfile", "make", "powershell", "batch"]

_TEMPLATE_SUFFIX = r"(?:\.(?:in|j2|jinja2?|tmpl|tpl|template|dist))?"
_DIALECT_PATH = re.compile(
    r"(?:(?P<unit>.*\.(?:service|socket|container|conf|ini|cfg|desktop))"
    r"|(?P<crontab>.*\.cron(?:tab)?|(?:.*/)?(?:crontab[\w.-]*|(?:cron\.d|crontabs)/[\w-]+))"
    r"|(?P<procfile>(?:.*/)?procfile(?:\.\w+)?)"
    r"|(?P<make>.*\.(?:mk|just)|(?:.*/)?(?:(?:gnu)?makefile(?:\.\w+)?|\.?justfile))"
    r"|(?P<powershell>.*\.psm?1)"
    rf"|(?P<batch>.*\.(?:bat|cmd))){_TEMPLATE_SUFFIX}"
)
# A line with its backslash continuations.
_LOGICAL_LINE = re.compile(rb"(?:[^\n\\]++|\\\r?\n|\\)++")
_UNIT_COMMAND = re.compile(rb"[ \t]*(?:Exec\w*|command)[ \t]*=[ \t]*[-@+!:|]*")
_CRON_SCHEDULE = re.compile(rb"[ \t]*(?:@\w+|[\d*][\w*/,~-]*(?:[ \t]+[\w*/,~-]+){4})[ \t]+")
_MAKE_ASSIGNMENT = re.compile(rb"(export[ \t]+)?(?:override[ \t]+)?(\w+)[ \t]*[:?+]{0,2}=[ \t]*(.*?)\r?", re.S)
_POWERSHELL_TOKEN = re.compile(
    rb"""(?P<comment><\#.*?(?:\#>|\Z)|(?<![^\s;])\#[^\n]*|@'\r?\n.*?(?:\n'@|\Z)|@"\r?\n.*?(?:\n"@|\Z))
    |(?P<string>"(?:[^"`]++|`.)*+"?|'[^']*+'?)
    |(?<![\w$.-])(?:\[\w+\])?\$?(?:\w+:)?(?P<variable>\w++)[ \t]*=[ \t]*(?=(?P<quote>["'])?)
    |(?P<continuation>`(?=\r?\n))
    |(?P<argument>(?<=\w)(?<![Pp]aram)\(|[,\[\]])
    |(?P<separator>[$@]?[{(]|[})]|(?<![&>])&(?!&))
    |\b(?P<keyword>if|else|elseif|for|while|do|until|function|in)\b(?=[ \t({])
    |(?P<escape>[\\`])""",
    re.S | re.X,
)
# What runs a program or opens a connection, and has no translation: splatting, `Start-Process`, and the types of .NET.
_POWERSHELL_UNTRANSLATED = re.compile(
    rb"(?i)(?<!\S)@[a-z_]|(?<![\w-])(?:Start-Process|saps|Add-Type|using\s++namespace)(?![\w-])"
    rb"|(?:\[|New-Object\s++(?:-TypeName\s++)?)(?:System\.)?(?:Net|Diagnostics\.Process)"
)


def detect_dialect(file: SourceFile) -> Dialect:
    """Return the syntax of the commands in `file`, or "" if it is not a file of commands."""
    if file.format in ("shell", "dockerfile"):
        return file.format
    match = _DIALECT_PATH.fullmatch(file.relative.lower()) if file.format == "text" else None
    return next((dialect for dialect in _TRANSLATORS if match and dialect == match.lastgroup), "")


# Several extractors read the same file in turn. They must not mutate the result.
@lru_cache(maxsize=1)
def parse_file_commands(content: Content) -> list[Command]:
    """Return the commands in `content`, located in it. A file without a dialect is parsed as a shell script."""
    dialect = detect_dialect(content.file)
    if dialect not in _TRANSLATORS:
        return parse_commands(content.data)
    script = _TRANSLATORS[dialect](content)
    # Only in a Dockerfile can a command, with its here-document, span logical lines.
    spans = (line.span() for line in _LOGICAL_LINE.finditer(script) if not line[0].isspace())
    commands = parse_commands(script) if dialect == "dockerfile" else parse_statements(script, spans)
    return _restore_offsets(commands, script, content.data)


def has_untranslated_powershell(data: bytes) -> bool:
    """Return whether the PowerShell script `data` can run something that `parse_file_commands` does not return."""
    code = _POWERSHELL_TOKEN.sub(lambda token: b" " if token["comment"] or token["string"] else token[0], data)
    return _POWERSHELL_UNTRANSLATED.search(code) is not None


def parse_value_commands(data: bytes, value: Value) -> list[Command]:
    """Return the commands of the script `value` in the document `data`. In a YAML literal block, lines are kept."""
    script = _replace_expressions(value.text.encode(errors="replace"))
    if not data.startswith(b"|", value.start):
        return [command.relocate(value.start, value.end) for command in parse_commands(script)]
    body_start = data.find(b"\n", value.start) + 1
    commands = _restore_offsets(parse_commands(script), script, data[body_start : value.end], is_suffix=True)
    return [command.shift_offsets(body_start) for command in commands]


def _restore_offsets(
    commands: list[Command], script: bytes, source: bytes, *, is_suffix: bool = False
) -> list[Command]:
    """Move the words of `commands` from `script` to `source`, which has the same lines.

    With `is_suffix`, each line of `script` is the source line without its indentation.
    """
    source_lines, script_lines = _find_line_starts(source), _find_line_starts(script)

    def restore_offset(offset: int, *, is_end: bool) -> int:
        index = min(bisect_right(script_lines, offset), len(script_lines) - 1, len(source_lines) - 1)
        start, end = source_lines[index - 1], source_lines[index] - 1
        script_end = script_lines[index] - 1
        if is_suffix:
            return min(max(end - (source[end - 1 : end] == b"\r") - (script_end - offset), start), end)
        if script_end - script_lines[index - 1] == end - start:
            return end - (script_end - offset)
        # The translation changed the length of the line, so the word is located at the whole line.
        return end if is_end else start

    def restore_word(word: Word) -> Word:
        return Word(word.text, restore_offset(word.start, is_end=False), restore_offset(word.end, is_end=True))

    return [command.map_words(restore_word) for command in commands]


def _replace_expressions(script: bytes) -> bytes:
    """Replace each `${{ ... }}` or `{{ ... }}` template expression with a shell variable of the same length."""
    return re.sub(rb"\$?\{\{[^}\n]{0,200}\}\}", lambda match: b"${".ljust(len(match[0]) - 1, b"X") + b"}", script)


def _find_line_starts(data: bytes) -> list[int]:
    return [0, *(match.end() for match in re.finditer(rb"\n", data)), len(data) + 1]


def _blank(text: bytes) -> bytes:
    return re.sub(rb"[^\n]", b" ", text)


def _remove_comment_lines(data: bytes, markers: bytes) -> bytes:
    """Blank each line that starts with one of `markers`. A continuation skips such lines, as in Docker and systemd."""
    data = re.sub(rb"(?m)^[ \t]*+[%b].*" % markers, lambda comment: _blank(comment[0]), data)
    return re.sub(rb"(\\\r?\n)((?: ++\n)++)", lambda match: match[1] + match[2].replace(b" \n", b"\\\n"), data)


def _keep_commands(data: bytes, prefix: re.Pattern[bytes], assignment: bytes = rb"(?!)") -> bytes:
    """Blank `prefix` on each line that has it, export each line that starts with `assignment`, and blank the rest."""

    def translate_line(match: re.Match[bytes]) -> bytes:
        line = match[0]
        if command := prefix.match(line):
            return _blank(command[0]) + line[command.end() :]
        if setting := re.match(assignment, line):
            return b"export " + re.sub(rb'"(\w+=)', rb'\1"', line[setting.end() :])
        return _blank(line)

    return _LOGICAL_LINE.sub(translate_line, _replace_expressions(data))


def _translate_unit(content: Content) -> bytes:
    return _keep_commands(_remove_comment_lines(content.data, b"#;"), _UNIT_COMMAND, rb"[ \t]*Environment=")


def _translate_crontab(content: Content) -> bytes:
    is_system_table = re.search(r"(?:^|/)(?:cron\.d/|etc/crontab)", content.file.relative)
    user = rb"[\w-]+[ \t]+" if is_system_table else rb"(?:(?:root|nobody|www-data)[ \t]+)?"
    return _keep_commands(content.data, re.compile(_CRON_SCHEDULE.pattern + user), rb"(?=\w+=)")


def _translate_procfile(content: Content) -> bytes:
    return _keep_commands(content.data, re.compile(rb"[\w-]+:"))


def _translate_dockerfile(content: Content) -> bytes:
    data = _remove_comment_lines(content.data, b"#")
    headers = {header.start(): header for header in find_instruction_headers(data)}

    def translate_line(match: re.Match[bytes]) -> bytes:
        instruction = headers.get(match.start())
        if instruction is None:
            return match[0]
        keyword, operands = instruction[1].upper(), data[instruction.end() : match.end()]
        if keyword == b"ENV":
            return b"export " + re.sub(rb"\A(\w+)[ \t]+", rb"\1=", operands)
        if keyword in (b"FROM", b"ADD", b"COPY", b"LABEL"):
            return keyword.ljust(len(instruction[0])) + operands
        if re.match(rb'\[\s*(?:\\\s*)?"', operands):
            operands = re.sub(rb'("(?:[^"\\]|\\.)*+")|[\[\],]', lambda token: token[1] or b" ", operands)
        # A here-document that follows `RUN` directly is the script itself.
        return _blank(instruction[0]) + re.sub(rb"\A<<\S+", lambda marker: _blank(marker[0]), operands)

    return _LOGICAL_LINE.sub(translate_line, data)


def _translate_make(content: Content) -> bytes:
    def translate_line(match: re.Match[bytes]) -> bytes:
        line = re.sub(rb"\$\((\w+)\)|\{\{ *(\w+) *\}\}", lambda name: b"${%b}" % (name[1] or name[2]), match[0])
        line = line.replace(b"$(shell ", b"$(      ").replace(b"$$", b"$")
        if not line.startswith(b"\t") and (assignment := _MAKE_ASSIGNMENT.fullmatch(line.lstrip(b" "))):
            export, name, value = assignment.groups(b"")
            value = re.sub(rb"(?:^|\s)#[^\n]*", b"", value).replace(b'"', b"").strip(b" '")
            return b'%b%b="%b"' % (export, name, value)
        recipe = re.match(rb"[ \t]+[@+-]*|[\w./ -]+:[^;=#\n]*;[ \t]*[@+-]*", line)
        return _blank(recipe[0]) + line[recipe.end() :] if recipe else _blank(line)

    return _LOGICAL_LINE.sub(translate_line, content.data)


def _translate_powershell(content: Content) -> bytes:
    def translate_token(match: re.Match[bytes]) -> bytes:
        token = match[0]
        if match["string"]:
            token = re.sub(rb"`.|\\", b"/", token) if token.startswith(b'"') else token
            return re.sub(rb"\$\([^()\n]*\)", b"${X}", token).replace(b"\n", b"\\\n")
        if match["variable"]:
            return match["variable"] + b"=" if match["quote"] else b""
        if match["separator"]:
            return b" :;"
        return b"\\" if match["continuation"] else b"/" if match["escape"] else _blank(token)

    data = re.sub(rb"(?i)\$(?:env|script|global):(?=\w)", b"$", content.data)
    # Braces delimit blocks in the translation, so `${name}` outside a string loses them.
    return _POWERSHELL_TOKEN.sub(translate_token, re.sub(rb"\$\{(\w+)\}(?!\w)", rb"$\1", data))


def _translate_batch(content: Content) -> bytes:
    script = re.sub(rb"(?im)^[ \t]*@?(?:rem\b|:).*|['`]", b"", content.data.replace(b"\\", b"/"))
    script = re.sub(rb"%(\w+)%|!(\w+)!", lambda name: b"${%b}" % (name[1] or name[2]).upper(), script)
    script = re.sub(
        rb'(?im)^[ \t]*@?set[ \t]+"?(\w+)=([^"\r\n]*).*', lambda pair: b'%b="%b"' % (pair[1].upper(), pair[2]), script
    )
    condition = rb"if[ \t]+(?:/i[ \t]+)?(?:not[ \t]+)?(?:\S+==\S+|\S+[ \t]+(?:==|equ|neq)[ \t]+\S+|\S+[ \t]+\S+)"
    script = re.sub(rb"(?im)^[ \t]*@?(?:%b|call\b|start\b)?" % condition, b"", script)
    script = re.sub(rb'(?m)^(?i:echo)\b([^"\r\n&|>]*)', lambda echo: b'echo "%b"' % echo[1], script)
    return re.sub(rb'("[^"\n]*")|[()]', lambda token: token[1] or b" :;", re.sub(rb"\^(?=\r?\n)", rb"\\", script))


_TRANSLATORS: dict[Dialect, Callable[[Content], bytes]] = {
    "dockerfile": _translate_dockerfile,
    "unit": _translate_unit,
    "crontab": _translate_crontab,
    "procfile": _translate_procfile,
    "make": _translate_make,
    "powershell": _translate_powershell,
    "batch": _translate_batch,
}
