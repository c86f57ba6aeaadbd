"""Lowers CommonJS and the output of compilers and bundlers to the imports, exports and calls that it stands for."""

import re
from functools import cached_property
from typing import Literal

from auditor.frontends.javascript.outline import Outline
from auditor.frontends.javascript.require_aliases import find_require_aliases
from auditor.frontends.javascript.runtime_helpers import MAX_DEFINITION_SIZE, Helper, get_named_helper, identify_helper
from auditor.frontends.lowering import Lowering
from auditor.ir.builder import ByteRange, Extent, find_variable, link
from auditor.ir.nodes import (
    WHOLE_EXPORT,
    Call,
    Constant,
    Entry,
    Function,
    Import,
    Mapping,
    Member,
    Name,
    Node,
    Opaque,
    Spread,
    Variable,
)

_GENERATOR = re.compile(rb"function\s*\*")


class ModuleContext:
    """The state that the lowerings of one module's functions share."""

    def __init__(self, data: bytes, outline: Outline) -> None:
        self._data, self.outline = data, outline
        # A `factory` is the body of a bundled CommonJS module. A `coroutine` is the body of a compiled async function.
        self.roles: dict[Function, Literal["factory", "coroutine"]] = {}
        # The variable that stands for `module.exports`, by the `module` parameter of a factory.
        self.factory_exports: dict[Variable, Variable] = {}
        self.helpers: dict[Variable, Helper | None] = {}

    @cached_property
    def require_aliases(self) -> dict[str, int]:
        return find_require_aliases(self._data)


