"""`KEY=value` files, with `export`, quotes, trailing comments and hyphens in keys."""

import re

from auditor.parsers.documents.values import Document, Value

_ENTRY = re.compile(
    rb"""^[ \t]*+(?:export[ \t]++)?(?P<key>[\w.-]++)[ \t]*+=[ \t]*+
    (?:"(?P<double>(?:[^"\\]|\\.){0,20000}+)"|'(?P<single>[^']{0,20000}+)'|(?P<bare>[^\r\n]*+))""",
    re.MULTILINE | re.VERBOSE,
)
_COMMENT = re.compile(rb"(?:^|[ \t])#")


def parse_dotenv(data: bytes) -> Document:
    fields: dict[str, Value] = {}
    document = Document([Value(fields, 0, len(data))])
    for entry in _ENTRY.finditer(data):
        quoting = entry.lastgroup or "bare"
        text = _COMMENT.split(entry[quoting], maxsplit=1)[0].rstrip() if quoting == "bare" else entry[quoting]
        key, start = entry["key"].decode(), entry.start(quoting)
        if key in fields:
            document.duplicates.append((key, fields[key]))
        fields[key] = Value(text.decode(errors="replace"), start, start + len(text), entry.start("key"))
    return document
