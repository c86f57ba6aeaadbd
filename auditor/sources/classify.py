"""Classifies a file by its path: its format, its role, and whether it is skipped."""

import re
from functools import lru_cache

from msgspec import structs

from auditor.sources.files import CODE_FORMATS, Format, Role, SourceFile
from auditor.sources.state import is_state, strip_agent_name


def _invert_formats(names_by_format: dict[Format, str]) -> dict[str, Format]:
    return {name: file_format for file_format, names in names_by_format.items() for name in names.split()}


_FORMATS = _invert_formats(
    {
        "python": "py pyi pyw",
        "javascript": "js mjs cjs jsx",
        "typescript": "ts mts cts",
        "tsx": "tsx",
        "go": "go",
        "rust": "rs",
        "shell": "sh bash zsh ksh command",
        "dockerfile": "dockerfile containerfile",
        "json": "json jsonc json5 webmanifest",
        "jsonl": "jsonl ndjson",
        "yaml": "yaml yml",
        "toml": "toml",
        "dotenv": "env envrc",
        "html": "html htm xhtml vue svelte astro ejs hbs",
        "markdown": "md mdx markdown mdc",
    }
)
_INTERPRETERS = _invert_formats(
    {"python": "python uv", "javascript": "node", "typescript": "bun deno tsx", "shell": "sh bash zsh dash ksh"}
)
# Suffixes that wrap another format: `config.yaml.example`, `page.html.j2`, `audit.jsonl.1`.
_WRAPPERS = re.compile(r"(?:\.(?:example|sample|template|tmpl|tpl|dist|j2|jinja2?|bak|orig|\d+))+$")
_MEDIA = re.compile(
    r"\.(?:png|jpe?g|gif|webp|avif|bmp|ico|icns|tiff?|heic|psd|mp[34]|m4[av]|wav|ogg|opus|flac|aac|aiff?|mov|avi|webm"
    r"|mkv|woff2?|[ot]tf|eot|pdf|safetensors|gguf|onnx)$"
)
_VCS_DIRECTORIES = frozenset({".git", ".hg", ".svn", ".jj"})
_CACHE_DIRECTORIES = frozenset({"__pycache__", ".mypy_cache", ".ruff_cache", ".pytest_cache", ".import_linter_cache"})
_DEPENDENCY_DIRECTORIES = frozenset({"node_modules", "bower_components", "site-packages", "dist-packages"})
_PACKAGE = re.compile(rf".*(?:{'|'.join(sorted(_DEPENDENCY_DIRECTORIES))})/((?:@[^/]+/)?[^/]+)")

_TEST_DIRECTORY = re.compile(
    r"(?:^|/)(?:tests?|__tests?__|__mocks__|__fixtures__|__snapshots__|fixtures?|testdata|\w+[-_]tests"
    r"|test[-_](?:utils?|data|helpers?|fixtures?|support|cases|suites?|files)|e2e|examples?|samples?|cookbooks?"
    r"|\.storybook|__stories__)/"
)
_TEST_NAME = re.compile(
    r"^(?:test_.*\.py|conftest\.py|\.test_durations)$"
    r"|(?:[._](?:test|spec)|\.fixtures?|[-._]smoke)\.|\.(?:example|sample)(?:\.|$)|\.snap$"
    r"|\.stor(?:y|ies)\.(?:[cm]?[jt]sx?|svelte|vue|mdx)$|^(?:vitest|jest|playwright|cypress)\.(?:config|setup)\."
    r"|(?:^|[-._])tests?(?:[-._].*)?\.(?:bzl|bazel|cmake|mk)$"
)
# The directories of a Java or Kotlin package, such as `com/example/`, say nothing about the role.
_JVM_PACKAGE = re.compile(r"(?<![^/])(?:src/main/(?:java|kotlin|scala|groovy|resources)/.*|(?:com|org|net)/example/)")
# Files whose path from the match on is a name that users see: subagents, commands, hooks and routes.
_USER_NAMED_FILE = re.compile(
    r"(?<![^/])(?:\.\w+/(?:agents?|commands?|prompts|rules)/.*\.(?:mdc?|toml)|(?:agents|commands)/[^/]+\.md"
    r"|\.\w+/hooks/(?!test_|conftest\.)[^/.]+\.\w+"
    r"|app/(?:[^_/][^/]*/)*(?:route|page|layout)\.[jt]sx?|routes/(?:[^/]+/)*\+[a-z]+(?:\.server)?\.(?:[jt]s|svelte))$"
)
_DOCS_DIRECTORY = re.compile(r"(?:^|/)(?:docs?|documentation|licen[cs]es|issue_template|[^/]+\.(?:dist|egg)-info)/")
# The files from which Jekyll builds a project's site.
_SITE_GENERATOR_FILE = re.compile(
    r"(?:^|/)(?:web)?site/(?:gemfile|_config\.yml|_(?:includes|layouts|sass|posts|data)/)"
)
_DOCS_NAME = re.compile(
    r"\.(?:md|mdx|mdc|markdown|rst|adoc|cff|po|svg)$|^(?:pkg-info|codeowners|mkdocs\.ya?ml|funding\.yml)$"
    r"|^(?:readme|licen[cs]e|copying|notices?|authors|changelog|changes|history|third[-_]party)[\w-]*(?:\.txt)?$"
)
_DERIVED_NAME = re.compile(
    r"\.(?:lock|lockb|map|tsbuildinfo|pyi|d\.[cm]?ts)$|[-.]lock\.(?:json|ya?ml)$|^(?:npm-shrinkwrap\.json|go\.sum)$"
    r"|[.-]schema\.json$|\.licen[cs]e\.txt$"
)

