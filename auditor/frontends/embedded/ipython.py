"""Translates IPython's shell escapes and magics to Python."""

import re

from auditor.frontends.embedded.source_map import CodeWriter, EmbeddedContent
from auditor.ir.nodes import Span

_PREAMBLE = b"import os as _os\n"
_CELL_MAGIC = re.compile(rb"\s*+%%(?:script[ \t]++(?:\S*/)?)?(?P<name>\w++|!)[^\n]*+\n")
_SHELL_CELL_MAGICS = (b"bash", b"sh", b"zsh", b"shell", b"system", b"sx", b"!")
_PYTHON_CELL_MAGICS = (b"time", b"timeit", b"capture", b"prun", b"debug", b"python", b"python3")
_INSTALLER_MAGICS = (b"pip", b"conda", b"mamba", b"micromamba", b"uv")
_LINE_MAGIC = re.compile(
    # Strings and comments are matched so that their text is skipped.
    rb'''"""(?:[^"\\]++|\\.|"(?!""))*+(?:""")?|"(?:[^"\\\n]++|\\.)*+"?|\#[^\n]*+'''
    rb"""|'''(?:[^'\\]++|\\.|'(?!''))*+(?:''')?|'(?:[^'\\\n]++|\\.)*+'?"""
    rb"|^[ \t]*+(?:[\w.]++(?:, ?\w++)*+[ \t]*+=[ \t]*+)?"
    rb"(?P<magic>!!?(?!=)|%(?P<name>[A-Za-z]\w*+))[ \t]*+(?P<arguments>(?:\\\n|[^\n])*+)"
    rb"|^(?P<help>\?\??[\w.]++|[\w.]++\?\??)$",
    re.S | re.M,
)
_ENVIRONMENT_ASSIGNMENT = re.compile(rb"(\w++)[= ] *+(.*)")
_ASSIGNED_NAME = re.compile(rb"^[ \t]*+(?:for )?(\w++)(?:[ \t]*+(?::[^=\n]++)?=| in )", re.M)
# IPython expands `{expression}`, and `$name` if it is a Python variable.
_STRING_TOKEN = re.compile(rb"""\$?\{(?P<field>(?P<root>\w++)[\w.\[\]'"()]{0,200}+)\}|\$(?P<name>\w++)|[{}"\\]""")


def translate_cells(decoded: EmbeddedContent, cells: dict[Span, Span]) -> EmbeddedContent:
    """`cells` maps the span of each cell in `decoded` to its span in the file. Other languages are omitted."""
    translator, file_spans = _Translator(decoded), []
    translator.write_text(_PREAMBLE, 0)
    for (start, end), file_span in cells.items():
        magic = _CELL_MAGIC.match(decoded.data, start, end)
        if magic is None or magic["name"] in _PYTHON_CELL_MAGICS:
            translator.translate_lines(magic.end() if magic else start, end)
        elif magic["name"] in _SHELL_CELL_MAGICS:
            translator.write_call(b"_os.system", magic.end(), end, expands=magic["name"] not in (b"bash", b"sh"))
            translator.write_text(b"\n", end)
        else:
            continue
        file_spans.append(file_span)
    return EmbeddedContent(translator, "python", file_spans)


class _Translator(CodeWriter):
    def __init__(self, outer: EmbeddedContent) -> None:
        super().__init__(outer)
        self._variables = set(_ASSIGNED_NAME.findall(outer.data))

    def translate_lines(self, start: int, end: int) -> None:
        for line in _LINE_MAGIC.finditer(self.outer.data, start, end):
            if line["magic"] or line["help"]:
                self.copy_span(start, line.start("magic" if line["magic"] else "help"))
                self._translate_magic(line)
                start = line.end()
        self.copy_span(start, end)

    def _translate_magic(self, line: re.Match[bytes]) -> None:
        name, (start, end) = line["name"], line.span("arguments")
        if line["help"]:
            self.write_text(b"pass", *line.span())
        elif name is None or name in _SHELL_CELL_MAGICS:
            self.write_call(b"_os.system", start, end)
        elif name in _INSTALLER_MAGICS:
            self.write_call(b"_os.system", line.start("name"), end)
        elif name in _PYTHON_CELL_MAGICS and start < end and not line["arguments"].startswith(b"-"):
            self.copy_span(start, end)
        elif name in (b"env", b"set_env") and (setting := _ENVIRONMENT_ASSIGNMENT.match(self.outer.data, start, end)):
            self.write_text(b'_os.environ["%b"] = ' % setting[1], start)
            self._write_string(*setting.span(2), expands=True)
        else:
            self.write_call(b"_run_line_magic", start, end)

    def write_call(self, callee: bytes, start: int, end: int, *, expands: bool = True) -> None:
        self.write_text(callee + b"(", start)
        self._write_string(start, end, expands=expands)
        self.write_text(b")", end)

    def _write_string(self, start: int, end: int, *, expands: bool) -> None:
        self.write_text(b'f"""', start)
        for token in _STRING_TOKEN.finditer(self.outer.data, start, end):
            self.copy_span(start, token.start())
            is_field = token["field"] and not token[0].startswith(b"$")
            if expands and (is_field or (token["root"] or token["name"]) in self._variables):
                text = b"{%b}" % (token["field"] or token["name"])
            else:
                text = re.sub(rb'["\\]', rb"\\\g<0>", token[0]).replace(b"{", b"{{").replace(b"}", b"}}")
            self.write_text(text, *token.span())
            start = token.end()
        self.copy_span(start, end)
        self.write_text(b'"""', end)
