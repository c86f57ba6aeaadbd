"""The modules that code names in a string to run them: a worker's script, or a server's application."""

import re

from auditor.frontends.import_scanner import ImportStatement
from auditor.project.modules import RESOLVERS
from auditor.project.project import Project

_PYTHON_APPLICATION = re.compile(rb"""uvicorn\.(?:run|Config)\(\s*+(?:app\s*+=\s*+)?["']([\w.]++):""")
_MODULE_URL = re.compile(rb"""new URL\(\s*+["'`](\.\.?/[^"'`\n]{1,500}+)["'`],\s*+import\.meta\.url""")
_PATTERNS = {"python": _PYTHON_APPLICATION, "javascript": _MODULE_URL, "typescript": _MODULE_URL, "tsx": _MODULE_URL}


def list_launched_paths(project: Project, path: str) -> list[str]:
    file = project.files[path]
    content = project.read_content(path) if file.format in _PATTERNS else None
    matches = _PATTERNS[file.format].finditer(content.data) if content else ()
    statements = (ImportStatement(match[1].decode(errors="replace"), *match.span()) for match in matches)
    return [target for item in statements for target in RESOLVERS[file.format].resolve_statement(project, file, item)]
