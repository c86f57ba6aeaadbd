"""Identifies the helper functions that TypeScript, Babel, esbuild, Bun and Rolldown add to their output."""

import re
from typing import Literal

type Helper = Literal["commonjs", "lazy-module", "import", "namespace", "export", "export-star", "async", "generator"]

# A bundler appends a number to a name that is taken.
_NUMBER_SUFFIX = "$0123456789"
_HELPERS_BY_NAME: dict[str, Helper] = {
    "__commonJS": "commonjs",
    "__commonJSMin": "commonjs",
    "__esm": "lazy-module",
    "__esmMin": "lazy-module",
    "__toESM": "import",
    "__importDefault": "import",
    "__importStar": "import",
    "_interopRequireDefault": "import",
    "_interopRequireWildcard": "import",
    "_interopNamespaceDefault": "import",
    "__toCommonJS": "namespace",
    "getDefaultExportFromCjs": "namespace",
    "__export": "export",
    "__exportStar": "export-star",
    "__reExport": "export-star",
    "_asyncToGenerator": "async",
    "__generator": "generator",
}
MAX_DEFINITION_SIZE = 500
# Minification renames a helper but keeps the shape of its definition. `@` is an identifier.
_MINIFIED_DEFINITIONS: list[tuple[Helper, bytes]] = [
    ("commonjs", rb"\(@,(@)\)=>(?:\(\)=>|function\(\)).*\(\(\1=\{exports:\{\}\}\)\.exports,\1\)"),
    ("lazy-module", rb"\((@),(@)(?:,@)?\)=>(?:\(\)=>|function\(\)).*\1&&\(\2=.*\(\1=0\)\)"),
    ("export", rb"\((@),(@)\)=>\{for\(var (@) in \2\)@\(\1,\3,\{get:\2\[\3\],enumerable:!0"),
    ("import", rb"\((@),@,@\)=>.*!\1\.__esModule\?@\(@,.default.,\{value:\1,"),
    ("import", rb"function ?(?:@)?\((@)\)\{return \1&&\1\.__esModule\?\1:\{default:\1\}\}"),
    ("namespace", rb"(@)=>@\(@\(\{\},.__esModule.,\{value:!0\}\),\1\)"),
]


def get_named_helper(name: str) -> Helper | None:
    return _HELPERS_BY_NAME.get(name.rstrip(_NUMBER_SUFFIX))


def identify_helper(definition: bytes) -> Helper | None:
    """Return the helper whose minified source is `definition`."""
    matches = (
        helper for helper, shape in _MINIFIED_DEFINITIONS if re.match(shape.replace(b"@", rb"[\w$]+"), definition)
    )
    return next(matches, None)
