"""Lists the imports of a Python file without parsing it."""

import re
from collections.abc import Iterator

from auditor.frontends.import_scanner import CodeScanner, ImportStatement

_SCANNER = CodeScanner(
    b"\"'#",
    rb"""
    \"\"\"(?:[^"\\]++|\\.?|"(?!""))*+(?:\"\"\")? | '''(?:[^'\\]++|\\.?|'(?!''))*+(?:''')?
    | "(?:[^"\\\n]++|\\.?)*+"? | '(?:[^'\\\n]++|\\.?)*+'? | \#[^\n]*+
    """,
)
_KEYWORD = re.compile(rb"import(?:_module|__)?\b")
_STATEMENT_PREFIX = re.compile(
    rb"(?:\A|[\n;:])(?P<indent>[ \t\f]*+)(?P<statement>(?:lazy[ \t]++)?"
    rb"(?:from(?=[ \t.])[ \t]*+(?P<module>[\w.\x80-\xff]++)(?:[ \t]|\\\r?\n)*+)?)\Z"
)
_NAMES = re.compile(rb"[ \t]*+\((?:[^()#]++|#[^\n]*+)*+\)?|(?:[^\n;#\\]++|\\\r?\n)*+")
_NAME = re.compile(r"#[^\n]*|\bas\s+\w+|([\w.]+|\*)")
_CALL_ARGUMENT = re.compile(
    rb"""\(\s*+(?:name\s*=\s*)?["']([\w.]++)["']\s*+(?:\)|,\s*+(?:package\s*=\s*)?(?:["']([\w.]++)["'])?)"""
)
_TYPE_CHECKING_HEADER = re.compile(rb"if (?:\w+\.)?TYPE_CHECKING\s*:")
_OPTIONAL_HEADER = re.compile(rb"try\s*:|except\b|with (?:\w+\.)?suppress\(")
_MAIN_GUARD = re.compile(rb"""\nif\s*\(?\s*(?:__name__\s*==\s*["']__main__["']|["']__main__["']\s*==\s*__name__)""")
MAX_PREFIX_LENGTH = 300
MAX_HEADER_DISTANCE = 8000


def list_imports(data: bytes) -> Iterator[ImportStatement]:
    """Yield each `import`, `from` and `lazy` statement, and each `import_module` call with a literal name."""
    previous = ImportStatement("", 0, 0)
    for keyword in _SCANNER.find_matches(data, _KEYWORD):
        if keyword.start() < previous.end:
            continue
        if keyword[0] == b"import":
            statements = list(_read_statement(data, keyword, previous))
            previous = statements[-1] if statements else previous
            yield from statements
        elif argument := _CALL_ARGUMENT.match(data, keyword.end()):
            module = argument[1].decode()
            if argument[2] and module.startswith(".") and not module.startswith(".."):
                module = argument[2].decode() + module
            yield ImportStatement(module, keyword.start(), argument.end(), is_optional=True)


def find_main_guard(data: bytes) -> int | None:
    """Return the offset of the top-level `if __name__ == "__main__"`, or None."""
    match = _MAIN_GUARD.search(b"\n" + data) if b"__main__" in data else None
    return match.start() if match else None


def _read_statement(data: bytes, keyword: re.Match[bytes], previous: ImportStatement) -> Iterator[ImportStatement]:
    floor = max(keyword.start() - MAX_PREFIX_LENGTH, 0)
    newline = data.rfind(b"\n", floor, keyword.start())
    if newline > 0 and data[newline - 2 : newline].rstrip(b"\r").endswith(b"\\"):
        newline = data.rfind(b"\n", floor, newline)
    prefix = _STATEMENT_PREFIX.search(data, max(newline, floor), keyword.start())
    if not prefix or not (name_list := _NAMES.match(data, keyword.end())):
        return
    start, end = prefix.start("statement"), name_list.end()
    names = tuple(filter(None, _NAME.findall(name_list[0].decode(errors="replace"))))
    if not prefix["indent"]:
        is_type_only = is_optional = False
    elif prefix.start() == previous.end and data.endswith(b"\n" + prefix["indent"], 0, previous.start):
        # The previous line is an import in the same block.
        is_type_only, is_optional = previous.is_type_only, previous.is_optional
    else:
        header = _find_block_header(data, start)
        is_type_only, is_optional = bool(_TYPE_CHECKING_HEADER.match(header)), bool(_OPTIONAL_HEADER.match(header))
    if prefix["module"]:
        yield ImportStatement(prefix["module"].decode(errors="replace"), start, end, names, is_type_only, is_optional)
    else:
        yield from (ImportStatement(name, start, end, (), is_type_only, is_optional) for name in names)


def _find_block_header(data: bytes, start: int) -> bytes:
    """Return the first line of the innermost block that contains the statement at `start`."""
    floor = max(start - MAX_HEADER_DISTANCE, 0)
    line_start = max(data.rfind(b"\n", floor, start) + 1, floor)
    if header := data[line_start:start].lstrip():
        return header
    indent = start - line_start
    while line_start > floor:
        line_end, line_start = line_start - 1, max(data.rfind(b"\n", floor, line_start - 1) + 1, floor)
        line = data[line_start:line_end].lstrip()
        if line and line_end - line_start - len(line) < indent and not line.startswith(b"#"):
            return line
    return b""
