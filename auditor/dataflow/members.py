"""Evaluates member access on modules, classes, instances and library values."""

from collections.abc import Iterator

from auditor.catalog.models import load_models
from auditor.dataflow.arguments import get_keyword, get_positional
from auditor.dataflow.containers import ContainerEvaluator
from auditor.dataflow.program import get_receiver_owner
from auditor.dataflow.values import (
    UNKNOWN,
    AbstractString,
    ClassValue,
    Container,
    External,
    Frame,
    FunctionValue,
    Instance,
    Namespace,
    Scalar,
    Value,
    Values,
    derive_unknown,
)
from auditor.frontends.registry import has_qualified_paths
from auditor.ir.nodes import WHOLE_EXPORT, Call, Class, Function, Member, Node, Spread, Store, Variable

MAX_ACCESS_PATH_LENGTH = 200


class MemberEvaluator(ContainerEvaluator):
    def evaluate_member(self, member: Member, frame: Frame | None) -> Values:
        return self.get_member(self.evaluate(member.base, frame), member.name, member)

    def get_member(self, bases: Values, name: str, node: Node) -> Values:
        """Return member `name` of each of `bases`. `node` is the access."""
        return self.join(self._get_value_member(base, name, node) for base in bases)

    def _get_value_member(self, base: Value, name: str, node: Node) -> Values:
        match base:
            case Scalar():
                return (base,) if base.value is None else (UNKNOWN,)
            case AbstractString():
                model = load_models(node.module.language, "operation").find(f"*.{name}")
                mode = model.mode if model else ""
                return (
                    (base,) if mode == "view" else (UNKNOWN,) if mode == "measure" else self.derive_member(base, name)
                )
            case External():
                return self.get_external_member(base, name, node)
            case Container():
                return self.get_container_member(base, name, node)
            case Namespace():
                return self._get_namespace_member(base, name, node)
            case Instance() | ClassValue():
                return self.memoize(self._get_class_member, base, name)
            case FunctionValue() if name == "default":
                # The default export of a CommonJS module whose value is a function.
                return (base,)
        return (UNKNOWN,)

    def derive_member(self, base: AbstractString, name: str) -> Values:
        """Return member `name` of a string or of an unknown value."""
        return derive_unknown((base,))

    # Libraries

    def get_external(self, path: str, node: Node, call: Call | None = None, frame: Frame | None = None) -> Values:
        return (External(path, call, frame) if len(path) < MAX_ACCESS_PATH_LENGTH else UNKNOWN,)

    def get_external_member(self, base: External, name: str, node: Node) -> Values:
        if load_models(node.module.language, "environment").find(base.path):
            return self.read_environment(name, node)
        if name == "default":
            return (base,)
        return self.get_external(f"{base.path}.{name}", node, base.call, base.frame)

    def read_environment(self, name: str, node: Node) -> Values:
        return (UNKNOWN,)

    # Modules

    def _get_namespace_member(self, namespace: Namespace, name: str, node: Node) -> Values:
        specifier, paths = self.program.resolve_submodule(namespace.importer, namespace.specifier, name)
        # Inside a qualified path, a module outranks a function of the same name.
        is_qualifier = paths and type(node.parent) is Member and has_qualified_paths(namespace.importer.language)
        values = None if is_qualifier else self.find_export(namespace, name)
        if values:
            return values
        if paths:
            return (Namespace(namespace.importer, specifier, paths),)
        whole = self.find_export(namespace, WHOLE_EXPORT)
        if name == "default":
            return whole or (namespace,)
        # The members of a whole export come from its own value, which an import yields beside the namespace.
        return () if whole or values is not None else (UNKNOWN,)

    def find_export(self, namespace: Namespace, name: str) -> Values | None:
        """Return the values that `namespace` exports as `name`, or None if it has no such export."""
        variables = self.find_exported_variables(namespace, name)
        return self.join(map(self.evaluate_variable, variables)) if variables else None

    def find_exported_variables(self, namespace: Namespace, name: str) -> list[Variable]:
        """Several files of a package may declare `name`, each for another platform."""
        paths = [path for path in namespace.paths if len(namespace.paths) == 1 or self.program.may_export(path, name)]
        pending = self.program.load_modules(paths, namespace.importer.language)
        if variables := [module.exports[name] for module in pending if name in module.exports]:
            return variables
        for module in pending:
            if variable := module.exports.get(name):
                return [variable]
            for wildcard in module.wildcard_exports if name != WHOLE_EXPORT else ():
                targets = self.program.resolve_specifier(module, wildcard.specifier)
                # A file that neither has the name nor re-exports is not parsed.
                candidates = [path for path in targets if self.program.may_export(path, name)]
                pending += [other for other in self.program.load_modules(candidates) if other not in pending]
        return []

    # Classes

    def get_hierarchy(self, definition: Class) -> list[Class]:
        """Return `definition` and its first-party base classes, nearest first."""
        if definition not in self.program.hierarchies:
            classes = self.program.hierarchies[definition] = [definition]
            for current in classes:
                parts = [self.get_extended_class(current), *self._find_extensions(current)]
                classes += (part for part in parts if part not in classes)
                for value in (value for base in current.bases for value in self.types.evaluate(base)):
                    if type(value) is ClassValue and value.definition not in classes:
                        classes.append(value.definition)
        return self.program.hierarchies[definition]

    def get_extended_class(self, definition: Class) -> Class:
        """Return the first-party class that `definition` is an extension of, or else `definition`."""
        values = self.types.evaluate(definition.extended) if definition.extended else ()
        return next((value.definition for value in values if type(value) is ClassValue), definition)

    def _find_extensions(self, definition: Class) -> list[Class]:
        is_extension = self.get_extended_class(definition) is not definition
        candidates = () if is_extension else self.program.find_extensions(definition)
        return [item for item in candidates if self.get_extended_class(item) is definition]

    def get_external_bases(self, definition: Class) -> list[str]:
        values = (value for base in definition.bases for value in self.types.evaluate(base))
        return [value.path for value in values if type(value) is External]

    def get_base_instances(self, node: Node) -> Values:
        """Return the values of `super` at `node`."""
        function = node.guard.function
        while function.owner is None and function.kind != "module":
            function = function.guard.function
        bases = function.owner.bases if type(function.owner) is Class else []
        return self.join(
            (Instance(value.definition),) if type(value) is ClassValue
            else (External(f"{value.path}()"),) if type(value) is External
            else (UNKNOWN,)
            for base in bases
            for value in self.types.evaluate(base)
        ) or (External("object()"),)  # fmt: skip

    def find_constructor(self, definition: Class) -> Function | None:
        for current in self.get_hierarchy(definition):
            variable = current.members.variables.get(current.constructor_name)
            if variable and variable.definitions and type(function := variable.definitions[-1].value) is Function:
                return function
        return None

    def list_declared_fields(self, definition: Class) -> list[str]:
        """Return the data members in the order in which a generated constructor takes them."""
        if definition not in self.program.declared_fields:
            self.program.declared_fields[definition] = [
                name
                for current in reversed(self.get_hierarchy(definition))
                for name, variable in current.members.variables.items()
                if variable.definitions and type(variable.definitions[0].value) not in (Function, Class)
            ]
        return self.program.declared_fields[definition]

    def _get_class_member(self, base: Instance | ClassValue, name: str) -> Values:
        hierarchy, node = self.get_hierarchy(base.definition), base.definition
        variable = next(filter(None, (current.members.variables.get(name) for current in hierarchy)), None)
        declared = variable.definitions[-1].value if variable and variable.definitions else None
        if variable and type(declared) is Function:
            getters = (definition.value for definition in variable.definitions)
            function = next((value for value in getters if type(value) is Function and value.kind == "property"), None)
            if function is None:
                is_unbound = type(base) is ClassValue and declared.kind == "function"
                return (FunctionValue(declared, is_unbound and not base.definition.has_instance_initializers),)
            return self.join([self.evaluate_returns(function, None), self._get_overrides(base, name, node)])
        stores = self._find_stores(base, hierarchy, name)
        if self.is_path_sensitive and (
            decisive := self.select_stores([*stores, *self._find_untyped_stores(base, name)])
        ):
            return self.join(self._evaluate_store(base, store) for store in decisive)
        if (
            self.is_path_sensitive
            and self.caller_index
            and not self.has_defaults(base.definition)
            and (base.definition, name, True) in self.caller_index.incomplete_members
        ):
            return (UNKNOWN,)
        passed, is_always_passed = self._evaluate_constructor_field(base, name, node) if variable else ((), False)
        if variable and declared is not None and self.is_path_sensitive and not is_always_passed:
            self.initial_values[base, name] = self.join([self.evaluate_variable(variable), passed])
        stored = self.join(self._evaluate_store(base, store) for store in stores)
        is_declaration = declared is None and bool(stored or passed) and self.caller_index is not None
        initial = self.evaluate_field_default(variable.name, self.evaluate_variable(variable), base.definition) if (
            variable and not is_always_passed and not is_declaration
        ) else ()  # fmt: skip
        values = self.join([initial, passed, stored, self._get_overrides(base, name, node)])
        if variable or stored or values:
            return self.attach_mutations(
                values, (base.definition, name), lambda: self._find_field_reads(hierarchy, name)
            )
        inherited = [path for current in hierarchy for path in self.get_external_bases(current)]
        untyped = load_models(node.module.language, "untyped")
        members = (self.get_external(f"{path}().{name}", node) for path in inherited if not untyped.find(path))
        return self.join(members) or (UNKNOWN,)

    def evaluate_field_default(self, name: str, values: Values, definition: Class) -> Values:
        return values

    def _find_field_reads(self, hierarchy: list[Class], name: str) -> Iterator[Node]:
        for current in hierarchy:
            nodes = self.program.find_nodes_within(current, name)
            yield from (node for node in nodes if type(node) is Member and get_receiver_owner(node.base) is current)

    def _get_overrides(self, base: Instance | ClassValue, name: str, node: Node) -> Values:
        if self.caller_index is None or not self.follows_foreign_fields or (type(base) is Instance and base.call):
            return ()
        variables = (
            subclass.members.variables.get(name) for subclass in self.caller_index.find_subclasses(base.definition)
        )
        values = self.join(self.evaluate_variable(variable) for variable in variables if variable)
        return self.join(
            self.evaluate_returns(value.function, None) if type(value) is FunctionValue else (value,)
            for value in values
        )

    def has_defaults(self, definition: Class) -> bool:
        """Return whether the run that is evaluated constructs `definition` with no options."""
        return False

    def is_constructed_elsewhere(self, definition: Class) -> bool:
        """Return whether `find_call_sites` omits constructions that matter."""
        return False

    def _evaluate_constructor_field(self, base: Instance | ClassValue, name: str, node: Node) -> tuple[Values, bool]:
        """Return what a generated constructor receives for field `name`, and whether every call passes it."""
        if type(base) is not Instance or self.find_constructor(base.definition):
            return (), False
        if base.call is None and self.caller_index is None:
            return (), False
        if base.call is None and self.is_constructed_elsewhere(base.definition):
            return (UNKNOWN,), False
        calls = [base.call] if base.call else [site.call for site in self.find_call_sites(base.definition)[0]]
        calls = [call for call in calls if base.call or self.is_live(call)]
        groups, is_always_passed = [], base.call is not None
        for call in calls:
            positional = get_positional(call)
            fields = self.list_declared_fields(base.definition) if positional else []
            argument = get_keyword(call, name) or (
                name in fields and next(iter(positional[fields.index(name) :]), None)
            )
            if argument and type(argument) is not Spread:
                groups.append(self.extend_flows(self.evaluate(argument, base.frame), argument))
                continue
            is_always_passed = False
            spreads = (self.evaluate(spread.value, base.frame) for spread in positional if type(spread) is Spread)
            groups += (self.get_spread_argument(values, name, node) for values in spreads)
        return self.join(groups), is_always_passed

    def _find_stores(self, base: Instance | ClassValue, hierarchy: list[Class], name: str) -> list[Store]:
        stores = [store for current in hierarchy for store in self.program.find_receiver_stores(current, name)]
        if self.caller_index is not None and self.follows_foreign_fields:
            accesses = self.caller_index.find_field_accesses(base.definition, name, stores_only=True)
            stores += [node for node, is_resolved in accesses if type(node) is Store and is_resolved]
        return list(dict.fromkeys(stores))

    def _find_untyped_stores(self, base: Instance | ClassValue, name: str) -> list[Store]:
        """Return the stores to a field called `name` of a receiver of unknown type."""
        assert self.caller_index is not None
        accesses = self.caller_index.find_field_accesses(base.definition, name, stores_only=True)
        return [node for node, is_resolved in accesses if type(node) is Store and not is_resolved]

    def _evaluate_store(self, base: Instance | ClassValue, store: Store) -> Values:
        function, frame = store.guard.function, None
        if type(base) is Instance and base.call is not None and function is self.find_constructor(base.definition):
            frame = self.create_frame(function, base.call, base.frame)
        is_initialization = type(function.owner) is Class and function.name == function.owner.constructor_name
        if not (is_initialization or self.is_live(store)) or not self.may_execute(store, frame):
            return ()
        return self.extend_flows(self.evaluate(store.value, frame), store)
