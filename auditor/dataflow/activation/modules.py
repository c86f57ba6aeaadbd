"""Which modules the entry points can load, by imports or by a dotted name in a string."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from auditor.dataflow.program import Program
from auditor.frontends.registry import get_compiled_frontend
from auditor.ir.nodes import Constant
from auditor.project.entry_points import find_entry_points
from auditor.project.import_graph import get_imported_paths

MAX_IMPORT_DEPTH = 20
_DOTTED_NAME_END = re.compile(rb"""(?:[.:]\w+)?["']""")


class ModuleIndex:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._loadable: dict[str, bool] = {}
        self._loading_strings: dict[str, list[Constant]] = {}
        # For each module that an entry point can load, the length of the shortest chain of imports.
        self._import_depths: dict[str, int] = {}
        entries = find_entry_points(program.project)
        self._add_imports([entry.path for entry in entries if entry.activation == "default"], 0)
        self.default_paths = set(self._import_depths)
        self._add_imports([entry.path for entry in entries], MAX_IMPORT_DEPTH // 2)

    def _add_imports(self, roots: list[str], root_depth: int) -> None:
        depths = self._import_depths
        paths = [path for path in dict.fromkeys(roots) if path not in depths]
        depths |= dict.fromkeys(paths, root_depth)
        for path in paths:
            for imported in get_imported_paths(self._program.project, path):
                if imported not in depths:
                    depths[imported] = depths[path] + 1
                    paths.append(imported)

    def get_import_depth(self, path: str) -> int:
        return self._import_depths.get(path, MAX_IMPORT_DEPTH)

    def may_be_loaded(self, path: str) -> bool:
        """Return whether imports lead to `path` from an entry point, or from a module that a string names."""
        if path not in self._loadable:
            paths, seen = [path], {path}
            for current in paths:
                if current in self._import_depths or self._loadable.get(current) or self.find_loading_strings(current):
                    self._loadable[path] = True
                    return True
                importers = (*self._program.importers.get(current, ()), *self.package_importers.get(current, ()))
                paths += (other for other in importers if other not in seen and self._loadable.get(other, True))
                seen.update(importers)
            self._loadable |= dict.fromkeys(paths, False)
        return self._loadable[path]

    def find_loading_strings(self, path: str) -> list[Constant]:
        """Return the strings such as `"package.module.Class"` by which code may load the module at `path`."""
        if path not in self._loading_strings:
            strings = self._iterate_loading_strings(path)
            self._loading_strings[path] = [string for string in strings if " " not in str(string.value)]
        return self._loading_strings[path]

    def _iterate_loading_strings(self, path: str) -> Iterator[Constant]:
        program = self._program
        package, name = split_module_path(path)
        if not package or (path in program.contents and get_compiled_frontend(program.get_language(path))):
            return
        dotted = f"{package}.{name}".encode()
        for other in (other for other in program.index.find_spans(name) if other in self._import_depths):
            data = program.contents[other].data
            start = data.find(dotted) if program.has_identifier(other, package) else -1
            while start >= 0:
                module = program.load_module(other) if _DOTTED_NAME_END.match(data, start + len(dotted)) else None
                yield from filter(None, [module and program.find_string(module, start)])
                start = data.find(dotted, start + len(dotted))

    @cached_property
    def package_importers(self) -> dict[str, list[str]]:
        """For each package's `__init__`, the modules that are inside the package."""
        importers: defaultdict[str, list[str]] = defaultdict(list)
        for path in self._program.contents:
            for imported in get_imported_paths(self._program.project, path):
                if path.startswith(imported.rpartition("/")[0] + "/") and imported.endswith("/__init__.py"):
                    importers[imported].append(path)
        return importers


def split_module_path(path: str) -> tuple[str, str]:
    """Return the names of the enclosing package, which may be empty, and of the module at `path`."""
    *_, package, name = ["", *path.rpartition(".")[0].removesuffix("/__init__").split("/")]
    return package, name
