"""Builds the deployment's environment from `env-files` and `env`."""

from auditor.config.load import ReadText
from auditor.errors import AuditError
from auditor.model.settings import Config
lazy from auditor.parsers.documents import read_document


def load_environment(config: Config, read_text: ReadText) -> dict[str, str]:
    """Return the variables of `config`. A later file overrides an earlier one, and `env` overrides all files."""
    environment: dict[str, str] = {}
    for path in config.env_files:
        text = read_text(path)
        if text is None:
            raise AuditError(f"env file {path} does not exist; check --env-file and the config key env-files.")
        environment |= _parse_env_file(text.encode(), path)
    return environment | config.env


def _parse_env_file(data: bytes, path: str) -> dict[str, str]:
    """Reject a line that is no assignment: skipping it would make the host that it enables look dormant."""
    document = read_document(data, "dotenv")
    assignments = [*document.root.fields.values(), *(value for _, value in document.duplicates)]
    unparsed = bytearray(data)
    for value in assignments:
        # Comment out each line of the assignment, keeping offsets and line numbers.
        start = data.rfind(b"\n", 0, value.key_start) + 1
        lines = data[start : value.end + 1].split(b"\n")
        unparsed[start : value.end + 1] = b"\n".join(b"#" * len(line) for line in lines)
    for line_number, line in enumerate(unparsed.split(b"\n"), 1):
        if line.strip() and not line.lstrip().startswith(b"#"):
            raise AuditError(f"{path}:{line_number}: expected NAME=VALUE or a comment in an env file; fix the line.")
    return {name: value.text for name, value in document.root.fields.items()}
