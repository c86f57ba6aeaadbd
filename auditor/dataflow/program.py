"""The shipped code of a project as IR modules, with searches that lower only the functions they need."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Set
from functools import cached_property, partial
from itertools import groupby
from operator import attrgetter

from auditor.dataflow.identifier_index import IdentifierIndex, find_offsets
from auditor.errors import LimitError
from auditor.frontends.embedded.extraction import may_embed_code
from auditor.frontends.reference_filter import is_prose
from auditor.frontends.registry import LANGUAGES_BY_FORMAT, get_compiled_frontend, get_frontend, remove_test_code
from auditor.ir.nodes import Assign, Body, Class, Constant, Function, Import, Module, Name, Node, Store, Variable
from auditor.parsers.content import Content
from auditor.project.import_graph import ResolvedImport, get_imports
from auditor.project.modules import resolve_module
from auditor.project.project import Project, cache_per_project

# Decides from the text before and after an offset whether the occurrence that ends there can matter.
type OffsetFilter = Callable[[bytes, int], bool]

# A shorter span is searched without consulting the index.
MIN_INDEXED_SPAN = 2000
_ASSIGNMENT = re.compile(
    rb"""["']?\]?\s*+(?:\+\+|--|[-+|&?]{0,2}=(?![=>])|:[^=\n]{1,120}=|(?:,\s*+[\w.]++){1,8}\s*+=(?![=>]))"""
)
_POINTER = re.compile(rb"&(?:mut )?[\w.]++\Z")
_DEFINITION = re.compile(rb"\s*[(<\[]|\s*[:=]\s*(?:async\b|function\b|\()")
_MEMBER_ACCESS = re.compile(rb"!?\??\.([\w$]++)")
_get_start = attrgetter("start")


