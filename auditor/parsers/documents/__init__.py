"""Parses JSON, YAML, TOML and dotenv files into values with source offsets."""

from auditor.errors import LimitError
from auditor.parsers.documents.values import Document, Value
lazy from auditor.parsers.documents.dotenv_parser import parse_dotenv
lazy from auditor.parsers.documents.json_parser import parse_json
lazy from auditor.parsers.documents.toml_parser import parse_toml_document
lazy from auditor.parsers.documents.yaml_parser import parse_yaml

__all__ = ["Document", "Value", "read_document"]


def read_document(data: bytes, file_format: str) -> Document:
    """Parse UTF-8 `data` as `file_format`. A syntax error is returned in `Document.error`."""
    try:
        match file_format:
            case "dotenv":
                return parse_dotenv(data)
            case "json":
                return parse_json(data)
            case "toml":
                return parse_toml_document(data)
            case "yaml":
                return parse_yaml(data)
            case _:
                raise ValueError(f"no document parser for file_format {file_format!r}")
    except RecursionError:
        raise LimitError("its values are nested too deeply") from None