class ModuleLowering(Lowering):
    def __init__(self, function: Function, context: ModuleContext) -> None:
        super().__init__(function)
        self.context, self.role = context, context.roles.get(function)

    # Exports

    def export_value(self, extent: Extent, name: str, value: Node) -> Node:
        variable = self.module.exports.setdefault(name, Variable("", self.function_scope, is_constant=True))
        return self.assign(extent, variable, value)

    def bind_factory_parameters(self, extent: Extent, names: list[str]) -> None:
        """Declare the `exports` and `module` parameters of a factory, and return the exports from it."""
        exports_name, module_name = [*names, "", ""][:2]
        exports = self.declare(exports_name)
        self.assign(extent, exports, self.create(Mapping, extent, []))
        if exports_name != "exports":
            initial, exports = self._create_reference(extent, exports), Variable("exports", self.scope)
            self.assign(extent, exports, initial)
        self.context.factory_exports[self.declare(module_name)] = exports
        self.add_return(extent, self._create_reference(extent, exports), is_final=False)

    def finish_factory(self) -> None:
        """Limit the factory's result to the values that `module.exports` can have at its end."""
        result, self.is_terminated = self.body.returns[0].value, True
        if type(result) is Name and result.variable is not None:
            result.definitions = self._reaching.get(result.variable)

    def read_property(self, extent: Extent, base: Node, name: str) -> Node:
        if variable := self._find_export_variable(base, name):
            reference = self._create_reference(extent, variable)
            self.body.references.setdefault(name, []).append(reference)
            return reference
        return self.create_member(extent, base, name)

    def write_property(self, extent: Extent, base: Node, key: str | Node, value: Node) -> Node:
        if key == "exports" and (variable := self._find_export_variable(base, "exports")):
            return self.assign(extent, variable, value)
        if key == "exports" and self._is_global(base, "module"):
            return self.export_value(extent, WHOLE_EXPORT, value)
        if not isinstance(key, str) or not self._is_exports_object(base):
            return self.add_store(extent, base, key, value)
        variable = self.module.exports.setdefault(key, Variable(key, self.function_scope))
        # TypeScript declares the exports with `exports.a = exports.b = void 0`.
        is_declaration = self.data.startswith(b"void", value.start) and type(value) is Constant
        return value if is_declaration else self.assign(extent, variable, value)

    def _find_export_variable(self, base: Node, name: str) -> Variable | None:
        """Return the variable that `module.exports` denotes in a factory, or `exports.name` outside one."""
        if name == "exports" and type(base) is Name and (module := find_variable(self.scope, base.identifier)):
            return self.context.factory_exports.get(module)
        variable = self.module.exports.get(name)
        is_top_level = variable is not None and variable.scope.function is self.module.top_level
        return variable if is_top_level and self._is_exports_object(base) else None

    def _is_exports_object(self, node: Node) -> bool:
        if type(node) is Member:
            return node.name == "exports" and self._is_global(node.base, "module")
        return self._is_global(node, "exports")

    def _is_global(self, node: Node, identifier: str) -> bool:
        if type(node) is not Name or node.identifier != identifier:
            return False
        return not (node.variable or find_variable(self.scope, identifier))

    def _create_reference(self, extent: Extent, variable: Variable) -> Name:
        """Create a read of `variable` that all of its definitions reach."""
        variable.references.append(Name(extent.start_byte, extent.end_byte, self.guard, variable.name, variable))
        return variable.references[-1]

    # Calls

    def create_invocation(self, extent: Extent, callee: Node, arguments: list[Node]) -> Node:
        """Create a call, or what it stands for if `callee` is a module loader or a runtime helper."""
        replacement: Node | None = None
        if arguments and type(first := arguments[0]) is Constant and isinstance(first.value, str):
            replacement = self.create_import(extent, first.value) if self._is_loader(callee) else None
        elif len(arguments) > 2:
            replacement = self._replace_definition(extent, callee, arguments) or self._replace_awaiter(
                extent, arguments
            )
        if not replacement and arguments and (helper := self._find_helper(callee)):
            replacement = self._replace_helper_call(extent, helper, arguments)
        return replacement or self.create_call(extent, callee, arguments)

    def _is_loader(self, callee: Node) -> bool:
        if type(callee) is not Name:
            return type(callee) is Call and callee.name.endswith("createRequire")
        if callee.identifier in ("require", "__require", "import"):
            return True
        offset = self.context.require_aliases.get(callee.identifier)
        variable = None if offset is None else find_variable(self.scope, callee.identifier)
        function = variable.scope.function if variable else self.module.top_level
        return offset is not None and function.start <= offset < function.end

    def _find_helper(self, callee: Node) -> Helper | None:
        if type(callee) is Member:
            return get_named_helper(callee.name) if callee.name.startswith("__") else None
        if type(callee) is not Name:
            return None
        variable = callee.variable or find_variable(self.scope, callee.identifier)
        if variable is None or not variable.definitions:
            return get_named_helper(callee.identifier)
        if variable not in self.context.helpers:
            helper, value = get_named_helper(callee.identifier), variable.definitions[0].value
            if helper is None and type(value) is Function and value.end - value.start < MAX_DEFINITION_SIZE:
                helper = identify_helper(self.data[value.start : value.end])
            self.context.helpers[variable] = helper
        return self.context.helpers[variable]

    def _replace_helper_call(self, extent: Extent, helper: Helper, arguments: list[Node]) -> Node | None:
        match helper, arguments:
            # Unless it minifies, esbuild makes the function a method that is named after the module's path.
            case "commonjs" | "lazy-module" | "async", [Function() as body] | [Mapping(entries=[Entry(value=body)])]:
                if type(body) is not Function:
                    return None
                if helper != "lazy-module":
                    self.context.roles[body] = "factory" if helper == "commonjs" else "coroutine"
                return _detach(body)
            case ("import", [Import() as module, *_]) | ("namespace", [module]):
                return module
            case "import", [module, *_]:
                create_reference = self.hold_value(extent, module)
                default = self.create(Mapping, extent, [self.create_entry(extent, "default", create_reference(extent))])
                return self.create_operation(extent, "either", [create_reference(extent), default])
            case "export", [Name() as target, Mapping(entries=entries)]:
                return self._export_getters(target, entries)
            case "export" | "export-star", [Import() as module, *_] | [_, Import() as module, *_]:
                self.module.wildcard_exports += [module] if self.function.kind == "module" else []
                return module
            case "generator", [_, Function() as body]:
                self.context.roles[body] = "coroutine"
                return self.create_call(extent, body, [])
        return None

    def _export_getters(self, target: Name, entries: list[Node]) -> Node:
        for entry in entries:
            if type(entry) is Entry and type(entry.value) is Function:
                extent = ByteRange(entry.start, entry.end)
                value = self.create_call(extent, _detach(entry.value), [])
                self.write_property(extent, self.create_name(extent, target.identifier), entry.key, value)
        return target

    def _replace_definition(self, extent: Extent, callee: Node, arguments: list[Node]) -> Node | None:
        """Replace `Object.defineProperty(target, "name", descriptor)` by an assignment."""
        match callee, arguments:
            case Member(name="defineProperty"), [target, Constant(value=str(name)), Mapping(entries=[*entries])]:
                for entry in entries:
                    if type(entry) is Entry and entry.key in ("value", "get") and name != "__esModule":
                        value = _detach(entry.value)
                        value = self.create_call(extent, value, []) if entry.key == "get" else value
                        self.write_property(extent, target, name, value)
                        return self.create(Opaque, extent, [])
        return None

    def _replace_awaiter(self, extent: Extent, arguments: list[Node]) -> Node | None:
        """Replace `__awaiter(this, arguments, ..., function* () {})`, under any name, by a call of the generator."""
        match arguments:
            case [Name(identifier="this") | Constant(value=None), passed, *_, Function() as body]:
                is_compiled = _GENERATOR.match(self.data, body.start) or self._returns_generator(body)
            case _:
                return None
        if not is_compiled:
            return None
        self.context.roles[body] = "coroutine"
        if type(passed) is Constant:
            return self.create_call(extent, body, [])
        parameters = self.body.parameters if type(passed) is Name and passed.identifier == "arguments" else []
        names: list[Node] = [self.create_name(extent, parameter.name) for parameter in parameters]
        rest = link(Spread(passed.start, passed.end, self.guard, passed), [passed])
        return self.create_call(extent, body, [*names, rest])

    def _returns_generator(self, function: Function) -> bool:
        """Return whether `function` is the ES5 form of a generator."""
        return b"__generator(this," in self.data[function.start : min(function.start + 1000, function.end)]


def _detach(value: Node) -> Node:
    """Remove `value` from the object literal that passed it to a helper."""
    if type(value) is Function:
        value.owner, value.name = None, ""
    value.parent = None
    return value