class Program:
    def __init__(self, project: Project) -> None:
        self.project, self.uses_shortcuts = project, project.settings.prefilter
        self.contents = _read_code(project)
        # Why code could not be lowered, by path.
        self.failures: dict[str, Exception] = {}
        self._modules: dict[str, Module | None] = {}
        # The offsets of library uses that a syntax error hides, by path.
        self.hidden_offsets: defaultdict[str, set[int]] = defaultdict(set)
        # Where a search for the uses of a library exhausted its step budget.
        self.exhausted_nodes: list[Node] = []
        # Caches of the evaluators, which do not depend on how they evaluate.
        self.hierarchies: dict[Class, list[Class]] = {}
        self.declared_fields: dict[Class, list[str]] = {}
        self.mutations: dict[Hashable, tuple[Node, ...]] = {}
        self._stores: dict[tuple[Class, str], list[Store]] = {}
        self._nested_definitions: set[Variable] = set()
        self._references: dict[Variable, list[Name]] = {}

    def load_inputs(self) -> None:
        """Fill the project's cache with the inputs that hold no IR, which several programs can share."""
        _ = self.index, self.imports

    # Modules

    def get_language(self, path: str) -> str:
        return LANGUAGES_BY_FORMAT[self.contents[path].file.format]

    def load_module(self, path: str, importer_language: str = "") -> Module | None:
        """Return the module at `path`. A data file is a module only in the language of its importer."""
        if path not in self._modules:
            content = self.contents.get(path)
            if content is None and importer_language and path.endswith(".json"):
                content = self.project.read_content(path)
            if content is None:
                return None
            frontend = get_frontend(LANGUAGES_BY_FORMAT.get(content.file.format, importer_language))
            module = self._modules[path] = frontend.create_module(content, uses_shortcuts=self.uses_shortcuts)
            self.lower(module.top_level)
        return self._modules[path]

    def load_modules(self, paths: Iterable[str], importer_language: str = "") -> list[Module]:
        return [module for path in paths if (module := self.load_module(path, importer_language))]

    def lower(self, function: Function) -> Body:
        if function.lowered is None:
            try:
                function.lowered = function.lower_body(function)
            except (LimitError, RecursionError, MemoryError) as error:
                self.failures.setdefault(function.owner_module.path, error)
                function.lowered = Body()
            function.owner_module.has_syntax_error |= bool(function.lowered.error_spans)
        return function.lowered

    def resolve_specifier(self, importer: Module, specifier: str) -> tuple[str, ...]:
        return resolve_module(self.project, importer.content.file, specifier)

    def resolve_submodule(self, importer: Module, specifier: str, name: str) -> tuple[str, tuple[str, ...]]:
        """Return the specifier and the files of the submodule `name`, if the language has submodules."""
        submodule = get_frontend(importer.language).get_submodule_specifier(specifier, name)
        return (submodule, self.resolve_specifier(importer, submodule)) if submodule else ("", ())

    # Imports

    @cached_property
    def imports(self) -> dict[str, tuple[ResolvedImport, ...]]:
        return {path: get_imports(self.project, path) for path in self.contents}

    @cached_property
    def importers(self) -> dict[str, dict[str, list[ResolvedImport]]]:
        """For each imported path, its import statements by the path of the importer."""
        importers: defaultdict[str, dict[str, list[ResolvedImport]]] = defaultdict(dict)
        for importer, statements in self.imports.items():
            for statement in statements:
                for path in statement.paths:
                    importers[path].setdefault(importer, []).append(statement)
        return importers

    def find_extensions(self, definition: Class) -> list[Class]:
        """Return the extensions, in other modules, of the classes that have the name of `definition`."""
        paths = self._extension_paths.get((definition.module.language, definition.name.encode()), ())
        return [
            item for module in self.load_modules(paths) for item in module.extensions if item.name == definition.name
        ]

    @cached_property
    def _extension_paths(self) -> dict[tuple[str, bytes], list[str]]:
        paths: defaultdict[tuple[str, bytes], list[str]] = defaultdict(list)
        for path, content in self.contents.items():
            frontend = get_compiled_frontend(language := self.get_language(path))
            for name in frontend.list_extended_types(content.data) if frontend else ():
                paths[language, name].append(path)
        return paths

    def find_import_nodes(self, path: str, resolved: ResolvedImport) -> list[Import]:
        module, statement = self.load_module(path), resolved.statement
        imports = self.lower(self.find_function(module, statement.end - 1)).imports if module else []
        nodes = [node for node in imports if node.start < statement.end and statement.start < node.end]
        if module and not nodes and self.is_in_syntax_error(module, statement.start):
            self.hidden_offsets[path].add(statement.start)
        return nodes

    def may_export(self, path: str, name: str) -> bool:
        """Return whether the file at `path` contains `name`, or has a wildcard import that may re-export it."""
        if path not in self.contents or self.has_identifier(path, name):
            return True
        return path in self._wildcard_importers

    @cached_property
    def _wildcard_importers(self) -> set[str]:
        return {
            path
            for path, statements in self.imports.items()
            for resolved in statements
            if resolved.paths
            and ((item := resolved.statement).is_reexported or b"*" in self.contents[path].data[item.start : item.end])
        }

    # Searches

    @cached_property
    def index(self) -> IdentifierIndex:
        return _build_index(self.project)

    def find_paths(self, name: str, language: str) -> list[str]:
        """Return the paths of the files in `language` that contain the identifier `name`."""
        return [path for path in self.index.find_spans(name) if self.get_language(path) == language]

    def has_identifier(self, path: str, name: str) -> bool:
        return path in self.index.find_spans(name)

    def find_function(self, module: Module, offset: int, outer: Function | None = None) -> Function:
        """Return the innermost function that contains `offset`."""
        function = outer or module.top_level
        while True:
            nested = self.lower(function).functions
            index = bisect_right(nested, offset, key=_get_start) - 1
            if index < 0 or nested[index].end <= offset:
                return function
            function = nested[index]

    def find_string(self, module: Module, offset: int) -> Constant | None:
        strings = self.lower(self.find_function(module, offset)).strings
        index = bisect_right(strings, offset, key=_get_start) - 1
        return strings[index] if index >= 0 and offset < strings[index].end else None

    def find_strings(self, path: str, text: str, accepts: OffsetFilter | None = None) -> list[Constant]:
        """Return the string constants in the file at `path` that equal `text`."""
        content, encoded = self.contents[path], text.encode()
        word_end = next(find_offsets(encoded, text, 0, len(encoded)), 0)

        def is_candidate(data: bytes, end: int) -> bool:
            is_string = _may_end_string(data, end) and _may_be_whole_string(data, end - word_end, encoded)
            return is_string and (accepts is None or accepts(data, end))

        offsets = self._find_offsets(content, text, 0, len(content.data), is_candidate)
        module = self.load_module(path) if offsets else None
        strings = (self.find_string(module, offset - 1) for offset in offsets) if module else ()
        return [string for string in dict.fromkeys(strings) if string and string.value == text]

    def find_strings_containing(self, text: str) -> Iterator[Constant]:
        """Yield the string constants, in any file, that contain `text` from a word boundary on."""
        for path in self.index.find_spans(text):
            data, encoded = self.contents[path].data, text.encode()
            offsets = [match.start() for match in re.finditer(re.escape(encoded), data)]
            module = self.load_module(path) if offsets else None
            yield from filter(
                None, dict.fromkeys(self.find_string(module, offset) for offset in offsets) if module else ()
            )

    def is_in_syntax_error(self, module: Module, offset: int) -> bool:
        spans = self.lower(self.find_function(module, offset)).error_spans
        return any(start <= offset < end for start, end in spans)

    def record_hidden_uses(self, function: Function, name: str) -> None:
        """Record each call or member access on `name` in `function` that a syntax error kept out of the IR."""
        module = function.owner_module
        if not module.has_syntax_error or not name:
            return
        ends = {node.end for node in self.find_nodes_within(function, name)}
        for offset in self._find_offsets(module.content, name, function.start, function.end, None):
            is_used = module.content.data[offset : offset + 1] in (b".", b"(")
            is_missing = is_used and offset not in ends and not self.find_string(module, offset - 1)
            if is_missing and self.is_in_syntax_error(module, offset - 1):
                self.hidden_offsets[module.path].add(offset - len(name))

    def find_nodes(self, path: str, name: str, accepts: OffsetFilter | None = None) -> list[Node]:
        """Return the `Name`, `Member`, `Store` and `Entry` nodes called `name` in the file at `path`.

        `accepts` is a text-level shortcut: the result may omit the nodes of occurrences that it rejects.
        """
        content = self.contents[path]
        offsets = self._find_offsets(content, name, 0, len(content.data), accepts)
        module = self.load_module(path) if offsets else None
        return self._collect_nodes(module.top_level, name, offsets) if module else []

    def count_occurrences(self, path: str, name: str, accepts: OffsetFilter) -> int:
        """Count the occurrences of `name` that `accepts` admits. The result does not depend on `uses_shortcuts`."""
        content = self.contents[path]
        offsets = self.index.find_offsets(content, name, 0, len(content.data))
        return sum(accepts(content.data, offset) for offset in offsets)

    def find_functions(self, path: str, name: str) -> list[Function]:
        """Return the functions and methods called `name` in the file at `path`."""

        def is_definition(data: bytes, end: int) -> bool:
            return data[end - len(name) - 1] != ord(".") and _DEFINITION.match(data, end) is not None

        content = self.contents[path]
        offsets = self._find_offsets(content, name, 0, len(content.data), is_definition)
        module = self.load_module(path) if offsets else None
        enclosing = [self.find_function(module, offset - 1) for offset in offsets] if module else []
        nested = (function for outer in dict.fromkeys(enclosing) for function in (outer, *self.lower(outer).functions))
        return list(dict.fromkeys(function for function in nested if function.name == name))

    def find_nodes_within(self, outer: Function | Class, name: str, accepts: OffsetFilter | None = None) -> list[Node]:
        function = outer if isinstance(outer, Function) else outer.guard.function
        offsets = self._find_offsets(function.owner_module.content, name, outer.start, outer.end, accepts)
        nodes = self._collect_nodes(function, name, offsets) if offsets else ()
        return [node for node in nodes if outer.start <= node.start <= outer.end]

    def _find_offsets(
        self, content: Content, name: str, start: int, end: int, accepts: OffsetFilter | None
    ) -> list[int]:
        if end - start > MIN_INDEXED_SPAN and content.file.path in self.contents:
            offsets = self.index.find_offsets(content, name, start, end)
        else:
            offsets = list(find_offsets(content.data, name, start, end))
        if not offsets or not self.uses_shortcuts:
            return offsets
        data, language = content.data, LANGUAGES_BY_FORMAT.get(content.file.format, "")
        offsets = offsets if accepts is None else [offset for offset in offsets if accepts(data, offset)]
        return [offset for offset in offsets if not is_prose(language, data, offset - len(name), offset)]

    def _collect_nodes(self, outer: Function, name: str, offsets: list[int]) -> list[Node]:
        functions = dict.fromkeys(self.find_function(outer.owner_module, offset - 1, outer) for offset in offsets)
        nodes = [node for function in functions for node in self.lower(function).references.get(name, ())]
        return sorted(nodes, key=_get_start)

    # Variables and fields

    def find_references(self, variable: Variable, members: Set[str] | None = None) -> list[Name]:
        """Return the reads of `variable`. With `members`, reads of any other member of it may be omitted."""
        if variable in self._references:
            return self._references[variable]

        def is_relevant(data: bytes, offset: int) -> bool:
            access = _MEMBER_ACCESS.match(data, offset)
            return access is None or members is None or access[1].decode() in members

        self._lower_uses(variable, None if members is None else is_relevant)
        references = sorted(variable.references, key=_get_start)
        if members is None:
            self._references[variable] = references
        return references

    def find_modifying_references(self, variable: Variable, is_mutator: Callable[[str], bool]) -> list[Name]:
        """Return at least the reads of `variable` that store into it, or that call a method that `is_mutator`."""

        def may_modify(data: bytes, offset: int) -> bool:
            access = _MEMBER_ACCESS.match(data, offset)
            return access is None or is_assigned(data, access.end()) or is_mutator(access[1].decode())

        self._lower_uses(variable, may_modify)
        return sorted(variable.references, key=_get_start)

    def _lower_uses(self, variable: Variable, accepts: OffsetFilter | None) -> None:
        """Lower the nested functions that name `variable`. The members of a class are in scope in none."""
        name, function = variable.name, variable.scope.function
        if name and variable.scope.owner_class is None and self.lower(function).functions:
            offsets = self._find_offsets(function.owner_module.content, name, function.start, function.end, accepts)
            self._lower_nested_uses(function, variable, offsets)

    def _lower_nested_uses(self, outer: Function, variable: Variable, offsets: list[int]) -> None:
        """Lower `outer`, and the functions in it in which a name that ends at one of `offsets` may be `variable`."""
        functions, may_use = self.lower(outer).functions, outer.owner_module.may_use_variable
        for index, group in groupby(offsets if functions else (), partial(bisect_left, functions, key=_get_start)):
            function = functions[index - 1]
            inner_offsets = [offset for offset in group if offset <= function.end] if index else []
            if inner_offsets and (may_use is None or may_use(function, variable, inner_offsets)):
                self._lower_nested_uses(function, variable, inner_offsets)

    def find_definitions(self, variable: Variable, reaching: tuple[Assign, ...] | None = None) -> list[Assign]:
        """Return `reaching`, or all definitions, together with the assignments in nested functions."""
        function = variable.scope.function
        if not variable.is_constant and variable not in self._nested_definitions:
            self._nested_definitions.add(variable)
            rebound_names = function.owner_module.rebound_names if self.uses_shortcuts else None
            if rebound_names is None or variable.name in rebound_names:
                self._lower_uses(variable, is_assigned)
        if len(variable.definitions) == 1:
            return variable.definitions
        nested = sorted((node for node in variable.definitions if node.guard.function is not function), key=_get_start)
        own = reaching or (node for node in variable.definitions if node.guard.function is function)
        return [*own, *nested]

    def find_receiver_stores(self, definition: Class, name: str) -> list[Store]:
        """Return each `self.name = value` in the methods of `definition`."""
        if (definition, name) not in self._stores:
            nodes = self.find_nodes_within(
                definition, name, None if definition.has_instance_initializers else is_assigned
            )
            stores = (node for node in nodes if type(node) is Store and get_receiver_owner(node.base) is definition)
            self._stores[definition, name] = list(stores)
        return self._stores[definition, name]


