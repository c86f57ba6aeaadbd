"""Finds where other modules import a module-level variable."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from auditor.dataflow.evaluator import Evaluator
from auditor.dataflow.identifier_index import find_offsets
from auditor.dataflow.program import OffsetFilter
from auditor.dataflow.values import ClassValue, Namespace
from auditor.frontends.import_scanner import ImportStatement
from auditor.frontends.registry import get_compiled_frontend, has_qualified_paths
from auditor.ir.nodes import WHOLE_EXPORT, Assign, Class, Function, Import, Member, Module, Name, Node, Variable
from auditor.project.modules import resolve_module

_MAX_PREFIX_LENGTH = 200
# A node, and the access path at which its value holds the imported variable.
type ImportSite = tuple[Node, tuple[str, ...]]


class ExportIndex:
    def __init__(self, types: Evaluator) -> None:
        self._types, self._program = types, types.program
        self._qualified_uses: dict[tuple[str, str], dict[str, dict[str, None]]] = {}
        self._struct_candidates: dict[tuple[str, str], list[Node]] = {}
        self._export_names: dict[Module, dict[Variable, list[str]]] = {}
        self._sites: dict[tuple[Module, str], list[ImportSite]] = {}

    def get_export_names(self, variable: Variable) -> list[str]:
        module = variable.scope.function.owner_module
        if module not in self._export_names:
            names = self._export_names[module] = {}
            for name, exported in module.exports.items():
                names.setdefault(exported, []).append(name)
        return self._export_names[module].get(variable, [])

    def is_public(self, variable: Variable) -> bool:
        return not variable.is_private and any(not name.startswith("_") for name in self.get_export_names(variable))

    def find_imports(self, variable: Variable) -> list[ImportSite]:
        module = variable.scope.function.owner_module
        value = variable.definitions[0].value if len(variable.definitions) == 1 else None
        if type(value) is Class and _has_named_fields(value) and self.get_export_names(variable):
            return self._find_struct_sites(value)
        return [site for name in self.get_export_names(variable) for site in self._find_sites(module, name)]

    def _find_sites(self, module: Module, name: str) -> list[ImportSite]:
        if (module, name) not in self._sites:
            # Wildcard imports may be cyclic.
            self._sites[module, name] = []
            iterate_sites = self._iterate_named_sites if get_compiled_frontend(module.language) else self._iterate_sites
            self._sites[module, name] = list(iterate_sites(module, name))
        return self._sites[module, name]

    def _iterate_named_sites(self, module: Module, name: str) -> Iterator[ImportSite]:
        """Yield the uses of the export `name` in a language where each of them is written with that name."""
        program = self._program
        for path in {**program.importers.get(module.path, {}), **self._find_qualified_uses(module, name)}:
            if not program.may_export(path, name) or (importer := program.load_module(path)) is None:
                continue
            wildcards = [node for node in importer.wildcard_imports if self._denotes(node, module)]
            for node in program.find_nodes(path, name, self._create_name_filter(importer, name, bool(wildcards))):
                if (
                    type(node) is Member
                    and type(node.base) in (Name, Member, Import)
                    and self._denotes(node.base, module)
                ) or (type(node) is Name and node.variable is None and wildcards):
                    yield node, ()
            if name not in importer.exports and any(node in importer.wildcard_exports for node in wildcards):
                yield from self._find_sites(importer, name)

    def _create_name_filter(self, importer: Module, name: str, has_wildcard: bool) -> OffsetFilter:
        """Return a filter that rejects `name` as a field or a method, and as a bare name that no import supplies."""
        assignments = (node.parent for node in self._program.lower(importer.top_level).imports)
        packages = {node.variable.name.encode() for node in assignments if type(node) is Assign}
        accepts_bare_name, length = has_wildcard or has_qualified_paths(importer.language), len(name.encode())

        def may_be_export(data: bytes, end: int) -> bool:
            prefix = data[max(end - length - _MAX_PREFIX_LENGTH, 0) : end - length]
            if not prefix.endswith(b".") or prefix.endswith(b".."):
                return accepts_bare_name or prefix.rstrip().endswith(b".")
            return prefix[:-1].rstrip().endswith(tuple(packages))

        return may_be_export

    def _find_struct_sites(self, definition: Class) -> list[ImportSite]:
        """Return the nodes in other modules that may construct the struct `definition` or give it another name.

        Most uses of a struct are type annotations, whose files and functions this does not lower.
        """
        module, key = definition.module, (definition.module.language, definition.name)
        if key not in self._struct_candidates:
            program, frontend = self._program, get_compiled_frontend(module.language)
            assert frontend is not None
            accepts = partial(frontend.may_construct, len(definition.name.encode()))
            paths = program.find_paths(definition.name, module.language)
            self._struct_candidates[key] = [
                node
                for path in paths
                for node in program.find_nodes(path, definition.name, accepts)
                if type(node) in (Name, Member) and accepts(node.module.content.data, node.end)
                if type(node.parent) is not Assign or node.parent.variable.name != definition.name
            ]
        candidates = (node for node in self._struct_candidates[key] if node.module is not module)
        return [(node, ()) for node in candidates if ClassValue(definition) in self._types.evaluate(node)]

    def _denotes(self, node: Node, module: Module) -> bool:
        root = node
        while type(root) is Member:
            root = root.base
        is_local = type(root) is Name and root.variable is not None and not root.variable.is_constant
        values = self._types.evaluate(node) if type(root) in (Name, Import) and not is_local else ()
        return any(type(value) is Namespace and module.path in value.paths for value in values)

    def _find_qualified_uses(self, module: Module, name: str) -> dict[str, None]:
        """Return the paths of the files in which a path to `module` precedes `name`."""
        program, key = self._program, (module.language, name)
        if key not in self._qualified_uses:
            frontend, users = get_compiled_frontend(module.language), defaultdict[str, dict[str, None]](dict)
            for path in program.find_paths(name, module.language) if frontend and frontend.HAS_QUALIFIED_PATHS else ():
                assert frontend is not None
                content = program.contents[path]
                starts = (end - len(name.encode()) for end in find_offsets(content.data, name, 0, len(content.data)))
                for specifier in dict.fromkeys(frontend.find_qualifier(content.data, start) for start in starts):
                    for target in resolve_module(program.project, content.file, specifier):
                        users[target][path] = None
            self._qualified_uses[key] = users
        return self._qualified_uses[key].get(module.path, {})

    def _iterate_sites(self, module: Module, name: str) -> Iterator[ImportSite]:
        program = self._program
        for importer, statements in program.importers.get(module.path, {}).items():
            is_named = name in (WHOLE_EXPORT, "default") or program.may_export(importer, name)
            # An importer that lacks the name may still hand the whole module on.
            if is_named or any(program.has_identifier(path, name) for path in program.importers.get(importer, ())):
                for resolved in statements:
                    if self._may_bind(importer, resolved.statement, module, name if is_named else ""):
                        for node in program.find_import_nodes(importer, resolved):
                            yield from self._resolve_site(node, module, name)

    def _may_bind(self, importer: str, statement: ImportStatement, module: Module, name: str) -> bool:
        """Return whether `statement` may bind the export `name`, or the whole `module`."""
        content = self._program.contents[importer]
        if not statement.names:
            return bool(name) or b"{" not in content.data[statement.start : statement.end]
        is_submodule = module.path not in resolve_module(self._program.project, content.file, statement.specifier)
        return is_submodule or name in statement.names or (bool(name) and "*" in statement.names)

    def _resolve_site(self, node: Import, module: Module, name: str) -> Iterator[ImportSite]:
        program, importer, parent = self._program, node.module, node.parent
        if module.path not in program.resolve_specifier(importer, node.specifier):
            if (
                type(parent) is Member
                and module.path in program.resolve_submodule(importer, node.specifier, parent.name)[1]
            ):
                yield parent, (name,)
            return
        if node in importer.wildcard_imports:
            references = program.find_nodes(importer.path, name)
            yield from ((use, ()) for use in references if type(use) is Name and use.variable is None)
        if node in importer.wildcard_exports and name not in importer.exports:
            yield from self._find_sites(importer, name)
        if name == WHOLE_EXPORT:
            yield from ((node, ()), (node, ("default",)))
        elif type(parent) is Member and parent.name == "default" and "default" not in module.exports:
            yield parent, (name,)
        elif type(parent) is not Member or parent.name in (name, "then"):
            yield node, (name,)


def _has_named_fields(definition: Class) -> bool:
    """Return whether `definition` is a struct whose name alone is no value, unlike that of a unit or tuple struct."""
    variables = definition.members.variables.values() if definition.is_struct else ()
    return any(not item.name.isdigit() and type(item.definitions[0].value) is not Function for item in variables)
