"""Evaluates expressions backward, on demand, through definitions, parameters, returns, fields and imports."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from typing import Any

from auditor.catalog.models import UNRESOLVED, Model, load_models
from auditor.dataflow.arguments import bind_parameter, select_arguments
from auditor.dataflow.closures import find_factory_call
from auditor.dataflow.containers import is_mutating_method
from auditor.dataflow.library_calls import LibraryEvaluator
from auditor.dataflow.memoization import CallSite
from auditor.dataflow.program import is_assigned
from auditor.dataflow.string_operations import PRINTF_FIELD
from auditor.dataflow.values import (
    FALSE,
    NULL,
    TRUE,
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
    concatenate,
    create_boolean,
    create_scalar,
    create_string,
    derive_unknown,
    get_exact_text,
    get_truth,
    is_unknown,
)
from auditor.frontends.registry import get_frontend, has_qualified_paths
from auditor.ir.nodes import (
    WHOLE_EXPORT,
    Assign,
    Call,
    Class,
    Concatenation,
    Conditional,
    Constant,
    ExtraResult,
    Function,
    Import,
    Index,
    Mapping,
    Member,
    Name,
    Node,
    Operation,
    Parameter,
    Sequence,
    Spread,
    Store,
    Variable,
)


class Evaluator(LibraryEvaluator):
    """Without a `caller_index`, a parameter outside a frame evaluates to its annotation and default only."""

    types: Evaluator

    def compute(self, node: Node, frame: Frame | None) -> Values:
        compute_values = _COMPUTE_BY_TYPE.get(type(node))
        return compute_values(self, node, frame) if compute_values else (UNKNOWN,)

    # Names

    def evaluate_name(self, name: Name, frame: Frame | None) -> Values:
        variable = name.variable
        if variable is None:
            return self.evaluate_global(name)
        frame = _find_frame(frame, variable.scope.function)
        if variable.receiver_owner is not None:
            return self._evaluate_receiver(variable, frame)
        definitions = self.select_definitions(self.program.find_definitions(variable, name.definitions), name, frame)
        return self.extend_flows(self._evaluate_definitions(variable, definitions, frame), name)

    def evaluate_variable(self, variable: Variable) -> Values:
        return self.memoize(self._compute_variable, variable)

    def _compute_variable(self, variable: Variable) -> Values:
        definitions = self.select_definitions(self.program.find_definitions(variable), None, None)
        return self._evaluate_definitions(variable, definitions, None)

    def _evaluate_definitions(self, variable: Variable, definitions: list[Assign], frame: Frame | None) -> Values:
        if not definitions and not (variable.is_shared and self._find_foreign_stores(variable)):
            return (UNKNOWN,)
        values = self.join(self.evaluate(node, _find_frame(frame, node.guard.function)) for node in definitions)
        if variable.is_shared or (self.is_path_sensitive and _is_module_constant(variable)):
            values = self.join([values, *map(self._evaluate_foreign_store, self._find_foreign_stores(variable))])
        is_mutator = partial(is_mutating_method, variable.scope.function.owner_module.language)
        return self.attach_mutations(
            values, variable, lambda: self.program.find_modifying_references(variable, is_mutator)
        )

    def _find_foreign_stores(self, variable: Variable) -> list[Store]:
        """Return the assignments of `variable` in other modules."""
        module, program = variable.scope.function.owner_module, self.program
        paths = (path for path in program.importers.get(module.path, ()) if program.has_identifier(path, variable.name))
        return [
            node
            for path in paths
            for node in program.find_nodes(path, variable.name, is_assigned)
            if type(node) is Store and type(node.base) in (Name, Import)
            if any(type(base) is Namespace and module.path in base.paths for base in self.types.evaluate(node.base))
        ]

    def _evaluate_foreign_store(self, store: Store) -> Values:
        return self.extend_flows(self.evaluate(store.value), store) if self.may_execute(store, None) else ()

    def evaluate_global(self, name: Name) -> Values:
        module = name.module
        if has_qualified_paths(module.language) and (paths := self.program.resolve_specifier(module, name.identifier)):
            return (Namespace(module, name.identifier, paths),)
        modules = (self.evaluate(node) for node in name.module.wildcard_imports)
        for imported in (value for values in modules for value in values):
            if type(imported) is Namespace and (values := self.find_export(imported, name.identifier)) is not None:
                return self.extend_flows(values, name)
        return self.get_external(name.identifier, name)

    def _evaluate_receiver(self, variable: Variable, frame: Frame | None) -> Values:
        owner = variable.receiver_owner
        if type(owner) is not Class:
            return self.evaluate(owner) if owner else (UNKNOWN,)
        if variable.is_class_receiver:
            return (ClassValue(owner),)
        if frame is not None and self.caller_index is not None:
            callees = self.resolve_call(frame.call)
            if constructed := [value for value in callees if type(value) is ClassValue]:
                return tuple(Instance(value.definition, frame.call, frame.caller) for value in constructed)
            receiver = frame.call.receiver
            actual = self.evaluate(receiver, frame.caller) if receiver else ()
            if actual and all(type(value) is Instance for value in actual):
                return actual
        return (Instance(self.get_extended_class(owner)),)

    def evaluate_assignment(self, assignment: Assign, frame: Frame | None) -> Values:
        declared = self._evaluate_annotation(assignment.annotation)
        if declared and self.caller_index is None and type(assignment.value) is Parameter:
            return declared
        values = self.evaluate(assignment.value, frame) if assignment.value else (UNKNOWN,)
        if not declared or UNKNOWN not in values:
            return values
        kept = values if self.tracks_flows else tuple(value for value in values if value != UNKNOWN)
        is_optional = self.is_path_sensitive and type(assignment.annotation) is Operation
        return self.join([kept, declared, (NULL,) if is_optional else ()])

    def _evaluate_annotation(self, annotation: Node | None) -> Values:
        is_global = type(annotation) is Name and annotation.variable is None
        if annotation is None or (is_global and not annotation.module.wildcard_imports):
            return ()
        if type(annotation) is Operation:
            return self.join(map(self._evaluate_annotation, annotation.operands))
        untyped = load_models(annotation.module.language, "untyped")

        def is_structural(path: str) -> bool:
            return (model := untyped.find(path)) is not None and model.mode != "nominal"

        declared: list[Value] = []
        for value in self.types.evaluate(annotation) if type(annotation) is not Call else ():
            if type(value) is External and not is_global and not untyped.find(value.path):
                declared.append(External(f"{value.path}()"))
            elif type(value) is ClassValue and not any(map(is_structural, self.get_external_bases(value.definition))):
                declared.append(Instance(value.definition))
        return tuple(declared)

    def evaluate_parameter(self, parameter: Parameter, frame: Frame | None) -> Values:
        function = parameter.guard.function
        if frame is not None and frame.function is function:
            return self._evaluate_argument(parameter, frame)
        if values := self._evaluate_callback_parameter(parameter, frame):
            return values
        default = self.evaluate(parameter.default) if parameter.default else ()
        if self.caller_index is None:
            return self.join([default, (UNKNOWN,)])
        all_sites, is_open = self.find_call_sites(function)
        sites = [site for site in all_sites if self.is_live(site.call)]
        is_open = is_open or not sites
        feasible = (site for site in sites if self._is_feasible(site, parameter))
        frames = (self.create_frame(function, site.call, None, site.skipped_arguments) for site in feasible)
        passed = (self.extend_flows(self._evaluate_argument(parameter, frame), parameter) for frame in frames if frame)
        return self.join(chain([self.evaluate_external_argument(parameter, default)] if is_open else (), passed))

    def _is_feasible(self, site: CallSite, parameter: Parameter) -> bool:
        """Only a constant argument can decide a test, so only its call's conditions are worth evaluating."""
        arguments = bind_parameter(parameter, site.call, site.skipped_arguments) if self.is_path_sensitive else ()
        return not any(type(node) is Constant for node, _ in arguments) or self.may_execute(site.call, None)

    def evaluate_external_argument(self, parameter: Parameter, default: Values) -> Values:
        """Return what a caller outside the analyzed code passes for `parameter`."""
        return (*default, UNKNOWN)

    def _evaluate_argument(self, parameter: Parameter, frame: Frame) -> Values:
        if parameter.collects:
            return (Container(parameter, frame, parameter.collects == "keywords"),)
        groups: list[Values] = []
        may_be_omitted = True
        for argument, member in bind_parameter(parameter, frame.call, frame.skipped_arguments):
            values = self.evaluate(argument, frame.caller)
            if member is None:
                may_be_omitted = False
            else:
                values = self.get_spread_argument(values, member, argument)
            groups.append(self.extend_flows(values, argument))
        if may_be_omitted:
            groups.append(self.evaluate_default(parameter, frame) if parameter.default else (NULL,))
        return self.join(groups)

    def evaluate_default(self, parameter: Parameter, frame: Frame | None) -> Values:
        return self.evaluate(parameter.default, frame) if parameter.default else ()

    def _evaluate_callback_parameter(self, parameter: Parameter, frame: Frame | None) -> Values:
        """A callback of a library method receives its receiver, or items of it: `items.map(f)`, `body.on(e, f)`."""
        call = parameter.guard.function.parent
        if type(call) is not Call or call.receiver is None or parameter.position != 0:
            return ()
        if any(type(callee) is not External for callee in self.resolve_call(call)):
            return ()
        receivers = self.evaluate(call.receiver, _find_frame(frame, call.guard.function))
        if call.name == "then":
            return receivers
        return self.get_elements(receivers, call)

    # Calls

    def resolve_call(self, call: Call) -> Values:
        """Return the functions, classes and library paths that `call` may invoke, whatever the calling context."""
        return self.types.memoize(self.types._compute_callees, call)

    def iterate_models(self, call: Call, kind: str) -> Iterator[Model]:
        """Yield the rows of `rules/models/{kind}.toml` for the library functions that `call` may invoke."""
        paths = (callee.path for callee in self.resolve_call(call) if type(callee) is External)
        return filter(None, map(load_models(call.module.language, kind).find, paths))

    def _compute_callees(self, call: Call) -> Values:
        callees: Iterable[Value]
        if type(call.callee) is Member:
            callees = self.join(self._resolve_method(value, call.callee) for value in self.evaluate(call.callee.base))
        else:
            callees = self.evaluate(call.callee)
        invoked = self.join(self._resolve_invocation(callee, call) for callee in callees)
        return invoked or (External(f"{UNRESOLVED}.{call.name}"),)

    def _resolve_method(self, receiver: Value, member: Member) -> Values:
        if type(receiver) is Scalar:
            return ()
        if type(receiver) is External:
            return (External(f"{receiver.path}.{member.name}".removesuffix(".default"), receiver.call, receiver.frame),)
        methods = self.get_member((receiver,), member.name, member)
        if type(receiver) in (Container, AbstractString) and not is_unknown(receiver):
            own = tuple(method for method in methods if type(method) in (FunctionValue, ClassValue, External))
            return own or (External(f"{type(receiver).__name__}.{member.name}"),)
        return methods

    def _resolve_invocation(self, callee: Value, call: Call) -> Values:
        if type(callee) is Namespace:
            return self.get_member((callee,), "default", call)
        if type(callee) is Instance:
            return tuple(value for value in self.get_member((callee,), "__call__", call) if value != UNKNOWN)
        if type(callee) in (FunctionValue, ClassValue, External):
            return (callee,)
        return () if type(callee) is Scalar else (External(f"{UNRESOLVED}.{call.name}"),)

    def evaluate_call(self, call: Call, frame: Frame | None) -> Values:
        callees = self.resolve_call(call)
        if frame is not None and type(call.callee) is Name and callees == (External(f"{UNRESOLVED}.{call.name}"),):
            # A function that was passed in as an argument.
            passed = self.evaluate(call.callee, frame)
            callees = tuple(value for value in passed if type(value) is FunctionValue) or callees
        return self.extend_flows(self.join(self._invoke(callee, call, frame) for callee in callees), call)

    def evaluate_extra_result(self, result: ExtraResult, frame: Frame | None) -> Values:
        callees = self.resolve_call(result.call)
        return self.extend_flows(
            self.join(self._invoke_for_result(callee, result, frame) for callee in callees), result
        )

    def _invoke_for_result(self, callee: Value, result: ExtraResult, frame: Frame | None) -> Values:
        call = result.call
        if type(callee) is External:
            return self.evaluate_library_result(callee, result, frame)
        returns = self.program.lower(callee.function).extra_returns if type(callee) is FunctionValue else []
        returns = [node for node in returns if node.index == result.index]
        inner = self.create_frame(returns[0].guard.function, call, frame) if returns else None
        feasible = (node for node in returns if self.may_execute(node, inner))
        return self.join(self.evaluate(node.value, inner) for node in feasible) if inner else (UNKNOWN,)

    def evaluate_library_result(self, callee: External, result: ExtraResult, frame: Frame | None) -> Values:
        """A call writes what its model returns through a pointer. A second result says whether a variable is set."""
        model = load_models(result.module.language, "operation").find(callee.path)
        values = self.evaluate_library_call(callee, result.call, frame)
        if result.index and model is not None and model.mode == "getenv":
            return create_boolean(self.evaluate_predicate("is-set", [values], result.call))
        values = tuple(UNKNOWN if type(value) is External else value for value in values)
        return derive_unknown(values) if result.index else values

    def _invoke(self, callee: Value, call: Call, frame: Frame | None) -> Values:
        if type(callee) is ClassValue:
            return (Instance(callee.definition, call, frame),)
        if type(callee) is External:
            return self.evaluate_library_call(callee, call, frame)
        if type(callee) is not FunctionValue:
            return (UNKNOWN,)
        declared = self._evaluate_annotation(self.program.lower(callee.function).return_annotation)
        if declared and self.caller_index is None:
            return declared
        if not call.arguments and (callee.function.owner is None or self.caller_index is None):
            # With no arguments and no receiver, every call has the same result.
            parameters = self.program.lower(callee.function).parameters
            if not parameters and callee.function.guard.function.kind == "module":
                return self.evaluate_returns(callee.function, None)
        if self.caller_index and (factory_call := find_factory_call(call, callee.function, self.resolve_call)):
            frame = self.create_frame(callee.function.guard.function, factory_call, frame) or frame
        inner = self.create_frame(callee.function, call, frame, int(callee.is_unbound))
        return self.evaluate_returns(callee.function, inner) if inner else (UNKNOWN,)

    def evaluate_returns(self, function: Function, frame: Frame | None) -> Values:
        returns = (node for node in self.program.lower(function).returns if self.may_execute(node, frame))
        return self.join(self.extend_flows(self.evaluate(node.value, frame), node) for node in returns)

    # Operators

    def evaluate_operation(self, operation: Operation, frame: Frame | None) -> Values:
        operator, operands = operation.operator, operation.operands
        if operator in ("and", "or", "??"):
            return self._evaluate_short_circuit(operation, frame)
        if operator == "either":
            return self.join(self.evaluate(operand, frame) for operand in operands)
        if operator == "super":
            return self.get_base_instances(operation)
        if operator == "%" and len(operands) == 2:
            return self.format_with_operand(operands[0], PRINTF_FIELD, operands[1], frame)
        if operator == "arithmetic":
            return (UNKNOWN,)
        return create_boolean(self.evaluate_test(operation, frame))

    def evaluate_test(self, operation: Operation, frame: Frame | None) -> bool | None:
        """Return the result of a comparison or negation. Only guard evaluation computes it."""
        return None

    def _evaluate_short_circuit(self, operation: Operation, frame: Frame | None) -> Values:
        results: list[Value] = []
        for operand in operation.operands[:-1]:
            continues = False
            for value in self.evaluate(operand, frame):
                stops = get_truth((value,))
                if operation.operator == "??":
                    stops = False if value == NULL else None if is_unknown(value) or type(value) is External else True
                elif operation.operator == "and":
                    stops = None if stops is None else not stops
                if stops is not False:
                    results.append(
                        value
                        if stops
                        else FALSE
                        if operation.operator == "and"
                        else self.assume_present(value, operation)
                    )
                continues = continues or not stops or not self.is_path_sensitive
            if not continues and results:
                return self.join([results])
        return self.join([results, self.evaluate(operation.operands[-1], frame) if operation.operands else (TRUE,)])

    def assume_present(self, value: Value, operation: Operation) -> Value:
        """Return what is known of the left operand `value` where `or` or `??` selects it."""
        return value

    def evaluate_conditional(self, conditional: Conditional, frame: Frame | None) -> Values:
        truth = get_truth(self.evaluate(conditional.test, frame)) if self.is_path_sensitive else None
        arms = [
            arm for arm, skip in ((conditional.consequence, False), (conditional.alternative, True)) if truth != skip
        ]
        return self.join(self.evaluate(arm, frame) for arm in arms)

    def evaluate_concatenation(self, node: Concatenation, frame: Frame | None) -> Values:
        parts = [self.evaluate(part, frame) for part in node.parts]
        is_sum = node.parts[0].start == node.start
        if is_sum and any(type(value) is Container and not value.is_mapping for part in parts for value in part):
            return (Container(node, frame, is_mapping=False),)
        # A container that is interpolated contributes the taint of its items.
        return concatenate([self.join(self.flatten_value(value) for value in part) for part in parts])

    def evaluate_index(self, index: Index, frame: Frame | None) -> Values:
        if mapping := self._find_iterated_mapping(index, "values"):
            return self.get_elements(self.evaluate(mapping, frame), index)
        bases = self.evaluate(index.base, frame)
        if index.key is None:
            # A generator evaluates to its items.
            items = tuple(base for base in bases if type(base) in (Instance, FunctionValue, ClassValue))
            iterables = tuple(base for base in bases if base not in items)
            return self.join(
                [items, self.get_elements(iterables, index, takes_keys=not index.yields_values) if iterables else ()]
            )
        return self.get_item(bases, index.key, frame)

    def evaluate_member(self, member: Member, frame: Frame | None) -> Values:
        pair = member.base
        definitions = pair.definitions if member.name == "1" and type(pair) is Name else None
        index = definitions[0].value if definitions and len(definitions) == 1 else None
        if type(index) is Index and (mapping := self._find_iterated_mapping(index, "items")):
            return self.get_elements(self.evaluate(mapping, _find_frame(frame, index.guard.function)), member)
        return super().evaluate_member(member, frame)

    def _find_iterated_mapping(self, index: Index, mode: str) -> Node | None:
        """Return `mapping`, if `index` iterates over `mapping.values()` or `mapping.items()`, as `mode` selects."""
        call = index.base
        if index.key is not None or type(call) is not Call or self.caller_index is None or self.is_path_sensitive:
            return None
        paths = (callee.path for callee in self.resolve_call(call) if type(callee) is External)
        model = next(filter(None, map(load_models(call.module.language, "operation").find, paths)), None)
        return next(iter(select_arguments(call, model.arguments[0])), None) if model and model.mode == mode else None

    def get_item(self, bases: Values, key: Node, frame: Frame | None) -> Values:
        if all(map(is_unknown, bases)):
            return derive_unknown(bases)
        keys = self.evaluate_key(key, frame)
        if all(type(base) is External for base in bases):
            # A key that is not yet assigned names no environment variable or other member of a library.
            keys = tuple(value for value in keys if value != NULL)
        names = [get_exact_text((value,)) for value in keys]
        if names and None not in names:
            return self.join(self.get_member(bases, name, key) for name in names if name is not None)
        return self.join([self.get_elements(bases, key), (NULL,) if self.is_path_sensitive else ()])

    def evaluate_import(self, node: Import, frame: Frame | None) -> Values:
        paths = self.program.resolve_specifier(node.module, node.specifier)
        parent = node.parent
        has_submodule = not paths and type(parent) is Member and self.program.resolve_submodule(
            node.module, node.specifier, parent.name
        )[1]  # fmt: skip
        if not paths and not has_submodule:
            return (UNKNOWN,) if node.specifier.startswith(".") else self.get_external(get_module_path(node), node)
        namespace = Namespace(node.module, node.specifier, paths)
        return (namespace, *(self.find_export(namespace, WHOLE_EXPORT) or ()))