@cache_per_project
def _read_code(project: Project) -> dict[str, Content]:
    shipped = (file for file in project.files.values() if file.role == "shipped")
    code_files = (file for file in shipped if file.format in LANGUAGES_BY_FORMAT or may_embed_code(file))
    contents = (project.read_code(file.path) for file in code_files)
    return {content.file.path: remove_test_code(content) for content in contents if content}


@cache_per_project
def _build_index(project: Project) -> IdentifierIndex:
    return IdentifierIndex(_read_code(project).values())


def _may_end_string(data: bytes, offset: int) -> bool:
    return data[offset : offset + 1] in b"\"'`{$-/."


def _may_be_whole_string(data: bytes, start: int, text: bytes) -> bool:
    """Return whether the delimiters of a string, or of a substitution in it, may enclose `text` at `start`."""
    window = data[max(start - 4, 0) : start + len(text) + 4]
    # An escape, a format verb and a doubled brace are not written as their value.
    if b"\\" in window or b"%" in window or b"{" in text or b"}" in text:
        return True
    end = start + len(text)
    return data.startswith(text, start) and data[start - 1] in b"\"'`}" and data[end : end + 1] in b"\"'`{$"


def is_assigned(data: bytes, offset: int) -> bool:
    """Return whether the name that ends at `offset` may be assigned, directly or through a pointer to it."""
    if _ASSIGNMENT.match(data, offset):
        return True
    return data[offset : offset + 1] in b",)" and _POINTER.search(data[max(offset - 80, 0) : offset]) is not None


def get_receiver_owner(node: Node) -> Node | None:
    """Return the class or object literal for which `node` is `self` or `this`."""
    return node.variable.receiver_owner if type(node) is Name and node.variable is not None else None
