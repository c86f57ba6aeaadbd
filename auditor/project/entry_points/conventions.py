"""Entry points that a framework or an agent client finds by their path: routes and skill scripts."""

import re
from collections.abc import Iterator

from msgspec import Struct

from auditor.model.entry_points import EntryPoint
from auditor.model.location import Location
from auditor.project.modules.node_packages import get_dependency_version
from auditor.project.paths import get_directory, get_relative_path, iterate_ancestors
from auditor.project.project import Project, find_nearest_file
from auditor.sources.classify import has_test_name
from auditor.sources.files import SCRIPT_FORMATS, SourceFile


class _Framework(Struct, frozen=True):
    name: str
    packages: tuple[str, ...]
    # Matches the path of a served file, relative to the package and without its suffix.
    route_pattern: str


_FRAMEWORKS = (
    _Framework(
        "Next.js",
        ("next",),
        r"(?:src/)?(?:app/(?:[^_/][^/]*/)*(?:route|page|layout|template|default|loading|error|not-found)|pages/.+"
        r"|middleware|proxy|instrumentation(?:-client)?)",
    ),
    _Framework("SvelteKit", ("@sveltejs/kit",), r"src/(?:routes/(?:.*/)?\+[^/]+|hooks(?:\.server|\.client)?)"),
    _Framework(
        "Nuxt",
        ("nuxt", "nitropack"),
        r"server/(?:api|routes|middleware|plugins)/.+|(?:app/)?(?:app|(?:pages|layouts|middleware|plugins)/.+)",
    ),
    _Framework(
        "Remix",
        ("@remix-run/react", "@remix-run/node", "@react-router/dev"),
        r"app/(?:root|entry\.(?:server|client)|routes/.+)",
    ),
    _Framework("Astro", ("astro",), r"src/(?:pages/(?:[^_/][^/]*/)*[^_/][^/]*|middleware(?:/index)?)"),
)
_ROUTE_DIRECTORY = re.compile(
    r"(?:^|/)(?:app|pages|routes|server|layouts|plugins|middleware|proxy|instrumentation|hooks)\b"
)
_ROUTE_SUFFIX = re.compile(r"(?<!\.test)(?<!\.spec)(?<!\.stories)(?<!\.d)\.(?:[cm]?[jt]sx?|svelte|vue|astro)$")
_HANDLER_EXPORT = re.compile(
    rb"\bexport\s++(?:(default)\b|(?:async\s++)?(?:function|const|let)\s++([\w$]++)|(?:const\s*+)?\{([^{}]{0,2000}+)\})"
)
_HANDLER_NAMES = frozenset({
    "default", "GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "ALL", "load", "actions", "loader", "action",
    "clientLoader", "clientAction", "handle", "handleFetch", "handleError", "init", "middleware", "proxy", "register",
    "onRequest", "getServerSideProps", "generateMetadata",
})  # fmt: skip


def find_routes(project: Project) -> Iterator[EntryPoint]:
    """Yield each file that a framework serves, and each request handler that the file exports."""
    for path, file in sorted(project.files.items()):
        if file.package or not _ROUTE_DIRECTORY.search(path) or not (suffix := _ROUTE_SUFFIX.search(path)):
            continue
        manifest = project.get_file(find_nearest_file(project, file.directory, "package.json"))
        if manifest is None or manifest.role != "shipped" or "/__" in path:
            continue
        stem = get_relative_path(path[: suffix.start()], manifest.directory)
        for framework in _FRAMEWORKS:
            is_used = any(get_dependency_version(project, manifest.path, name) for name in framework.packages)
            if is_used and re.fullmatch(framework.route_pattern, stem):
                yield from _list_handlers(project, path, f"{framework.name} route")


def _list_handlers(project: Project, path: str, label: str) -> Iterator[EntryPoint]:
    yield EntryPoint(path, "", "default", Location(path), label, is_import=True)
    content = project.read_content(path)
    for match in _HANDLER_EXPORT.finditer(content.data) if content else ():
        names = re.findall(r"([\w$]+)\s*(?:,|$)", match[match.lastindex or 0].decode(errors="replace"))
        for name in filter(_HANDLER_NAMES.__contains__, names):
            yield EntryPoint(path, name, "default", content.locate(*match.span()) if content else Location(path), label)


def find_skill_scripts(project: Project) -> Iterator[EntryPoint]:
    """Yield the scripts of a skill that its `SKILL.md` names or that are in its `scripts/` directory."""
    skills = {
        file.directory: content.decode()
        for path in project.find_paths("SKILL.md")
        if (file := project.files.get(path)) and file.role != "test" and (content := project.read_content(path))
    }
    for path, file in sorted(project.files.items()) if skills else ():
        directory = next((ancestor for ancestor in iterate_ancestors(file.directory) if ancestor in skills), None)
        if directory is not None and _is_skill_script(file, path.removeprefix(directory), skills[directory]):
            label = f"skill {directory[:-1].rpartition('/')[2]}".rstrip()
            yield EntryPoint(path, "", "tool", Location(f"{directory}SKILL.md"), label)


def _is_skill_script(file: SourceFile, relative_path: str, instructions: str) -> bool:
    if file.format not in SCRIPT_FORMATS or file.package or file.role == "derived":
        return False
    if get_directory(relative_path) == "scripts/":
        return file.name in instructions or not has_test_name(file.name)
    return file.role == "shipped" and relative_path in instructions