def get_module_path(node: Import) -> str:
    """Return the access path of a library's module."""
    return get_frontend(node.module.language).get_access_path(node.specifier)


def _is_module_constant(variable: Variable) -> bool:
    """Return whether `variable` is a Python module's attribute with a literal value, which importers may assign."""
    function = variable.scope.function
    is_attribute = function.kind == "module" and not variable.scope.owner_class and function.module.language == "python"
    return is_attribute and type(variable.definitions[0].value) is Constant


def _find_frame(frame: Frame | None, function: Function) -> Frame | None:
    """Return the call of `function` among `frame` and its callers."""
    while frame is not None and frame.function is not function:
        frame = frame.caller
    return frame


def _evaluate_constant(evaluator: Evaluator, node: Constant, _frame: Frame | None) -> Values:
    origin = node if evaluator.tracks_flows else None
    return (create_string(node.value, origin) if isinstance(node.value, str) else create_scalar(node.value),)


_COMPUTE_BY_TYPE: dict[type[Node], Callable[[Evaluator, Any, Frame | None], Values]] = {
    Constant: _evaluate_constant,
    Name: lambda self, node, frame: self.evaluate_name(node, frame),
    Assign: lambda self, node, frame: self.evaluate_assignment(node, frame),
    Parameter: lambda self, node, frame: self.evaluate_parameter(node, frame),
    Member: lambda self, node, frame: self.extend_flows(self.evaluate_member(node, frame), node),
    ExtraResult: Evaluator.evaluate_extra_result,
    Index: Evaluator.evaluate_index,
    Call: lambda self, node, frame: self.evaluate_call(node, frame),
    Operation: Evaluator.evaluate_operation,
    Conditional: Evaluator.evaluate_conditional,
    Concatenation: Evaluator.evaluate_concatenation,
    Import: Evaluator.evaluate_import,
    Spread: lambda self, node, frame: self.get_elements(self.evaluate(node.value, frame), node),
    Mapping: lambda _, node, frame: (Container(node, frame, is_mapping=True),),
    Sequence: lambda _, node, frame: (Container(node, frame, is_mapping=False),),
    Function: lambda _, node, _frame: (FunctionValue(node),),
    Class: lambda _, node, _frame: (ClassValue(node),),
}