DEPENDENCIES = "dependency directory or virtual environment"


def get_skip_reason(name: str, *, is_virtual_environment: bool = False) -> str:
    if name in _VCS_DIRECTORIES:
        return "version control internals"
    if name in _CACHE_DIRECTORIES:
        return "tool cache"
    return DEPENDENCIES if is_virtual_environment or name in _DEPENDENCY_DIRECTORIES else ""


def is_media(name: str) -> bool:
    return _MEDIA.search(name.lower()) is not None


def detect_format(name: str) -> Format:
    name = _WRAPPERS.sub("", name.lower())
    if file_format := _FORMATS.get(name.rpartition(".")[2] if "." in name else ""):
        return file_format
    if name.startswith(("dockerfile", "containerfile")):
        return "dockerfile"
    return "dotenv" if name.startswith((".env", ".dev.vars")) or name.endswith("secrets.local") else "text"


def has_test_name(name: str) -> bool:
    return _TEST_NAME.search(name.lower()) is not None


@lru_cache(maxsize=4096)
def _get_directory_role(directory: str) -> Role:
    directory = _JVM_PACKAGE.sub("", directory)
    return "test" if _TEST_DIRECTORY.search(directory) else "docs" if _DOCS_DIRECTORY.search(directory) else "shipped"


def detect_role(relative: str, file_format: Format) -> Role:
    """Return the role that the path suggests. `project.roles` corrects it from entry points and imports."""
    directory, name = (path := relative.lower())[: path.rfind("/") + 1], path.rpartition("/")[2]
    if user_named := _USER_NAMED_FILE.search(path):
        directory = path[: user_named.start()]
    directory_role = _get_directory_role(directory if file_format in CODE_FORMATS else strip_agent_name(directory))
    is_benchmark = file_format == "rust" and "/benches/" in f"/{directory}"
    if directory_role == "test" or is_benchmark or (not user_named and has_test_name(name)):
        return "test"
    if is_state(relative, file_format):
        return "state"
    if _DERIVED_NAME.search(name):
        return "derived"
    # Below `src/`, a directory called `docs` is more likely a feature than the manual.
    is_feature = file_format in CODE_FORMATS and re.search(r"(?:^|/)(?:src|tools)/(?:.*/)?docs?/", directory)
    is_site_generator_file = _SITE_GENERATOR_FILE.search(path)
    return "docs" if _DOCS_NAME.search(name) or is_site_generator_file else "shipped" if is_feature else directory_role


def apply_shebang(file: SourceFile, head: bytes) -> SourceFile:
    """Return `file` with the format of the interpreter in its shebang. A script is not documentation."""
    if file.format != "text" or not head.startswith(b"#!"):
        return file
    words = re.findall(r"[a-z]+", head.partition(b"\n")[0].decode(errors="replace"))
    file_format = next((_INTERPRETERS[word] for word in reversed(words) if word in _INTERPRETERS), file.format)
    role = _get_directory_role(file.relative.removesuffix(file.name).lower()) if file.role == "docs" else file.role
    return structs.replace(file, format=file_format, role=role)


def describe_file(
    path: str, relative: str, size: int, origin: str | bytes, *, tracked: bool | None, mode: int, in_state: bool
) -> SourceFile:
    """The role depends on `relative`, the path below PATH, so `scan examples/bot` audits it as shipped."""
    name = relative.rpartition("/")[2]
    file_format = "shell" if "/.husky/" in f"/{relative}" and "." not in name else detect_format(name)
    package = _PACKAGE.match(relative) if "_" in relative or "-packages/" in relative else None
    # Tracked code is never state, so that a change cannot exempt it by moving it to a state directory.
    is_shipped_code = tracked and (file_format in CODE_FORMATS or file_format in ("shell", "dockerfile"))
    role = "state" if in_state and not is_shipped_code else detect_role(relative, file_format)
    package_name = package[1].removesuffix(".py") if package else ""
    return SourceFile(path, relative, name, size, file_format, role, origin, tracked, mode, package_name)
