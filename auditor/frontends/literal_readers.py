"""Select the literal syntax of a file format."""

lazy from auditor.frontends.go.named_literals import SYNTAX as GO
lazy from auditor.frontends.javascript.named_literals import SYNTAX as JAVASCRIPT
lazy from auditor.frontends.named_literals import REGION_RADIUS, LiteralReader
lazy from auditor.frontends.python.named_literals import SYNTAX as PYTHON
lazy from auditor.frontends.rust.named_literals import SYNTAX as RUST

LITERAL_FORMATS = frozenset({"python", "javascript", "typescript", "tsx", "go", "rust"})


def create_literal_reader(data: bytes, file_format: str, *, parses_whole_file: bool = False) -> LiteralReader:
    """Return a reader for `data`, whose `file_format` is one of `LITERAL_FORMATS`."""
    match file_format:
        case "python":
            syntax = PYTHON
        case "go":
            syntax = GO
        case "rust":
            syntax = RUST
        case _:
            syntax = JAVASCRIPT
    return LiteralReader(data, file_format, syntax, len(data) if parses_whole_file else REGION_RADIUS)
